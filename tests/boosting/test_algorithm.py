import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor, rmse, same_trees
from scipy import special
from sklearn import ensemble
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor

SMALL = {"n_estimators": 4, "max_leaf_nodes": 5, "min_samples_leaf": 10, "learning_rate": 0.3}
SLOW = {"rounds": 4, "leaves": 5, "min_rows": 10, "rate": 0.3}


def _excused(estimator):
    reason = "min_samples_leaf counts rows, so a weight is not a repeated row"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [GradientBoostingRegressor(), GradientBoostingClassifier()], expected_failed_checks=_excused
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_squared_error_matches_the_slow_reference():
    X, y = numbers(150)
    expected = reference.boost(
        X, lambda s: (s - y[:, None], np.ones_like(s)), y.mean(), l2=2, **SLOW
    )
    assert_allclose(
        regressor(l2_regularization=2, **SMALL).fit(X, y).predict(X), expected, atol=1e-9
    )


def test_softmax_matches_the_slow_reference():
    X, y = numbers(150)
    labels, weights = classes_of(y, 3), np.random.default_rng(0).uniform(1, 3, (150, 1))
    one_hot, weights = np.eye(3)[labels], weights / weights.mean()

    def derivatives(scores):
        p = special.softmax(scores, axis=1)
        return weights * (p - one_hot), weights * 1.5 * p * (1 - p)

    expected = reference.boost(
        X, derivatives, np.log((weights * one_hot).sum(axis=0)), l2=1, **SLOW
    )
    model = classifier(l2_regularization=1, **SMALL).fit(X, labels, weights[:, 0])
    assert_allclose(model.predict_proba(X), special.softmax(expected, axis=1), atol=1e-9)


def test_the_textbook_algorithm_with_classes_as_plus_and_minus_one():
    X, y = numbers(150)
    signs = np.sign(y)[:, None]
    expected = reference.boost(
        X, lambda s: (-signs / (1 + np.exp(signs * s)), 1 + 0 * s), 0, **SLOW
    )
    model = classifier(init="zero", step="gradient", **SMALL).fit(X, signs[:, 0])
    assert_allclose(model.decision_function(X), expected, atol=1e-9)


def test_the_textbook_algorithm_matches_scikit_learns_exact_trees():
    X, y = numbers(200)
    shared = {"n_estimators": 25, "max_depth": 3, "min_samples_leaf": 1, "init": "zero"}
    expected = ensemble.GradientBoostingRegressor(**shared).fit(X, y)
    model = regressor(step="gradient", **shared).fit(X, y)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-9)
    assert_allclose(model.train_score_, expected.train_score_)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma", "log_loss"])
def test_newton_boosting_matches_scikit_learns_histogram_trees(loss):
    X, y = numbers(240)
    y = y > 0 if loss == "log_loss" else np.exp(y / 4)
    is_class = loss == "log_loss"
    theirs = (
        ensemble.HistGradientBoostingClassifier
        if is_class
        else ensemble.HistGradientBoostingRegressor
    )
    expected = theirs(loss=loss, max_iter=10, min_samples_leaf=15).fit(X, y)
    model = (classifier if is_class else regressor)(loss=loss, n_estimators=10, min_samples_leaf=15)
    method = "predict_proba" if is_class else "predict"
    assert_allclose(getattr(model.fit(X, y), method)(X), getattr(expected, method)(X), rtol=1e-5)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_one_model_on_any_number_of_threads(any_thread_count, n_classes):
    X, y = mixed(7000)
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    sampling = {"subsample": 0.7, "max_features": 0.6, "n_estimators": 12, "early_stopping": True}
    kind, y = (classifier, classes_of(y, n_classes)) if n_classes else (regressor, y)
    first, *others = (kind(n_jobs=n, **sampling).fit(X, y, weights) for n in (1, 2, 5))
    for other in others:
        assert same_trees(first, other)
        assert_array_equal(first.validation_loss_, other.validation_loss_)
    assert not same_trees(first, kind(random_state=1, **sampling).fit(X, y, weights))


