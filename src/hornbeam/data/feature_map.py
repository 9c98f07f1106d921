"""From a schema's columns to those that a member's trees split on.

A category with too many levels for a byte is replaced by target statistics: for each level, how
far its rows' targets lie from what a constant predicts. They follow the schema's columns.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.edges import MAX_BINS
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.schema import Schema

N_FOLDS = 5
PRIOR_ROWS = 10  # each level is joined by this many rows at the overall mean

# An unseen level has the statistic 0, if enough training rows had it for the trees to learn what
# it means. Otherwise it has none, and takes both branches of each split on the statistic.
MIN_SHARE_ALONE = 0.05
NO_STATISTIC = np.inf
_UNSEEN_SLOT = 1


@dataclass(frozen=True)
class Statistic:
    source: int  # a category column
    table: NDArray[np.float64]  # by slot: missing, unseen, then each level

    def equals(self, other: "Statistic") -> bool:
        return self.source == other.source and np.array_equal(self.table, other.table)


def _slots(codes: NDArray[np.floating]) -> NDArray[np.intp]:
    return np.fmax(codes + 2, 0).astype(np.intp)  # `fmax` turns NaN into the 0


@dataclass(frozen=True)
class FeatureMap:
    statistics: tuple[Statistic, ...] = ()

    def apply(self, matrix: Matrix) -> Matrix:
        tables = self.statistics
        return matrix.extended([each.table[_slots(matrix.loose[each.source])] for each in tables])

    def apply_to_row(self, row: NDArray[np.float64]) -> NDArray[np.float64]:
        """As `apply`, for an array of one row."""
        derived = [each.table[_slots(row[0, each.source])] for each in self.statistics]
        return np.concatenate((row[0], derived))[None]

    def with_new_levels(self, schema: Schema) -> "FeatureMap":
        """For a schema that has gained levels, which are still unseen to these statistics."""
        statistics = []
        for each in self.statistics:
            n_new = len(schema.fields[each.source].levels) + 2 - len(each.table)
            table = np.pad(each.table, (0, n_new), constant_values=each.table[_UNSEEN_SLOT])
            statistics.append(Statistic(each.source, table))
        return FeatureMap(tuple(statistics))

    def sources(self, schema: Schema) -> NDArray[np.intp]:
        """The user's column behind each inner column."""
        return np.array([*range(len(schema.fields)), *(each.source for each in self.statistics)])

    def unknown_marks(self, schema: Schema) -> dict[int, float]:
        """The value that stands for "unknown" in each inner column that can hold one."""
        marks = {column: UNSEEN for column, count in self.splittable(schema).items() if count}
        for column, each in enumerate(self.statistics, len(schema.fields)):
            if each.table[_UNSEEN_SLOT] == NO_STATISTIC:
                marks[column] = NO_STATISTIC
        return marks

    def splittable(self, schema: Schema) -> dict[int, int]:
        """The inner columns that trees may split, with their numbers of levels (0 for numbers)."""
        native = {
            index: len(field.levels)
            for index, field in enumerate(schema.fields)
            if field.kind is not Kind.CATEGORY or 0 < len(field.levels) <= MAX_BINS
        }
        return native | {len(schema.fields) + index: 0 for index in range(len(self.statistics))}


def wide_categories(schema: Schema) -> list[int]:
    return [index for index in schema.categories if len(schema.fields[index].levels) > MAX_BINS]


def fit_statistic(
    schema: Schema,
    matrix: Matrix,
    source: int,
    derivatives: NDArray[np.float64],  # (n_rows, 2): gradient and hessian at the constant model
    folds: NDArray[np.intp],
) -> tuple[Statistic, NDArray[np.float64]]:
    """The statistic for new rows, and its values for the training rows.

    A training row's value comes from the other folds. Were its own target in it, the trees would
    learn to read the answer off the column.
    """
    slots, n_slots = _slots(matrix.loose[source]), len(schema.fields[source].levels) + 2
    cells = slots * N_FOLDS + folds
    gradients, hessians = (
        np.bincount(cells, each, n_slots * N_FOLDS).reshape(n_slots, N_FOLDS)
        for each in derivatives.T
    )
    gradients -= hessians * (gradients.sum() / (hessians.sum() or 1))
    gradients[_UNSEEN_SLOT] = 0
    prior = PRIOR_ROWS * (hessians.sum() or 1) / len(slots)
    all_gradients, all_hessians = gradients.sum(axis=1), hessians.sum(axis=1)
    from_others = (gradients - all_gradients[:, None]) / (all_hessians[:, None] - hessians + prior)
    table, values = -all_gradients / (all_hessians + prior), from_others.ravel()[cells]
    if np.mean(values == 0) < MIN_SHARE_ALONE:
        table[_UNSEEN_SLOT] = NO_STATISTIC
    return Statistic(source, table), values
