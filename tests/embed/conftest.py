import pytest

from hornbeam.runtime.blas import one_blas_thread


@pytest.fixture(autouse=True)
def _oracles_on_one_thread():
    """On a crowded machine, LAPACK's threads make small decompositions a hundred times slower."""
    with one_blas_thread():
        yield
