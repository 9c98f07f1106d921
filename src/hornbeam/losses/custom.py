"""A loss known only by the user's function for its derivatives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import brentq

from hornbeam.errors import InputError
from hornbeam.losses.evaluation import Floats, Rows
from hornbeam.losses.links import Link
from hornbeam.losses.objectives import Logistic, Objective
from hornbeam.runtime.team import Board

Derivatives = Callable[[Any, Any], Any]


class Custom(Objective):
    """`function(y, scores)` gives the gradient, or a tuple of the gradient and the hessian.

    The loss itself is unknown. Its change since the start is the integral of the gradient along
    the scores' path, which the trapezoid rule gives well enough to stop early by.
    """

    is_compiled = False

    def __init__(
        self, rows: Rows, board: Board, is_newton: bool, function: Derivatives, link: Link
    ) -> None:
        super().__init__(rows, board, is_newton)
        self.function, self.link = function, link
        self.can_flatten = link is not Link.IDENTITY
        self._scores: Floats | None = None
        self._gradients = self._hessians = np.zeros((0, 0))
        self._change = np.zeros(2)

    def _call(self, scores: Floats) -> tuple[Floats, Floats]:
        given = scores[0].copy() if len(scores) == 1 else scores.T.copy()
        targets = self.rows.targets.astype(np.float64 if self.link is Link.IDENTITY else np.intp)
        result = self.function(targets, given)
        gradients, hessians = result if isinstance(result, tuple) else (result, 1.0)
        if np.shape(gradients) != given.shape or np.shape(hessians) not in ((), given.shape):
            raise InputError(
                f"The loss function must return a gradient of shape {given.shape}, "
                "or a tuple of that and a hessian."
            )
        hessians = np.broadcast_to(hessians if self.is_newton else 1.0, given.shape)
        if (hessians < 0).any():
            raise InputError(
                "The loss function gave a negative hessian. Return the gradient alone."
            )
        gradients, hessians = np.array(gradients, float), np.array(hessians, float)
        return np.atleast_2d(gradients.T), np.atleast_2d(hessians.T)

    def best_constant(self, offsets: Floats) -> Floats:
        if self.link is not Link.IDENTITY:
            return Logistic(self.rows, self.board, self.is_newton).best_constant(offsets)

        def slope(constant: float) -> float:
            return self.mean(self._call(offsets + constant)[0][0])

        # Walk downhill from 0 in doubling steps until the slope turns: that suits any link.
        direction, reached = -np.sign(slope(0.0)), 0.0
        for power in range(-2, 100):
            beyond = direction * 2.0**power
            if direction and slope(beyond) * direction >= 0:
                return np.array([brentq(slope, reached, beyond, xtol=1e-300, disp=False)])
            reached = beyond
        return np.zeros(1)

    def assess(self, scores: Floats) -> tuple[float, float]:
        gradients, self._hessians = self._call(scores)
        if self._scores is not None:
            change = ((gradients + self._gradients) * (scores - self._scores)).sum(axis=0) / 2
            training = (change * self.training_weights()).sum()
            self._change += training, (change * self.all_weights()).sum() - training
        self._scores, self._gradients = scores.copy(), gradients
        return self._change[0], self._change[1]

    def derive(self, board: Board, scores: Floats, output: int, out: Floats) -> None:
        weights = self.all_weights()
        out[::2], out[1::2] = weights * self._gradients[output], weights * self._hessians[output]
