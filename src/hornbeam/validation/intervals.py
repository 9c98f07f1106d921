"""Conformal intervals: a new row's error, over its likely size, is like those of unseen rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.errors import InputError
from hornbeam.validation.noise import Noise, fit_noise
from hornbeam.validation.splits import random_folds

Floats = NDArray[np.float64]

MAX_ROWS = 10_000  # with so many, chance moves a coverage by under half a point
_MAX_STEPS = 1000  # of the table from coverage to width
_N_FOLDS, _N_STRETCHES = 5, 100
_POWERS = 1.0, 0.75, 0.5  # of the likely size, to which a width may be proportional
_USUAL_COVERAGES = np.array([0.8, 0.9])
_CLEARLY_NARROWER = 0.97
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Unseen:
    """Rows, and what a model that did not learn from them predicted."""

    matrix: Matrix
    predicted: Floats
    targets: Floats
    weights: Floats | None
    groups: NDArray[np.intp] | None = None  # numbered from 0

    def take(self, rows: NDArray[np.intp]) -> "Unseen":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        matrix = self.matrix.take(rows)
        return Unseen(matrix, self.predicted[rows], self.targets[rows], weights, groups)

    def folds(self) -> NDArray[np.intp]:
        """A group's errors are alike, and so are often those of neighbouring rows."""
        n_rows = len(self.targets)
        if self.groups is None:
            return np.arange(n_rows) * min(_N_STRETCHES, n_rows) // n_rows % _N_FOLDS
        return random_folds(self.groups.max() + 1, _N_FOLDS, 0)[self.groups]


def enough_rows(n_rows: int) -> NDArray[np.intp]:
    """All of the rows, or a random `MAX_ROWS` of them."""
    if n_rows <= MAX_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, MAX_ROWS, replace=False))


@dataclass(frozen=True)
class Intervals:
    noise: Noise
    coverages: Floats  # ascending
    reaches: Floats  # half the width for each coverage, in units of a row's likely size
    floor: float  # 0 if no target was negative, else −∞
    is_whole: bool  # whether every target was a whole number

    def settled(self) -> "Intervals":
        return self

    def around(self, predicted: Floats, matrix: Matrix, coverage: float) -> Floats:
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise InputError(f"coverage must lie between 0 and 1, such as 0.9; got {coverage!r}.")
        step = np.searchsorted(self.coverages, coverage - 1e-12)
        if step == len(self.coverages):
            raise InputError(
                f"The intervals come from too few rows to promise a coverage of {coverage}: "
                f"the most is {np.floor(self.coverages[-1] * 1e4) / 1e4}."
            )
        reach = self.reaches[step] * self.noise.sizes(predicted, matrix)
        # The parts that no target can lie in are trimmed, but never past the prediction.
        lower, upper = np.maximum(predicted - reach, self.floor), predicted + reach
        if self.is_whole:
            lower, upper = np.ceil(lower - _ROUNDING), np.floor(upper + _ROUNDING)
        return np.column_stack([np.minimum(lower, predicted), np.maximum(upper, predicted)])


class Pending:
    """Intervals that are worked out when first wanted, so that `fit` does not wait for them."""

    def __init__(self, schema: Schema, unseen: Callable[[], Unseen]) -> None:
        self._state: Any = schema, unseen

    def settled(self) -> Intervals:
        state = self._state
        if not isinstance(state, Intervals):
            state = self._state = calibrate(state[0], state[1]())
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle keeps the result, and none of the training rows."""
        return Intervals.settled, (self.settled(),)


def _ranked(ratios: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The chance that a new row's ratio is at most each of these, and these in order.

    The new row is one of n + 1 that are alike, so it is within the k-th with the chance k/(n + 1).
    """
    order = np.argsort(ratios)
    return np.cumsum(weights[order]) / (weights.sum() + weights.mean()), ratios[order]


def _mean_widths(errors: Floats, sizes: Floats, weights: Floats) -> Floats:
    coverages, reaches = _ranked(errors / sizes, weights)
    return np.interp(_USUAL_COVERAGES, coverages, reaches) * np.average(sizes, weights=weights)


def _choose_power(errors: Floats, sizes: Floats, weights: Floats) -> float:
    """Follow the sizes fully, unless that is hardly narrower than a constant width."""
    limit = _CLEARLY_NARROWER * _mean_widths(errors, np.ones(len(sizes)), weights)
    for power in _POWERS:
        if (_mean_widths(errors, sizes**power, weights) <= limit).all():
            break
    return power


def calibrate(schema: Schema, unseen: Unseen) -> Intervals:
    floor = 0.0 if unseen.targets.min() >= 0 else -np.inf
    is_whole = bool((unseen.targets % 1 == 0).all())
    unseen = unseen.take(enough_rows(len(unseen.targets)))
    errors, n_rows = np.abs(unseen.targets - unseen.predicted), len(unseen.targets)
    weights = np.ones(n_rows) if unseen.weights is None else unseen.weights / unseen.weights.max()
    folds = unseen.folds()
    noise, sizes = fit_noise(schema, unseen.matrix, unseen.predicted, errors, weights, folds)
    power = _choose_power(errors, sizes, weights)
    coverages, reaches = _ranked(errors / sizes**power, weights)
    kept = np.linspace(0, n_rows - 1, min(n_rows, _MAX_STEPS)).round().astype(np.intp)
    noise = replace(noise, effects=power * noise.effects)
    return Intervals(noise, coverages[kept], reaches[kept], floor, is_whole)
