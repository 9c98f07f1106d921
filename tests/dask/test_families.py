import copy
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from clusters import cut, fit_both, weights
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, finish, mixed, rmse, same_trees, start_python
from scipy import sparse
from shapes import blobs

import hornbeam
from hornbeam import dask as spread

CUTS = 500, 500, 1_300, 1_301


def table(n_classes=0, n_shops=40):
    X, y = mixed(2_000, n_shops=n_shops)
    return X.assign(y=classes_of(y, n_classes) if n_classes else y).iloc[np.argsort(y)]


def test_a_forest_under_the_cap_is_that_of_one_machine(client):
    there, here = fit_both(spread.RandomForestClassifier(6), table(3), "y", *CUTS)
    assert same_trees(there, here)
    assert_array_equal(there.oob_decision_function_, here.oob_decision_function_)


@pytest.mark.parametrize("kind", [spread.RandomForestRegressor, spread.ExtraTreesRegressor])
def test_past_the_cap_each_tree_draws_from_every_partition(client, small_sample, monkeypatch, kind):
    monkeypatch.setattr("hornbeam.dask.forest.estimators.MAX_TREE_ROWS", 1_500)
    frame = table(n_shops=300).assign(w=weights(2_000))
    there, here = fit_both(kind(12), frame, "y", 700, 1_400, sample_weight="w")
    X, y = mixed(1_000, seed=1, n_shops=300)
    assert rmse(there.predict(X), y) < 1.1 * rmse(here.predict(X), y)
    assert there.diagnostics().tree_variance == pytest.approx(here.diagnostics().tree_variance, 0.2)
    member = there.model_.members[0]
    for index in range(12):  # the table is sorted, so one partition has a third of the range
        assert np.ptp(member.trees.part(index, index + 1).values) > 0.7 * np.ptp(frame["y"])
    if there.bootstrap:
        assert_array_equal(member.trees.nodes["cover"][member.trees.starts[:-1]], 1_500)


def test_a_forest_chooses_its_size_as_on_one_machine(client):
    there, here = fit_both(spread.RandomForestRegressor(max_depth=2), table(), "y", 900)
    assert there.n_estimators_ == here.n_estimators_
    assert_array_equal(there.predict_interval(table()), here.predict_interval(table()))


@pytest.mark.parametrize("n_shops", [8, 900])
def test_pca_is_that_of_one_machine(client, n_shops):
    frame = table(n_shops=n_shops // 9 + 1).assign(w=weights(2_000), constant=0.1)
    frame.iloc[:500, 0] = np.nan  # a whole partition
    frame["count"] += 10**8
    there, here = fit_both(spread.PCA(3, standardize=True), frame, None, *CUTS, sample_weight="w")
    assert_allclose(there.components_, here.components_, atol=1e-7)
    assert_allclose(there.explained_variance_, here.explained_variance_)
    assert_allclose(there.transform(cut(frame, 900)).compute(), here.transform(frame), atol=1e-6)


def test_k_means_has_the_labels_of_one_machine(client):
    frame = table().assign(w=weights(2_000))
    model = spread.KMeans(5, standardize=True)
    there, here = fit_both(model, frame, None, *CUTS, sample_weight="w")
    assert_array_equal(there.labels_.compute(), here.labels_)
    assert there.inertia_ == pytest.approx(here.inertia_)


def test_k_means_finds_a_small_far_cluster_in_one_partition(client):
    X = np.random.default_rng(0).normal(size=(40_000, 3)).astype(np.float32)
    X[20_000:, 0] += 12
    X[-4:] += 1_000
    model = spread.KMeans(3).fit(da.from_array(X, (9_000, 3)))
    assert sorted(np.bincount(model.labels_.compute())) == [4, 19_996, 20_000]
    assert model.inertia_ == pytest.approx(hornbeam.KMeans(3).fit(X).inertia_)


def test_k_means_samples_light_rows_beside_a_few_heavy_ones(client):
    X, truth = blobs(20_000, 4, 12, apart=20)
    heavy = da.from_array(np.r_[np.full(3, 1e10), np.ones(len(X) - 3)], 6_000)
    model = spread.KMeans(12).fit(da.from_array(X, (6_000, 4)), sample_weight=heavy)
    assert len(set(zip(truth, model.predict(X), strict=True))) == len(set(model.predict(X))) == 12


def test_an_empty_cluster_takes_the_worst_served_row_of_any_partition(client):
    frame = pd.DataFrame({"x": [0.0, 1, 2, 3, 50, 4, 5]})
    there, here = fit_both(spread.KMeans(2, init=[[2], [-900]]), frame, None, 2, 5)
    assert_allclose(there.cluster_centers_, [[2.5], [50]])
    assert there.n_iter_ == here.n_iter_


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (spread.LinearRegression(), 0),
        (spread.Ridge(alpha=30), 0),
        (spread.LogisticRegression(C=0.1, tol=1e-8, class_weight="balanced"), 3),
    ],
)
def test_a_linear_model_is_that_of_one_machine(client, model, n_classes):
    frame = table(n_classes).assign(w=50 * weights(2_000))
    there, here = fit_both(model, frame, "y", *CUTS, sample_weight="w")
    assert_allclose(there.model_.scores(frame), here.model_.scores(frame), atol=1e-5)
    if not n_classes:
        assert_allclose(there.predict_interval(frame), here.predict_interval(frame), atol=1e-4)


def test_chunks_may_be_sparse(client):
    X = sparse.random_array((400, 30), density=0.1, rng=0, format="csr")
    chunks, y = (
        da.from_array(X.toarray(), (150, 30)).map_blocks(sparse.csr_array),
        X @ np.arange(30),
    )
    assert_allclose(spread.LinearRegression().fit(chunks, y).coef_, np.arange(30), atol=1e-6)
    assert_allclose(spread.PCA(2).fit(chunks).components_, hornbeam.PCA(2).fit(X).components_)
    assert spread.KMeans(3).fit(chunks).inertia_ == pytest.approx(
        hornbeam.KMeans(3).fit(X).inertia_
    )


def test_the_result_is_an_ordinary_model(client, tmp_path):
    frame = table(2)
    there, _ = fit_both(spread.GradientBoostingClassifier(n_estimators=2), frame, "y", 900)
    assert type(copy.deepcopy(there)) is type(there)
    there.save(tmp_path / "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps(there))
    frame.to_parquet(tmp_path / "rows")
    assert type(hornbeam.load(tmp_path / "model")) is hornbeam.GradientBoostingClassifier
    process = start_python(f"""
import os, pickle, sys
sys.modules["dask"] = sys.modules["distributed"] = None
import hornbeam, pyarrow.parquet
os.chdir({str(tmp_path)!r})
for model in hornbeam.load("model"), pickle.load(open("pickle", "rb")):
    print(model.predict_proba(pyarrow.parquet.read_table("rows"))[:, 1].sum())
""")
    assert finish(process)[0].split() == [str(there.predict_proba(frame)[:, 1].sum())] * 2
