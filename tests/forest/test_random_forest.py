import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed, numbers, rmse, same_trees
from sklearn import ensemble as theirs

import hornbeam
from hornbeam import (
    ExtraTreesRegressor,
    InputError,
    RandomForestClassifier,
    RandomForestRegressor,
    theory,
)
from hornbeam.forest import judging
from hornbeam.forest.diagnostics import Diagnostics, Ledger
from hornbeam.forest.local import LocalBagger

FORESTS = [
    family + task
    for family in ("RandomForest", "ExtraTrees")
    for task in ("Regressor", "Classifier")
]


def _loss(model, X, y):
    if hasattr(model, "predict_proba"):
        return ((model.predict_proba(X) - np.eye(len(model.classes_))[y]) ** 2).sum(axis=1).mean()
    return rmse(model.predict(X), y) ** 2


def _task(name, n_rows, seed=0):
    X, y = numbers(n_rows, seed)
    return X, y if name.endswith("Regressor") else np.digitize(y, [-1, 0, 2])


@pytest.mark.parametrize("name", FORESTS)
@pytest.mark.parametrize("max_features", [2, 1.0])
def test_as_accurate_as_scikit_learn(name, max_features):
    settings = {"n_estimators": 60, "max_features": max_features, "random_state": 0}
    models = (
        getattr(home, name)(**settings).fit(*_task(name, 1500)) for home in (hornbeam, theirs)
    )
    ours, expected = (_loss(each, *_task(name, 4000, 1)) for each in models)
    assert ours == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize(
    ("kind", "width", "count"),
    [
        (RandomForestRegressor, 36, 12),
        (RandomForestRegressor, 5, 2),
        (RandomForestClassifier, 36, 6),
    ],
)
def test_the_default_number_of_features(kind, width, count):
    X = np.random.default_rng(0).normal(size=(100, width))
    default, told = (kind(n_estimators=3, **each) for each in ({}, {"max_features": count}))
    assert same_trees(default.fit(X, X[:, 0] > 0), told.fit(X, X[:, 0] > 0))


@pytest.mark.parametrize("is_number", [True, False])
def test_out_of_bag_rows_get_what_their_trees_predict(monkeypatch, is_number):
    X, y = mixed(n_shops=20)
    y, bags, draw = y if is_number else classes_of(y, 3), {}, LocalBagger._bag
    monkeypatch.setattr(LocalBagger, "_bag", lambda self, i: bags.setdefault(i, draw(self, i)))
    kind = RandomForestRegressor if is_number else RandomForestClassifier
    forest = kind(n_estimators=30, min_samples_leaf=2).fit(X, y)
    trees = forest.model_.members[0].trees
    each = trees.values[trees.nodes["child"][trees.starts[:-1] + forest.apply(X)]]
    is_out = np.array([bags[index] == 0 for index in range(30)]).T
    assert is_out.mean() == pytest.approx(np.exp(-1), abs=0.01)

    expected = (each * is_out[..., None]).sum(axis=1) / is_out.sum(axis=1, keepdims=True)
    truth = y[:, None] if is_number else np.eye(3)[y]
    curve = forest.diagnostics().loss_curve
    assert_allclose(curve[-1], ((expected - truth) ** 2).sum(axis=1).mean())
    assert_allclose(curve[0], ((each[:, 0] - truth) ** 2).sum(axis=1)[is_out[:, 0]].mean())
    if is_number:
        assert_allclose(forest.oob_prediction_, expected[:, 0])
        assert_allclose(forest.oob_score_, 1 - curve[-1] / y.var())
        assert_allclose(forest.predict(X), each.mean(axis=1)[:, 0])
    else:
        assert_allclose(forest.oob_decision_function_, expected, atol=1e-12)
        assert forest.oob_score_ == pytest.approx(np.mean(expected.argmax(axis=1) == y), abs=0.005)
        assert_allclose(forest.predict_proba(X), each.mean(axis=1))


def test_out_of_bag_predictions_line_up_with_rows_of_no_weight():
    X, y = numbers()
    weights = np.arange(len(y)) % 3
    predicted = RandomForestRegressor().fit(X, y, weights).oob_prediction_
    assert_array_equal(np.isnan(predicted), weights == 0)
    assert rmse(predicted[weights > 0], y[weights > 0]) < y.std() / 2


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.9])
def test_diagnostics_recover_the_correlation_of_simulated_members(correlation):
    rng, n_rows, variance = np.random.default_rng(0), 20_000, 4.0
    y, shared = rng.normal(size=(2, n_rows))
    ledger = Ledger(y, np.ones(n_rows), 0)
    for _ in range(40):
        error = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=n_rows)
        predicted = y + np.sqrt(variance) * error
        ledger.record(
            predicted[:, None], 0, np.arange(n_rows, dtype=np.int32), 1.0 * rng.poisson(1, n_rows)
        )
    found = Diagnostics.from_summary(ledger.summary(), np.array(ledger.losses), 40)
    assert found.tree_variance == pytest.approx(variance, rel=0.03)
    assert found.correlation == pytest.approx(correlation, abs=0.01)
    assert found.variance_floor == pytest.approx(correlation * variance, abs=0.1)


