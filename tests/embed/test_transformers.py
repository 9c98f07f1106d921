"""What k-means, PCA and eigenmaps all promise."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import hornbeam
from hornbeam import PCA, KMeans, ModelFileError, SpectralEmbedding
from hornbeam.store.file import reading_file, write_file

pytestmark = pytest.mark.filterwarnings("ignore:The graph is in", "ignore:Only .* clusters")
ESTIMATORS = [KMeans(3), PCA(2), SpectralEmbedding()]


def _excused(estimator):
    """Both are tested against repeated rows too, with the start or the count given."""
    reason = {KMeans: "seeding draws rows", PCA: "by default there are as many components as rows"}
    names = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
    return dict.fromkeys(names, reason[type(estimator)]) if type(estimator) in reason else {}


@parametrize_with_checks([KMeans(), PCA(), SpectralEmbedding()], expected_failed_checks=_excused)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=ESTIMATORS, ids=lambda each: type(each).__name__)
def estimator(request):
    return clone(request.param).set_params(standardize=True)


@pytest.mark.parametrize("n_shops", [5, 5000])
def test_frames_of_any_library_are_read_by_name_and_models_are_saved(estimator, n_shops, tmp_path):
    X, new = mixed(1300, n_shops=n_shops)[0], mixed(60, seed=1, n_shops=n_shops)[0]
    expected = estimator.fit(X).transform(new)
    shuffled = new[new.columns[::-1]].assign(extra=1).astype({"shop": "category"})
    for rows in shuffled, pl.from_pandas(new), pa.table(new):
        assert_array_equal(estimator.transform(rows), expected)
    assert_allclose(estimator.transform(new[7:8]), expected[7:8])
    assert estimator.transform(new[:0]).shape == (0, expected.shape[1])
    with pytest.raises(ValueError, match="'count'"):
        estimator.transform(new.drop(columns="count"))

    estimator.save(tmp_path / "model")
    for copy in hornbeam.load(tmp_path / "model"), pickle.loads(pickle.dumps(estimator)):
        assert copy.get_params() == estimator.get_params()
        assert_array_equal(copy.transform(new), expected)


def test_a_frame_of_numbers_gives_what_its_array_does(estimator):
    X = np.random.default_rng(0).normal(size=(300, 5))
    expected = clone(estimator).fit_transform(X)
    for table in pd.DataFrame(X).add_prefix("c"), np.asfortranarray(X), X.tolist():
        assert_allclose(estimator.fit_transform(table), expected, atol=1e-9)


def test_a_column_scaled_by_1e9_or_left_empty_changes_nothing(estimator):
    X = mixed(300, n_shops=3)[0]
    changed = X.assign(size=X["size"] * 1e9, empty=np.nan, constant=7)
    assert_allclose(clone(estimator).fit_transform(changed), estimator.fit_transform(X), atol=1e-5)


def test_set_output_keeps_the_index_and_names_the_columns(estimator):
    X = mixed(100)[0].set_axis(range(100, 0, -1))
    estimator.set_output(transform="pandas")
    for frame in estimator.fit_transform(X), estimator.transform(X):
        assert frame.index.equals(X.index)
        assert frame.columns[1] == f"{type(estimator).__name__.lower()}1"
        assert_array_equal(frame.columns, estimator.get_feature_names_out(X.columns))


def test_no_array_of_a_file_can_be_cut_or_point_outside(estimator, tmp_path):
    path = tmp_path / "model"
    estimator.fit(mixed(1300, n_shops=5000)[0]).save(path)
    with reading_file(path) as (header, arrays):
        pass
    for name, array in arrays.items():
        changes = [array[..., :-1]] if name not in ("node_of_row", "inertia_curve") else []
        if array.size and name != "marks" and array.dtype != np.uint8:
            changes.append(np.full_like(array, np.nan if array.dtype.kind == "f" else 10**6))
        for changed in changes:
            write_file(path, header, arrays | {name: changed})
            with pytest.raises(ModelFileError):
                hornbeam.load(path)


@pytest.mark.parametrize("name", ["kmeans", "pca", "eigenmap"])
def test_a_released_file_gives_what_it_did(name):
    path = Path(__file__).parents[1] / "models" / f"format-1-{name}.hornbeam"
    record = json.loads(path.with_suffix(".json").read_text())
    found = hornbeam.load(path).transform(pd.DataFrame(record["rows"]))
    assert_allclose(found, record["expected"], rtol=1e-10)
