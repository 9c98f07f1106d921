"""Members that do not add their trees up: a forest averages, and AdaBoost.R2 takes a median."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.model.medians import weighted_medians
from hornbeam.model.member import Member
from hornbeam.runtime.jit import kernel
from hornbeam.store.arrays import Arrays, require, take_array
from hornbeam.tree.format import Trees
from hornbeam.tree.predictor import Floats, Predictor
from hornbeam.tree.saving import take_flags

LEVELS = np.linspace(0, 1, 201)  # at which quantiles are calibrated


def side_by_side(trees: Trees) -> Trees:
    """The same trees, each with an output of its own."""
    return trees._replace(outputs=np.arange(trees.n_trees))


@kernel
def _interpolate(ordered: Floats, levels: Floats, margin: int, out: Floats) -> None:
    for row in range(len(ordered)):
        last = ordered.shape[1] - 1
        while last > 0 and ordered[row, last] == np.inf:
            last -= 1
        for index in range(len(levels)):
            place = min(max(levels[index] * (last + 2 * margin) - margin, 0.0), last)
            low, high = ordered[row, int(place)], ordered[row, min(int(place) + 1, last)]
            out[row, index] = min(low + (place - int(place)) * (high - low), high)


def row_quantiles(samples: Floats, levels: Floats, margin: int = 1) -> Floats:
    """Quantiles of each row's samples. Infinity marks a gap, as it sorts faster than NaN.

    The k-th of m samples lies above a new one with the chance k/(m + 1), and so stands for that
    level. With no `margin`, the first and last stand for 0 and 1.
    """
    out = np.empty((len(samples), len(levels)))
    _interpolate(np.sort(np.ascontiguousarray(samples)), levels, margin, out)
    return out


@dataclass(frozen=True)
class Average(Member):
    draws: Floats  # for a number: a random quantile of the targets in each leaf; else empty
    shifts: Floats  # at each of LEVELS: what makes the draws' quantile right on unseen rows

    @cached_property
    def score_row(self) -> Callable[[Floats], Floats]:
        add_up, n_trees = self.row_adder(self.trees, self.baseline), self.trees.n_trees
        return lambda row: add_up(row) / n_trees

    def scores(self, matrix: Matrix, offsets: Floats | None, n_jobs: int | None) -> Floats:
        scores = super().scores(matrix, offsets, n_jobs)
        return np.divide(scores, self.trees.n_trees, out=scores)

    @cached_property
    def _drawer(self) -> Predictor:
        trees = side_by_side(self.trees)._replace(values=np.array(self.draws)[:, None])
        return self.predictor_of(trees, draws_branches=True)

    def quantiles(self, matrix: Matrix, levels: Floats, n_jobs: int | None) -> Floats:
        """Quantiles of the draws of a row's leaves, shifted, and sorted so that none cross."""
        low, high = self.draws.min(), self.draws.max()

        def summary(draws: Floats) -> Floats:
            curves = np.clip(row_quantiles(draws, LEVELS) + self.shifts, low, high)
            return row_quantiles(curves, levels, margin=0)

        out = np.empty((matrix.n_rows, len(levels)))
        return self._drawer.summarise(self.feature_map.apply(matrix), summary, out, n_jobs)


@dataclass(frozen=True)
class Median(Member):
    weights: Floats  # of the trees

    @cached_property
    def predictor(self) -> Predictor:
        return self.predictor_of(side_by_side(self.trees))

    @cached_property
    def score_row(self) -> Callable[[Floats], Floats]:
        each = self.row_adder(self.predictor.trees, np.zeros(self.trees.n_trees))
        return lambda row: weighted_medians(each(row), self.weights)

    def scores(self, matrix: Matrix, offsets: Floats | None, n_jobs: int | None) -> Floats:
        def summary(values: Floats) -> Floats:
            return weighted_medians(values, self.weights)

        out = np.empty((matrix.n_rows, 1))
        return self.predictor.summarise(self.feature_map.apply(matrix), summary, out, n_jobs)

    def staged_scores(self, matrix: Matrix, n_jobs: int | None) -> Iterator[Floats]:
        values = np.zeros((matrix.n_rows, self.trees.n_trees))
        self.predictor.add_to(values, self.feature_map.apply(matrix), n_jobs)
        for count in range(1, self.trees.n_trees + 1):
            yield weighted_medians(values[:, :count], self.weights[:count])


def pooling_to_parts(member: Member) -> tuple[str, Arrays]:
    if isinstance(member, Median):
        return "median", {"weights": member.weights}
    if not isinstance(member, Average):
        return "sum", {}
    is_own = member.draws != member.trees.values[: len(member.draws), 0]
    arrays = {"has_draw": np.packbits(is_own), "draws": member.draws[is_own]}
    return "mean", arrays | {"shifts": member.shifts}


def pooled(pooling: Any, arrays: Arrays, member: Member) -> Member:
    """The member that a file describes, given the parts that all have."""
    if pooling == "sum":
        return member
    trees, parts = member.trees, (member.schema, member.feature_map, member.baseline)
    require(trees.n_trees and member.trees_per_round == 1, "pooling")
    if pooling == "median":
        weights = take_array(arrays, "weights", np.float64, trees.n_trees)
        require((weights > 0) & np.isfinite(weights) & (len(member.baseline) == 1), "tree weights")
        return Median(*parts, trees, weights)
    require(pooling == "mean", "pooling")
    draws = trees.values[:, 0].copy() if len(member.baseline) == 1 else np.zeros(0)
    is_own = take_flags(arrays, "has_draw", len(draws))
    draws[is_own] = take_array(arrays, "draws", np.float64, int(is_own.sum()))
    shifts = take_array(arrays, "shifts", np.float64, len(LEVELS))
    require(np.isfinite(draws).all() and np.isfinite(shifts).all(), "quantiles")
    return Average(*parts, trees, draws, shifts)
