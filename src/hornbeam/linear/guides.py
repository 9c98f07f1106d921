"""Estimates of the Hessian, from the cheapest to the truest. Each turns a gradient into a step.

Softmax is blind to a shift of all classes' scores, and the L2 penalty is least where a column's
coefficients add up to 0 over the classes. So steps are kept that way.
"""

from typing import Protocol

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from hornbeam.data.design import Floats
from hornbeam.linear.problem import Point, Problem
from hornbeam.linear.search import Caution
from hornbeam.linear.sums.sweep import CLASSES, DIAGONAL, WHOLE
from hornbeam.runtime.jit import kernel

_DAMPINGS = 1e-14, 1e-11, 1e-8, 1e-4, 1.0  # shares of the diagonal, tried in turn
_ROUNDING = 1e-16
_LEAST_CURVATURE = 1e-6  # of the loss in any direction, as a share of its columns' own
_WEAK = 0.01  # an L2 penalty
FLATTEST = 1e-100  # curvature that stands for none


class Guide(Protocol):
    diagonal: Floats  # shaped as the coefficients

    def least_pivot(self) -> float:
        """As a share of the diagonal. Near 0, the penalty is no help to collinear columns."""

    def solve(self, gradient: Floats) -> Floats: ...


def balanced(step: Floats) -> Floats:
    if step.shape[1] > 1:
        step -= step @ np.full((step.shape[1], 1), 1 / step.shape[1])
    return step


def cholesky(matrix: Floats) -> Floats:
    """Of a matrix whose lower triangle is filled. Collinear columns can make it singular."""
    diagonal = matrix.diagonal().copy()
    for damping in _DAMPINGS:
        matrix.flat[:: len(matrix) + 1] = diagonal * (1 + damping) + FLATTEST
        factor, failed = dpotrf(matrix.T)
        if not failed:
            break
    return factor


def _least_pivot(factor: Floats) -> float:
    return float((factor.diagonal() ** 2 / np.einsum("ij,ij->j", factor, factor)).min())


def scaled_as_centred(problem: Problem, scales: Floats, gradient: Floats) -> Floats:
    """The step that `scales` times the gradient would be, were the columns centred."""
    intercept = problem.size.n_dense
    step = problem.means * -gradient[intercept]
    step += gradient
    step *= scales
    step[intercept] -= problem.means[:, 0] @ step
    return step


class Diagonal:
    """As if the columns had nothing in common but their means."""

    def __init__(self, diagonal: Floats, problem: Problem) -> None:
        self.diagonal, self.problem, of_loss = diagonal, problem, diagonal - problem.l2
        self.inverse = 1 / (of_loss * problem.central + problem.l2 + FLATTEST)
        if not problem.settings.has_intercept:  # Sherman and Morrison's formula adds the means
            self.means = problem.by_row(problem.summary.means, 0)
            is_used = problem.spreads[:, 0] > 0
            bends = of_loss[is_used] / problem.spreads[is_used]
            scaled = bends.sum(axis=0) / max(len(bends), 1) * self.inverse * self.means
            self.along_means = scaled / (1 + self.means[:, 0] @ scaled)

    def least_pivot(self) -> float:
        return 0.0

    def solve(self, gradient: Floats) -> Floats:
        if self.problem.settings.has_intercept:
            return balanced(scaled_as_centred(self.problem, self.inverse, gradient))
        step = self.inverse * gradient
        return balanced(step - self.along_means * (self.means[:, 0] @ step))


def most_left(problem: Problem, gradient: Floats, diagonal: Floats) -> float:
    """A bound on how far the objective is above its least value, given the Hessian's diagonal.

    Steps under a partial Hessian can be short only because it is wrong: where columns outnumber
    rows, many directions move no score, and have no curvature but the penalty's. This supposes that
    the whole gradient lies along such directions.
    """
    least = problem.l2 + _LEAST_CURVATURE * (diagonal - problem.l2)
    least[problem.size.n_dense] = diagonal[problem.size.n_dense]
    return float(np.vdot(gradient, Diagonal(least, problem).solve(gradient))) / 2


