import pytest

from hornbeam.data.files import ReadOptions, read_file


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as table.csv, and read that."""

    def read(content, *, kinds=None, only=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), kinds=kinds, only=only)

    return read
