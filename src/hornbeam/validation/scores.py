"""How good predictions are, beside those of a constant guess."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

UNKNOWN_CLASS = -1
PROBABILITY_FLOOR = 1e-6  # so that one confident mistake cannot make the log loss infinite


@dataclass(frozen=True)
class Scorecard:
    rows: int
    model: dict[str, float]
    constant: dict[str, float]


def regression_scores(
    targets: Floats, predicted: Floats, weights: Floats | None
) -> dict[str, float]:
    errors = predicted - targets
    return {
        "rmse": float(np.sqrt(np.average(errors**2, weights=weights))),
        "mae": float(np.average(np.abs(errors), weights=weights)),
    }


def class_scores(
    classes: NDArray[np.intp], probabilities: Floats, weights: Floats | None
) -> dict[str, float]:
    """`probabilities` may be a single row, which then stands for all."""
    probabilities = np.broadcast_to(probabilities, (len(classes), probabilities.shape[-1]))
    given = np.where(classes == UNKNOWN_CLASS, 0, probabilities[np.arange(len(classes)), classes])
    losses = -np.log(np.maximum(given, PROBABILITY_FLOOR))
    return {
        "log_loss": float(np.average(losses, weights=weights)),
        "accuracy": float(np.average(probabilities.argmax(axis=1) == classes, weights=weights)),
    }


def constant_guess(targets: Floats, weights: Floats | None, n_classes: int) -> Floats:
    """The mean, or the share of each class. `n_classes` is 0 for regression."""
    if not n_classes:
        return np.array([np.average(targets, weights=weights)])
    totals = np.bincount(targets.astype(np.intp) - UNKNOWN_CLASS, weights, n_classes + 1)
    return totals[1:] / totals.sum()


def score(
    targets: Floats, predicted: Floats, constant: Floats, weights: Floats | None
) -> Scorecard:
    """`predicted` is a value for each row, or a probability for each row and class."""
    if predicted.ndim == 1:
        scores = [regression_scores(targets, each, weights) for each in (predicted, constant)]
    else:
        classes = targets.astype(np.intp)
        scores = [class_scores(classes, each, weights) for each in (predicted, constant)]
    return Scorecard(len(targets), *scores)
