"""Growing a forest in this process. Each thread takes whole trees."""

import math
import threading
from dataclasses import dataclass, field

import numpy as np

from hornbeam.forest.bagging import PILOT_SHARE, Bagger, ForestSettings, Keep, bootstrap
from hornbeam.forest.problem import Floats, Problem
from hornbeam.runtime.team import Team, new_board
from hornbeam.tree.ranked.finishing import Grown

_BATCH_CELLS = 2**17  # of the roots of small trees that are grown in one call
_MAX_BATCH = 12
_MAX_WAITING = 4


class _Abandoned(Exception):
    """The trees in hand are no longer wanted."""


@dataclass
class _Queue:
    """Takes batches of trees from threads in any order, and keeps them in theirs."""

    keep: Keep
    is_closed: bool = False
    _n_kept: int = 0
    _waiting: dict[int, tuple[Grown, Floats]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def put(self, index: int, trees: Grown, in_bag: Floats) -> None:
        self._waiting[index] = trees, in_bag
        self.drain(waits=len(self._waiting) > _MAX_WAITING)

    def drain(self, waits: bool) -> None:
        """Keep the batches whose turn has come. A thread that finds another at it need not wait."""
        if self._lock.acquire(blocking=waits):
            try:
                while self._n_kept in self._waiting and not self.is_closed:
                    if not self.keep(*self._waiting.pop(self._n_kept)):
                        self.is_closed = True
                    self._n_kept += 1
            finally:
                self._lock.release()

    def check(self) -> None:
        if self.is_closed:
            raise _Abandoned


class LocalBagger(Bagger):
    def __init__(self, problem: Problem, settings: ForestSettings, team: Team) -> None:
        super().__init__(problem, settings)
        self._team, self._weights = team, problem.examples.weights_or_ones()
        is_even = problem.examples.weights is None
        self._running_weights = np.zeros(0) if is_even else self._weights.cumsum()
        self._bag_seed = settings.bag_seed
        n_cells = problem.ranks.n_rows * max(settings.tree.features_per_node or 0, 8)
        self._batch_size = size = min(max(_BATCH_CELLS // n_cells, 1), _MAX_BATCH)
        self._growers = [
            problem.grower(settings.tree, new_board(1), size) for _ in range(team.size)
        ]

    def _even_size(self, n_trees: int) -> int:
        """Of batches that give each thread about as many trees."""
        n_turns = math.ceil(n_trees / (self._batch_size * self._team.size))
        return math.ceil(n_trees / (n_turns * self._team.size)) if n_trees else 1

    def _bag(self, index: int) -> Floats:
        n_rows, n_draws = len(self._weights), self.settings.n_draws
        if not n_draws:
            return self._weights
        return bootstrap(self._running_weights, n_rows, n_draws, self._bag_seed + index)

    def _supply(self, numbers: range, is_pilot: bool, is_judged: bool, keep: Keep) -> None:
        pilot = self._weights * ~self.problem.splitter.hold_out(PILOT_SHARE) if is_pilot else None

        def grow_trees(_: int, seat: int) -> None:
            try:
                for index, first in firsts:
                    queue.check()
                    batch = range(first, min(first + size, numbers.stop))
                    bags = [self._bag(i) if pilot is None else pilot for i in batch]
                    in_bag, seed = np.array(bags), self.settings.seed + first
                    trees = self._growers[seat].grow(in_bag, seed, is_judged, queue.check)
                    queue.put(index, trees, in_bag)
            except _Abandoned:
                pass
            except BaseException:  # such as Ctrl-C: the other threads must stop too
                queue.is_closed = True
                raise

        size = self._even_size(len(numbers))
        queue, firsts = _Queue(keep), enumerate(numbers[::size])
        try:
            self._team.map(grow_trees, range(self._team.size))
            queue.drain(waits=True)
        finally:
            queue.is_closed = True
