"""Growing a forest: each tree on its own draw of the rows, until more would not help."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hornbeam.estimator.progress import progress_bar
from hornbeam.forest.diagnostics import Ledger
from hornbeam.forest.problem import Floats, Problem
from hornbeam.model.pooling import LEVELS, row_quantiles
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.memory import unsigned
from hornbeam.runtime.random import draw, seed_for, uniform
from hornbeam.tree.grove import Grove, Pile
from hornbeam.tree.ranked.finishing import Grown
from hornbeam.tree.ranked.grower import RankedSettings, as_part, pure_values

MIN_TREES, MAX_TREES = 50, 500
TOLERANCE = 0.01  # of the loss, that the variance of a finite forest may add
PILOT_TREES, PILOT_SHARE = 20, 0.2
_CALIBRATION_ROWS = 2_000
_TAIL = np.array([0, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4])
_KNOTS = np.concatenate([_TAIL, [0.5], 1 - _TAIL[::-1]])  # levels at which shifts are measured


@dataclass(frozen=True)
class ForestSettings:
    tree: RankedSettings
    n_trees: int | None  # None to choose
    n_draws: int  # of rows, with replacement, for each tree; 0 for every row once
    is_judged: bool  # on rows that trees did not learn from
    seed: int
    verbose: bool

    @property
    def bag_seed(self) -> int:
        """The first tree's; each later tree adds its number, as it does to `seed`."""
        return seed_for(self.seed, "bags") // 2


@kernel
def _count_draws(running_weights: Floats, n_draws: int, seed: int, counts: Floats) -> None:
    for position in range(n_draws):
        if not len(running_weights):
            counts[unsigned(((draw(seed, position) >> 31) * len(counts)) >> 32)] += 1
            continue
        mark, row, n_left = uniform(seed, position) * running_weights[-1], 0, len(counts)
        while n_left > 1:
            row += (n_left // 2) * (running_weights[unsigned(row + n_left // 2 - 1)] <= mark)
            n_left -= n_left // 2
        counts[unsigned(row)] += 1


def bootstrap(running_weights: Floats, n_rows: int, n_draws: int, seed: int) -> Floats:
    """How often each row is drawn: in proportion to its weight, or evenly if there are none."""
    counts = np.zeros(n_rows)
    _count_draws(running_weights, n_draws, seed, counts)
    return counts


class Judge:
    """Keeps the trees' verdicts on the rows that each left out."""

    def __init__(self, problem: Problem) -> None:
        self._problem, weights = problem, problem.examples.weights_or_ones()
        self.ledger = Ledger(problem.examples.targets, weights, problem.n_classes)
        count = 0 if problem.n_classes else min(len(weights), _CALIBRATION_ROWS)
        marks = (np.arange(count) + 0.5) * weights.sum() / max(count, 1)
        self._sample = np.searchsorted(np.cumsum(weights), marks)  # evenly, by weight
        self._draws: list[Floats] = []

    def record(self, tree: Grown, in_bag: Floats) -> None:
        self.ledger.record(tree.values, self._problem.n_classes, tree.leaf_of_row, in_bag)
        if len(self._sample):
            draws = tree.draws.take(tree.leaf_of_row.take(self._sample))
            self._draws.append(np.where(in_bag.take(self._sample), np.inf, draws))

    def trees_needed(self) -> int:
        """The B at which the variance that more trees could remove is under the tolerance."""
        spread, loss = self.ledger.spread, self.ledger.losses[-1]
        if spread >= TOLERANCE * loss * MAX_TREES:
            return MAX_TREES if spread > 0 else MIN_TREES
        return (
            max(math.floor(spread / (TOLERANCE * loss)) + 1, MIN_TREES) if spread > 0 else MIN_TREES
        )

    def quantile_shifts(self) -> Floats:
        """What to add to the draws' quantile at each level, so that it covers that share."""
        if self._draws:
            targets = self._problem.examples.targets[self._sample]
            misses = targets - row_quantiles(np.array(self._draws).T, _KNOTS).T
            misses = np.sort(misses[:, np.isfinite(misses[0])])
            if count := misses.shape[1]:
                places = np.clip(np.rint(_KNOTS * (count + 1)).astype(np.intp) - 1, 0, count - 1)
                return np.interp(LEVELS, _KNOTS, misses[np.arange(len(_KNOTS)), places])
        return np.zeros(len(LEVELS))


class Harvest:
    """What is kept of a forest's trees."""

    def __init__(self, problem: Problem) -> None:
        self.grove, self.draws = Grove(pure_values(problem.n_classes)), Pile(np.zeros(0))
        self.shares, self.n_trees = np.zeros(len(problem.ranks.features)), 0

    def add(self, tree: Grown, n_expected: int) -> None:
        self.n_trees += 1
        share_done = min(self.n_trees / n_expected, 1)
        self.grove.add(as_part(tree), share_done)
        self.draws.extend(tree.draws, share_done)
        self.shares += tree.gains / (tree.gains.sum() or 1)


Keep = Callable[[Grown, Floats], bool]  # takes a tree and its rows' weights; are more wanted?


class Bagger(ABC):
    """Keeps trees in the order of their numbers, on which alone each depends, until enough."""

    def __init__(self, problem: Problem, settings: ForestSettings) -> None:
        self.problem, self.settings = problem, settings
        self.judge = Judge(problem) if settings.is_judged else None

    @property
    def judges_out_of_bag(self) -> bool:
        """A row that is out of bag is not unseen if its group, or its future, is in."""
        return bool(self.settings.n_draws) and self.problem.splitter.is_free

    def run(self) -> Harvest:
        n_trees, judge = self.settings.n_trees, self.judge
        if self.judges_out_of_bag:
            return self._grow(n_trees, judge)
        if judge:
            self.pilot()
            n_trees = n_trees or judge.trees_needed()
        return self._grow(n_trees, None)

    def pilot(self) -> None:
        """Show the judge a small forest that leaves some rows out altogether."""
        n_trees = min(PILOT_TREES, self.settings.n_trees or PILOT_TREES)
        self._grow(n_trees, self.judge, is_pilot=True)

    def _grow(self, n_trees: int | None, judge: Judge | None, is_pilot: bool = False) -> Harvest:
        harvest = Harvest(self.problem)

        def keep(tree: Grown, in_bag: Floats) -> bool:
            if judge:
                judge.record(tree, in_bag)
            show(f"loss {judge.ledger.losses[-1]:.5g}" if judge else "")
            n_wanted = judge.trees_needed() if judge and not n_trees else n_trees or 0
            harvest.add(tree, n_trees or min(n_wanted + MIN_TREES, MAX_TREES))
            return harvest.n_trees < n_wanted

        title = "Piloting" if is_pilot else "Growing"
        with progress_bar(self.settings.verbose, title, n_trees) as show:
            self._supply(n_trees or MAX_TREES, is_pilot, judge is not None, keep)
        return harvest

    @abstractmethod
    def _supply(self, most: int, is_pilot: bool, is_judged: bool, keep: Keep) -> None:
        """Grow trees 0, 1, 2…, and give them to `keep` in that order while it wants more."""
