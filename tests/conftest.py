import pytest

from hornbeam.boosting import local
from hornbeam.runtime import team


@pytest.fixture
def any_thread_count(monkeypatch):
    """Let `n_jobs` threads really run, even on a small table and a small machine."""
    monkeypatch.setattr(team, "usable_cores", lambda: 64)
    monkeypatch.setattr(local, "threads_per_tree", lambda data, settings, n_outputs, n: n)
