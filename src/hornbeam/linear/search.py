"""How much of a step to take."""

from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.data.moments import NO_WEIGHTS
from hornbeam.linear.problem import Point, Problem
from hornbeam.linear.sums.sweep import NOTHING

_ENOUGH_DESCENT = 1e-4  # of what the slope promises (Armijo's rule)
_MOST_BACKTRACKS = 30
_NOISE = 1e-14  # in an objective, as a share of it
_NEARLY_PARABOLIC = 0.01  # a cubic term, as a share of the descent


class Probe(NamedTuple):
    """Which curvature a pass is to measure, and how keenly it is to pick rows for that."""

    kind: int = NOTHING
    keenness: Floats = NO_WEIGHTS


def _lowest_of_parabola(
    start: Point, end: Point, step: Floats, slope: float
) -> tuple[Point, float] | None:
    """If the objective is a parabola along the step, its lowest point needs no further pass.

    With such exact steps L-BFGS is as good as conjugate gradients, whatever its memory.
    """
    change = end.gradient - start.gradient
    bend = float(np.vdot(change, step))
    if not bend > 0:
        return None
    share = -slope / bend
    cubic = abs(end.objective - start.objective - slope - bend / 2) - _NOISE * start.objective
    if cubic * 6 * abs(1 - share) > _NEARLY_PARABOLIC * -slope * min(1, 1 / share):
        return None
    change *= share
    change += start.gradient
    coefs, objective = start.coefs + share * step, start.objective + share * slope / 2
    return Point(coefs, objective, change, end.measured, end.curvature, is_inferred=True), share


def search(
    problem: Problem, start: Point, step: Floats, slope: float, probe: Probe, may_infer: bool
) -> tuple[Point, float]:
    """The next point, and the share of the step that leads there: 0 if none is found."""
    share = 1.0
    for _ in range(2 if start.is_inferred else _MOST_BACKTRACKS):
        point = problem.at(start.coefs + (step if share == 1 else share * step), *probe)
        if may_infer and share == 1 and (lowest := _lowest_of_parabola(start, point, step, slope)):
            return lowest
        rise = point.objective - start.objective
        if rise <= _ENOUGH_DESCENT * share * slope + _NOISE * start.objective:
            return point, share
        best = -slope * share / (2 * (rise - slope * share))
        share *= min(best, 0.5) if best > 0.1 else 0.1
    return start, 0.0
