"""What an estimator's own `fit` does about copies of a row, as a join or a second export leaves.

Where most rows have a copy, a held-out row would nearly always have been seen, and teach nothing,
so copies are held out together. Where only some have, new rows may well repeat them too, and a
random split is the fair way to tune a model and to size its intervals.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Column, Numbers
from hornbeam.data.matrix import Matrix
from hornbeam.data.table import Table
from hornbeam.validation.duplicates import find_copies, row_hashes
from hornbeam.validation.findings import Floats, Rows
from hornbeam.validation.ranked import Ranked
from hornbeam.validation.splits import Splitter

_MIN_ROWS = 50
_MOST = 0.5
_HARMLESS = 0.03  # so few rows with no error take a coverage of 90% down by 0.3 points


def keeping_copies_together(splitter: Splitter, table: Table, targets: Floats) -> Splitter:
    """The same splitter, unless nothing else governs it and most rows have a copy."""
    copies = copies_in(table, targets, _MOST) if splitter.is_free else None
    return splitter if copies is None else replace(splitter, groups=copies)


def copies_in(table: Table | Matrix, targets: Floats, share: float = _HARMLESS) -> Rows | None:
    """As `find_copies`, if more than this share of the rows have one. Quick tests come first."""
    if len(targets) < _MIN_ROWS or _share_repeated(targets) <= share:
        return None
    columns = [Ranked.of("", each) for each in _columns(table)]
    if _share_repeated(row_hashes([targets, *(each.values for each in columns)])) <= share:
        return None
    copies = find_copies(columns, targets)
    return None if copies is None or _share_repeated(copies) <= share else copies


def _share_repeated(values: NDArray[np.generic]) -> float:
    return 1 - int(np.count_nonzero(np.unique_counts(values).counts == 1)) / len(values)


def _columns(table: Table | Matrix) -> list[Column]:
    if isinstance(table, Table):
        if table.given is None or isinstance(table.given, np.ndarray):
            return list(map(table.column, range(table.n_columns)))
        return [_mixed(table.numbers_by_row)]
    if table.is_sparse:
        return [_mixed(table.base), *map(Numbers, table.loose.values())]
    return [Numbers(table.column(index)) for index in range(table.n_columns)]


def _mixed(sparse: Any) -> Numbers:
    """One column, which parts any two rows that differ."""
    return Numbers(sparse @ np.random.default_rng(0).random(sparse.shape[1]))
