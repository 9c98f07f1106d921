import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor, rmse, same_trees
from sklearn.metrics import roc_auc_score

from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor, InputError


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-8), (0, 1e60)])
def test_a_shifted_or_scaled_target_gives_the_same_fit(loss, shift, scale):
    # Huber's clipped gradients tie many target statistics, and rounding then orders them.
    n_shops = 100 if loss == "huber" else 400
    (X, y), new = mixed(n_shops=n_shops), mixed(seed=1, n_shops=n_shops)[0]
    moved = regressor(loss=loss).fit(X, y * scale + shift).predict(new)
    assert_allclose((moved - shift) / scale, regressor(loss=loss).fit(X, y).predict(new), atol=1e-5)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_scaled_target_gives_the_same_fit_on_a_log_scale(loss):
    X, y = mixed()
    small = regressor(loss=loss).fit(X, abs(y) * 1e-8).predict(X)
    assert_allclose(small * 1e8, regressor(loss=loss).fit(X, abs(y)).predict(X), rtol=1e-6)


@pytest.mark.parametrize("n_estimators", [250, "auto"])
def test_a_few_huge_targets_leave_the_others_their_resolution(n_estimators):
    (X, y), (new, truth) = numbers(6000), numbers(seed=1)
    is_huge = np.arange(6000) < 60
    model = regressor(n_estimators=n_estimators).fit(np.c_[X, is_huge], y + 2e6 * is_huge)
    assert rmse(model.predict(np.c_[new, np.zeros(len(new))]), truth) < 0.5


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_only_the_ratios_of_weights_matter(factor):
    X, y = mixed()
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    fits = [classifier(l2_regularization=3).fit(X, y > 5, weights * each) for each in (1, factor)]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(X), atol=1e-9)


def test_weight_zero_is_an_absent_row():
    X, y = mixed()
    labels, is_kept = classes_of(y, 3), np.arange(len(y)) % 3 > 0
    X.loc[0, "colour"], labels[0], offset = "only here", 9, np.tile(y[:, None], 3) * [0, 0.1, 0]
    weighted = GradientBoostingClassifier().fit(X, labels, is_kept, offset=offset)
    dropped = GradientBoostingClassifier().fit(X[is_kept], labels[is_kept], offset=offset[is_kept])
    assert_array_equal(weighted.predict_proba(X), dropped.predict_proba(X))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "poisson"])
def test_a_weight_is_a_repeated_row_where_nothing_counts_rows(loss):
    (X, y), new = numbers(), numbers(seed=1)[0]
    repeats, model = np.arange(len(y)) % 4, regressor(loss=loss, min_samples_leaf=1, n_estimators=8)
    repeated = model.fit(X.repeat(repeats, axis=0), abs(y).repeat(repeats)).predict(new)
    assert_allclose(model.fit(X, abs(y), repeats).predict(new), repeated, atol=1e-8)


def test_class_weights_are_row_weights():
    X, y = numbers()
    labels = np.where(y > 2, "rare", "usual")
    expected = classifier().fit(X, labels, np.where(y > 2, 5, 1))
    assert same_trees(classifier(class_weight={"rare": 5}).fit(X, labels), expected)
    balanced = classifier(class_weight="balanced").fit(0 * X, labels)
    assert_allclose(balanced.predict_proba(X), 0.5)
    with pytest.raises(InputError, match="'Rare'; the classes are 'rare', 'usual'"):
        classifier(class_weight={"Rare": 5}).fit(X, labels)


@pytest.mark.parametrize(
    ("kind", "y", "weights", "message"),
    [
        (
            regressor,
            [1, 2, 3],
            [1, -1, 1],
            "sample_weight is negative in 1 of 3 rows, first at position 1",
        ),
        (regressor, [1, 2, 3], [1, np.nan, 1], "sample_weight is missing"),
        (regressor, [1, 2, 3], [0, 0, 0], "non-zero"),
        (regressor, [1, 2], None, "y has 2 values for 3 rows"),
        (regressor, [1, None, 3], None, "y is missing"),
        (regressor, [1, np.inf, 3], None, "y is infinite"),
        (regressor, ["a", "b", "c"], None, "y must be numbers"),
        (classifier, ["a", None, "c"], None, "y is missing"),
        (classifier, pd.Series([1, None, 0], dtype="Int64"), None, "y is missing"),
        (classifier, pd.Categorical(["a", None, "c"]), None, "y is missing"),
        (classifier, [0.5, 1, 2], None, "continuous"),
        (classifier, pd.Series(pd.cut([1, 2, 3], 2)), None, "Turn them into text"),
        (classifier, ["a", "a", "b"], [1, 1, 0], "only one class, 'a'"),
    ],
)
def test_bad_targets_and_weights_are_named(kind, y, weights, message):
    with pytest.raises(InputError, match=message):
        kind().fit([[1], [2], [3]], y, weights)


