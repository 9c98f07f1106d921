import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed, numbers, regressor, rmse, same_trees
from scipy import sparse, special
from sklearn.metrics import log_loss

from hornbeam import GradientBoostingClassifier, GradientBoostingRegressor, InputError, load
from hornbeam.errors import ModelFileError
from hornbeam.store.file import reading_file, write_file


def _diagonal(n_rows, seed=0):
    """The target turns on the ratio of two columns, and on no other."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(size=(n_rows, 4)), columns=["debt", "age", "income", "height"])
    return X, np.sin(3 * np.log(X["debt"] / X["income"])).to_numpy() + rng.normal(0, 0.1, n_rows)


@pytest.fixture(scope="module")
def on_ratio():
    return GradientBoostingRegressor().fit(*_diagonal(1500))


def test_a_ratio_is_found_named_and_credited_to_its_columns(on_ratio):
    new, truth = _diagonal(1000, seed=1)
    plain = regressor(n_estimators=300).fit(*_diagonal(1500))
    assert rmse(on_ratio.predict(new), truth) < 0.6 * rmse(plain.predict(new), truth)
    assert on_ratio.choices_["pairs"][0] in ("debt / income", "income / debt")
    assert_allclose(on_ratio.feature_importances_, [0.5, 0, 0.5, 0], atol=0.05)
    assert sum(each["rounds"] for each in on_ratio.choices_["boosters"]) == on_ratio.n_estimators_


def test_the_units_of_columns_do_not_matter(on_ratio):
    (X, y), new, units = _diagonal(1500), _diagonal(300, seed=1)[0], [1e9, 1, 1e-9, 3]
    scaled = GradientBoostingRegressor().fit(X * units, y)
    assert_allclose(scaled.predict(new * units), on_ratio.predict(new), atol=1e-9)


def test_sparse_and_dense_tables_give_the_same_model(on_ratio):
    X, y = _diagonal(1500)
    model = GradientBoostingRegressor().fit(sparse.csr_array(X), y)
    assert_array_equal(model.predict(sparse.csr_array(X)), on_ratio.predict(X))


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_one_model_by_every_route(any_thread_count, n_classes, tmp_path):
    (X, y), new = mixed(1200), mixed(60, seed=1, n_shops=420)[0]
    X["other"], new["other"] = X["size"] + y, new["size"].shift(1) * np.inf ** (new["count"] == 0)
    kind = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
    y = classes_of(y, n_classes) if n_classes else y
    model, other = (kind(n_jobs=n).fit(X, y) for n in (1, 3))
    assert same_trees(model, other)
    feature_map = model.model_.members[0].feature_map
    assert feature_map.pairs
    assert feature_map.statistics

    expected = model.model_.scores(new)
    model.save(tmp_path / "m")
    for copy in load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.model_.scores(new), expected)
        assert copy.choices_ == model.choices_
    rows = model.model_.encode(new).dense()
    inner = feature_map.apply(model.model_.encode(new)).dense()
    assert_array_equal([feature_map.apply_to_row(row[None])[0] for row in rows], inner)


def test_the_last_stage_is_the_model_and_a_middle_one_is_nearly_as_good(on_ratio):
    new, truth = _diagonal(40, seed=1)
    stages = list(on_ratio.staged_predict(new))
    assert len(stages) == len(on_ratio.train_score_) == len(on_ratio.validation_loss_)
    assert_array_equal(stages[-1], on_ratio.predict(new))
    assert rmse(stages[len(stages) // 2], truth) < 0.25


def test_what_the_user_sets_is_obeyed():
    given = {"learning_rate": 0.3, "max_leaf_nodes": 5, "min_samples_leaf": 40}
    given |= {"l2_regularization": 7.0, "max_features": 0.5}
    model = GradientBoostingRegressor(**given, subsample=0.5, max_bins=4, validation_fraction=0.3)
    model.fit(*numbers(2000))
    for booster in model.choices_["boosters"]:
        assert {name: booster[name] for name in given} == given
    trees = model.model_.members[0].trees
    assert np.diff(trees.starts).max() == 9
    assert trees.nodes["cover"].min() >= 40
    assert trees.nodes["cover"][trees.starts[:-1]].mean() == pytest.approx(1000, rel=0.02)
    assert len(np.unique(trees.nodes["threshold"][trees.nodes["column"] == 0])) <= 3
    assert len(model.held_out_.rows) == 600


def test_stumps_stay_additive():
    X, y = numbers(1000)
    model = GradientBoostingRegressor(max_depth=1).fit(X, y)
    corners = model.predict([[a, 0, b, 0] for a in (-1, 1) for b in (-1, 1)])
    assert corners @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "log_loss"])
def test_monotone_constraints_hold(loss):
    X, y = _diagonal(600)
    y = y + np.log(X["debt"]) / 2 + np.sin(X["age"] - X["height"])
    kind = GradientBoostingClassifier if loss == "log_loss" else GradientBoostingRegressor
    model = kind(loss=loss, monotonic_cst={"debt": 1}).fit(X, y > 0 if loss == "log_loss" else y)
    scores = [model.model_.scores(X[:60].assign(debt=x)) for x in np.geomspace(0.05, 20, 50)]
    assert np.diff(scores, axis=0).min() >= -1e-12
    assert (scores[-1] - scores[0]).mean() > 0.2


@pytest.mark.parametrize("n_classes", [2, 5])
def test_probabilities_are_near_the_true_ones(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 6))
    truth = special.softmax(1.5 * np.sin(X[:, :n_classes]), axis=1)
    y = (rng.random((len(X), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    predicted = GradientBoostingClassifier().fit(X[:4000], y[:4000]).predict_proba(X[4000:])
    assert log_loss(y[4000:], predicted) < 1.03 * log_loss(y[4000:], truth[4000:])
    for tenth in np.array_split(np.argsort(predicted, axis=None), 10):
        assert predicted.flat[tenth].mean() == pytest.approx(
            truth[4000:].flat[tenth].mean(), abs=0.03
        )


def test_held_out_predictions_belong_to_their_rows_and_foretell_the_error():
    (X, y), (new, truth) = mixed(2500), mixed(2500, seed=1)
    weights = np.arange(len(y)) % 5
    model = GradientBoostingRegressor().fit(X, y, weights)
    held_out = model.held_out_
    assert_array_equal(held_out.targets, y[held_out.rows])
    assert_allclose(held_out.weights * 2.5, weights[held_out.rows])
    assert (
        1 < rmse(held_out.scores[:, 0], held_out.targets) / rmse(model.predict(new), truth) < 1.25
    )


def test_validation_rows_judge_but_do_not_teach():
    (X, y), (new, truth) = mixed(1500), mixed(400, seed=1, n_shops=450)
    is_odd = new["shop"].isin([f"s{each}" for each in range(20)]).to_numpy()
    truth = truth + 3 * is_odd
    model = GradientBoostingRegressor().fit(X, y, X_val=new, y_val=truth)
    assert_array_equal(model.held_out_.rows, np.arange(400))
    assert (truth - model.predict(new))[is_odd].mean() > 2.7
    trees = model.model_.members[0].trees
    assert_array_equal(trees.nodes["cover"][trees.starts[:-1]], 1500)


@pytest.mark.parametrize("parameters", [{}, {"n_estimators": 300, "early_stopping": True}])
def test_repeated_customers_do_not_leak_when_given_as_groups(parameters):
    """A customer's target is noise, but their rows are alike, so it can be memorised."""
    rng = np.random.default_rng(0)
    customer = rng.permutation(3000) // 10
    traits = rng.normal(size=(300, 3))[customer]
    traits[:, 0] += np.arange(3000) * 1e-9  # exact copies would be held out together unasked
    X = pd.DataFrame(traits).add_prefix("x")
    X["name"], y = [f"c{each}" for each in customer], rng.normal(size=300)[customer]
    model = GradientBoostingRegressor(**parameters)
    assert model.fit(X, y).validation_loss_[-1] < 0.1
    assert model.fit(X, y, groups=X["name"]).validation_loss_[-1] > 0.6
    assert model.predict(X).std() < 0.5


