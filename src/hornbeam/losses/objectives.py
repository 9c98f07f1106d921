"""A loss bound to the rows of one fit.

Scores have shape (n_outputs, n_rows). Each round calls `assess` once, with all the scores,
and then `derive` for each output.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.losses import formulas
from hornbeam.losses.evaluation import (
    Floats,
    Rows,
    derive,
    derive_softmax,
    new_totals,
    sum_loss,
    sum_softmax_loss,
)
from hornbeam.losses.links import Link, probabilities
from hornbeam.losses.quantiles import group_quantiles
from hornbeam.runtime.team import Board

Job = tuple[Callable[..., Any], tuple[Any, ...]]  # a kernel, and its first arguments


class Objective:
    formula = formulas.SQUARED
    parameter = 0.0
    link = Link.IDENTITY
    hessian_unit = 1.0  # what a row's hessian scales with
    can_flatten = False  # its hessian can come near 0
    refits_leaves = False  # its Newton step says nothing of how far to go
    is_compiled = True  # a round needs no Python

    def __init__(self, rows: Rows, board: Board, is_newton: bool) -> None:
        self.rows, self.board, self.is_newton = rows, board, is_newton
        self.totals = new_totals(len(rows.targets), len(board))

    def all_weights(self) -> Floats:
        return self.rows.weights if len(self.rows.weights) else np.ones(len(self.rows.targets))

    def training_weights(self) -> Floats:
        weights = self.all_weights()
        return np.where(self.rows.held_out, 0.0, weights) if len(self.rows.held_out) else weights

    def total_weights(self) -> tuple[float, float]:
        """Of the training rows, and of the held-out rows (NaN if there are none)."""
        weights, held_out = self.rows.weights, self.rows.held_out
        if not len(held_out):
            return weights.sum() if len(weights) else len(self.rows.targets), np.nan
        return self.training_weights().sum(), self.all_weights()[held_out].sum()

    def mean(self, values: Floats) -> float:
        """The weighted mean over the training rows."""
        if len(self.rows.weights) or len(self.rows.held_out):
            return float(np.average(values, weights=self.training_weights()))
        return float(values.mean())

    def best_constant(self, offsets: Floats) -> Floats:
        """What to add to each output's offsets for the lowest loss."""
        return np.array([self.mean(self.rows.targets - offsets[0])])

    def assessor(self, scores: Floats) -> Job:
        return sum_loss, (
            self.board,
            self.formula,
            self.parameter,
            self.rows,
            scores[0],
            self.totals,
        )

    def deriver(self, board: Board, scores: Floats) -> Job:
        """Its kernel is still to be given an output, and where to write."""
        return derive, (board, self.formula, self.parameter, self.rows, scores, self.is_newton)

    def assess(self, scores: Floats) -> tuple[float, float]:
        """The weighted sum of the loss over the training rows, and over the held-out rows."""
        kernel, arguments = self.assessor(scores)
        return kernel(*arguments)

    def derive(self, board: Board, scores: Floats, output: int, out: Floats) -> None:
        kernel, arguments = self.deriver(board, scores)
        kernel(*arguments, output, out)

    def leaf_values(self, scores: Floats, leaf_of_row: NDArray[np.uint32], n_leaves: int) -> Floats:
        """The best step for each leaf, where `refits_leaves`."""
        raise NotImplementedError


class SquaredError(Objective):
    pass


class Quantile(Objective):
    formula = formulas.PINBALL
    refits_leaves = True
    is_compiled = False

    def __init__(self, rows: Rows, board: Board, is_newton: bool, quantile: float) -> None:
        super().__init__(rows, board, is_newton)
        self.parameter = self.quantile = quantile

    @cached_property
    def weights(self) -> Floats:
        return self.training_weights()

    def best_constant(self, offsets: Floats) -> Floats:
        return self.leaf_values(offsets, np.zeros(offsets.shape[1], np.uint32), 1)

    def leaf_values(self, scores: Floats, leaf_of_row: NDArray[np.uint32], n_leaves: int) -> Floats:
        residuals = self.rows.targets - scores[0]
        return group_quantiles(
            self.board, residuals, self.weights, self.quantile, leaf_of_row, n_leaves
        )


