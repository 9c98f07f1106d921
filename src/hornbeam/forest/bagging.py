"""Growing a forest: each tree on its own draw of the rows, until more would not help."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hornbeam.estimator.progress import progress_bar
from hornbeam.forest.judging import MAX_TREES, MIN_TREES, Judge
from hornbeam.forest.problem import Floats, Problem
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.memory import unsigned
from hornbeam.runtime.random import draw, seed_for, uniform
from hornbeam.tree.grove import Grove, Pile
from hornbeam.tree.ranked.finishing import Grown, as_shares, pure_values
from hornbeam.tree.ranked.grower import RankedSettings

PILOT_TREES, PILOT_SHARE = 20, 0.2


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


class Harvest:
    """What is kept of a forest's trees."""

    def __init__(self, problem: Problem) -> None:
        self.grove, self.draws = Grove(pure_values(problem.n_classes)), Pile(np.zeros(0))
        self.shares, self.n_trees = np.zeros(len(problem.ranks.features)), 0

    def add(self, trees: Grown, n_expected: int) -> None:
        self.n_trees += len(trees.gains)
        share_done = min(self.n_trees / n_expected, 1)
        self.grove.add(trees.as_part(), share_done)
        self.draws.extend(trees.draws, share_done)
        for shares in as_shares(trees.gains):  # in turn, so that batches change no sum
            self.shares += shares


Keep = Callable[[Grown, Floats], bool]  # takes trees and their rows' weights; are more wanted?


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
        harvest = Harvest(self.problem) if is_pilot else self._first_harvest(judge)

        def keep(trees: Grown, in_bag: Floats) -> bool:
            count, n_wanted = len(in_bag), n_trees or 0
            if judge:
                count = judge.record(trees, in_bag, stops_at_enough=not n_trees)
                n_wanted = n_trees or judge.trees_needed()
            for _ in range(count):
                show(f"loss {judge.ledger.losses[-1]:.5g}" if judge else "")
            harvest.add(trees.first(count), n_trees or min(n_wanted + MIN_TREES, MAX_TREES))
            return harvest.n_trees < n_wanted

        title = "Piloting" if is_pilot else "Growing"
        numbers = range(harvest.n_trees, n_trees or MAX_TREES)
        with progress_bar(self.settings.verbose, title, n_trees and len(numbers)) as show:
            self._supply(numbers, is_pilot, judge is not None, keep)
        return harvest

    def _first_harvest(self, judge: Judge | None) -> Harvest:
        return Harvest(self.problem)

    @abstractmethod
    def _supply(self, numbers: range, is_pilot: bool, is_judged: bool, keep: Keep) -> None:
        """Grow the trees of these numbers, and give them to `keep` in order while it wants more."""
