"""How good predictions are, beside those of a constant guess."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.validation.findings import ClassScore, Estimate, Floats, Predictions, Scorecard
from hornbeam.validation.margins import (
    ROUNDING,
    UNDEFINED,
    as_share,
    margin_of,
    mean_of,
    ratio_of,
    root_of,
    share_of,
)

UNKNOWN_CLASS = -1
PROBABILITY_FLOOR = 1e-6  # so that one confident mistake cannot make the log loss infinite
IMBALANCE = 1.5  # the commonest class's weight, over the rarest's
TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "auc": "AUC",
}


def constant_guess(targets: Floats, weights: Floats, n_classes: int) -> Floats:
    """The mean, or the share of each class. `n_classes` is 0 for regression."""
    if not n_classes:
        return np.array(np.average(targets, weights=weights))
    totals = np.bincount(targets.astype(np.intp) - UNKNOWN_CLASS, weights, n_classes + 1)
    return totals[1:] / totals.sum()


def row_losses(targets: Floats, predicted: Floats) -> Floats:
    """The squared error of each value, or the log loss of each row of probabilities."""
    if predicted.ndim == 1:
        return (predicted - targets) ** 2
    classes = targets.astype(np.intp)
    given = np.where(classes == UNKNOWN_CLASS, 0, predicted[np.arange(len(classes)), classes])
    return -np.log(np.maximum(given, PROBABILITY_FLOOR))


def loss_and_pulls(losses: Floats, shares: Floats, is_root: bool) -> tuple[float, Floats]:
    """The loss of all the rows, and how far each row pulls it, to first order."""
    mean = max(float(np.sum(shares * losses)), 0)
    pulls = shares * (losses - mean)
    return (mean**0.5, pulls / (2 * mean**0.5 or 1)) if is_root else (mean, pulls)


def rise_in_loss(predictions: Predictions, losses: Floats) -> Estimate:
    """How much worse the same rows' `losses` are than their own, as RMSE or log loss."""
    how = predictions.weights / predictions.weights.sum(), predictions.predicted.ndim == 1
    own, own_pulls = loss_and_pulls(row_losses(predictions.targets, predictions.predicted), *how)
    other, pulls = loss_and_pulls(losses, *how)
    return Estimate(other - own, margin_of(pulls - own_pulls, predictions.units))


def share_between(predictions: Predictions, lower: Floats | float, upper: Floats) -> Estimate:
    is_within = (lower <= predictions.targets) & (predictions.targets <= upper)
    return share_of(is_within, predictions.weights, predictions.units)


def score(predictions: Predictions, classes: NDArray[Any] | None) -> Scorecard:
    targets, weights, units = predictions.targets, predictions.weights, predictions.units
    guessed = replace(predictions, predicted=predictions.constant)
    by_class: tuple[ClassScore, ...] = ()
    if classes is None:
        model, constant = _number_scores(predictions), _number_scores(guessed)
    else:
        model, constant = _class_scores(predictions), _class_scores(guessed)
        by_class, model["auc"] = _each_class(predictions, classes)
        constant["auc"] = UNDEFINED if model["auc"] is UNDEFINED else Estimate(0.5, 0.0)
    own, base = (row_losses(targets, each.predicted) * weights for each in (predictions, guessed))
    kept = ratio_of(own, base, units)
    kept = root_of(kept) if classes is None else kept
    totals = [weights[targets == place].sum() for place in range(len(by_class))]
    return Scorecard(
        rows=len(targets),
        model={name: each.value for name, each in model.items()},
        margins={name: each.margin for name, each in model.items()},
        constant={name: each.value for name, each in constant.items()},
        loss=next(iter(model)),
        gain=Estimate(1 - kept.value, kept.margin),
        classes=by_class,
        is_imbalanced=bool(totals and max(totals) > IMBALANCE * min(totals)),
    )


def _number_scores(predictions: Predictions) -> dict[str, Estimate]:
    targets, weights, units = predictions.targets, predictions.weights, predictions.units
    errors, spread = predictions.predicted - targets, targets - np.average(targets, weights=weights)
    unexplained = ratio_of(weights * errors**2, weights * spread**2, units)
    return {
        "rmse": root_of(mean_of(errors**2, weights, units)),
        "mae": mean_of(abs(errors), weights, units),
        "r2": Estimate(1 - unexplained.value, unexplained.margin) if np.ptp(targets) else UNDEFINED,
    }


def _class_scores(predictions: Predictions) -> dict[str, Estimate]:
    targets, weights, units = predictions.targets, predictions.weights, predictions.units
    return {
        "log_loss": mean_of(row_losses(targets, predictions.predicted), weights, units),
        "accuracy": share_of(predictions.predicted.argmax(axis=1) == targets, weights, units),
    }


def _each_class(
    predictions: Predictions, classes: NDArray[Any]
) -> tuple[tuple[ClassScore, ...], Estimate]:
    """Each class against the rest, and the mean of their AUCs."""
    weights, units = predictions.weights, predictions.units
    likeliest = predictions.predicted.argmax(axis=1)
    scores, areas, influences = [], [], np.zeros(len(weights))
    for place, label in enumerate(classes.tolist()):
        is_true, is_chosen, auc = predictions.targets == place, likeliest == place, UNDEFINED
        if 0 < is_true.sum() < len(is_true):
            area, influence = _area_under_roc(predictions.predicted[:, place], is_true, weights)
            fewer = min(units[is_true], units[~is_true], key=len)
            auc = as_share(Estimate(area, margin_of(influence, units)), fewer)
            areas.append(area)
            influences += influence
        precision = share_of(is_true, weights * is_chosen, units)
        recall = share_of(is_chosen, weights * is_true, units)
        scores.append(ClassScore(label, int(is_true.sum()), precision, recall, auc))
    if not areas:
        return tuple(scores), UNDEFINED
    margin = margin_of(influences / len(areas), units)
    if margin < ROUNDING:  # every class is ranked without a fault, so the least sure one tells
        margin = float(np.nanmax([each.auc.margin for each in scores]))
    return tuple(scores), Estimate(float(np.mean(areas)), margin)


def _area_under_roc(
    chances: Floats, is_true: NDArray[np.bool_], weights: Floats
) -> tuple[float, Floats]:
    """How often a row of the class outranks one outside it, and each row's influence on that."""
    ranks = np.unique(chances, return_inverse=True)[1]
    inside, outside = (each / each.sum() for each in (weights * is_true, weights * ~is_true))

    def below(shares: Floats) -> Floats:
        at_rank = np.bincount(ranks, shares)
        return (at_rank.cumsum() - at_rank / 2)[ranks]  # a tie counts half

    outranks, is_outranked = below(outside), 1 - below(inside)
    area = float(inside @ outranks)
    return area, inside * (outranks - area) + outside * (is_outranked - area)
