import pytest

from hornbeam.data.files import ReadOptions, formats, read_file


@pytest.fixture
def save(tmp_path):
    """Save text or bytes as table.csv, whatever they are: a format is told by its content."""

    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, *, kinds=None, only=None, needs=(), **options):
        return read_file(save(content), ReadOptions(**options), kinds=kinds, only=only, needs=needs)

    return read


@pytest.fixture
def chunk_bytes(monkeypatch):
    """Set how much of a file is parsed at a time."""
    return lambda size: monkeypatch.setattr(formats, "CHUNK_BYTES", size)
