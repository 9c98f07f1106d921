import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor, rmse, same_trees
from sklearn.metrics import log_loss

from hornbeam import GradientBoostingRegressor, InputError, load


def test_a_number_is_exactly_that_many_rounds():
    X, y = numbers(2000)
    noise = np.random.default_rng(1).permutation(y)
    model = regressor(n_estimators=70).fit(X, noise, X_val=X + 1, y_val=y)
    assert model.n_estimators_ == len(model.train_score_) == len(model.validation_loss_) == 70


def test_auto_stops_soon_on_noise_and_late_on_signal_then_uses_every_row():
    X, y = numbers(3000)
    assert GradientBoostingRegressor().fit(X, y[::-1]).n_estimators_ < 15
    model = GradientBoostingRegressor().fit(X, y)
    assert model.n_estimators_ > 60
    trees = model.model_.members[0].trees
    assert_array_equal(trees.nodes["cover"][trees.starts[:-1]], 3000)


@pytest.mark.parametrize("asked", [{"early_stopping": True}, {"n_iter_no_change": 40}])
def test_early_stopping_ends_at_the_best_round_and_its_curves_are_true(asked):
    (X, y), (new, truth) = mixed(1500), mixed(500, seed=1)
    new["colour"] = new["colour"].where(np.arange(500) % 7 > 0)
    y, truth, weights = classes_of(y, 3), classes_of(truth, 3), 1.0 + np.arange(500) % 3
    validation = {"X_val": new, "y_val": truth, "sample_weight_val": weights}
    long = classifier(n_estimators=120).fit(X, y, **validation)
    curve = [log_loss(truth, p, sample_weight=weights) for p in long.staged_predict_proba(new)]
    assert_allclose(long.validation_loss_, curve)
    stopped = classifier(n_estimators=120, **asked).fit(X, y, **validation)
    assert stopped.n_estimators_ == np.argmin(curve) + 1 < 95


def test_stages_are_the_shorter_models():
    X, y = mixed()
    stages = list(regressor(n_estimators=6).fit(X, y).staged_predict(X))
    assert len(stages) == 6
    for rounds in 1, 6:
        assert_array_equal(stages[rounds - 1], regressor(n_estimators=rounds).fit(X, y).predict(X))


@pytest.mark.parametrize("kind", [regressor, classifier])
def test_continuing_is_the_same_as_one_long_fit(kind):
    X, y = mixed()
    y, sampling = classes_of(y, 3), {"subsample": 0.8, "max_features": 0.7}
    model = kind(n_estimators=7, warm_start=True, **sampling).fit(X, y)
    model.fit(X, y).set_params(n_estimators=20).fit(X, y)
    expected = kind(n_estimators=20, **sampling).fit(X, y)
    assert same_trees(model, expected)
    assert_array_equal(model.train_score_, expected.train_score_)
    assert_allclose(model.feature_importances_, expected.feature_importances_)
    with pytest.raises(InputError, match="at least the 20 rounds"):
        model.set_params(n_estimators=5).fit(X, y)


def test_continuing_on_more_rows_keeps_the_old_trees_and_improves():
    (X, y), (new, truth) = mixed(3000), mixed(seed=1)
    model = regressor(n_estimators=10, warm_start=True).fit(X[:1000], y[:1000])
    before = model.predict(new)
    stages = list(model.set_params(n_estimators=80).fit(X, y).staged_predict(new))
    assert_array_equal(stages[9], before)
    assert rmse(stages[-1], truth) < 1.2 * rmse(
        regressor(n_estimators=80).fit(X, y).predict(new), truth
    )


def test_sampling_draws_the_shares_asked_for():
    X, _ = numbers(4000)
    trees = (
        regressor(n_estimators=200, learning_rate=0.001, subsample=0.3, max_features=1)
        .fit(X, X[:, 0])
        .model_.members[0]
        .trees
    )
    roots = trees.nodes[trees.starts[:-1]]
    assert roots["cover"].mean() == pytest.approx(1200, rel=0.01)
    assert roots["cover"].std() > 10
    assert (np.abs(np.bincount(roots["column"]) - 50) < 22).all()


