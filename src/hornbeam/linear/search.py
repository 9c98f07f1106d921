"""How much of a step to take."""

from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.data.moments import NO_WEIGHTS
from hornbeam.linear.problem import Point, Problem
from hornbeam.linear.sums.sweep import NOTHING

_ENOUGH_DESCENT = 1e-4  # of what the slope promises (Armijo's rule)
_MOST_TRIES = 7
_NOISE = 1e-14  # in an objective, as a share of it
_NEGLIGIBLE, _FIRST_CAUTION, _MOST_CAUTION = 1e-8, 1e-5, 1e8
_WILDEST = 1e18  # squared move, in deviations; a longer one leaves scores that are mostly rounding
_MOSTLY = 0.3
_FARTHEST = 10  # factor between a step and the lowest point that is inferred from it
_NEARLY_PARABOLIC = 0.01  # a cubic term, as a share of the descent


class Probe(NamedTuple):
    """Which curvature a pass is to measure, and how keenly it is to pick rows for that."""

    kind: int = NOTHING
    keenness: Floats = NO_WEIGHTS


class Caution:
    """Curvature to add in each column, after a step that was far too long (Levenberg's method).

    A row that is confidently wrong has a slope but no curvature, so Newton's step has no bound.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self.share = problem, 0.0  # of a column's sum of squares

    def added(self) -> Floats:
        return self.share * self._problem.weight * self._problem.spreads

    def increase(self, point: Point) -> bool:
        """False if no more of it could help."""
        self.share = max(100 * self.share, _FIRST_CAUTION * point.objective / self._problem.weight)
        return self.share < _MOST_CAUTION

    def relax(self, taken: float) -> None:
        """After a step of which this share was taken."""
        if taken > _MOSTLY:
            self.share = self.share / 10 if self.share > _NEGLIGIBLE**2 else 0.0

    @property
    def is_negligible(self) -> bool:
        return self.share <= _NEGLIGIBLE


def _lowest_of_parabola(
    start: Point, end: Point, step: Floats, slope: float
) -> tuple[Point, float] | None:
    """If the objective is a parabola along the step, its lowest point needs no further pass.

    With such exact steps L-BFGS is as good as conjugate gradients, whatever its memory.
    """
    change = end.gradient - start.gradient
    bend = float(np.vdot(change, step))
    if not -slope / _FARTHEST < bend < -slope * _FARTHEST:
        return None
    share = -slope / bend
    cubic = abs(end.objective - start.objective - slope - bend / 2) - _NOISE * start.objective
    if cubic * 6 * abs(1 - share) > _NEARLY_PARABOLIC * -slope * min(1, 1 / share):
        return None
    if share * -slope > start.objective:
        return None
    change *= share
    change += start.gradient
    coefs, objective = start.coefs + share * step, start.objective + share * slope / 2
    return Point(coefs, objective, change, end.measured, end.curvature, source=end), share


def search(
    problem: Problem, start: Point, step: Floats, slope: float, probe: Probe, may_infer: bool
) -> tuple[Point, float]:
    """The next point, and the share of the step that leads there: 0 if none is found."""
    share = 1.0
    if not np.vdot(step, step * problem.spreads) < _WILDEST:
        return start, 0.0
    for _ in range(_MOST_TRIES):
        point = problem.at(start.coefs + (step if share == 1 else share * step), *probe)
        if may_infer and share == 1 and (lowest := _lowest_of_parabola(start, point, step, slope)):
            return lowest
        rise = point.objective - start.objective
        if rise <= _ENOUGH_DESCENT * share * slope + _NOISE * start.objective:
            return point, share
        best = -slope * share / (2 * (rise - slope * share))
        share *= min(best, 0.5) if best > 0.1 else 0.1
    return start, 0.0
