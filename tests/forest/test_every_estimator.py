"""What trees, forests and AdaBoost must all get right."""

import _thread
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed, numbers, rmse, same_trees
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import hornbeam
from hornbeam import InputError, ModelFileError
from hornbeam.store.file import reading_file, write_file
from hornbeam.tree.ranked import ranking

FAMILIES = ["DecisionTree", "RandomForest", "ExtraTrees", "AdaBoost"]


def _new(family, task, **settings):
    size = {} if family == "DecisionTree" else {"n_estimators": 12}
    return getattr(hornbeam, family + task)(**size | settings)


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(params=["Regressor", "Classifier"])
def model(family, request):
    return _new(family, request.param)


@pytest.fixture
def regressor(family):
    return _new(family, "Regressor")


def _target(model, y):
    return classes_of(y, 3) if is_classifier(model) else y


def _scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def _excused(estimator):
    if not hasattr(estimator, "bootstrap"):
        return {}
    reason = "rows and thresholds are drawn at random, so a weight is not a repeated row"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [
        getattr(hornbeam, family + task)()
        for family in FAMILIES
        for task in ("Regressor", "Classifier")
    ],
    expected_failed_checks=_excused,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.usefixtures("any_thread_count")
def test_one_model_on_any_number_of_threads(model):
    X, y = mixed(5000)
    if hasattr(model, "bootstrap"):
        X, y = X[:500], y[:500]
        model.n_estimators = "auto"
    first, *others = (
        clone(model).set_params(n_jobs=n).fit(X, _target(model, y)) for n in (1, 2, 5)
    )
    for other in others:
        assert same_trees(first, other)
        assert_array_equal(first.feature_importances_, other.feature_importances_)
        assert_array_equal(_scores(first, X), _scores(other, X))
        assert getattr(first, "oob_score_", 0) == getattr(other, "oob_score_", 0)


def test_fits_from_several_threads_at_once(model):
    X, y = numbers(6000)
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda each: each.fit(X, _target(model, y)), clone([model] * 3))
    assert all(same_trees(first, other) for other in others)


def test_every_route_of_prediction_gives_the_same_bits(model):
    (X, y), new = mixed(3000, n_shops=60), mixed(300, seed=1, n_shops=70)[0].drop(columns="day")
    expected = _scores(model.fit(X.drop(columns="day"), _target(model, y)), new)
    assert_array_equal(_scores(model, new[:20]), expected[:20])
    assert_array_equal([_scores(model, new[i : i + 1])[0] for i in range(20)], expected[:20])
    shuffled = pl.from_pandas(new[new.columns[::-1]].assign(extra=1))
    assert_array_equal(_scores(model, shuffled), expected)
    assert len(model.predict(new[:0])) == 0
    with pytest.raises(InputError, match="'colour'"):
        model.predict(new.drop(columns="colour"))


def test_a_model_comes_back_whole(model, tmp_path):
    (X, y), new = mixed(), mixed(seed=1)[0]
    model.set_params(min_samples_leaf=2).fit(X, _target(model, y)).predict(new)
    model.save(tmp_path / "m")
    for copy in hornbeam.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert same_trees(copy, model)
        assert_array_equal(_scores(copy, new), _scores(model, new))
        for name in "feature_importances_", "oob_score_", "training_error_bound_":
            assert_array_equal(getattr(copy, name, None), getattr(model, name, None))
        if hasattr(model, "predict_quantiles"):
            assert_array_equal(*(each.predict_quantiles(new, [0.1, 0.9]) for each in (copy, model)))
            assert copy.diagnostics().correlation == model.diagnostics().correlation

    with reading_file(tmp_path / "m") as (header, arrays):
        names = [name for name in arrays if name.startswith("members") and len(arrays[name])]
    for name in names:
        write_file(tmp_path / "short", header, arrays | {name: arrays[name][:-1]})
        with pytest.raises(ModelFileError):
            hornbeam.load(tmp_path / "short")


def test_sparse_and_dense_are_one_model(model):
    X, y = numbers()
    X[abs(X) < 0.7] = 0
    dense, stored = (clone(model).fit(each, _target(model, y)) for each in (X, sparse.csr_array(X)))
    assert same_trees(dense, stored)
    assert_array_equal(_scores(stored, sparse.coo_array(X)), _scores(stored, X))


@pytest.mark.parametrize("gap_share", [0, 0.02])
def test_nearly_empty_columns_give_the_trees_of_a_dense_table(model, gap_share):
    rng = np.random.default_rng(0)
    shares = np.concatenate([[0, 0.5], np.linspace(0.001, 0.04, 40)])
    X = np.where(rng.random((1500, 42)) < shares, rng.normal(size=(1500, 42)), 0)
    y = _target(model, X.sum(axis=1) + 0.1 * rng.normal(size=1500))
    X[(X != 0) & (rng.random(X.shape) < gap_share)] = np.nan
    stored = sparse.csr_array(X)
    stored.data[::50] = 0  # zeros that are written down
    dense, thin = (clone(model).fit(each, y) for each in (stored.toarray(), stored))
    assert same_trees(dense, thin)
    assert getattr(dense, "oob_score_", 0) == getattr(thin, "oob_score_", 0)
    assert_array_equal(_scores(thin, stored), _scores(dense, stored.toarray()))


def test_a_sparse_matrix_takes_memory_only_for_its_entries():
    n_rows, n_columns = 300_000, 200_000  # 60 GB, at a byte for each cell
    X = sparse.csr_array((np.ones(50), (np.arange(50), np.full(50, 7))), (n_rows, n_columns))
    y = np.arange(n_rows) < 50
    assert_array_equal(hornbeam.DecisionTreeClassifier().fit(X, y).predict(X), y)


