"""Growing a forest in this process. Each thread takes whole trees."""

import threading
from dataclasses import dataclass, field

import numpy as np

from hornbeam.forest.bagging import PILOT_SHARE, Bagger, ForestSettings, Keep, bootstrap
from hornbeam.forest.problem import Floats, Problem
from hornbeam.runtime.team import Team, new_board
from hornbeam.tree.ranked.finishing import Grown


class _Abandoned(Exception):
    """The tree in hand is no longer wanted."""


@dataclass
class _Queue:
    """Takes trees from threads in any order, and keeps them in theirs."""

    keep: Keep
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


class LocalBagger(Bagger):
    def __init__(self, problem: Problem, settings: ForestSettings, team: Team) -> None:
        super().__init__(problem, settings)
        self._team, self._weights = team, problem.examples.weights_or_ones()
        self._running_weights = (
            np.zeros(0) if problem.examples.weights is None else self._weights.cumsum()
        )
        self._growers = [problem.grower(settings.tree, new_board(1)) for _ in range(team.size)]
        self._bag_seed = settings.bag_seed

    def _bag(self, index: int) -> Floats:
        n_rows, n_draws = len(self._weights), self.settings.n_draws
        if not n_draws:
            return self._weights
        return bootstrap(self._running_weights, n_rows, n_draws, self._bag_seed + index)

    def _supply(self, most: int, is_pilot: bool, is_judged: bool, keep: Keep) -> None:
        pilot = self._weights * ~self.problem.splitter.hold_out(PILOT_SHARE) if is_pilot else None

        def grow_trees(_: int, seat: int) -> None:
            try:
                for index in numbers:
                    queue.check()
                    in_bag = self._bag(index) if pilot is None else pilot
                    seed = self.settings.seed + index
                    tree = self._growers[seat].grow(in_bag, seed, is_judged, queue.check)
                    queue.put(index, tree, in_bag)
            except _Abandoned:
                pass
            except BaseException:  # such as Ctrl-C: the other threads must stop too
                queue.is_closed = True
                raise

        queue, numbers = _Queue(keep), iter(range(most))
        try:
            self._team.map(grow_trees, range(self._team.size))
        finally:
            queue.is_closed = True