def test_time_holds_out_the_latest_rows_and_the_model_still_learns_from_them():
    X, y = numbers(1000)
    days = np.random.default_rng(1).permutation(1000) // 10
    X, y = np.c_[X, days], y + 5 * (days >= 90)
    dates = pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D")
    model = GradientBoostingRegressor().fit(X, y, time=dates)
    assert_array_equal(model.held_out_.rows, np.flatnonzero(days >= 80))
    assert (y - model.predict(X))[days >= 90].mean() < 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"groups": [1, 2]}, "groups has 2 values for 3 rows"),
        ({"groups": ["a", None, "b"]}, "groups is missing in 1 of 3 rows"),
        ({"groups": [7, 7, 7]}, "groups is the same in every row"),
        ({"time": [1, np.nan, 2]}, "time is missing"),
        ({"time": ["noon", "dusk", "dawn"]}, "time must be numbers or dates"),
    ],
)
def test_bad_groups_and_times_are_named(labels, message):
    with pytest.raises(InputError, match=message):
        GradientBoostingRegressor().fit([[1], [2], [3]], [1, 2, 3], **labels)


def test_a_column_of_ids_is_not_learned():
    (X, y), (new, truth) = numbers(3000), numbers(seed=1)
    ids = np.random.default_rng(2).integers(0, 100_000, 3600).astype(str)
    X, new = pd.DataFrame(X).assign(id=ids[:3000]), pd.DataFrame(new).assign(id=ids[3000:])
    model = GradientBoostingRegressor().fit(X.rename(columns=str), y)
    assert model.feature_importances_[-1] < 0.01
    assert rmse(model.predict(new.rename(columns=str)), truth) < 0.4


