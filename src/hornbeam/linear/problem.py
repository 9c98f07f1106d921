"""What is minimised: the rows' weighted loss, plus ½·l2·‖w‖² + l1·‖w‖₁."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.data.layout import Layout
from hornbeam.data.moments import NO_WEIGHTS
from hornbeam.linear.shard import Request, Rows, total
from hornbeam.linear.summary import Summary, with_intercept, without_intercept
from hornbeam.linear.sums.sweep import NOTHING
from hornbeam.model.linear import Linear

_ENOUGH_DESCENT = 1e-4  # of what the slope promises (Armijo's rule)
_MOST_BACKTRACKS = 30
_NOISE = 1e-14  # in an objective, as a share of it


@dataclass(frozen=True)
class Settings:
    """The penalties are for weights of mean 1."""

    has_intercept: bool
    l2: float
    l1: float
    max_iter: int
    tol: float
    learning_rate: float | None = None  # set for plain gradient descent
    is_positive: bool = False


@dataclass(frozen=True)
class Solution:
    summary: Summary
    coefs: Floats  # (n_columns, n_outputs), in the user's units
    expected: Floats  # the scores of a row of means
    losses: list[float] = field(default_factory=list)  # the objective per row, after each step
    complaint: str = ""  # why it may not be the optimum

    def as_model(self, layout: Layout) -> Linear:
        deviations = np.sqrt(self.summary.variances)
        return Linear(layout, self.summary.means, deviations, self.coefs, self.expected)


class Point(NamedTuple):
    coefs: Floats  # with the intercept's row
    objective: float
    gradient: Floats  # of all but the L1 penalty
    measured: int  # which curvature
    curvature: Floats  # of the loss alone


class Problem:
    def __init__(self, rows: Rows, summary: Summary, settings: Settings, is_log_loss: bool) -> None:
        self.rows, self.summary, self.settings = rows, summary, settings
        self.size, self.weight, self.is_log_loss = (
            summary.seen.size,
            summary.seen.weight,
            is_log_loss,
        )
        self.centre = summary.centre(settings.has_intercept)
        spreads = summary.spreads(settings.has_intercept)
        self.spreads = self.by_row(spreads, settings.has_intercept)
        # A stiff penalty holds the coefficient of a constant column at 0.
        l2 = np.where(spreads > 0, settings.l2, self.weight * (1 + summary.means**2))
        self.l2 = self.by_row(l2, not settings.has_intercept)
        self.l1 = self.by_row(np.full(len(l2), settings.l1), 0) if settings.l1 else NO_WEIGHTS
        self.n_passes = 0

    def by_row(self, of_columns: Floats, of_intercept: float) -> Floats:
        return with_intercept(of_columns[:, None], of_intercept, self.size)

    def best_constant(self) -> Floats:
        sums = self.summary.seen.target_sums
        if not self.is_log_loss:
            scores = sums / self.weight
        else:
            logs = np.log(sums)
            scores = logs[1:] - logs[0] if len(logs) == 2 else logs - logs.sum() / len(logs)
        coefs = np.zeros((self.size.n_columns + 1, len(scores)))
        coefs[self.size.n_dense] = scores * self.settings.has_intercept
        return coefs

    def at(self, coefs: Floats, measured: int = NOTHING, keenness: Floats = NO_WEIGHTS) -> Point:
        """One pass over the rows."""
        self.n_passes += 1
        request = Request(self.centre, coefs, self.is_log_loss, measured, keenness)
        loss, gradient, curvature = total(self.rows, request)
        pull = self.l2 * coefs
        gradient += pull
        objective = loss + float(np.vdot(pull, coefs)) / 2 + self.l1_penalty(coefs)
        return Point(coefs, objective, gradient, measured, curvature)

    def hessian_times(self, vectors: Floats) -> Floats:
        """Of the squared error."""
        product = total(self.rows, Request(self.centre, vectors, uses_targets=False)).gradient
        product += self.l2 * vectors
        return product

    def l1_penalty(self, coefs: Floats) -> float:
        return float((self.l1 * np.abs(coefs)).sum()) if len(self.l1) else 0.0

    def search(
        self, start: Point, step: Floats, slope: float, measured: int, keenness: Floats
    ) -> tuple[Point, float]:
        """Take as much of a step as lowers the objective enough. Gives that share too, or 0."""
        share = 1.0
        for _ in range(_MOST_BACKTRACKS):
            point = self.at(start.coefs + share * step, measured, keenness)
            rise = point.objective - start.objective
            if rise <= _ENOUGH_DESCENT * share * slope + _NOISE * start.objective:
                return point, share
            lowest = -slope * share / (2 * (rise - slope * share))  # of a parabola
            share *= min(lowest, 0.5) if lowest > 0.1 else 0.1
        return start, 0.0

    def solution(self, coefs: Floats, objectives: list[float], complaint: str = "") -> Solution:
        of_columns = without_intercept(coefs * (self.spreads > 0), self.size)
        expected = coefs[self.size.n_dense] + self.summary.means_from(self.centre) @ of_columns
        losses = [each / self.weight for each in objectives]
        return Solution(self.summary, of_columns, expected, losses, complaint)

    def coefs_of(self, of_columns: Floats, intercepts: Floats) -> Floats:
        """Coefficients in the user's terms, as the solvers hold them."""
        origin = self.centre.origin
        at_origin = (intercepts + origin @ of_columns[: len(origin)]) * self.settings.has_intercept
        return with_intercept(of_columns, at_origin, self.size)

    def unfinished(self) -> str:
        return (
            f"The fit stopped at max_iter={self.settings.max_iter}, short of the optimum. "
            "Raise max_iter, or strengthen the penalty."
        )