def test_the_scale_of_weights_and_columns_changes_nothing(model):
    (X, y), new = numbers(), numbers(seed=1)[0]
    y, weights = _target(model, y), np.random.default_rng(0).integers(0, 4, len(y))
    kept = weights > 0
    expected = _scores(clone(model).fit(X[kept], y[kept], weights[kept]), new)
    for scale in 1e-9, 1e9:
        assert_allclose(
            _scores(model.fit(X * scale, y, weights * scale), new * scale), expected, atol=1e-9
        )


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-8)])
def test_a_shifted_or_scaled_target_gives_the_same_fit(regressor, shift, scale):
    (X, y), new = numbers(), numbers(seed=1)[0]
    expected = clone(regressor).fit(X, y).predict(new)
    assert_allclose(
        (regressor.fit(X, y * scale + shift).predict(new) - shift) / scale, expected, atol=1e-4
    )


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_a_few_huge_targets_leave_the_others_their_resolution(regressor):
    (X, y), (new, truth) = numbers(2000), numbers(seed=1)
    is_huge = np.arange(2000) < 20
    regressor.set_params(max_features=1.0)
    plain = rmse(clone(regressor).fit(X, y).predict(new), truth)
    regressor.fit(np.column_stack([X, is_huge]), y + 1e12 * is_huge)
    assert rmse(regressor.predict(np.column_stack([new, np.zeros(600)])), truth) < 1.2 * plain


@pytest.mark.parametrize(
    "values",
    [
        10**10 + np.arange(2),
        pd.to_datetime(["2026-01-01 00:00:00", "2026-01-01 00:00:01"]),
        [-np.inf, np.inf],
        [1e308, np.inf],
        [1.0, np.nextafter(1.0, 2)],
        [np.inf, np.nan],
    ],
)
def test_close_or_extreme_values_are_separable(model, values):
    y = np.arange(80) % 2
    X = pd.DataFrame({"empty": np.nan, "same": 1, "a": np.asarray(values)[y]})
    assert_array_equal(model.fit(X, y).predict(X), y)


@pytest.mark.parametrize("n_levels", [4, 400])
def test_an_unseen_level_predicts_the_prior(regressor, n_levels):
    levels = np.random.default_rng(0).integers(0, n_levels, 8000)
    y = 10.0 * (levels % 4 == 0)
    regressor.fit(pd.DataFrame({"k": levels.astype(str)}), y)
    assert regressor.predict(pd.DataFrame({"k": ["new"]}))[0] == pytest.approx(y.mean(), abs=0.3)


@pytest.mark.parametrize("cut", [0.2, 0.8])
def test_a_first_missing_value_takes_the_larger_branch(model, cut):
    X = (np.linspace(0, 1, 500)[:, None] > cut) * 1.0
    assert model.fit(X, X[:, 0]).predict([[np.nan]])[0] == (cut < 0.5)


@pytest.mark.parametrize(("n_levels", "n_rows"), [(100, 3000), (300, 6000), (100_000, 120_000)])
def test_a_forest_does_not_overfit_through_a_category_of_noise(n_levels, n_rows):
    def rows(count, seed):
        X, y = numbers(count, seed)
        noise = np.random.default_rng(seed + 7).integers(0, n_levels, count).astype(str)
        return pd.DataFrame(X).add_prefix("x").assign(noise=noise), y

    (X, y), (new, truth) = rows(n_rows, 0), rows(3000, 1)
    forest = _new("RandomForest", "Regressor", max_features=1.0)
    without = rmse(clone(forest).fit(X.drop(columns="noise"), y).predict(new), truth)
    assert rmse(forest.fit(X, y).predict(new), truth) < 1.1 * without


def test_thirty_rows_and_a_class_of_one(family):
    X = np.random.default_rng(0).normal(size=(30, 2))
    y = np.where(X[:, 0] > 0, "None", "NA")
    y[0] = "rare"
    model = _new(family, "Classifier").fit(X, y)
    assert model.classes_.tolist() == ["NA", "None", "rare"]
    assert model.predict([[-1.5, 0], [1.5, 0]]).tolist() == ["NA", "None"]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_class_weights_are_row_weights(family):
    X, y = numbers()
    by_class = _new(family, "Classifier", class_weight={True: 5}).fit(X, y > 1)
    assert same_trees(by_class, _new(family, "Classifier").fit(X, y > 1, np.where(y > 1, 5, 1)))


@pytest.mark.parametrize("family", ["RandomForest", "AdaBoost"])
def test_ctrl_c_ends_a_fit_and_its_threads(family, hears_ctrl_c):
    X, y = numbers(20_000)
    model, before = _new(family, "Classifier").fit(X, y > 0), threading.active_count()
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=20_000, min_samples_leaf=2000).fit(X, y > 0)
    timer.join()
    assert threading.active_count() == before


def test_listing_uncommon_cells_changes_no_tree(model, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.where(
        rng.random((3000, 12)) < np.linspace(0.005, 0.3, 12), rng.normal(size=(3000, 12)), 0
    )
    X = X.round(1)  # so the common value lies among the others, and ranks fit in a byte
    y, weights = _target(model, X.sum(axis=1) + 0.1 * rng.normal(size=3000)), rng.random(3000)
    counts = []

    def list_nothing(features, *rest):
        counts.append(len(list_narrow(features.copy(), *rest)))
        return np.zeros(0, np.int64)

    listed, list_narrow = clone(model).fit(X, y, weights), ranking.list_narrow
    monkeypatch.setattr(ranking, "list_narrow", list_nothing)
    assert same_trees(listed, clone(model).fit(X, y, weights))
    assert counts[0] > 300
