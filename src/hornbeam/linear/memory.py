"""The last few steps, and how each changed the gradient: L-BFGS (Nocedal, 1980).

They correct an estimate of the Hessian that is rough or out of date.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.linear.problem import Point
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import WORD_LANES, load, repeat, sum_lanes

_LENGTH, _SHORT_LENGTH = 20, 5  # steps
_LEAST_SCALE = 1e-3  # or tiny steps could pass for convergence
_MANY = 20_000  # coefficients, past which a long memory costs more than it saves


@inlined
def _dot(a: Floats, b: Floats) -> float:
    n_whole, lanes = len(a) - len(a) % WORD_LANES, repeat(0.0, WORD_LANES)
    for i in range(0, n_whole, WORD_LANES):
        lanes += load(a, i, WORD_LANES) * load(b, i, WORD_LANES)
    total = sum_lanes(lanes)
    for i in range(n_whole, len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _unwind(pairs: Floats, bends: Floats, count: int, shares: Floats, vector: Floats) -> None:
    for age in range(min(count, len(pairs))):
        slot = (count - 1 - age) % len(pairs)
        shares[slot] = share = _dot(pairs[slot, 0], vector) / bends[slot]
        for i in range(len(vector)):
            vector[i] -= share * pairs[slot, 1, i]


@kernel
def _rewind(pairs: Floats, bends: Floats, count: int, shares: Floats, vector: Floats) -> None:
    for age in range(min(count, len(pairs)) - 1, -1, -1):
        slot = (count - 1 - age) % len(pairs)
        share = shares[slot] - _dot(pairs[slot, 1], vector) / bends[slot]
        for i in range(len(vector)):
            vector[i] += share * pairs[slot, 0, i]


class Memory:
    def __init__(self, shape: tuple[int, ...]) -> None:
        length = _LENGTH if math.prod(shape) <= _MANY else _SHORT_LENGTH
        self._pairs = np.empty((length, 2, *shape))
        self._flat = self._pairs.reshape(length, 2, -1)
        self._bends, self._shares = np.empty(length), np.empty(length)
        self.count = 0  # of the steps ever kept; the slots are used in turn

    def forget(self) -> None:
        self.count = 0

    def keep(self, start: Point, end: Point, is_moved: NDArray[np.bool_] | None = None) -> None:
        change = end.gradient - start.gradient
        step, change = end.coefs - start.coefs, change if is_moved is None else change * is_moved
        if (bend := np.vdot(step, change)) > 0:
            slot = self.count % len(self._pairs)
            self._pairs[slot, 0], self._pairs[slot, 1], self._bends[slot] = step, change, bend
            self.count += 1

    def step(self, gradient: Floats, solve: Callable[[Floats], Floats], stretch: float) -> Floats:
        """The quasi-Newton step, where `solve` applies the inverse of the estimate.

        That is scaled to suit the newest step, or by `stretch` if there is none.
        """
        if not self.count:
            return solve(-stretch * gradient)
        vector, state = -gradient, (self._flat, self._bends, self.count, self._shares)
        _unwind(*state, vector.reshape(-1))
        newest = (self.count - 1) % len(self._pairs)
        change = self._pairs[newest, 1]
        vector = solve(vector)
        vector *= max(self._bends[newest] / np.vdot(change, solve(change)), _LEAST_SCALE)
        _rewind(*state, vector.reshape(-1))
        if np.vdot(vector, gradient) < 0:
            return vector
        self.forget()  # rounding has turned the step uphill
        return self.step(gradient, solve, stretch)
