"""A shortcut for columns that a program wrote: Arrow's own cast, then a check that it was right.

It gives what the readers of numbers and dates would give, several times as fast, or else None.
"""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, text
from hornbeam.data.files.conventions import Conventions
from hornbeam.data.kinds import Kind

_TYPES = {
    pa.int64(): Kind.NUMBER,
    pa.float64(): Kind.NUMBER,
    pa.timestamp("us"): Kind.DATE,
    pa.timestamp("us", "UTC"): Kind.DATE,
}
_TRIAL_ROWS = 32  # a cast that fails is slow, so each is tried on this many cells first
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_AFTER_ZERO, _ONE = text("00"), text("1")  # "010" and "0x10" sort between these; "0.5" does not
_LARGEST_EXACT = text(str(2**53)).cast(pa.float64())


def read_plain(
    cells: pa.ChunkedArray, expected: Kind | None, conventions: Conventions
) -> pa.ChunkedArray | None:
    head = cells[:_TRIAL_ROWS]
    if head.null_count == len(head):
        head = cells.drop_null()[:_TRIAL_ROWS]
    trial = conventions.without_missing(head)
    if trial.null_count == len(trial):
        return None
    # Looking for missing words costs as much as the cast, so it waits until there is a reason.
    has_words = trial.null_count > head.null_count
    for dtype, kind in _TYPES.items():
        if expected not in (None, kind) or _cast(trial, dtype) is None:
            continue
        if dtype == pa.float64() and not _has_decimal_points(cells, trial, conventions):
            return None
        if not has_words and (values := _cast(cells, dtype)) is not None:
            return values
        if (values := _cast(conventions.without_missing(cells), dtype)) is not None:
            return values
    return None


def _has_decimal_points(
    cells: pa.ChunkedArray, trial: pa.ChunkedArray, conventions: Conventions
) -> bool:
    dotted = [cell for cell in trial.drop_null().to_pylist() if "." in cell]
    if not dotted and not count(pc.match_substring(cells, ".")):
        return False  # perhaps integers such as +1, which Arrow reads only as floats
    is_shown = not all(map(_MAYBE_THOUSANDS.fullmatch, dotted))
    return conventions.choose(Kind.NUMBER, {"."} if is_shown else set(), dotted=True) == "."


def _cast(cells: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray | None:
    """None if the cast fails, or takes for a number "010", "0x10", "nan" or a long identifier."""
    with suppress(pa.ArrowInvalid):
        values = cells.cast(dtype)
        if _TYPES[dtype] == Kind.DATE:
            return values
        if count(pc.and_(pc.greater_equal(cells, _AFTER_ZERO), pc.less(cells, _ONE))):
            return None
        if dtype == pa.int64() or pc.all(pc.less(pc.abs(values), _LARGEST_EXACT)).as_py():
            return values
    return None
