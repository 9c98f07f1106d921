"""From a schema's columns to those that a member's trees split on.

These inner columns are the schema's, then any pairs of numbers, then any statistics of categories.
A statistic is a number for each level: how far its rows' targets lie from what a constant
predicts, or how many rows it has. A category with too many levels for a byte has only those.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.edges import MAX_BINS
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.pairs import Pair, combine
from hornbeam.data.schema import Schema
from hornbeam.runtime.random import uniforms

N_FOLDS = 5
MAX_STATISTICS = 16  # of one column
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


def column_of(matrix: Matrix, column: int) -> NDArray[np.floating]:
    if column in matrix.loose:
        return matrix.loose[column]
    return matrix.base[:, [column]].toarray()[:, 0] if matrix.is_sparse else matrix.base[:, column]


@dataclass(frozen=True)
class FeatureMap:
    statistics: tuple[Statistic, ...] = ()
    pairs: tuple[Pair, ...] = ()

    @property
    def n_derived(self) -> int:
        return len(self.pairs) + len(self.statistics)

    def apply(self, matrix: Matrix) -> Matrix:
        derived: list[Any] = [
            pair.of(*(column_of(matrix, each) for each in pair.sources)) for pair in self.pairs
        ]
        derived += [each.table[_slots(matrix.loose[each.source])] for each in self.statistics]
        return matrix.extended(derived)

    def apply_to_row(self, row: NDArray[np.float64]) -> NDArray[np.float64]:
        """As `apply`, for an array of one row."""
        columns = [values := row[0]]
        if self.pairs:
            operations, sources, centres, spreads = self._all_pairs
            columns.append(combine(operations, values[sources], centres, spreads))
        if self.statistics:
            sources, starts, tables = self._all_statistics
            columns.append(tables[starts + _slots(values[sources])])
        return np.concatenate(columns)[None]

    @cached_property
    def _all_pairs(self) -> list[NDArray[Any]]:
        return [np.array(each) for each in zip(*map(astuple, self.pairs), strict=True)]

    @cached_property
    def _all_statistics(self) -> tuple[NDArray[Any], ...]:
        tables = [each.table for each in self.statistics]
        starts = np.cumsum([0, *map(len, tables[:-1])])
        return np.array([each.source for each in self.statistics]), starts, np.concatenate(tables)

    def with_new_levels(self, schema: Schema) -> "FeatureMap":
        """For a schema that has gained levels, which are still unseen to these statistics."""
        statistics = []
        for each in self.statistics:
            n_new = len(schema.fields[each.source].levels) + 2 - len(each.table)
            table = np.pad(each.table, (0, n_new), constant_values=each.table[_UNSEEN_SLOT])
            statistics.append(Statistic(each.source, table))
        return replace(self, statistics=tuple(statistics))

    def share_out(self, amounts: NDArray[np.float64]) -> NDArray[np.float64]:
        """From an amount for each inner column, on the last axis, to one for each of the user's."""
        n_columns = amounts.shape[-1] - self.n_derived
        sources = [each.sources for each in self.pairs] + [(s.source,) for s in self.statistics]
        shares = amounts[..., :n_columns].astype(np.float64)
        for inner, columns in enumerate(sources, n_columns):
            for column in columns:
                shares[..., column] += amounts[..., inner] / len(columns)
        return shares

    def unknown_marks(self, schema: Schema) -> dict[int, float]:
        """The value that stands for "unknown" in each inner column that can hold one."""
        marks = {column: UNSEEN for column, count in self.splittable(schema).items() if count}
        for column, each in enumerate(self.statistics, len(schema.fields) + len(self.pairs)):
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
        return native | {len(schema.fields) + index: 0 for index in range(self.n_derived)}


def wide_categories(schema: Schema) -> list[int]:
    return [index for index in schema.categories if len(schema.fields[index].levels) > MAX_BINS]


def class_groups(classes: NDArray[Any], n_classes: int, seed: int) -> NDArray[np.bool_]:
    """For each statistic of a column, the classes that it counts: one, or a random half of many.

    Sixteen halves tell almost any two classes apart.
    """
    if n_classes > MAX_STATISTICS:
        return uniforms(seed, "halves", MAX_STATISTICS * n_classes).reshape(-1, n_classes) < 0.5
    counts = np.bincount(classes.astype(np.intp), minlength=n_classes)
    return np.eye(n_classes, dtype=np.bool_)[np.argsort(-counts, kind="stable")]


def fit_statistic(
    schema: Schema,
    matrix: Matrix,
    source: int,
    derivatives: NDArray[np.float64],  # (n_rows, 2): gradient and hessian at the constant model
    folds: NDArray[np.intp],
    is_ordered: bool = False,  # the folds follow one another in time
) -> tuple[Statistic, NDArray[np.float64]]:
    """The statistic for new rows, and its values for the training rows.

    A training row's value comes from the other folds, or only the earlier ones. Were its own
    target in it, the trees would learn to read the answer off the column.
    """
    slots, n_slots = _slots(matrix.loose[source]), len(schema.fields[source].levels) + 2
    n_folds = max(int(folds.max()) + 1, N_FOLDS)
    cells = slots * n_folds + folds
    gradients, hessians = (
        np.bincount(cells, each, n_slots * n_folds).reshape(n_slots, n_folds)
        for each in derivatives.T
    )
    gradients -= hessians * (gradients.sum() / (hessians.sum() or 1))
    gradients[_UNSEEN_SLOT] = 0
    prior = PRIOR_ROWS * (hessians.sum() or 1) / len(slots)

    def of_others(sums: NDArray[Any]) -> NDArray[np.float64]:
        return (sums.cumsum(axis=1) if is_ordered else sums.sum(axis=1, keepdims=True)) - sums

    values = (-of_others(gradients) / (of_others(hessians) + prior)).ravel()[cells]
    table = -gradients.sum(axis=1) / (hessians.sum(axis=1) + prior)
    # The last bits of a sum less a row's own part depend on that part, and deep trees read them.
    step = np.abs(values).max() * 2.0**-36 or 1.0
    values, table = np.rint(values / step) * step, np.rint(table / step) * step
    if np.mean(values == 0) < MIN_SHARE_ALONE:
        table[_UNSEEN_SLOT] = NO_STATISTIC
    return Statistic(source, table), values


def fit_count(
    schema: Schema, matrix: Matrix, source: int, is_counted: NDArray[np.bool_]
) -> tuple[Statistic, NDArray[np.float64]]:
    """As `fit_statistic`, for the number of other rows with the same level."""
    slots, n_slots = _slots(matrix.loose[source]), len(schema.fields[source].levels) + 2
    table = np.bincount(slots, is_counted, n_slots).astype(np.float64)
    values = table[slots] - is_counted
    if np.mean(values == 0) < MIN_SHARE_ALONE:
        table[_UNSEEN_SLOT] = NO_STATISTIC
    return Statistic(source, table), values