@pytest.mark.parametrize("loss", ["huber", "poisson"])
def test_other_losses_are_one_model_on_any_number_of_threads(any_thread_count, loss):
    X, y = numbers(6000)
    first, *others = (regressor(loss=loss, n_jobs=n).fit(X, abs(y)) for n in (1, 2, 5))
    assert all(same_trees(first, other) for other in others)


def test_a_class_for_each_thread_is_the_same_model(monkeypatch):
    monkeypatch.setattr("hornbeam.runtime.team.usable_cores", lambda: 64)
    X, y = numbers(3000)
    first, *others = (classifier(n_jobs=n).fit(X, classes_of(y, 7)) for n in (1, 2, 5))
    assert all(same_trees(first, other) for other in others)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_classes_in_one_kernel_are_those_steered_from_python(any_thread_count, monkeypatch, n_jobs):
    X, y = numbers(1500)
    X[:, 0], y = np.digitize(y + X[:, 1], np.linspace(-2, 2, 9)), classes_of(y, 5)
    model = classifier(n_estimators=6, n_jobs=n_jobs, categorical_features=[0], subsample=0.8)
    compiled = clone(model).fit(X, y)
    monkeypatch.setattr("hornbeam.losses.objectives.Objective.is_compiled", False)
    steered = model.fit(X, y)
    assert len(steered.model_.members[0].trees.level_sets) > 5
    assert same_trees(compiled, steered)
    assert_array_equal(compiled.train_score_, steered.train_score_)
    assert_array_equal(compiled.feature_importances_, steered.feature_importances_)


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_model_covers_its_share(quantile):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (12_000, 1))
    y = X[:, 0] * rng.exponential(size=12_000)
    model = GradientBoostingRegressor(loss="quantile", quantile=quantile).fit(X[:6000], y[:6000])
    for part in X[6000:, 0] < 3, X[6000:, 0] >= 3:
        assert (y[6000:] <= model.predict(X[6000:]))[part].mean() == pytest.approx(
            quantile, abs=0.025
        )


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_shrug_off_outliers(loss):
    (X, y), (new, truth) = numbers(3000), numbers(seed=1)
    y[::25] += 1000
    assert rmse(regressor(loss=loss, n_estimators=150).fit(X, y).predict(new), truth) < 0.7


def test_a_users_function_matches_the_built_in_loss():
    X, y = numbers()
    for function in lambda y, s: s - y, lambda y, s: (2 * (s - y), np.full_like(s, 2)):
        assert_allclose(
            regressor(loss=function).fit(X, y).predict(X), regressor().fit(X, y).predict(X)
        )
    counts = np.exp(y / 3).round()
    own = regressor(loss=lambda y, s: (np.exp(s) - y, np.exp(s))).fit(X, counts)
    built_in = regressor(loss="poisson").fit(X, counts)
    assert_allclose(np.exp(own.predict(X)), built_in.predict(X), rtol=1e-6)
    assert_allclose(np.diff(own.train_score_), np.diff(built_in.train_score_), rtol=0.05)


def test_a_users_function_for_classes_stops_early_as_the_built_in_one_does():
    X, y = numbers(1000)
    labels = classes_of(y + np.random.default_rng(3).normal(size=1000), 3)

    def softmax(y, scores):
        p = special.softmax(scores, axis=1)
        return p - np.eye(3)[y], 1.5 * p * (1 - p)

    stopping = {"n_estimators": 2000, "early_stopping": True, "l2_regularization": 1}
    own = classifier(loss=softmax, **stopping).fit(X, labels)
    assert_allclose(own.predict_proba(X), classifier(**stopping).fit(X, labels).predict_proba(X))
    own, built_in = (GradientBoostingClassifier(loss=each) for each in (softmax, "log_loss"))
    gaps = own.fit(X, labels).predict_proba(X) - built_in.fit(X, labels).predict_proba(X)
    assert np.abs(gaps).mean() < 0.05
