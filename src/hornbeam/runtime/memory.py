"""Arrays as the processor likes them, and a check that they will fit."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import DTypeLike, NDArray

from hornbeam.errors import InputError

CACHE_LINE = 64
GIGABYTE = 10**9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

# Numba wraps a negative index around, which costs three instructions on every access.
# Hot loops index with unsigned numbers to spare them.
unsigned: Any = np.uint64
signed: Any = np.int64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def require_memory(n_bytes: int, what: str) -> None:
    """Refuse work that cannot fit, before the system kills the process for trying."""
    if n_bytes < GIGABYTE / 10:
        return
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or one without a limit
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    if n_bytes > free:
        raise InputError(
            f"{what} would need {n_bytes / GIGABYTE:,.1f} GB of memory, and "
            f"{free / GIGABYTE:,.1f} GB is free. Use fewer rows or columns."
        )


def _prefetcher(nearness: int) -> Any:
    def fetch(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            data = context.make_array(array)(context, builder, values[0]).data
            offset = context.cast(builder, values[1], index, types.intp)
            address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
            flag = ir.IntType(32)
            shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
            function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
            builder.call(function, [address, flag(0), flag(nearness), flag(1)])  # to read, as data

        return types.none(array, index), emit

    return intrinsic(fetch)


# Start to fetch `array.flat[index]` into the first-level cache. Any index is harmless.
prefetch = _prefetcher(3)
# Only as far as the second level, so that the first level's own misses do not queue behind it.
prefetch_far = _prefetcher(2)


@intrinsic(prefer_literal=True)
def stack_integers(_: Any, count: Any) -> Any:
    """Scratch for a kernel: `count` (a constant) unset integers, which last until it returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    array_type = types.Array(types.int64, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(array_type)(context, builder), cgutils.intp_t(8)
        data = cgutils.alloca_once(builder, ir.IntType(64), size=count.literal_value)
        shape = [cgutils.intp_t(count.literal_value)]
        populate_array(array, data, shape, [size], size, meminfo=None)
        return array._getvalue()

    return array_type(count), emit
