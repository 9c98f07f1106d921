"""When to measure the curvature, and how much of it.

A truer Hessian saves passes, but how many is unknown. So one is bought once the passes so far have
cost as much as it would, which never wastes more than half of the time. Costs are rough
nanoseconds, reckoned from the table's shape alone: a clock would make the result vary.
"""

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.guides import FLATTEST
from hornbeam.linear.search import Probe
from hornbeam.linear.shard import count_scatters
from hornbeam.linear.summary import Size
from hornbeam.linear.sums.sweep import CLASSES, DIAGONAL, WHOLE

_ROWS_PER_COEFFICIENT = 16  # in a sampled Hessian, at least
_TRIFLE = 150_000  # a Hessian of all the rows that costs no more is not sampled
_FIRST_OUTLAY = 6  # passes
_INSURANCE = 30  # passes, or
_SMALL_CHANGE = 5e6  # nanoseconds, that we pay to be sure of the optimum
_DIAGONAL_EVERY = 4  # passes
_MOST_CELLS = 3e7  # in a Hessian


def rows_cost(size: Size, n_outputs: int) -> float:
    """Of the kernel's part in one pass."""
    vectors = 0 if n_outputs == 1 else -(-n_outputs // 8)
    per_row = (size.n_dense + 8) * (0.25 + 0.55 * vectors) + 4 + 12 * vectors
    return size.n_rows * per_row + size.n_sparse_entries * (2 + 3 * vectors)


def pass_cost(size: Size, n_outputs: int) -> float:
    return rows_cost(size, n_outputs) + 50_000 + 30 * size.n_columns * n_outputs


def scatter_cost(size: Size) -> float:
    """Of adding one row to one scatter."""
    width, entries = size.n_dense + 8, size.n_sparse_entries / size.n_rows
    return 10 + width * (0.4 + 0.02 * width) + entries * (0.1 * width + 0.7 * entries)


def factor_cost(side: int) -> float:
    return side**2 * (6 + 0.011 * side)


def gram_cost(size: Size) -> float:
    return size.n_rows * scatter_cost(size) + factor_cost(size.n_columns)


class Budget:
    def __init__(self, size: Size, n_outputs: int, by_class: bool = True) -> None:
        self._per_pass, side = pass_cost(size, n_outputs), size.n_columns + 1
        self._size, self._n_outputs = size, n_outputs
        # Any sample may take as long as half a pass.
        spare_rows = self._per_pass / 2 / scatter_cost(size)
        self._rate = max(_ROWS_PER_COEFFICIENT, spare_rows / (side * n_outputs))
        factors = {WHOLE: (1, side * max(n_outputs - 1, 1))}
        if n_outputs > 1 and by_class:
            factors[CLASSES] = n_outputs, side
        self._costs = {DIAGONAL: 0.0} | {
            kind: self._rows_cost(kind, self._rate) + count * (factor_cost(length) + 20_000)
            for kind, (count, length) in factors.items()
            if count * length**2 <= _MOST_CELLS
        }
        self.kind = self._best_for(_FIRST_OUTLAY * self._per_pass)

    @property
    def is_trifling(self) -> bool:
        return self.kind == WHOLE and self._rows_cost(WHOLE, np.inf) <= _TRIFLE

    def _rows_cost(self, kind: int, rate: float) -> float:
        n_joins = self._size.n_rows * count_scatters(kind, self._n_outputs)
        n_wanted = rate * (self._size.n_columns + 1) * self._n_outputs
        return min(n_joins, n_wanted) * scatter_cost(self._size)

    def _best_for(self, outlay: float) -> int:
        return max(kind for kind, cost in self._costs.items() if cost <= outlay)

    def upgrade(self, n_passes: float) -> bool:
        """Move to a truer Hessian, if one costs no more than so many passes."""
        before, self.kind = self.kind, max(self.kind, self._best_for(n_passes * self._per_pass))
        return self.kind != before

    def insure(self) -> bool:
        """Upgrade if it is at all cheap: a diagonal hides what lies between near-equal columns."""
        outlay = max(_INSURANCE, _SMALL_CHANGE / self._per_pass)
        return self.kind == DIAGONAL and self.upgrade(outlay)

    def is_due(self, n_passes: int) -> bool:
        """Whether the passes since the last measurement have paid for the next."""
        cost = self._costs[self.kind] or _DIAGONAL_EVERY * self._per_pass
        return (n_passes + 1) * self._per_pass >= cost

    def sample_more(self) -> None:
        self._rate = min(4 * self._rate, 1e30)

    def probe(self, diagonal: Floats) -> Probe:
        """One that picks about the right number of rows, given the Hessian's last diagonal."""
        if self.kind == DIAGONAL:
            return Probe(DIAGONAL)
        return Probe(self.kind, (1e30 if self.is_trifling else self._rate) / (diagonal + FLATTEST))
