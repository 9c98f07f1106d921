"""Timing work as it will run once its kernels are at hand."""

from time import perf_counter
from typing import Self

from numba.core import event

_COMPILER = "numba:compiler_lock"  # held to compile a kernel, and to load one from the cache


class Stopwatch:
    """After its `with` block, `seconds` is the time that it took, less any wait for kernels."""

    seconds = 0.0

    def __enter__(self) -> Self:
        self._waits = event.TimingListener()
        event.register(_COMPILER, self._waits)
        self._start = perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister(_COMPILER, self._waits)
        waited = self._waits.duration if self._waits.done else 0.0
        self.seconds = perf_counter() - self._start - waited
