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
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.pairs import Pair, combine
from hornbeam.data.schema import Schema

# An unseen level may have no statistic. It then takes both branches of each split on one.
NO_STATISTIC = np.inf
UNSEEN_SLOT = 1


@dataclass(frozen=True)
class Statistic:
    source: int  # a category column
    table: NDArray[np.float64]  # by slot: missing, unseen, then each level

    def equals(self, other: "Statistic") -> bool:
        return self.source == other.source and np.array_equal(self.table, other.table)


def slots_of(codes: NDArray[np.floating]) -> NDArray[np.intp]:
    return np.fmax(codes + 2, 0).astype(np.intp)  # `fmax` turns NaN into the 0


@dataclass(frozen=True)
class FeatureMap:
    statistics: tuple[Statistic, ...] = ()
    pairs: tuple[Pair, ...] = ()

    @property
    def n_derived(self) -> int:
        return len(self.pairs) + len(self.statistics)

    def apply(self, matrix: Matrix) -> Matrix:
        derived: list[Any] = [
            pair.of(*(matrix.column(each) for each in pair.sources)) for pair in self.pairs
        ]
        derived += [each.table[slots_of(matrix.loose[each.source])] for each in self.statistics]
        return matrix.extended(derived)

    def apply_to_row(self, row: NDArray[np.float64]) -> NDArray[np.float64]:
        """As `apply`, for an array of one row."""
        columns = [values := row[0]]
        if self.pairs:
            operations, sources, centres, spreads = self._all_pairs
            columns.append(combine(operations, values[sources], centres, spreads))
        if self.statistics:
            sources, starts, tables = self._all_statistics
            columns.append(tables[starts + slots_of(values[sources])])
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
            table = np.pad(each.table, (0, n_new), constant_values=each.table[UNSEEN_SLOT])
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
            if each.table[UNSEEN_SLOT] == NO_STATISTIC:
                marks[column] = NO_STATISTIC
        return marks

    def splittable(self, schema: Schema) -> dict[int, int]:
        """The inner columns that trees may split, with their numbers of levels (0 for numbers)."""
        counts = dict.fromkeys(range(len(schema.fields) + self.n_derived), 0)
        for index in schema.categories:
            counts[index] = len(schema.fields[index].levels)
            if not 0 < counts[index] <= MAX_BINS:
                del counts[index]
        return counts


def wide_categories(schema: Schema) -> list[int]:
    return [index for index in schema.categories if len(schema.fields[index].levels) > MAX_BINS]
