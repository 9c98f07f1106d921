"""What a least-squares fit would have predicted for training rows that it had not seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.matrix import Matrix
from hornbeam.linear.least_squares import Leverage, fit_least_squares
from hornbeam.linear.problem import Settings
from hornbeam.linear.shard import Shard
from hornbeam.linear.summary import Size
from hornbeam.model.linear import Linear
from hornbeam.runtime.team import Team
from hornbeam.validation.intervals import Unseen
from hornbeam.validation.splits import random_folds

FEWEST_ROWS = 5
_ENOUGH_ROWS = 3000  # with so many, chance moves a coverage of 90% by half a point
_ROWS_PER_COLUMN = 20  # a fit to so many is nearly as good as one to more
_MOST_ENTRIES = 3e7
_N_FOLDS = 10
_PINNED = 0.999  # a row with such a leverage is fitted exactly, whatever its target
_FEW_PINNED = 0.02


class Sample(NamedTuple):
    """Training rows, or a copy of some."""

    matrix: Matrix
    targets: Floats
    weights: Floats | None

    def take(self, rows: NDArray[np.intp]) -> "Sample":
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.matrix.take(rows), self.targets[rows].ravel(), weights)

    def bounded(self, size: Size, has_leverage: bool) -> "Sample":
        """A copy, as the user may change the table before intervals are wanted."""
        per_row = size.n_dense + size.n_sparse_entries / size.n_rows + 1
        wanted = size.n_columns * (2 if has_leverage else _ROWS_PER_COLUMN)
        count, n_rows = (
            int(max(_ENOUGH_ROWS, min(wanted, _MOST_ENTRIES / per_row))),
            len(self.targets),
        )
        places = np.arange(min(count, n_rows))
        if count < n_rows:  # one from each stretch, at a place that follows no period of the rows
            places = ((places + places * 0.618034 % 1) * (n_rows / count)).astype(np.intp)
        return self.take(places)


def _design(linear: Linear, matrix: Matrix) -> Design:
    return linear.layout.arrange(matrix).in_double().filled(linear.means)


def unseen_rows(
    linear: Linear, sample: Sample, settings: Settings, leverage: Leverage | None, weight: float
) -> Unseen:
    """Leaving a row out divides its residual by 1 − leverage. Without leverages, refit."""
    matrix, targets, weights = sample
    if leverage is not None:
        centred = _design(linear, matrix).to_array() - linear.means * settings.has_intercept
        shares = leverage(centred) + settings.has_intercept / weight
        shares *= 1 if weights is None else weights
        free = np.flatnonzero(shares < _PINNED)
        if len(free) >= (1 - _FEW_PINNED) * len(targets):
            residuals = targets - linear.scores(matrix, None, 1)[:, 0]
            predicted = targets - residuals / (1 - np.minimum(shares, _PINNED))
            return Unseen(matrix, predicted, targets, weights).take(free)
    return _cross_fitted(linear, sample, settings, weight)


def _cross_fitted(linear: Linear, sample: Sample, settings: Settings, weight: float) -> Unseen:
    matrix, targets, weights = sample
    whole = Shard(_design(linear, matrix), targets, weights, Team(1))
    # The penalty keeps its strength beside the loss.
    share = min((len(targets) if weights is None else weights.sum()) / weight, 1.0)
    settings = replace(settings, l2=settings.l2 * share)
    folds, predicted = random_folds(len(targets), _N_FOLDS, 0), np.full(len(targets), np.nan)
    for fold in np.unique(folds):
        solution, _ = fit_least_squares(whole.take(np.flatnonzero(folds != fold)), settings)
        held_out = np.flatnonzero(folds == fold)
        refitted = solution.as_model(linear.layout)
        predicted[held_out] = refitted.scores(matrix.take(held_out), None, 1)[:, 0]
        if np.count_nonzero(folds <= fold) >= _ENOUGH_ROWS / 2:
            break
    return Unseen(matrix, predicted, targets, weights).take(np.flatnonzero(folds <= fold))
