import pytest
from clusters import scale, shared_cluster
from distributed import Client

from hornbeam.dask.local import same_environment


@pytest.fixture(scope="module")
def connection():
    with same_environment(), Client(shared_cluster()) as client:
        yield client


@pytest.fixture
def client(connection):
    """With two workers."""
    scale(connection, 2)
    return connection


@pytest.fixture
def small_sample(monkeypatch):
    """The driver may see so few rows that the tests' tables count as large."""
    monkeypatch.setattr("hornbeam.dask.sample.MAX_ROWS", 1_000)
    monkeypatch.setattr("hornbeam.dask.sample.MAX_WHOLE_ROWS", 0)
    monkeypatch.setattr("hornbeam.data.edges.SAMPLE_ROWS", 1_000)
