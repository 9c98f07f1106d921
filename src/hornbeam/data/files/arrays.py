"""Small Arrow operations that the readers and the writer share.

Given a Python or NumPy value, pyarrow imports pandas if it is installed, which takes 0.2 s.
So this package makes its constants from buffers, with `texts` and `integers`.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

matches = pc.match_substring_regex
replace = pc.replace_substring_regex


def texts(*values: str) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def text(value: str) -> pa.Scalar:
    return texts(value)[0]


def integers(values: NDArray[np.int64], valid: NDArray[np.bool_]) -> pa.Array:
    buffers = [pa.py_buffer(np.packbits(valid, bitorder="little")), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.int64(), len(values), buffers)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Numbers, booleans or text, with no nulls."""
    if values.dtype == object:
        return texts(*values)
    stored = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(stored))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(values: pa.Array) -> NDArray[np.int64]:
    """Integers or booleans as int64, with 0 for null."""
    filled = pc.coalesce(values.cast(pa.int64()), text("0").cast(pa.int64()))
    if isinstance(filled, pa.ChunkedArray):
        filled = filled.combine_chunks()
    return np.frombuffer(filled.buffers()[1], np.int64, len(filled), 8 * filled.offset)


def count(mask: pa.Array) -> int:
    return pc.sum(mask, min_count=0).as_py()


def first(mask: pa.Array) -> int:
    """The position of the first true value; there must be one."""
    return int(to_numpy(mask).argmax())


def only_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    """`values`, with nulls where `mask` is false."""
    return pc.if_else(mask, values, pa.NA)


def is_text(dtype: pa.DataType) -> bool:
    stored = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def trimmed(cells: pa.Array) -> pa.Array:
    """Text without its padding, and null where nothing is left."""
    cells = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(cells, text(""))
    return only_where(pc.invert(empty), cells) if count(empty) else cells


def arrow_reader(content: bytes | memoryview) -> pa.BufferReader:
    """Over a copy that Arrow owns: if its threads let go of Python's bytes at exit, they abort."""
    buffer = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(buffer).write(content)
    return pa.BufferReader(buffer)
