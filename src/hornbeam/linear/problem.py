"""What is minimised: the rows' weighted loss, plus ½·l2·‖w‖² + l1·‖w‖₁."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.data.layout import Layout
from hornbeam.data.moments import NO_WEIGHTS
from hornbeam.linear.shard import Request, Rows, total
from hornbeam.linear.summary import Summary, with_intercept, without_intercept
from hornbeam.linear.sums.sweep import NOTHING
from hornbeam.losses.links import probabilities
from hornbeam.model.linear import Linear

SEPARATED = 1e-4  # a total loss so low proves that every row is on its own side
_LEAST_CENTRAL = 1e-10  # without an intercept, a constant column counts but has no variance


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

    def as_model(self, layout: Layout, is_used: NDArray[np.bool_] | None = None) -> Linear:
        """`is_used` tells which of the layout's columns the solver was given, if not all."""
        parts = [self.summary.means, np.sqrt(self.summary.variances), self.coefs]
        if is_used is not None:
            places, given = np.flatnonzero(is_used), parts
            parts = [np.zeros((len(is_used), *part.shape[1:])) for part in given]
            for whole, part in zip(parts, given, strict=True):
                whole[places] = part
        means, deviations, coefs = parts
        return Linear(layout, means, deviations, coefs, self.expected)


class Point(NamedTuple):
    coefs: Floats  # with the intercept's row
    objective: float
    gradient: Floats  # of all but the L1 penalty
    measured: int  # which curvature
    curvature: Floats  # of the loss alone
    source: Any = None  # if it had no pass of its own: the point from which it was inferred


class Problem:
    def __init__(self, rows: Rows, summary: Summary, settings: Settings, is_log_loss: bool) -> None:
        self.rows, self.summary, self.settings = rows, summary, settings
        self.size, self.weight = summary.seen.size, summary.seen.weight
        self.is_log_loss = is_log_loss
        self.centre = summary.centre(settings.has_intercept)
        spreads = summary.spreads(settings.has_intercept)
        self.spreads = self.by_row(spreads, settings.has_intercept)
        self.means = self.by_row(summary.means_from(self.centre) * settings.has_intercept, 0)
        # A stiff penalty holds the coefficient of a constant column at 0.
        l2 = np.where(spreads > 0, settings.l2, self.weight * (1 + summary.means**2))
        self.l2 = self.by_row(l2, not settings.has_intercept)
        self.l1 = self.by_row(np.full(len(l2), settings.l1), 0) if settings.l1 else NO_WEIGHTS
        self.n_passes = 0

    @cached_property
    def squares(self) -> Floats:
        """Each column's mean square about the origin."""
        return self.spreads + self.means**2

    @cached_property
    def central(self) -> Floats:
        """The share of that which centring would leave."""
        variances = self.by_row(self.summary.variances, 1)
        return np.maximum(variances / np.where(self.spreads > 0, self.squares, 1), _LEAST_CENTRAL)

    def first_diagonal(self, coefs: Floats) -> Floats:
        """The Hessian's, if the intercepts alone gave the probabilities."""
        shares = probabilities(coefs[self.size.n_dense, None])[0, -coefs.shape[1] :]
        return self.squares * (self.weight * shares * (1 - shares)) + self.l2

    def by_row(self, of_columns: Floats, of_intercept: float) -> Floats:
        return with_intercept(of_columns[:, None], of_intercept, self.size)

    def start(self) -> Floats:
        """The best constant; but for softmax 0, as Newton's steps overshoot for a rare class."""
        sums = self.summary.seen.target_sums
        if not self.is_log_loss:
            scores = sums / self.weight
        else:
            scores = np.log(sums[1:] / sums[0]) if len(sums) == 2 else 0 * sums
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

    def yardstick(self, point: Point) -> float:
        """What a gain is a share of. With no penalty the log loss may have no least value but 0."""
        is_penalised = self.settings.l1 or self.settings.l2
        return point.objective if is_penalised else max(point.objective, SEPARATED)

    def hessian_times(self, vectors: Floats) -> Floats:
        """Of the squared error."""
        product = total(self.rows, Request(self.centre, vectors, uses_targets=False)).gradient
        product += self.l2 * vectors
        return product

    def l1_penalty(self, coefs: Floats) -> float:
        return float((self.l1 * np.abs(coefs)).sum()) if len(self.l1) else 0.0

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

    def unfinished(self, n_steps: int) -> str:
        if n_steps < self.settings.max_iter:
            return "Rounding stopped the fit short of the optimum. Strengthen the penalty."
        return (
            f"The fit stopped at max_iter={self.settings.max_iter}, short of the optimum. "
            "Raise max_iter, or strengthen the penalty."
        )
