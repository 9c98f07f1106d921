import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, numbers
from sklearn import ensemble as theirs
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hornbeam import AdaBoostClassifier, AdaBoostRegressor, theory


def _rows(n_rows=400):
    X, y = numbers(n_rows)
    return X.astype(np.float32), y


@pytest.mark.parametrize(("n_classes", "depth", "rate"), [(2, 1, 1.0), (4, 1, 0.5), (3, 2, 1.0)])
def test_samme_is_scikit_learns(n_classes, depth, rate):
    X, y = _rows()
    y, weights = classes_of(y, n_classes), np.random.default_rng(0).uniform(0.5, 2, len(y))
    settings = {"n_estimators": 25, "learning_rate": rate}
    ours = AdaBoostClassifier(max_depth=depth, **settings).fit(X, y, weights)
    expected = theirs.AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), **settings)
    expected.fit(X, y, weights)
    assert_allclose(ours.estimator_errors_, expected.estimator_errors_)
    assert_allclose(ours.estimator_weights_, expected.estimator_weights_)
    assert_array_equal(list(ours.staged_predict(X)), list(expected.staged_predict(X)))
    assert_allclose(list(ours.staged_predict_proba(X))[-1], ours.predict_proba(X))


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 1.0), (2, 0.3), (2, 1.7), (3, 1.0)])
def test_the_training_error_is_under_its_bound_in_every_round(n_classes, rate):
    X, y = _rows()
    y = classes_of(y, n_classes)
    model = AdaBoostClassifier(n_estimators=150, max_depth=3, learning_rate=rate).fit(X, y)
    errors = [np.mean(each != y) for each in model.staged_predict(X)]
    assert (errors <= model.training_error_bound_).all()
    assert model.training_error_bound_[-1] < 0.5


def test_the_training_error_is_zero_by_the_promised_round():
    X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    y = X.sum(axis=1) > 0
    model = AdaBoostClassifier(n_estimators=3000).fit(X, y)
    errors = model.estimator_errors_
    assert_allclose(model.training_error_bound_, np.cumprod(2 * np.sqrt(errors * (1 - errors))))
    promised = theory.adaboost_rounds(len(y), edge=0.5 - errors.max())
    assert promised <= model.n_estimators_
    mistakes = [(each != y).sum() for each in model.staged_predict(X)]
    assert mistakes[0] > 0
    assert not any(mistakes[promised - 1 :])


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_matches_a_slow_reference(loss):
    X, y = _rows()
    weights, predictions, says, row_losses = np.full(len(y), 1 / len(y)), [], [], []
    for _ in range(8):
        predictions.append(DecisionTreeRegressor(max_depth=3).fit(X, y, weights).predict(X))
        errors = abs(predictions[-1] - y) / abs(predictions[-1] - y).max()
        errors = {"linear": errors, "square": errors**2, "exponential": 1 - np.exp(-errors)}[loss]
        beta = weights @ errors / (1 - weights @ errors)
        weights *= beta ** (1 - errors)
        weights /= weights.sum()
        says.append(-np.log(beta))
        row_losses.append(errors)
    medians = np.quantile(predictions, 0.5, axis=0, weights=says, method="inverted_cdf")

    model = AdaBoostRegressor(n_estimators=8, loss=loss).fit(X, y)
    assert_allclose(model.estimator_weights_, says)
    assert_allclose(model.predict(X), medians)
    assert_allclose(next(model.staged_predict(X)), predictions[0])
    assert (
        np.mean(np.average(row_losses, axis=0, weights=says) >= 0.5)
        <= model.training_error_bound_[-1]
        < 1
    )


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_it_stops_at_a_perfect_tree(kind):
    model = kind().fit([[0], [1], [2], [3]], [5, 5, 7, 7])
    assert model.n_estimators_ == 1
    assert model.predict([[0], [3]]).tolist() == [5, 7]


def test_stumps_no_better_than_chance_give_even_odds():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert_array_equal(AdaBoostClassifier().fit(X, [0, 1, 1, 0]).predict_proba(X), 0.5)


def test_class_weights_shift_the_log_odds_by_their_ratio():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (2000, 1))
    y = rng.random(2000) < 0.2 + 0.3 * X[:, 0]
    plain, weighted = (
        AdaBoostClassifier(class_weight=each).fit(X, y) for each in (None, {True: 9})
    )
    shifts = weighted.decision_function([[0], [1]]) - plain.decision_function([[0], [1]])
    assert_allclose(shifts, np.log(9), atol=1e-3)