def test_an_automatic_model_of_many_classes_trains_on():
    X, y = mixed(600)
    y, new = classes_of(y, 3), X[:50].assign(colour=["new", "c1"] * 25)
    model = GradientBoostingClassifier(warm_start=True).fit(X, y)
    n_rounds, before = model.n_estimators_, model.predict_proba(X)
    model.set_params(n_estimators=n_rounds + 10).fit(X, y, X_val=new, y_val=y[:50])
    assert model.n_estimators_ == n_rounds + 10
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, before)
    assert_allclose(model.validation_loss_[-1], log_loss(y[:50], model.predict_proba(new)))


def test_a_count_of_features_counts_derived_ones_too():
    X, y = _diagonal(600)
    trees = GradientBoostingRegressor(max_features=1).fit(X, y).model_.members[0].trees
    roots = trees.nodes["column"][trees.starts[:-1]]
    assert np.bincount(roots[roots >= 0]).max() < 0.14 * len(roots)  # one in twelve, and chance


@pytest.mark.parametrize("change", [{"sources": [0, 4]}, {"sources": [-1, 0]}, {"operation": 4}])
def test_a_file_with_an_invalid_pair_is_refused(on_ratio, change, tmp_path):
    on_ratio.save(tmp_path / "m")
    with reading_file(tmp_path / "m") as (header, arrays):
        header["members"][0]["pairs"][0] |= change
    write_file(tmp_path / "m", header, arrays)
    with pytest.raises(ModelFileError):
        load(tmp_path / "m")


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_rounds_in_one_kernel_are_those_steered_from_python(monkeypatch, n_classes):
    X, y = mixed(300)
    kind = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
    y, weights = classes_of(y, n_classes) if n_classes else y, 1 + np.arange(300) % 3
    compiled = kind().fit(X, y, weights)
    monkeypatch.setattr("hornbeam.losses.objectives.Objective.is_compiled", False)
    steered = kind().fit(X, y, weights)
    assert same_trees(compiled, steered)
    assert_array_equal(compiled.validation_loss_, steered.validation_loss_)
    assert_array_equal(compiled.feature_importances_, steered.feature_importances_)
