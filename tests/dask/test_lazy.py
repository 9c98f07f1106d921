import dask
import dask.array as da
import numpy as np
import pytest
from clusters import cut
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed, numbers, regressor

import hornbeam
from hornbeam.errors import InputError

X, Y = mixed(300, n_shops=9)
LABELS = np.array(["low", "middle", "high"], object)[classes_of(Y, 3)]


@pytest.fixture(autouse=True)
def _no_cluster():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize(
    ("model", "y", "methods"),
    [
        (hornbeam.GradientBoostingClassifier(n_estimators=3), LABELS, "predict_proba shap_values"),
        (hornbeam.RandomForestRegressor(20), Y, "predict predict_interval apply"),
        (hornbeam.AdaBoostClassifier(n_estimators=3), LABELS, "predict decision_function"),
        (hornbeam.LogisticRegression(), LABELS, "predict predict_log_proba"),
        (hornbeam.KMeans(3), None, "predict transform"),
        (hornbeam.PCA(2), None, "transform"),
        (hornbeam.SpectralEmbedding(), None, "transform"),
        (hornbeam.MixtureOfExpertsRegressor(max_iter=1), Y, "predict route"),
    ],
)
def test_any_saved_model_answers_by_partition(tmp_path, model, y, methods):
    model.fit(X, y).save(tmp_path / "model")
    loaded, frame = hornbeam.load(tmp_path / "model"), X.assign(extra=1).iloc[::-1, ::-1]
    for name in methods.split():
        found, expected = getattr(loaded, name)(cut(frame, 100, 100)), getattr(model, name)(frame)
        assert dask.is_dask_collection(found)
        found = found.compute()
        if expected.ndim < 3:
            assert found.index.equals(frame.index)
        (assert_array_equal if expected.dtype == object else assert_allclose)(found, expected)


def test_probabilities_are_named_by_class():
    model = hornbeam.LogisticRegression().fit(X, LABELS)
    assert model.predict_proba(cut(X, 9)).columns.tolist() == ["high", "low", "middle"]


def test_score_takes_dask_rows():
    model, frame = hornbeam.LogisticRegression().fit(X, LABELS), cut(X.assign(y=LABELS), 99)
    assert model.score(frame, frame["y"]) == model.score(X, LABELS)


def test_an_array_and_its_offsets_may_be_cut_any_way():
    table, y = numbers(200)
    model = regressor(n_estimators=3).fit(table, y)
    found = model.predict(da.from_array(table, (70, 3)), offset=da.from_array(y, 90))
    assert_array_equal(found.compute(), model.predict(table, offset=y))


def test_nothing_is_read_until_asked_and_faults_show_at_once():
    def fail(part):
        raise AssertionError

    model, unread = regressor(n_estimators=3).fit(X, Y), cut(X, 9).map_partitions(fail, meta=X[:0])
    before = model.predict(cut(X, 9))
    model.predict(unread)
    with pytest.raises(InputError, match="lacks: 'size'"):
        model.predict(unread.drop(columns="size"))
    expected = model.predict(X)
    model.fit(X, -Y)
    assert_array_equal(before.compute(), expected)
