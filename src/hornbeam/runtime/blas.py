"""Keeping BLAS to one thread where its matrices are small.

Its threads gain nothing there, and they spin between calls, on the cores that our own need. On a
crowded machine each call then waits for a thread that is not running.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_n_inside = 0
_counts_before: list[int] = []


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _count_entry(change: int) -> None:
    """The setting is the whole process's: the first thread in sets it, and the last out resets."""
    global _n_inside
    with _lock:
        if _n_inside == 0:
            _counts_before[:] = [library.num_threads for library in _libraries()]
        _n_inside += change
        for library, count in zip(_libraries(), _counts_before, strict=True):
            library.set_num_threads(1 if _n_inside else count)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    _count_entry(1)
    try:
        yield
    finally:
        _count_entry(-1)


if hasattr(os, "register_at_fork"):  # a child must not inherit the lock while it is held
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
