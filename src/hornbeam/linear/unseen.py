"""What a least-squares fit would have predicted for training rows that it had not seen."""

from dataclasses import replace
from functools import lru_cache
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
from hornbeam.validation.stacking import copies_in

FEWEST_ROWS = 5
_ENOUGH_ROWS = 2000  # with so many, chance moves a coverage of 90% by 0.7 points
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

    def bounded(self, size: Size, has_leverage: bool) -> "Sample":
        """A copy, as the user may change the table before intervals are wanted."""
        matrix, targets, weights = self
        per_row = size.n_dense + size.n_sparse_entries / size.n_rows + 1
        wanted = size.n_columns * (2 if has_leverage else _ROWS_PER_COLUMN)
        count = int(max(_ENOUGH_ROWS, min(wanted, _MOST_ENTRIES / per_row)))
        rows = np.arange(min(len(targets), count))
        if count < len(targets):
            rows = (_spread(count) * len(targets)).astype(np.intp)
        kept = None if weights is None else weights[rows]
        return Sample(matrix.take(rows), targets[rows].ravel(), kept)


@lru_cache(maxsize=1)
def _spread(count: int) -> Floats:
    """A place in each of `count` stretches of [0, 1), which follow no period that rows may have."""
    stretches = np.arange(count)
    return (stretches + stretches * 0.618034 % 1) / count


def _design(linear: Linear, matrix: Matrix) -> Design:
    return linear.layout.arrange(matrix).in_double().filled(linear.means)


def unseen_rows(
    linear: Linear, sample: Sample, settings: Settings, leverage: Leverage | None, weight: float
) -> Unseen:
    """Leaving a row out divides its residual by 1 − leverage. Without leverages, refit.

    A row's copies are left out with it, and their leverages add up.
    """
    matrix, targets, weights = sample
    copies = copies_in(matrix, targets)
    copies = np.arange(len(targets)) if copies is None else copies
    if leverage is not None:
        centred = _design(linear, matrix).to_array() - linear.means * settings.has_intercept
        shares = leverage(centred) + settings.has_intercept / weight
        shares *= 1 if weights is None else weights
        shares[:] = np.bincount(copies, shares)[copies]
        free = np.flatnonzero(shares < _PINNED)
        if len(free) >= (1 - _FEW_PINNED) * len(targets):
            residuals = targets - linear.scores(matrix, None, 1)[:, 0]
            predicted = targets - residuals / (1 - np.minimum(shares, _PINNED))
            return Unseen(matrix, predicted, targets, weights).take(free)
    folds = random_folds(len(targets), _N_FOLDS, 0)[copies]
    return _cross_fitted(linear, sample, settings, weight, folds)


def _cross_fitted(
    linear: Linear, sample: Sample, settings: Settings, weight: float, folds: NDArray[np.intp]
) -> Unseen:
    matrix, targets, weights = sample
    whole = Shard(_design(linear, matrix), targets, weights, Team(1))
    # The penalty keeps its strength beside the loss.
    share = min((len(targets) if weights is None else weights.sum()) / weight, 1.0)
    settings = replace(settings, l2=settings.l2 * share)
    predicted = np.full(len(targets), np.nan)
    for fold in np.unique(folds):
        solution, _ = fit_least_squares(whole.take(np.flatnonzero(folds != fold)), settings)
        held_out = np.flatnonzero(folds == fold)
        refitted = solution.as_model(linear.layout)
        predicted[held_out] = refitted.scores(matrix.take(held_out), None, 1)[:, 0]
        if np.count_nonzero(folds <= fold) >= _ENOUGH_ROWS:
            break
    return Unseen(matrix, predicted, targets, weights).take(np.flatnonzero(folds <= fold))
