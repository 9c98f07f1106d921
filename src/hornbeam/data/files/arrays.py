"""Small Arrow operations that the readers and the writer share.

Given a Python or NumPy value, pyarrow imports pandas if it is installed, which takes 0.2 s.
So this package makes its constants from buffers, with `texts` and `from_numpy`.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam.data.buffers import stored_values

matches = pc.match_substring_regex
replace = pc.replace_substring_regex

_WINDOW = 120_000


def texts(*values: str | None) -> pa.Array:
    encoded = [value.encode(errors="replace") if value else b"" for value in values]
    offsets = np.cumsum([0, *map(len, encoded)])
    valid = np.array([value is not None for value in values]) if None in values else None
    buffers = [_bits(valid), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers).cast(pa.string())


@lru_cache(256)
def text(value: str) -> pa.Scalar:
    return texts(value)[0]


def from_numpy(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers, booleans, times or text; null where `valid` is false."""
    if values.dtype.kind in "OU":
        return texts(*values)
    stored = np.ascontiguousarray(values)
    data = _bits(stored) if values.dtype == bool else pa.py_buffer(stored.view(np.uint8))
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [_bits(valid), data]
    )


def _bits(flags: NDArray[np.bool_] | None) -> pa.Buffer | None:
    return None if flags is None else pa.py_buffer(np.packbits(flags, bitorder="little"))


def bytes_of(cells: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The bytes of some text, and where each cell starts in them, and then where the last ends."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    start, stop = bounds[0], bounds[-1]
    return np.frombuffer(data or b"", np.uint8)[start:stop], bounds - start if start else bounds


def holds_byte(cells: pa.Array, lowest: str, highest: str | None = None) -> bool:
    """Whether some byte of the text is in a range. A pattern would take longer just to compile."""
    data, _ = bytes_of(cells)
    return bool((data - np.uint8(ord(lowest)) <= ord(highest or lowest) - ord(lowest)).any())


def windows(content: bytes, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Parts small enough that NumPy's work on them stays in the cache, and needs no fresh pages."""
    data = np.frombuffer(content, np.uint8)
    return (data[start : start + _WINDOW + overlap] for start in range(0, len(data), _WINDOW))


def one_cell(content: bytes, dtype: pa.DataType) -> pa.Array:
    """All of `content`, uncopied, as a large string or a large binary."""
    offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
    return pa.Array.from_buffers(dtype, 1, [None, offsets, pa.py_buffer(content)])


def is_utf8(content: bytes) -> bool:
    try:
        one_cell(content, pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def chunks_of(cells: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    """Those that hold anything."""
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    return [chunk for chunk in chunks if chunk.null_count < len(chunk)]


def to_numpy(values: pa.Array) -> NDArray[np.int64]:
    """Integers or booleans as int64, with 0 for null."""
    filled = pc.coalesce(values.cast(pa.int64()), text("0").cast(pa.int64()))
    return stored_values(filled.combine_chunks() if isinstance(filled, pa.ChunkedArray) else filled)


def count(mask: pa.Array) -> int:
    return pc.sum(mask, min_count=0).as_py()


def first(mask: pa.Array) -> int:
    """The position of the first true value; there must be one."""
    return int(to_numpy(mask).argmax())


def only_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    """`values`, with nulls where `mask` is false."""
    # Given a null scalar and a slice of text, pyarrow 19 returns the wrong bytes.
    return pc.if_else(mask, values, pa.nulls(len(values), values.type))


def is_number(dtype: pa.DataType) -> bool:
    return pa.types.is_integer(dtype) or pa.types.is_floating(dtype)


def is_text(dtype: pa.DataType) -> bool:
    stored = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def trimmed(cells: pa.Array) -> pa.Array:
    """Text without its padding, and null where nothing is left."""
    if cells.type == pa.string() and not any(map(_may_be_padded, chunks_of(cells))):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(cells, text(""))
    return only_where(pc.invert(empty), cells) if count(empty) else cells


def _may_be_padded(cells: pa.Array) -> bool:
    """Judging by the ends of each cell, at a fifth of the cost of trimming it."""
    data, bounds = bytes_of(cells)
    if np.count_nonzero(bounds[1:] == bounds[:-1]) > cells.null_count:
        return True
    if data.min() <= ord(" "):
        firsts, lasts = data.take(bounds, mode="clip"), data.take(bounds - 1, mode="clip")
        if min(firsts.min(), lasts.min()) <= ord(" "):
            return True
    # Every other space starts with one of these bytes.
    return bool(data.max() >= 0xC2 and ((data == 0xC2) | ((data >= 0xE1) & (data <= 0xE3))).any())


def arrow_reader(*parts: bytes) -> pa.BufferReader:
    """Over a copy that Arrow owns: if its threads let go of Python's bytes at exit, they abort."""
    buffer = pa.allocate_buffer(sum(map(len, parts)))
    writer = pa.FixedSizeBufferWriter(buffer)
    for part in parts:
        writer.write(part)
    return pa.BufferReader(buffer)
