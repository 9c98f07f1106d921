import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed
from scipy import sparse

import hornbeam
from hornbeam import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor
from hornbeam.errors import ModelFileError
from hornbeam.store.file import reading_file, write_file

MODELS = Path(__file__).parents[1] / "models"


def _classes():
    X, y = mixed()
    return MixtureOfExpertsClassifier(max_iter=2, hidden_units=[5, 18]).fit(X, classes_of(y, 3)), X


def _far_targets():
    X, y = mixed()
    y = np.where(np.arange(len(y)) % 90, y, 1e7)
    return MixtureOfExpertsRegressor(max_iter=2, expert="linear", top_k=1).fit(X, y), X


def _wide():
    X = sparse.random_array((200, 400), density=0.02, rng=0, format="csr")
    return MixtureOfExpertsRegressor(max_iter=2).fit(X, X.sum(axis=1)), X


@pytest.mark.parametrize("fit", [_classes, _far_targets, _wide])
def test_a_file_and_a_pickle_keep_everything(fit, tmp_path):
    model, X = fit()
    method = "predict_proba" if hasattr(model, "classes_") else "predict"
    expected = getattr(model, method)(X)
    assert callable(model.model_.members[0].score_row)  # which is cached, and cannot be pickled
    model.save(tmp_path / "model")
    for copy in hornbeam.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.get_params() == model.get_params()
        assert_array_equal(getattr(copy, method)(X), expected)
        assert_array_equal(copy.route(X), model.route(X))
        for name in "expert_load_", "loss_curve_", "validation_loss_", "n_parameters_":
            assert_array_equal(getattr(copy, name), getattr(model, name))


def _damages(array):
    yield np.zeros(array.shape, np.int16)
    yield array[None]
    for value in ([10**6, -2] if array.dtype.kind == "i" else [np.nan]) if array.size else []:
        changed = array.copy()
        changed.flat[0] = value
        yield changed


@pytest.mark.parametrize("fit", [_classes, _wide])
def test_every_damaged_array_is_refused(fit, tmp_path):
    fit()[0].save(path := tmp_path / "model")
    with reading_file(path) as (header, arrays):
        names = [name for name in arrays if name.startswith("member.")]
    assert len(names) > 20
    for name in names:
        is_free = name.split(".")[-1] in ("level_inputs", "categories") or not arrays[name].size
        shorter = [] if is_free else [arrays[name][:-1]]
        for damaged in *_damages(arrays[name]), *shorter:
            write_file(path, header, arrays | {name: damaged})
            with pytest.raises(ModelFileError):
                hornbeam.load(path)


@pytest.mark.parametrize(
    "change",
    [{"top_k": 0}, {"top_k": 9}, {"top_k": 1.5}, {"layers": 0}, {"layers": 2}, {"statistics": [0]}],
)
def test_a_damaged_header_is_refused(change, tmp_path):
    _classes()[0].save(path := tmp_path / "model")
    with reading_file(path) as (header, arrays):
        header["member"] |= change
    write_file(path, header, arrays)
    with pytest.raises(ModelFileError):
        hornbeam.load(path)


def test_an_old_file_predicts_what_it_did():
    model = hornbeam.load(MODELS / "format-1-mixture.hornbeam")
    record = json.loads((MODELS / "format-1-mixture.json").read_text())
    rows = pd.DataFrame(record["rows"])
    # Some processors round a multiply-add once, and others twice.
    assert_allclose(model.predict_proba(rows), record["expected"], atol=1e-5)
    assert_allclose(model.route(rows), record["routes"], atol=1e-5)