def test_independent_voters_err_as_the_theory_says():
    rng, n_rows = np.random.default_rng(0), 20_000
    y = rng.integers(0, 2, n_rows)
    ledger = Ledger(1.0 * y, np.ones(n_rows), 2)
    for _ in range(25):
        votes = (y ^ (rng.random(n_rows) > 0.6)).astype(np.int32)
        ledger.record(np.zeros((0, 2)), 2, votes, np.zeros(n_rows))
    found = Diagnostics.from_summary(ledger.summary(), np.array(ledger.losses), 25)
    assert found.tree_accuracy == pytest.approx(0.6, abs=0.003)
    assert found.vote_error == pytest.approx(theory.majority_vote_error(0.6, 25), abs=0.01)
    assert found.vote_error_bound == pytest.approx(theory.majority_vote_bound(0.6, 25), abs=0.02)


@pytest.mark.parametrize("name", FORESTS)
def test_on_new_rows_the_formula_gives_the_forests_loss(name):
    forest, new = (
        getattr(hornbeam, name)(n_estimators=20).fit(*_task(name, 1500)),
        _task(name, 3000, 1),
    )
    found = forest.diagnostics(*new)
    assert_allclose(
        theory.ensemble_variance(found.tree_variance, found.correlation, 20), _loss(forest, *new)
    )
    assert forest.diagnostics().tree_variance == pytest.approx(found.tree_variance, rel=0.3)


@pytest.mark.parametrize("name", FORESTS[:2])
def test_trees_are_added_until_more_could_remove_under_one_percent(name):
    def share_left(forest):
        found = forest.diagnostics()
        return found.removable_variance / found.loss_curve[-1]

    kind, rows = getattr(hornbeam, name), _task(name, 600)
    forest = kind().fit(*rows)
    assert judging.MIN_TREES < forest.n_estimators_ < judging.MAX_TREES
    assert (
        share_left(forest)
        < 0.01
        <= share_left(kind(n_estimators=forest.n_estimators_ - 1).fit(*rows))
    )
    assert same_trees(forest, kind(n_estimators=forest.n_estimators_).fit(*rows))


def test_extra_trees_take_more_trees_where_the_trees_vary_more_than_the_noise():
    X, y = numbers(1000)
    noise = np.random.default_rng(0).normal(0, 1, len(y))
    clean, noisy = (
        ExtraTreesRegressor().fit(X, y + size * noise).n_estimators_ for size in (0, 10)
    )
    assert judging.MIN_TREES <= noisy < clean / 2


def _fan(n_rows, seed, n_columns):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (n_rows, n_columns))
    return X, 3 * X[:, 0] + (0.2 + X[:, 0]) * rng.exponential(size=n_rows)


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize(("n_columns", "max_depth"), [(1, None), (6, None), (6, 3)])
def test_quantiles_cover_and_never_cross(kind, n_columns, max_depth):
    forest = kind(n_estimators=100, max_depth=max_depth).fit(*_fan(5000, 0, n_columns))
    X, y = _fan(5000, 1, n_columns)
    levels = [0.95, 0.05, 0.5, 0.501]
    high, low, middle, above = forest.predict_quantiles(X, levels).T
    assert ((low <= middle) & (middle <= above) & (above <= high)).all()
    # Three standard errors of the 1,000 rows that calibrate extra trees.
    assert_allclose([np.mean(y <= low), np.mean(y <= high)], [0.05, 0.95], atol=0.025)
    assert np.mean(y <= middle) == pytest.approx(0.5, abs=0.05)
    assert (high - low)[X[:, 0] > 0.7].mean() > 1.3 * (high - low)[X[:, 0] < 0.3].mean()
    assert_array_equal(forest.predict_quantiles(X[:1], 0.5), [[middle[0]]])


def test_an_unseen_level_has_the_spread_of_all_levels():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 2, 2000)
    forest = RandomForestRegressor().fit(
        pd.DataFrame({"k": codes.astype(str)}), 10 * codes + rng.normal(size=2000)
    )
    low, high = forest.predict_quantiles(pd.DataFrame({"k": ["new"]}), [0.1, 0.9])[0]
    assert low < 1 < 9 < high


@pytest.mark.parametrize("name", FORESTS[:2])
@pytest.mark.parametrize("min_samples_leaf", [1, 5])
def test_a_file_is_a_quarter_of_scikit_learns(tmp_path, name, min_samples_leaf):
    settings = {"n_estimators": 20, "max_features": 2, "min_samples_leaf": min_samples_leaf}
    ours, expected = (
        getattr(home, name)(**settings).fit(*_task(name, 3000)) for home in (hornbeam, theirs)
    )
    ours.save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size <= len(pickle.dumps(expected)) / 4


