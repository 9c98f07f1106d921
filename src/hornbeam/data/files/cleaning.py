"""Cells made ready to be typed: one spelling of each, and null for any that means "missing"."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import (
    count,
    holds_byte,
    is_number,
    is_text,
    matches,
    only_where,
    replace,
    texts,
    trimmed,
)
from hornbeam.data.files.stored import EXACT
from hornbeam.data.words import MISSING

_MISSING = [*MISSING, "NaN"]
_MISSING_WORDS = texts(*_MISSING, *map(str.lower, _MISSING), *map(str.upper, _MISSING))
_FULL_WIDTH = {code: code - ord("！") + ord("!") for code in range(ord("！"), ord("～") + 1)}


def normalised(cells: pa.Array) -> pa.Array:
    """Cells as the readers take them: unpadded, in lower case, null where missing."""
    if holds_byte(cells, EXACT):
        cells = replace(cells, rf"(\.\d+){EXACT}$", r"\10")
    cells = pc.utf8_lower(trimmed(cells))
    if holds_byte(cells, "\xef") and count(matches(cells, "[！-～]")):
        cells = texts(*(cell and cell.translate(_FULL_WIDTH) for cell in cells.to_pylist()))
    return without_missing(cells)


def without_missing(cells: pa.Array) -> pa.Array:
    """Null where a cell is a word for "missing", unpadded and in a usual letter case."""
    return only_where(pc.invert(pc.is_in(cells, _MISSING_WORDS)), cells)


def without_words(cells: pa.ChunkedArray, words: Sequence[str]) -> pa.ChunkedArray:
    """Null where a cell, of text or a stored number, spells one of `words` in any letter case."""
    if not words or not (is_number(cells.type) or is_text(cells.type)):
        return cells
    spellings = [word.strip().lower() for word in words]
    spellings += [f"{word}.0" for word in spellings] + [
        each.removesuffix(".0") for each in spellings
    ]
    spelled = cells.cast(pa.string())
    is_blank = pc.is_in(pc.utf8_lower(trimmed(spelled)), texts(*spellings))
    return only_where(pc.invert(is_blank), cells if is_number(cells.type) else spelled)
