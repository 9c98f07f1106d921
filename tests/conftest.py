import signal

import numba
import pytest

from hornbeam.runtime import jit, team

_bound = jit.bound


def _fits(found, wanted):
    if isinstance(wanted, numba.types.Array):
        is_alike = (found.dtype, found.ndim) == (wanted.dtype, wanted.ndim)
        return is_alike and wanted.layout in ("A", found.layout)
    if isinstance(wanted, numba.types.BaseTuple):
        return len(found) == len(wanted) and all(map(_fits, found, wanted))
    return found == wanted


def _bound_and_checked(compiled, *examples):
    """Bound kernels trust their arguments' types and layouts. In tests, each call is checked."""
    code, types = _bound(compiled, *examples), numba.typeof(examples)

    def call(*arguments):
        assert _fits(numba.typeof(arguments), types), compiled.__name__
        return code(*arguments)

    return call


jit.bound = _bound_and_checked  # before any module that binds a kernel is imported


@pytest.fixture
def hears_ctrl_c():
    """Even where the tests run as a background job, which starts with the signal ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


@pytest.fixture
def any_thread_count(monkeypatch):
    """Let `n_jobs` threads really run, even on a small table and a small machine."""
    monkeypatch.setattr(team, "usable_cores", lambda: 64)
    monkeypatch.setattr(
        "hornbeam.boosting.local.threads_per_tree", lambda data, settings, n_outputs, n: n
    )