def test_what_cannot_be_done_is_explained():
    X, y = numbers(50)
    with pytest.raises(InputError, match="oob_score=True needs bootstrap=True"):
        ExtraTreesRegressor(oob_score=True).fit(X, y)
    forest = RandomForestRegressor(n_estimators=5, oob_score=False).fit(X, y)
    assert not hasattr(forest, "oob_score_")
    with pytest.raises(InputError, match="Pass new rows"):
        forest.diagnostics()
    with pytest.raises(InputError, match="from 0 to 1"):
        forest.predict_quantiles(X, [5, 95])


def test_rows_of_tiny_weight_have_no_say():
    X, y = numbers(2000)
    is_light, (new, truth) = np.arange(2000) < 500, numbers(seed=1)
    forest = RandomForestRegressor(20).fit(X, y + 10 * is_light, np.where(is_light, 1e-9, 1))
    assert abs(np.mean(forest.predict(new) - truth)) < 0.1


def test_a_wide_category_of_noise_does_not_flatter_the_out_of_bag_score():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"z": rng.integers(0, 1000, 3000).astype(str)}), rng.integers(0, 2, 3000)
    assert RandomForestClassifier().fit(X, y).oob_score_ == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("n_classes", [12, 40])
def test_a_wide_category_tells_many_classes_apart(n_classes):
    codes = np.arange(6000) % 300
    X, y = pd.DataFrame({"k": codes.astype(str)}), codes % n_classes
    assert RandomForestClassifier(30).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("name", FORESTS)
def test_a_warm_start_ends_as_one_fit_would(name):
    X, y = mixed(800)
    y = y if name.endswith("Regressor") else classes_of(y, 3)
    whole = getattr(hornbeam, name)(24, min_samples_leaf=2).fit(X, y)
    grown = getattr(hornbeam, name)(min_samples_leaf=2, warm_start=True)
    for count in 5, 5, 24:
        grown.set_params(n_estimators=count).fit(X, y)
    assert same_trees(grown, whole)
    assert_allclose(grown.feature_importances_, whole.feature_importances_)
    assert_array_equal(grown.diagnostics().loss_curve, whole.diagnostics().loss_curve)
    assert getattr(grown, "oob_score_", None) == getattr(whole, "oob_score_", None)
    if name.endswith("Regressor"):
        assert_array_equal(*(each.predict_quantiles(X, [0.1, 0.9]) for each in (grown, whole)))


def test_a_warm_start_on_new_rows_keeps_the_old_trees_and_claims_no_out_of_bag_score(tmp_path):
    old, new = (pd.DataFrame({"k": list(levels) * 50}) for levels in ("ab", "cb"))
    RandomForestClassifier(10, warm_start=True).fit(old, [0, 1] * 50).save(tmp_path / "m")
    forest = hornbeam.load(tmp_path / "m")
    with pytest.raises(InputError, match="at least the 10 trees"):
        forest.set_params(n_estimators=9).fit(new, [1, 0] * 50)
    forest.set_params(n_estimators=40).fit(new, [1, 0] * 50)
    assert_allclose(forest.predict_proba(pd.DataFrame({"k": ["b"]})), [[0.75, 0.25]])
    assert not hasattr(forest, "oob_score_")


def test_a_warm_start_that_adds_no_tree_keeps_a_loaded_forest_calibrated(tmp_path):
    X, y = numbers()
    fitted = RandomForestRegressor(20, warm_start=True).fit(X, y)
    fitted.save(tmp_path / "m")
    again = hornbeam.load(tmp_path / "m").fit(X, y)
    assert_array_equal(again.predict_interval(X), fitted.predict_interval(X))
    assert_array_equal(again.predict_quantiles(X, [0.9]), fitted.predict_quantiles(X, [0.9]))


def test_a_warm_start_tells_other_rows_from_the_same_targets():
    X, y = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) // 200
    forest = RandomForestClassifier(30, warm_start=True).fit(X, y)
    shuffled = np.vstack([X[:200][::-1], X[200:][::-1]])  # old trees have seen most of any bag
    assert not hasattr(forest.set_params(n_estimators=31).fit(shuffled, y), "oob_score_")


def test_a_warm_start_refuses_to_change_the_statistics_that_old_trees_split():
    X = pd.DataFrame({"k": (np.arange(900) % 300).astype(str)})
    forest = RandomForestRegressor(2, warm_start=True).fit(X, np.arange(900))
    with pytest.raises(InputError, match="needs the same rows"):
        forest.set_params(n_estimators=4).fit(X, np.arange(900)[::-1])
