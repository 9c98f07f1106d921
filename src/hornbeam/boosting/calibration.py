"""Boosting leaves probabilities a little too sure, or not sure enough. One factor mends that."""

import numpy as np
from scipy.optimize import minimize_scalar

from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective

PULL = 5.0  # toward a factor of 1, in rows' worth of log loss: a few rows must not decide it
BOUNDS = 0.5, 1.5


def calibrate(objective: Objective, start: Floats, added: Floats) -> float:
    """The factor for which the scores `start + factor * added` have the lowest loss.

    Above 1 it goes only half way: the final fit boosts further than the one that was judged, and
    so is already surer.
    """

    def loss(factor: float) -> float:
        scores = np.ascontiguousarray(start + factor * added)
        return objective.assess(scores)[0] + PULL * (factor - 1) ** 2

    best = float(minimize_scalar(loss, bounds=BOUNDS, options={"xatol": 0.003}).x)
    return round(min(best, (1 + best) / 2), 2)
