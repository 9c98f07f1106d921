"""Tables that are mostly copies, as a join or an export run twice leaves them.

Where only some rows repeat, new rows may well repeat them too, and a random split is the fair
test. Where most do, a held-out row would nearly always have been seen, and teach nothing.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Numbers
from hornbeam.data.table import Table
from hornbeam.validation.duplicates import find_copies
from hornbeam.validation.findings import Floats
from hornbeam.validation.ranked import Ranked
from hornbeam.validation.splits import Splitter

_MIN_ROWS = 50
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _mostly_repeats(values: NDArray[np.generic]) -> bool:
    return 2 * int(np.sum(np.unique_counts(values).counts == 1)) < len(values)


def _columns(table: Table) -> list[Ranked]:
    if table.given is None or isinstance(table.given, np.ndarray):
        return [Ranked.of("", table.column(index)) for index in range(table.n_columns)]
    mixture = np.random.default_rng(0).random(table.n_columns)  # it parts any two sparse rows
    return [Ranked.of("", Numbers(table.numbers_by_row @ mixture))]


def _hashes(columns: list[Ranked], targets: Floats) -> NDArray[np.uint64]:
    hashes = np.zeros(len(targets), np.uint64)
    for values in targets, *(each.values for each in columns):
        hashes = (hashes ^ (hashes >> 32) ^ values.astype(np.float64).view(np.uint64)) * _ODD
    return hashes


def keeping_copies_together(splitter: Splitter, table: Table, targets: Floats) -> Splitter:
    """The same splitter, unless nothing else governs it and most rows are copies."""
    if not (splitter.is_free and len(targets) >= _MIN_ROWS and _mostly_repeats(targets)):
        return splitter
    columns = _columns(table)
    copies = find_copies(columns, targets) if _mostly_repeats(_hashes(columns, targets)) else None
    if copies is None or not _mostly_repeats(copies):
        return splitter
    return replace(splitter, groups=copies)
