"""Arrow arrays as NumPy sees their memory. pyarrow's `to_numpy` would import pandas."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@cache
def _numpy_type(stored: pa.DataType) -> np.dtype:
    is_signed = pa.types.is_signed_integer(stored)
    letter = "f" if pa.types.is_floating(stored) else "i" if is_signed else "u"
    return np.dtype(f"{letter}{stored.byte_width}")


def stored_values(numbers: pa.Array) -> NDArray[Any]:
    """Uncopied, with anything at all where one is null."""
    dtype = _numpy_type(numbers.type)
    if not len(numbers):
        return np.empty(0, dtype)
    return np.frombuffer(numbers.buffers()[1], dtype, len(numbers), numbers.offset * dtype.itemsize)


def null_flags(array: pa.Array) -> NDArray[np.bool_]:
    if not array.null_count:
        return np.zeros(len(array), np.bool_)
    start, skipped = divmod(array.offset, 8)
    valid = np.frombuffer(array.buffers()[0], np.uint8, offset=start)
    return np.unpackbits(valid, count=skipped + len(array), bitorder="little")[skipped:] == 0
