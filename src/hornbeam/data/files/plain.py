"""A shortcut for columns that a program wrote: Arrow's own cast, then a check that it was right.

It gives what the readers of numbers, dates and booleans would give, many times as fast, or None.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.buffers import stored_values
from hornbeam.data.files.arrays import bytes_of, holds_byte, trimmed
from hornbeam.data.files.cleaning import without_missing
from hornbeam.data.files.stored import EXACT
from hornbeam.data.kinds import Kind

_TRIAL_ROWS = 32  # a cast that fails is slow, so each is tried on this many cells first
_FEW_ROWS = 4096
_ZERO, _POINT, _COMMA = b"0.,"


def _integers(cells: pa.Array) -> pa.Array | None:
    return None if _has_a_code(cells) else cells.cast(pa.int64())


def _floats(cells: pa.Array) -> pa.Array | None:
    values = cells.cast(pa.float64())
    stored = stored_values(values)
    is_exact = stored.min() > -(2**53) and stored.max() < 2**53  # so also no "nan"
    return values if is_exact and not _has_a_code(cells) else None


def _floats_with_commas(cells: pa.Array) -> pa.Array | None:
    data, bounds = bytes_of(cells)
    if (data == _POINT).any():
        return None
    data = data + (data == _COMMA).view(np.uint8) * np.uint8(_POINT - _COMMA)
    valid = cells.is_valid().buffers()[1] if cells.null_count else None
    buffers = [valid, pa.py_buffer(bounds), pa.py_buffer(data)]
    return _floats(pa.Array.from_buffers(pa.string(), len(cells), buffers))


def _booleans(cells: pa.Array) -> pa.Array | None:
    data, _ = bytes_of(cells)
    return cells.cast(pa.bool_()) if data.min() >= ord("A") else None  # Arrow also takes 1 and 0


def _has_a_code(cells: pa.Array) -> bool:
    """Arrow would take 010 and 0x10 for numbers."""
    data, bounds = bytes_of(cells)
    starts = bounds[:-1].astype(np.intp)
    if len(data) < 2 or not (is_code := data.take(starts, mode="clip") == _ZERO).any():
        return False
    is_code &= data[1:].take(starts, mode="clip") >= _ZERO
    return bool(is_code.any() and (is_code & (np.diff(bounds) > 1)).any())


class Cast(NamedTuple):
    kind: Kind
    dtype: pa.DataType
    apply: Callable[[pa.Array], pa.Array | None]
    mark: str | None = None  # the decimal mark


def _times(zone: str | None) -> Cast:
    dtype = pa.timestamp("us", zone)
    return Cast(Kind.DATE, dtype, lambda cells: cells.cast(dtype))


_CASTS = (
    Cast(Kind.NUMBER, pa.int64(), _integers),
    Cast(Kind.NUMBER, pa.float64(), _floats, "."),
    Cast(Kind.NUMBER, pa.float64(), _floats_with_commas, ","),
    _times(None),
    _times("UTC"),
    Cast(Kind.BOOLEAN, pa.bool_(), _booleans),
)


class Plain(NamedTuple):
    values: pa.ChunkedArray
    cast: Cast
    cells: list[pa.Array]  # the text of each chunk of `values`


def read_plain(cells: pa.ChunkedArray, expected: Kind | None) -> Plain | None:
    trial = cells[:_TRIAL_ROWS]
    if trial.null_count == len(trial):
        trial = cells.drop_null()[:_TRIAL_ROWS]
    if not len(trial) or (trial := _cleaned(trial.combine_chunks())) is None:
        return None
    for cast in (each for each in _CASTS if expected in (None, each.kind)):
        plain = None if _applied(cast, trial) is None else cast_plainly(cells, cast)
        if plain and plain.values.null_count < len(cells) and _has_its_mark(plain):
            return plain
    return None


def _has_its_mark(plain: Plain) -> bool:
    """Floats without one may be integers such as +1, which Arrow reads only as floats."""
    mark = plain.cast.mark
    return not mark or any(holds_byte(cells, mark) for cells in plain.cells)


def cast_plainly(cells: pa.ChunkedArray, cast: Cast) -> Plain | None:
    """Cleaning costs as much as the cast, so it waits until a cast has failed."""
    texts, values, is_dirty = [], [], False
    for chunk in _long_chunks(cells):
        result = None if is_dirty else _applied(cast, chunk)
        if result is None:
            is_dirty, chunk = True, _cleaned(chunk)
            if chunk is None or (result := _applied(cast, chunk)) is None:
                return None
        texts.append(chunk)
        values.append(result)
    return Plain(pa.chunked_array(values, cast.dtype), cast, texts)


def _long_chunks(cells: pa.ChunkedArray) -> Iterator[pa.Array]:
    """A wide file comes in chunks of few rows."""
    if cells.num_chunks == 1 or len(cells) >= _FEW_ROWS * cells.num_chunks:
        yield from cells.chunks
        return
    for start in range(0, len(cells), 4 * _FEW_ROWS):
        run = cells.slice(start, 4 * _FEW_ROWS)
        yield from run.chunks if run.nbytes > 2**30 else [run.combine_chunks()]


def _cleaned(cells: pa.Array) -> pa.Array | None:
    return None if holds_byte(cells, EXACT) else without_missing(trimmed(cells))


def _applied(cast: Cast, cells: pa.Array) -> pa.Array | None:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), cast.dtype)
    with suppress(pa.ArrowInvalid):
        return cast.apply(cells) if len(bytes_of(cells)[0]) else None
    return None


def survey_marks(plain: Plain, minds_doubt: bool) -> tuple[bool, int | None]:
    """Whether some cell shows its mark to be a decimal one; and the first row that does not."""
    assert plain.cast.mark
    is_shown, first_doubt, first_row = False, None, 0
    for cells in plain.cells:
        if is_shown and (first_doubt is not None or not minds_doubt):
            break
        if cells.null_count < len(cells):
            rows = _maybe_thousands(cells, plain.cast.mark)
            n_marks = np.count_nonzero(bytes_of(cells)[0] == ord(plain.cast.mark))
            is_shown |= bool(n_marks > len(rows))
            if first_doubt is None and len(rows):
                first_doubt = first_row + int(rows[0])
        first_row += len(cells)
    return is_shown, first_doubt


def _maybe_thousands(cells: pa.Array, mark: str) -> NDArray[np.intp]:
    """The rows like 1.234 or -123.456, among cells that are all numbers."""
    data, bounds = bytes_of(cells)
    rows = np.flatnonzero(data.take(bounds[1:] - 4, mode="clip") == ord(mark))
    starts, ends = bounds.take(rows), bounds.take(rows + 1)
    firsts = data.take(starts, mode="clip")
    starts += (firsts == ord("+")) | (firsts == ord("-"))
    fit = (ends - starts >= 5) & (ends - starts <= 7) & (data.take(starts, mode="clip") != _ZERO)
    for back in 2, 3:
        fit &= data.take(ends - back, mode="clip") <= ord("9")  # no exponent
    return rows[fit]