@pytest.mark.parametrize("labels", [[False, True], [-1, 10, 2], ["b", "a", "é"], [2.0, 1.0]])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_classes_come_back_as_they_were_given(labels, container):
    X, y = [[index] for index in range(len(labels))] * 10, labels * 10
    model = classifier().fit(X, container(y))
    assert model.classes_.tolist() == sorted(labels)
    assert list(map(repr, model.predict(X).tolist())) == list(map(repr, y))


def test_thirty_rows_are_enough_for_a_clear_signal():
    (X, _), new = numbers(30), numbers(seed=1)[0]
    assert GradientBoostingClassifier().fit(X, X[:, 0] > 0).score(new, new[:, 0] > 0) > 0.9
    assert GradientBoostingRegressor().fit(X, X[:, 0]).score(new, new[:, 0]) > 0.8


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_estimators", ["auto", 300])
def test_a_class_of_one_row_never_diverges(n_classes, n_estimators):
    (X, y), (new, truth) = numbers(1000), numbers(1000, seed=1)
    labels, expected = classes_of(y, n_classes - 1), classes_of(truth, n_classes - 1)
    labels[17] = 99
    model = classifier(n_estimators=n_estimators).fit(X, labels)
    assert model.classes_[-1] == 99
    assert (np.diff(model.train_score_) < 1e-6).all()
    assert model.score(new, expected) > 0.8
    assert model.predict_proba(new)[:, -1].mean() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_one_positive_in_a_thousand_is_still_ranked(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120_000, 5))
    y = rng.logistic(size=120_000) < 1.5 * X[:, 0] - 8
    model = GradientBoostingClassifier().fit(X[:20_000], y[:20_000])
    assert roc_auc_score(y[20_000:], model.decision_function(X[20_000:])) > 0.7


def test_an_offset_is_an_exposure():
    rng = np.random.default_rng(0)
    X, years = rng.integers(0, 2, (20_000, 1)), rng.uniform(0.1, 1, 20_000)
    years *= 1 + 3 * X[:, 0]
    claims = rng.poisson(years * (2 - X[:, 0]))
    model = GradientBoostingRegressor(loss="poisson").fit(X, claims, offset=np.log(years))
    assert_allclose(model.predict([[0], [1]]), [2, 1], rtol=0.04)
    assert_allclose(model.predict(X, offset=np.log(years)), model.predict(X) * years)


@pytest.mark.parametrize("loss", ["squared_error", "quantile", "huber", "poisson", "log_loss"])
def test_monotone_constraints_hold_everywhere(loss):
    X, y = mixed(1500)
    y = abs(y + 3 * np.sin(4 * X["size"].fillna(0)) - X["count"] / 2)
    parameters = {"loss": loss, "monotonic_cst": {"size": 1, "count": -1}, "subsample": 0.8}
    if loss == "log_loss":
        predict = classifier(**parameters).fit(X, y > 4).decision_function
    else:
        predict = regressor(quantile=0.8, **parameters).fit(X, y).predict
    new = mixed(100, seed=1)[0]
    new.loc[:9, "colour"] = "unseen"
    for name, sign in parameters["monotonic_cst"].items():
        rises = sign * np.diff(
            [predict(new.assign(**{name: x})) for x in np.linspace(-3, 9, 80)], axis=0
        )
        assert rises.min() >= -1e-12
        assert rises.sum(axis=0).mean() > 0.2


def test_a_constraint_that_the_data_obeys_costs_nothing():
    X = np.arange(200.0)[:, None]
    fits = [
        regressor(monotonic_cst=signs, n_estimators=1).fit(X, X[:, 0] ** 2) for signs in ([1], None)
    ]
    assert_allclose(fits[0].predict(X), fits[1].predict(X))
