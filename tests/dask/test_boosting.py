import dask.array as da
import numpy as np
import pandas as pd
import pytest
from clusters import cut, fit_both, scale, weights
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed, numbers, rmse, same_trees
from sklearn.metrics import log_loss

import hornbeam
from hornbeam.dask import GradientBoostingClassifier, GradientBoostingRegressor
from hornbeam.errors import InputError

CUTS = 700, 700, 1_500, 1_501  # an empty partition, and one of a single row


def table(n_classes=0, n_rows=3_000, **more):
    """Sorted by the target, so that each partition lacks some classes and levels."""
    X, y = mixed(n_rows, **more)
    return X.assign(y=classes_of(y, n_classes) if n_classes else y).iloc[np.argsort(y)]


def test_a_plain_model_is_the_same_on_one_two_and_three_workers(connection):
    frame, fits = table().assign(w=weights(3_000)), []
    spread = cut(frame, 400, 900, 1_500, 2_200)
    for n_workers in 1, 2, 3:
        scale(connection, n_workers)
        model = GradientBoostingRegressor(n_estimators=4, subsample=0.7, max_features=0.6)
        fits.append(model.fit(spread.drop(columns=["y", "w"]), spread["y"], spread["w"]))
    for other in fits[1:]:
        assert same_trees(fits[0], other)
        assert_array_equal(fits[0].model_.scores(frame), other.model_.scores(frame))
        assert_array_equal(fits[0].train_score_, other.train_score_)


@pytest.mark.parametrize(
    ("n_classes", "parameters"),
    [
        (2, {"monotonic_cst": {"size": 1}}),
        (2, {"max_leaf_nodes": None, "max_depth": 4}),
        (3, {"subsample": 0.6, "max_features": 0.5, "max_leaf_nodes": 8}),
    ],
)
def test_a_classifier_has_the_trees_of_one_machine(client, small_sample, n_classes, parameters):
    frame = table(n_classes, n_shops=40)
    frame["rare"] = np.arange(len(frame)) == 1_777  # which the sample misses
    flags = np.random.default_rng(0).random((len(frame), 20)) < 0.03  # which are kept sparse
    frame = frame.assign(**{f"flag {index}": each for index, each in enumerate(flags.T)})
    model = GradientBoostingClassifier(n_estimators=3, min_samples_leaf=1, **parameters)
    there, here = fit_both(model, frame, "y", *CUTS)
    assert there.model_.schema == here.model_.schema
    assert same_trees(there, here)
    assert_array_equal(there.predict_proba(frame), here.predict_proba(frame))
    assert_allclose(there.train_score_, here.train_score_)
    assert_allclose(there.feature_importances_, here.feature_importances_)


def test_a_flag_that_the_sample_misses_is_still_split_on(client, small_sample):
    frame = pd.DataFrame({"flag": np.isin(np.arange(9_000), [5, 6_001]) * 1.0})
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=1.0, min_samples_leaf=1)
    there, _ = fit_both(model, frame.assign(y=frame["flag"]), "y", 3_000, 6_000)
    assert_allclose(there.predict(frame), frame["flag"], atol=1e-9)


@pytest.mark.parametrize(
    "parameters",
    [
        {"loss": "poisson"},
        {"loss": "huber"},
        {"loss": "quantile", "quantile": 0.8},
        {"loss": lambda y, raw: (raw - y) ** 3},
    ],
    ids=["poisson", "huber", "quantile", "function"],
)
def test_each_loss_predicts_as_on_one_machine(client, parameters):
    frame = table(n_rows=2_000).assign(w=weights(2_000), offset=weights(2_000) / 9)
    frame["y"] = np.abs(frame["y"]) / 9
    model = GradientBoostingRegressor(n_estimators=3, max_leaf_nodes=6, **parameters)
    there, here = fit_both(model, frame, "y", *CUTS, sample_weight="w", offset="offset")
    assert_allclose(there.predict(frame), here.predict(frame), rtol=1e-6)


def test_one_copy_of_the_bins_gives_the_same_trees(client, monkeypatch):
    monkeypatch.setattr("hornbeam.dask.boosting.ground._COMFORTABLE", 0)
    model = GradientBoostingClassifier(n_estimators=2, class_weight={0: 3})
    there, here = fit_both(model, table(2), "y", 1_000)
    assert_allclose(there.predict_proba(table()), here.predict_proba(table()))


def test_validation_rows_stop_it_where_they_do_on_one_machine(client):
    (X, y), (X_val, y_val) = numbers(900), numbers(300, seed=1)
    rules = {"n_estimators": 50, "learning_rate": 0.9, "n_iter_no_change": 2, "max_leaf_nodes": 12}
    here = hornbeam.GradientBoostingRegressor(**rules).fit(X, y, X_val=X_val, y_val=y_val)
    there = GradientBoostingRegressor(**rules).fit(
        da.from_array(X, (250, 3)), da.from_array(y, 400), X_val=da.from_array(X_val), y_val=y_val
    )
    assert there.n_estimators_ == here.n_estimators_ < 50
    assert_allclose(there.validation_loss_, here.validation_loss_)


@pytest.mark.parametrize("label", ["groups", "time"])
def test_held_out_rows_keep_to_groups_and_time(client, label):
    """The target is each group's own noise, so only a fit that parts groups seems to learn."""
    group = np.arange(1_200) // 20
    frame = pd.DataFrame({"x": group, "y": np.random.default_rng(0).normal(size=60)[group]})
    spread, names = (
        cut(frame, 510),
        cut(frame["x"].astype(str if label == "groups" else float), 510),
    )
    model = GradientBoostingRegressor(
        n_estimators=6, learning_rate=0.9, min_samples_leaf=5, n_iter_no_change=2
    )
    free = model.fit(spread[["x"]], spread["y"]).validation_loss_[-1]
    assert model.fit(spread[["x"]], spread["y"], **{label: names}).validation_loss_[-1] > 10 * free


def test_an_automatic_fit_races_on_the_workers(client, small_sample, monkeypatch):
    monkeypatch.setattr("hornbeam.boosting.race.MAX_ROUNDS", 6)
    (X, y), frame = mixed(3_000, seed=1, n_shops=40), table(n_shops=40)
    ends = np.quantile(frame["y"], [1 / 3, 2 / 3])
    frame["y"] = np.searchsorted(ends, frame["y"])
    model = GradientBoostingClassifier(learning_rate=0.6, max_leaf_nodes=6)
    there, here = fit_both(model, frame, "y", *CUTS)
    assert there.choices_["statistics"] == ["shop"]
    assert there.choices_["held_out_losses"].keys() == here.choices_["held_out_losses"].keys()
    losses = [log_loss(np.searchsorted(ends, y), each.predict_proba(X)) for each in (there, here)]
    assert losses[0] < 1.05 * losses[1]


def test_a_table_that_fits_the_sample_gets_the_default_model_of_one_machine(client):
    there, here = fit_both(GradientBoostingRegressor(), table(n_rows=1_600), "y", *CUTS)
    X, y = mixed(500, seed=1)
    assert rmse(there.predict(X), y) == rmse(here.predict(X), y)
    assert_array_equal(there.predict_interval(X), here.predict_interval(X))


def test_warm_start_is_refused_and_the_model_is_kept(client):
    X, y = numbers(100)
    model = GradientBoostingRegressor(n_estimators=2, warm_start=True).fit(X, y)
    with pytest.raises(InputError, match="warm_start"):
        model.set_params(n_estimators=3).fit(da.from_array(X), y)
    assert model.n_estimators_ == 2
