"""Fitting a category's statistics from sums by level and fold, which add up over parts of a table.

A training row's value comes from the other folds, or only the earlier ones. Were its own target in
it, the trees would learn to read the answer off the column.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import NO_STATISTIC, UNSEEN_SLOT, Statistic, slots_of
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.runtime.random import uniforms

Floats = NDArray[np.float64]

N_FOLDS = 5
MAX_STATISTICS = 16  # of one column
PRIOR_ROWS = 10  # each level is joined by this many rows at the overall mean
# An unseen level has the statistic 0, if enough training rows had it for the trees to learn what
# it means. Otherwise it has none.
MIN_SHARE_ALONE = 0.05


class Cells(NamedTuple):
    """Each row's place in a table with a row for each slot and a column for each fold."""

    places: NDArray[np.intp]
    shape: tuple[int, int]

    @classmethod
    def of(
        cls, schema: Schema, matrix: Matrix, source: int, folds: NDArray[np.intp], n_folds: int
    ) -> "Cells":
        n_slots = len(schema.fields[source].levels) + 2
        return cls(slots_of(matrix.loose[source]) * n_folds + folds, (n_slots, n_folds))

    def total(self, values: NDArray[Any] | None = None) -> NDArray[Any]:
        """The sum of the rows' values in each cell, or else the number of rows."""
        return np.bincount(self.places, values, self.shape[0] * self.shape[1]).reshape(self.shape)

    def look_up(self, by_cell: Floats) -> Floats:
        return by_cell.ravel()[self.places]


def class_groups(counts: NDArray[Any], seed: int) -> NDArray[np.bool_]:
    """For each statistic of a column, the classes that it counts: one, or a random half of many.

    `counts` are the classes' numbers of rows. Sixteen halves tell almost any two classes apart.
    """
    n_classes = len(counts)
    if n_classes > MAX_STATISTICS:
        return uniforms(seed, "halves", MAX_STATISTICS * n_classes).reshape(-1, n_classes) < 0.5
    return np.eye(n_classes, dtype=np.bool_)[np.argsort(-counts, kind="stable")]


def _finished(
    source: int, table: Floats, by_cell: Floats, counts: NDArray[Any]
) -> tuple[Statistic, Floats]:
    if counts[by_cell == 0].sum() / counts.sum() < MIN_SHARE_ALONE:
        table[UNSEEN_SLOT] = NO_STATISTIC
    return Statistic(source, table), by_cell


def statistic_of_sums(
    source: int,
    counts: NDArray[Any],
    gradients: Floats,  # this and `hessians` are at the constant model
    hessians: Floats,
    is_ordered: bool,  # the folds follow one another in time
) -> tuple[Statistic, Floats]:
    """The statistic for new rows, and its value for the training rows of each cell."""
    gradients = gradients - hessians * (gradients.sum() / (hessians.sum() or 1))
    gradients[UNSEEN_SLOT] = 0
    prior = PRIOR_ROWS * (hessians.sum() or 1) / counts.sum()

    def of_others(sums: Floats) -> Floats:
        return (sums.cumsum(axis=1) if is_ordered else sums.sum(axis=1, keepdims=True)) - sums

    by_cell = -of_others(gradients) / (of_others(hessians) + prior)
    table = -gradients.sum(axis=1) / (hessians.sum(axis=1) + prior)
    # The last bits of a sum less a row's own part depend on that part, and deep trees read them.
    step = np.abs(by_cell[counts > 0]).max() * 2.0**-36 or 1.0
    return _finished(source, np.rint(table / step) * step, np.rint(by_cell / step) * step, counts)


def count_of_sums(
    source: int, counts: NDArray[Any], is_counted: NDArray[np.bool_]
) -> tuple[Statistic, Floats]:
    """Likewise, for the number of other rows with the same level in the folds that are counted."""
    table = counts[:, is_counted].sum(axis=1).astype(np.float64)
    return _finished(source, table, table[:, None] - is_counted, counts)


def fit_statistic(
    schema: Schema,
    matrix: Matrix,
    source: int,
    derivatives: Floats,  # (n_rows, 2)
    folds: NDArray[np.intp],
    is_ordered: bool = False,
) -> tuple[Statistic, Floats]:
    """The statistic of a whole table, and its values for the table's rows."""
    cells = Cells.of(schema, matrix, source, folds, max(int(folds.max()) + 1, N_FOLDS))
    gradients, hessians = map(cells.total, derivatives.T)
    statistic, by_cell = statistic_of_sums(source, cells.total(), gradients, hessians, is_ordered)
    return statistic, cells.look_up(by_cell)


def fit_count(
    schema: Schema, matrix: Matrix, source: int, is_counted: NDArray[np.bool_]
) -> tuple[Statistic, Floats]:
    cells = Cells.of(schema, matrix, source, is_counted.astype(np.intp), 2)
    statistic, by_cell = count_of_sums(source, cells.total(), np.array([False, True]))
    return statistic, cells.look_up(by_cell)
