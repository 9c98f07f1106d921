"""Scores against scikit-learn's, and margins against the spread of repeated samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import metrics

from hornbeam.validation.findings import Predictions
from hornbeam.validation.scores import constant_guess, rise_in_loss, row_losses, score
from hornbeam.validation.verdict import verdict


def predictions(targets, predicted, weights=None, units=None):
    rows = np.arange(len(targets))
    weights = np.ones(len(rows)) if weights is None else weights
    guess = constant_guess(targets, weights, predicted.shape[1] if predicted.ndim == 2 else 0)
    constant = np.broadcast_to(guess, predicted.shape)
    return Predictions(
        rows, 1.0 * targets, predicted, constant, weights, rows if units is None else units
    )


def classes_and_chances(rng, n_rows, n_classes):
    chances = softmax(rng.integers(4, size=(n_rows, n_classes)) + np.arange(n_classes) / 3, axis=1)
    return (rng.random((n_rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances


def test_scores_of_numbers_match_scikit_learn():
    y, noise, weights = np.random.default_rng(0).random((3, 300))
    scores = score(predictions(y, y + noise - 0.4, weights), None)
    pair = {"y_true": y, "y_pred": y + noise - 0.4, "sample_weight": weights}
    expected = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    assert_allclose(list(scores.model.values()), [each(**pair) for each in expected])
    assert_allclose(scores.gain.value, 1 - scores.model["rmse"] / scores.constant["rmse"])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_of_classes_match_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    (y, chances), weights = classes_and_chances(rng, 500, n_classes), rng.random(500)
    scores = score(predictions(y, chances, weights), np.arange(n_classes))
    weighted, chosen = {"sample_weight": weights}, chances.argmax(axis=1)
    areas = [metrics.roc_auc_score(y == c, chances[:, c], **weighted) for c in range(n_classes)]
    expected = metrics.log_loss(y, chances, **weighted), np.average(chosen == y, weights=weights)
    assert_allclose(list(scores.model.values()), [*expected, np.mean(areas)])
    assert_allclose(
        [[each.precision.value, each.recall.value, each.auc.value] for each in scores.classes],
        np.c_[*metrics.precision_recall_fscore_support(y, chosen, **weighted)[:2], areas],
    )


def _estimates(rng, n_rows, repeats):
    """Every kind of estimate, from `n_rows` independent rows that each come `repeats` times."""
    units = np.repeat(np.arange(n_rows), repeats)
    weights = rng.uniform(0.5, 2, n_rows)[units]
    y, chances = classes_and_chances(rng, n_rows, 3)
    truth, noise, other = rng.normal(size=(3, n_rows))[:, units]
    numbers = predictions(truth + noise, truth, weights, units)
    cards = [
        score(predictions(y[units], chances[units], weights, units), np.arange(3)),
        score(numbers, None),
    ]
    first = cards[0].classes[0]
    singles = [first.precision, first.recall, first.auc, *(card.gain for card in cards)]
    for worse in truth + other / 2, truth + 9 * other:
        singles.append(rise_in_loss(numbers, row_losses(numbers.targets, worse)))
    pairs = [(card.model[name], card.margins[name]) for card in cards for name in card.model]
    return np.array(pairs + [(each.value, each.margin) for each in singles]).T


@pytest.mark.parametrize("repeats", [1, 4])
def test_margins_hold_the_true_score_95_times_in_100(repeats):
    rng = np.random.default_rng(0)
    truth = _estimates(rng, 200_000, 1)[0]
    values, margins = np.stack([_estimates(rng, 300, repeats) for _ in range(300)], axis=1)
    assert_allclose((abs(values - truth) <= margins).mean(axis=0), 0.95, atol=0.04)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_margins_follow_the_targets_unit(unit):
    y, predicted = np.random.default_rng(0).random((2, 50))
    plain, scaled = (score(predictions(y * each, predicted * each), None) for each in (1, unit))
    assert_allclose(scaled.margins["rmse"], plain.margins["rmse"] * unit)


def test_a_few_hits_prove_little_and_a_class_never_chosen_has_no_precision():
    y = np.repeat([0, 1, 2], [90, 3, 7])
    scores = score(predictions(y, np.eye(3)[y % 2]), np.array(list("abc")))
    _, found, missed = scores.classes
    assert found.recall.value == 1
    assert found.recall.margin > 0.5
    assert found.auc.margin > 0.5
    assert missed.recall.value == 0
    assert np.isnan(missed.precision.value)
    assert scores.is_imbalanced


def test_few_rows_give_a_share_neither_certainty_nor_a_margin_past_its_range():
    y = np.repeat([0, 1], [20, 3])
    assert score(predictions(y, np.eye(2)[y]), np.arange(2)).margins["auc"] > 0.5
    recall = score(predictions(y, np.eye(2)[np.roll(y, 1)]), np.arange(2)).classes[1].recall
    assert recall.value == recall.margin == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("factor", "words"), [(1, "beats a constant"), (0.0001, "not clearly"), (-1, "is worse")]
)
def test_the_verdict_follows_the_gain(factor, words):
    truth, noise = np.random.default_rng(0).normal(size=(2, 500))
    assert words in verdict(score(predictions(truth + noise, factor * truth), None))
