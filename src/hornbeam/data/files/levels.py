"""Columns that stay text: one spelling for each accent, and a word on levels that look alike."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import bytes_of, chunks_of, texts
from hornbeam.data.spelling import plain_text

_FIRST_COMBINING_BYTE = 0xCC  # text whose bytes are all lower is composed already
_WATCHED_ROWS = 100_000
_FEW_LEVELS = 1000


def composed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """With é as one character, though macOS may save it as two."""
    if all(map(_is_composed, chunks_of(cells))):
        return cells
    distinct = pc.unique(cells)
    spellings = (cell and unicodedata.normalize("NFC", cell) for cell in distinct.to_pylist())
    return texts(*spellings).take(pc.index_in(cells, distinct))


def _is_composed(cells: pa.Array) -> bool:
    data, _ = bytes_of(cells)
    if data.max(initial=0) < _FIRST_COMBINING_BYTE:
        return True
    return unicodedata.is_normalized("NFC", data.tobytes().decode())


def lookalikes(cells: pa.ChunkedArray) -> tuple[str, str] | None:
    """Two levels among the first rows that are probably one, such as Oslo and OSLO."""
    if len(levels := pc.unique(cells[:_WATCHED_ROWS]).drop_null()) <= _FEW_LEVELS:
        seen: dict[str, str] = {}
        for level in levels.to_pylist():
            key = plain_text(level).removesuffix(".")
            if len(key) > 2 and seen.setdefault(key, level) != level:
                return seen[key], level
    return None