class AbsoluteError(Quantile):
    """Twice the pinball loss of the median."""

    def __init__(self, rows: Rows, board: Board, is_newton: bool) -> None:
        super().__init__(rows, board, is_newton, 0.5)

    def assess(self, scores: Floats) -> tuple[float, float]:
        training, held_out = super().assess(scores)
        return 2 * training, 2 * held_out

    def derive(self, board: Board, scores: Floats, output: int, out: Floats) -> None:
        super().derive(board, scores, output, out)
        out[::2] *= 2


class Huber(Quantile):
    """Squared error for the smaller residuals, and absolute error for the rest (Friedman, 2001)."""

    formula = formulas.HUBER

    def __init__(self, rows: Rows, board: Board, is_newton: bool, share_squared: float) -> None:
        super().__init__(rows, board, is_newton, 0.5)
        self.share_squared, self.parameter = share_squared, 0.0

    def assess(self, scores: Floats) -> tuple[float, float]:
        sizes = np.abs(self.rows.targets - scores[0])
        weights = self.weights * (sizes > 0)  # a threshold of 0 would stop all learning
        self.parameter = group_quantiles(self.board, sizes, weights, self.share_squared)[0]
        return super().assess(scores)

    def leaf_values(self, scores: Floats, leaf_of_row: NDArray[np.uint32], n_leaves: int) -> Floats:
        """The median, then one step from it toward the Huber mean."""
        medians = super().leaf_values(scores, leaf_of_row, n_leaves)
        rest = self.rows.targets - scores[0] - medians[leaf_of_row]
        pulls = self.weights * rest.clip(-self.parameter, self.parameter)
        weights = np.bincount(leaf_of_row, self.weights, n_leaves)
        return medians + np.bincount(leaf_of_row, pulls, n_leaves) / np.where(weights, weights, 1)


class Poisson(Objective):
    formula = formulas.POISSON
    link = Link.LOG
    can_flatten = True

    def __init__(self, rows: Rows, board: Board, is_newton: bool) -> None:
        super().__init__(rows, board, is_newton)
        self.hessian_unit = self.mean(rows.targets)

    def best_constant(self, offsets: Floats) -> Floats:
        return np.log([max(self.mean(self.rows.targets), 1e-100) / self.mean(np.exp(offsets[0]))])


class Gamma(Objective):
    formula = formulas.GAMMA
    link = Link.LOG
    can_flatten = True

    def best_constant(self, offsets: Floats) -> Floats:
        return np.log([self.mean(self.rows.targets * np.exp(-offsets[0]))])


class Logistic(Objective):
    formula = formulas.LOGISTIC
    link = Link.LOGIT
    can_flatten = True

    def best_constant(self, offsets: Floats) -> Floats:
        """The log of the classes' shares; with offsets, scaled until the predicted shares match."""
        n_outputs, is_plain = len(offsets), not (len(self.rows.weights) or len(self.rows.held_out))
        weights = None if is_plain else self.training_weights()
        wanted = np.bincount(self.rows.targets.astype(np.intp), weights, max(n_outputs, 2))
        wanted = np.log(np.maximum(wanted, 1e-9))
        logs = wanted.copy()

        def as_scores() -> Floats:
            return logs[1:] - logs[0] if n_outputs == 1 else logs - logs.mean()

        for _ in range(100 * offsets.any()):
            shares = probabilities(offsets.T + as_scores()).T
            predicted = (shares * self.training_weights()).sum(axis=1)
            logs += (correction := wanted - np.log(predicted))
            if np.abs(correction).max() < 1e-9:
                break
        return as_scores()


class Softmax(Logistic):
    link = Link.SOFTMAX

    @cached_property
    def log_totals(self) -> Floats:
        return np.empty(len(self.rows.targets))

    def assessor(self, scores: Floats) -> Job:
        return sum_softmax_loss, (self.board, self.rows, scores, self.log_totals, self.totals)

    def deriver(self, board: Board, scores: Floats) -> Job:
        return derive_softmax, (board, self.rows, scores, self.log_totals, self.is_newton)