class ByClass:
    """All that links one class's coefficients, and nothing that links two classes."""

    def __init__(self, scatters: Floats, l2: Floats) -> None:
        diagonals = np.einsum("kjj->kj", scatters)
        diagonals += l2.T
        self.diagonal = diagonals.T.copy()
        self.factors = [cholesky(scatter) for scatter in scatters]

    def least_pivot(self) -> float:
        return min(map(_least_pivot, self.factors))

    def solve(self, gradient: Floats) -> Floats:
        step = np.empty_like(gradient)
        for k, factor in enumerate(self.factors):
            step[:, k] = dpotrs(factor, gradient[:, k])[0]
        return balanced(step)


@kernel
def _assemble(pairs: Floats, first: int, out: Floats, diagonal: Floats) -> None:
    """The lower triangle of Σ (eₖ − eₗ)(eₖ − eₗ)ᵀ ⊗ scatter, for the classes from `first` on."""
    side, n_classes = diagonal.shape
    for k in range(1, n_classes):
        for other in range(k):
            scatter = pairs[k * (k - 1) // 2 + other]
            own, others = (k - first) * side, (other - first) * side
            for i in range(side):
                diagonal[i, k] += scatter[i, i]
                diagonal[i, other] += scatter[i, i]
                for j in range(i + 1):
                    out[own + i, own + j] += scatter[i, j]
                for j in range(i + 1 if other >= first else 0):
                    out[others + i, others + j] += scatter[i, j]
                    out[own + i, others + j] = out[own + j, others + i] = -scatter[i, j]


def loss_hessian(scatters: Floats, n_outputs: int, first: int) -> tuple[Floats, Floats]:
    """Its lower triangle, class by class from `first` on; and the diagonal for every class."""
    if n_outputs == 1:
        return scatters[0], scatters[0].diagonal()[:, None].copy()
    side = scatters.shape[1]
    hessian, diagonal = np.zeros(((n_outputs - first) * side,) * 2), np.zeros((side, n_outputs))
    _assemble(scatters, first, hessian, diagonal)
    return hessian, diagonal


class Whole:
    """With several classes it solves for their differences from the first, which is enough."""

    def __init__(self, scatters: Floats, l2: Floats, n_outputs: int) -> None:
        hessian, diagonal = loss_hessian(scatters, n_outputs, first=1)
        self.diagonal = diagonal + l2
        if n_outputs == 1:
            hessian.flat[:: len(l2) + 1] = self.diagonal
        else:
            blocks = np.einsum("kjlj->klj", hessian.reshape((n_outputs - 1, len(l2)) * 2))
            blocks += (np.eye(n_outputs - 1) - 1 / n_outputs)[:, :, None] * l2[:, 0]
        self.factor = cholesky(hessian)

    def least_pivot(self) -> float:
        return _least_pivot(self.factor)

    def solve(self, gradient: Floats) -> Floats:
        if gradient.shape[1] == 1:
            return dpotrs(self.factor, gradient)[0]
        step = np.zeros_like(gradient)
        step[:, 1:] = dpotrs(self.factor, gradient.T[1:].ravel())[0].reshape(-1, len(step)).T
        return balanced(step)


def guide_at(point: Point, problem: Problem, last_gain: float, caution: Caution) -> Guide:
    """With next to no penalty, a level that one class lacks loses all curvature.

    A partial Hessian would then step without bound, so it is stiffened in step with the progress.
    """
    l2 = problem.l2 + caution.added() if caution.share else problem.l2
    if problem.settings.l2 < _WEAK:
        stiffness = 0.0 if point.measured == WHOLE else last_gain * point.objective
        l2 = l2 + (stiffness + _ROUNDING * point.objective) * problem.spreads
    if point.measured == DIAGONAL:
        return Diagonal(point.curvature + l2, problem)
    if point.measured == CLASSES:
        return ByClass(point.curvature, l2)
    return Whole(point.curvature, l2, point.coefs.shape[1])


class Scaled:
    """An estimate from some of the rows, for all of them."""

    def __init__(self, guide: Guide, factor: float) -> None:
        self.guide, self.factor, self.diagonal = guide, factor, guide.diagonal * factor

    def least_pivot(self) -> float:
        return self.guide.least_pivot()

    def solve(self, gradient: Floats) -> Floats:
        return self.guide.solve(gradient) / self.factor
