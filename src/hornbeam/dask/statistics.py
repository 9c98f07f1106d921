"""Statistics of categories, from every partition's sums by level and fold."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.splits import HoldOut, Splits
from hornbeam.dask.table import SpreadTable
from hornbeam.data.feature_map import FeatureMap, Statistic
from hornbeam.data.matrix import Matrix
from hornbeam.data.pairs import Pair
from hornbeam.data.schema import Schema
from hornbeam.data.statistics import Cells, count_of_sums, statistic_of_sums

Derivatives = Callable[[Slab], Iterable[Floats]]  # (n_rows, 2), for each statistic of a column


@dataclass(frozen=True)
class Deriver:
    """Makes the inner columns of training rows, whose statistics leave out the row's own fold."""

    schema: Schema
    splits: Splits
    hold_out: HoldOut | None  # those rows add to no sum, and form a last fold
    fitted: Sequence[tuple[Statistic, Floats]] = ()  # each with its values by level and fold
    pairs: tuple[Pair, ...] = ()

    @property
    def feature_map(self) -> FeatureMap:
        return FeatureMap(tuple(statistic for statistic, _ in self.fitted), self.pairs)

    @property
    def in_use(self) -> dict[int, int]:
        """The inner columns to split on. The engine needs one, even if it is empty."""
        return self.feature_map.splittable(self.schema) or {0: 1}

    def cells(self, slab: Slab, sources: Iterable[int]) -> dict[int, Cells]:
        folds, n_parts = self.splits.parts(slab), self.splits.n_parts
        if self.hold_out:
            folds[self.hold_out(slab)] = n_parts
        n_folds = n_parts + bool(self.hold_out)
        return {each: Cells.of(self.schema, slab.matrix, each, folds, n_folds) for each in sources}

    def inner(self, slab: Slab) -> Matrix:
        matrix = FeatureMap(pairs=self.pairs).apply(slab.matrix)
        if not self.fitted:
            return matrix
        cells = self.cells(slab, {statistic.source for statistic, _ in self.fitted})
        return matrix.extended([cells[each.source].look_up(values) for each, values in self.fitted])


def _sum_by_level(
    slab: Slab, deriver: Deriver, sources: Sequence[int], derivatives: Derivatives
) -> list[Floats]:
    """For each source: the cells' counts, then their gradients and hessians for each statistic."""
    cells = deriver.cells(slab, sources).values()
    sums = [[each.total()] for each in cells]
    for pairs in derivatives(slab):
        for own, each in zip(sums, cells, strict=True):
            own.extend(map(each.total, pairs.T))
    return [np.array(each, np.float64) for each in sums]


def _add_each(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return list(map(operator.add, first, second))


def with_statistics(
    deriver: Deriver,
    table: SpreadTable,
    sources: Sequence[int],
    derivatives: Derivatives,
    with_counts: bool = False,
) -> Deriver:
    if not sources:
        return deriver
    blank, splits = replace(deriver, fitted=()), deriver.splits
    sums = table.merged(_sum_by_level, blank, sources, derivatives, merge=_add_each)
    for each in sums:
        each[1:, :, splits.n_parts :] = 0
    fitted = [
        statistic_of_sums(source, each[0], each[first], each[first + 1], splits.is_ordered)
        for first in range(1, len(sums[0]), 2)
        for source, each in zip(sources, sums, strict=True)
    ]
    if with_counts:
        is_counted = np.arange(sums[0].shape[2]) < splits.n_parts
        fitted += [
            count_of_sums(source, each[0], is_counted)
            for source, each in zip(sources, sums, strict=True)
        ]
    return replace(deriver, fitted=fitted)
