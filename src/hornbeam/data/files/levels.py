"""Columns that stay text: one spelling of accents and spaces, and levels that look alike."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import bytes_of, chunks_of, texts
from hornbeam.data.spelling import plain_text

_NO_BREAK_BYTE, _FIRST_COMBINING_BYTE = 0xC2, 0xCC  # that those characters start with, in UTF-8
_WATCHED_ROWS = 100_000
_FEW_LEVELS = 1000


def composed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """With é as one character, though macOS may save it as two, and no-break spaces as spaces."""
    if all(map(_is_composed, chunks_of(cells))):
        return cells
    distinct = pc.unique(cells)
    spellings = (cell and _composed(cell) for cell in distinct.to_pylist())
    return texts(*spellings).take(pc.index_in(cells, distinct))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _is_composed(cells: pa.Array) -> bool:
    data, _ = bytes_of(cells)
    highest = data.max(initial=0)
    if highest < _NO_BREAK_BYTE or (highest < _FIRST_COMBINING_BYTE and _NO_BREAK_BYTE not in data):
        return True
    return _composed(text := data.tobytes().decode()) == text


def lookalikes(cells: pa.ChunkedArray) -> tuple[str, str] | None:
    """Two levels among the first rows that are probably one, such as Oslo and OSLO."""
    if len(levels := pc.unique(cells[:_WATCHED_ROWS]).drop_null()) <= _FEW_LEVELS:
        seen: dict[str, str] = {}
        for level in levels.to_pylist():
            key = plain_text(level).removesuffix(".")
            if len(key) > 2 and seen.setdefault(key, level) != level:
                return seen[key], level
    return None