def test_a_draw_of_no_rows_adds_nothing():
    model = regressor(subsample=1e-9).fit([[1], [2], [3]], [1, 2, 6])
    assert_allclose(model.predict([[1]]), 3)


def test_importances_follow_the_signal():
    X, _ = numbers(3000)
    importances = regressor().fit(X, 2 * X[:, 1] + X[:, 3]).feature_importances_
    assert_allclose(importances, [0, 0.8, 0, 0.2], atol=0.03)


def test_the_progress_bar_goes_to_standard_error_when_asked_for(capsys):
    regressor().fit(*numbers())
    assert "30/30" not in "".join(capsys.readouterr())
    regressor(verbose=True).fit(*numbers())
    output, errors = capsys.readouterr()
    assert not output
    assert "30/30" in errors


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"learning_rate": -1}, "learning_rate must be 'auto', or a number above 0; got -1"),
        ({"n_estimators": 2.5}, "n_estimators must be"),
        ({"max_bins": 256}, "from 2 to 255"),
        ({"loss": "mse"}, "'squared_error'"),
        ({"loss": "quantile"}, "needs the quantile"),
        ({"loss": "gamma"}, "above 0"),
        ({"loss": lambda y, s: 0.0}, "shape"),
        ({"loss": lambda y, s: s * np.nan}, "not finite"),
        ({"monotonic_cst": [1]}, "1 values for 6 columns"),
        ({"monotonic_cst": {"colour": 1}}, "'colour', a category"),
        ({"categorical_features": ["sise"]}, "names 'sise'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    X, y = mixed(100)
    with pytest.raises(InputError, match=message):
        regressor(**parameters).fit(X, y - 5)


def test_a_failed_fit_leaves_the_old_model():
    X, y = numbers()
    model = regressor().fit(X, y)
    expected = model.predict(X)
    with pytest.raises(InputError):
        model.fit(X, y * np.nan)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("n_levels", [40, 400])
def test_validation_rows_with_unseen_levels_are_scored_as_predict_would(n_levels):
    (X, y), (new, truth) = mixed(8000, n_shops=n_levels), mixed(seed=1, n_shops=2 * n_levels)
    model = regressor().fit(X, y, X_val=new, y_val=truth)
    assert_allclose(
        model.validation_loss_, [rmse(each, truth) ** 2 for each in model.staged_predict(new)]
    )


@pytest.mark.parametrize("n_levels", [2, 300])
def test_continued_training_learns_new_levels(n_levels, tmp_path):
    old = np.arange(6000) % n_levels
    model = regressor(warm_start=True).fit(old.astype(str).astype(object)[:, None], old % 2)
    X, y = (
        np.append(old.astype(str), ["new"] * 300).astype(object)[:, None],
        np.append(old % 2, [10] * 300),
    )
    model.set_params(n_estimators=150).fit(X, y).save(tmp_path / "m")
    assert_allclose(load(tmp_path / "m").predict([["0"], ["1"], ["new"]]), [0, 1, 10], atol=0.05)


def test_class_weights_may_name_a_class_that_the_validation_rows_lack():
    X, y = numbers()
    y = classes_of(y, 3)
    model = classifier(class_weight={2: 5}).fit(X, y, X_val=X[y < 2], y_val=y[y < 2])
    assert len(model.validation_loss_) == 30


def test_parameters_from_numpy_and_pandas_mean_what_they_say():
    X, y = mixed()
    signs = {"count": -1, "size": 1}
    plain = regressor(max_leaf_nodes=200, max_depth=16, monotonic_cst=signs)
    wrapped = regressor(
        max_leaf_nodes=np.uint8(200), max_depth=np.int16(16), monotonic_cst=pd.Series(signs)
    )
    assert same_trees(plain.fit(X, y), wrapped.fit(X, y))
