"""Growing a forest: each tree on its own draw of the rows, until more would not help."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hornbeam.estimator.progress import progress_bar
from hornbeam.forest.diagnostics import Ledger
from hornbeam.forest.problem import Floats, Problem
from hornbeam.model.pooling import LEVELS, row_quantiles
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.memory import unsigned
from hornbeam.runtime.random import draw, seed_for, uniform
from hornbeam.runtime.team import Team, new_board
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


@kernel
def _bootstrap(running_weights: Floats, n_draws: int, seed: int, counts: Floats) -> None:
    """Draw rows in proportion to their weights, or evenly if there are none."""
    for position in range(n_draws):
        if not len(running_weights):
            counts[unsigned(((draw(seed, position) >> 31) * len(counts)) >> 32)] += 1
            continue
        mark, row, n_left = uniform(seed, position) * running_weights[-1], 0, len(counts)
        while n_left > 1:
            row += (n_left // 2) * (running_weights[unsigned(row + n_left // 2 - 1)] <= mark)
            n_left -= n_left // 2
        counts[unsigned(row)] += 1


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


class _Abandoned(Exception):
    """The tree in hand is no longer wanted."""


@dataclass
class _Queue:
    """Takes trees from threads in any order, and keeps them in theirs."""

    keep: Callable[[Grown, Floats], bool]  # says whether more are wanted
    is_closed: bool = False
    _n_kept: int = 0
    _waiting: dict[int, tuple[Grown, Floats]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def put(self, index: int, tree: Grown, in_bag: Floats) -> None:
        with self._lock:
            self._waiting[index] = tree, in_bag
            while self._n_kept in self._waiting and not self.is_closed:
                self.is_closed = not self.keep(*self._waiting.pop(self._n_kept))
                self._n_kept += 1

    def check(self) -> None:
        if self.is_closed:
            raise _Abandoned


class Bagger:
    """Each thread grows whole trees. A tree depends only on its number, never on the thread."""

    def __init__(self, problem: Problem, settings: ForestSettings, team: Team) -> None:
        self.problem, self.settings, self._team = problem, settings, team
        self.judge = Judge(problem) if settings.is_judged else None
        self._weights = problem.examples.weights_or_ones()
        self._running_weights = (
            np.zeros(0) if problem.examples.weights is None else self._weights.cumsum()
        )
        self._growers = [problem.grower(settings.tree, new_board(1)) for _ in range(team.size)]
        self._bag_seed = seed_for(settings.seed, "bags") // 2

    @property
    def judges_out_of_bag(self) -> bool:
        """A row that is out of bag is not unseen if its group, or its future, is in."""
        splitter = self.problem.splitter
        return bool(self.settings.n_draws) and splitter.groups is None and splitter.times is None

    def run(self) -> Harvest:
        settings, judge = self.settings, self.judge
        weights_of = self._bag if settings.n_draws else lambda _: self._weights
        if self.judges_out_of_bag:
            return self._grow("Growing", settings.n_trees, weights_of, judge)
        n_trees = settings.n_trees
        if judge:  # a small forest that leaves some rows out altogether stands in
            is_in = ~self.problem.splitter.hold_out(PILOT_SHARE)
            weights, count = self._weights * is_in, min(PILOT_TREES, n_trees or PILOT_TREES)
            self._grow("Piloting", count, lambda _: weights, judge)
            n_trees = n_trees or judge.trees_needed()
        return self._grow("Growing", n_trees, weights_of, None)

    def _bag(self, index: int) -> Floats:
        in_bag = np.zeros(len(self._weights))
        _bootstrap(self._running_weights, self.settings.n_draws, self._bag_seed + index, in_bag)
        return in_bag

    def _grow(
        self,
        title: str,
        n_trees: int | None,
        weights_of: Callable[[int], Floats],
        judge: Judge | None,
    ) -> Harvest:
        harvest = Harvest(self.problem)

        def keep(tree: Grown, in_bag: Floats) -> bool:
            if judge:
                judge.record(tree, in_bag)
            show(f"loss {judge.ledger.losses[-1]:.5g}" if judge else "")
            n_wanted = judge.trees_needed() if judge and not n_trees else n_trees or 0
            harvest.add(tree, n_trees or min(n_wanted + MIN_TREES, MAX_TREES))
            return harvest.n_trees < n_wanted

        def grow_trees(_: int, seat: int) -> None:
            try:
                for index in numbers:
                    queue.check()
                    in_bag, seed = weights_of(index), self.settings.seed + index
                    tree = self._growers[seat].grow(in_bag, seed, judge is not None, queue.check)
                    queue.put(index, tree, in_bag)
            except _Abandoned:
                pass
            except BaseException:  # such as Ctrl-C: the other threads must stop too
                queue.is_closed = True
                raise

        queue, numbers = _Queue(keep), iter(range(n_trees or MAX_TREES))
        with progress_bar(self.settings.verbose, title, n_trees) as show:
            try:
                self._team.map(grow_trees, range(self._team.size))
            finally:
                queue.is_closed = True
        return harvest
