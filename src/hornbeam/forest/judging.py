"""What a forest learns from the rows that its trees left out: its score, size and calibration."""

import math

import numpy as np

from hornbeam.forest.diagnostics import Ledger
from hornbeam.forest.problem import Floats, Problem
from hornbeam.model.pooling import LEVELS, row_quantiles
from hornbeam.tree.ranked.finishing import Grown
from hornbeam.validation.intervals import Pending, Unseen, enough_rows

MIN_TREES, MAX_TREES = 50, 500
TOLERANCE = 0.01  # of the loss, that the variance of a finite forest may add
_CALIBRATION_ROWS = 2_000
_TAIL = np.array([0, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4])
_KNOTS = np.concatenate([_TAIL, [0.5], 1 - _TAIL[::-1]])  # levels at which shifts are measured


class Judge:
    """Keeps the trees' verdicts on the rows that each left out."""

    def __init__(self, problem: Problem) -> None:
        self._problem, weights = problem, problem.examples.weights_or_ones()
        self.ledger = Ledger(problem.examples.targets, weights, problem.n_classes)
        count = 0 if problem.n_classes else min(len(weights), _CALIBRATION_ROWS)
        marks = (np.arange(count) + 0.5) * weights.sum() / max(count, 1)
        self._sample = np.searchsorted(np.cumsum(weights), marks)  # evenly, by weight
        self._draws: list[Floats] = []

    def record(self, trees: Grown, in_bag: Floats, stops_at_enough: bool) -> int:
        """Take the trees in turn, and return how many were taken."""
        count = 0
        while count < len(in_bag) and not (stops_at_enough and self.has_enough):
            leaves, n_pure = trees.leaf_of_row[count], self._problem.n_classes
            self.ledger.record(trees.values, n_pure, leaves, in_bag[count])
            count += 1
        if len(self._sample):
            draws = trees.draws.take(trees.leaf_of_row[:count].take(self._sample, axis=1))
            self._draws.append(np.where(in_bag[:count].take(self._sample, axis=1), np.inf, draws))
        return count

    @property
    def has_enough(self) -> bool:
        n_trees = len(self.ledger.losses)
        return n_trees >= MIN_TREES and n_trees >= self.trees_needed()

    def trees_needed(self) -> int:
        """The B at which the variance that more trees could remove is under the tolerance."""
        spread, loss = self.ledger.spread, self.ledger.losses[-1]
        if not spread > 0:
            return MIN_TREES
        if spread >= TOLERANCE * loss * MAX_TREES:
            return MAX_TREES
        return max(math.floor(spread / (TOLERANCE * loss)) + 1, MIN_TREES)

    def quantile_shifts(self) -> Floats:
        """What to add to the draws' quantile at each level, so that it covers that share."""
        if self._draws:
            targets = self._problem.examples.targets[self._sample]
            misses = targets - row_quantiles(np.concatenate(self._draws).T, _KNOTS).T
            misses = np.sort(misses[:, np.isfinite(misses[0])])
            if count := misses.shape[1]:
                places = np.clip(np.rint(_KNOTS * (count + 1)).astype(np.intp) - 1, 0, count - 1)
                return np.interp(LEVELS, _KNOTS, misses[np.arange(len(_KNOTS)), places])
        return np.zeros(len(LEVELS))

    def intervals(self) -> Pending | None:
        problem, predicted = self._problem, self.ledger.predictions()
        judged = np.flatnonzero(~np.isnan(predicted))
        if not len(judged):
            return None
        examples = problem.examples
        known = examples.targets, examples.weights, problem.splitter.groups
        chosen = Unseen(problem.matrix, predicted, *known).take(judged[enough_rows(len(judged))])
        return Pending(problem.schema, lambda: chosen)


def score_of(targets: Floats, predicted: Floats) -> float:
    """R² or accuracy, over the rows that have a prediction."""
    is_judged = ~np.isnan(predicted.reshape(len(targets), -1)[:, 0])
    targets, predicted = targets[is_judged], predicted[is_judged]
    if not len(targets):
        return np.nan
    if predicted.ndim == 2:
        return float(np.mean(predicted.argmax(axis=1) == targets))
    error, variance = np.mean((predicted - targets) ** 2), targets.var()
    return float(1 - error / variance if variance else error == 0)
