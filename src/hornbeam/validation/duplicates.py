"""Rows that copy one another, told apart from rows that are alike by nature.

A model that has seen one copy knows the other, so copies must fall on one side of every split.
But where the columns allow few combinations, new rows will repeat old ones too, and holding
out every row of a combination would set a test that the model never meets.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.validation.findings import Floats, Rows
from hornbeam.validation.ranked import Ranked, ranks_of

_BY_CHANCE = 2.0  # a combination that chance would give this many rows repeats by nature
# Related columns make a combination commoner than it seems. So one of many rows is natural too,
# unless chance falls this far short of it: further, if most combinations have many rows.
_MANY_ROWS, _SHORT, _FAR_SHORT = 20, 1e-2, 1e-9
_UNLIKELY = 0.1  # the chance that two rows of one combination share a target
_FINE = 32  # with more distinct numbers than this, a column is a measurement
_DISCORD = 0.25  # the share of repeated combinations with several targets that shows nature at work
_MOST_REPEATS = 10  # of a whole table
_COLUMNS_TO_HASH = 8  # in most tables they set nearly every row apart
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(columns: Sequence[NDArray[Any]]) -> NDArray[np.uint64]:
    """Equal for rows that are alike in every column, and seldom for others."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        plain = np.fmax(values, -np.inf, dtype=np.float64) + 0.0  # NaN and 0 have several forms
        hashes = (hashes ^ (hashes >> 32) ^ plain.view(np.uint64)) * _ODD
    return hashes


def combinations(columns: Sequence[NDArray[Any]]) -> Rows:
    """Number the rows from 0, alike where they are alike in every column."""
    n_rows, hashes = len(columns[0]), row_hashes(columns[:_COLUMNS_TO_HASH])
    if np.unique_counts(hashes).counts.max() == 1:
        return np.arange(n_rows)
    tied, keys = np.arange(n_rows), np.zeros(n_rows, np.intp)
    for values in columns:  # each is read only in the rows that no earlier one set apart
        keys = ranks_of(keys * n_rows + ranks_of(values[tied]))
        is_tied = np.bincount(keys)[keys] > 1
        tied, keys = tied[is_tied], keys[is_tied]
    numbers = np.arange(n_rows)
    numbers[tied] = n_rows + keys
    return ranks_of(numbers)


def find_copies(columns: list[Ranked], targets: Floats) -> Rows | None:
    """A number for each row, from 0, that only its copies share. None if there are no copies."""
    n_rows = len(targets)
    cells = combinations([each.values for each in columns])
    if cells.max() + 1 == n_rows:
        return None
    answers = ranks_of(targets)
    twins = combinations([cells, answers])
    n_alike, n_twins = np.bincount(cells)[cells], np.bincount(twins)[twins]

    is_rare = _repeats_beyond_chance(columns, cells)
    # Where rows are alike by nature, an improbable target still marks a copy.
    n_answered = np.bincount(answers)[answers]
    is_telling = (n_answered == n_twins) & (2 * n_twins <= n_alike)
    is_telling |= is_rare & (n_alike * n_answered < _UNLIKELY * n_rows)
    is_telling &= (answers.max() > _FINE) & (n_twins <= _MOST_REPEATS)
    discordant = np.unique(cells[is_rare & (n_twins < n_alike)])
    if len(discordant) > _DISCORD * len(np.unique(cells[is_rare])):
        is_rare[:] = False
    # A rare cell stays whole: without its rows of one class, a model would learn the other.
    has_twins = np.bincount(cells, n_twins > 1)[cells] > 0
    keys = np.select(
        [is_rare & has_twins, is_telling],
        [cells, n_rows + twins],
        2 * n_rows + _stacked_sets(twins),
    )
    copies = ranks_of(keys)
    return copies if 0 < copies.max() < n_rows - 1 else None


def _repeats_beyond_chance(columns: list[Ranked], cells: Rows) -> NDArray[np.bool_]:
    """Whether a row's combination repeats, though it would be rare among independent columns."""
    n_rows, sizes = len(cells), np.bincount(cells)
    repeated = np.flatnonzero(sizes > 1)
    examples, n_alike = np.unique(cells, return_index=True)[1][repeated], sizes[repeated]
    expected = np.full(len(repeated), float(n_rows))
    for column in columns:
        counts = column.count(column.values[examples])
        is_fine = column.is_ordered and column.n_distinct > _FINE
        expected *= (counts - n_alike if is_fine else counts) / n_rows
    short = _FAR_SHORT if np.median(sizes) > _MANY_ROWS else _SHORT
    is_rare = expected < np.where(n_alike > _MANY_ROWS, short * n_alike, _BY_CHANCE)
    return np.isin(cells, repeated[is_rare])


def _stacked_sets(twins: Rows) -> Rows:
    """If every row comes twice, or thrice, the table was stacked on itself: number those sets."""
    sizes = np.bincount(twins)
    times = int(np.gcd.reduce(sizes))
    is_stacked = times <= _MOST_REPEATS and len(sizes) > _FINE
    places = np.argsort(np.argsort(twins, kind="stable"))
    return places // times if is_stacked else places


def count_duplicates(copies: Rows | None, targets: Floats) -> int:
    """The rows that repeat an earlier one, target and all."""
    if copies is None:
        return 0
    return len(copies) - int(combinations([copies, targets]).max()) - 1


def kept_together(groups: Ranked | None, copies: Rows | None) -> Rows | None:
    """A number for each row, shared by those that no split may part."""
    if groups is None:
        return copies
    return groups.ranks if copies is None else _joined(groups.ranks, copies)


def _joined(groups: Rows, copies: Rows) -> Rows:
    """Groups, merged wherever two hold copies of one row, unless little would be left to split."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_groups = groups.max() + 1
    n_nodes = n_groups + copies.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, n_groups + copies)), (n_nodes, n_nodes))
    merged = ranks_of(connected_components(links, directed=False)[1][groups])
    return merged if np.bincount(merged).max() <= len(groups) / 2 else groups
