import scipy.linalg  # noqa: F401 (so that its BLAS is loaded before the count)
from threadpoolctl import threadpool_info, threadpool_limits

from hornbeam.runtime.blas import one_blas_thread


def _counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_last_to_leave_restores_the_thread_count():
    with threadpool_limits(2, "blas"):
        before, first, second = _counts(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert _counts() <= {1}
        second.__exit__(None, None, None)
        assert _counts() == before
