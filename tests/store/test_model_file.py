import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from damage import try_case
from numpy.testing import assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor, same_trees, start_python

import hornbeam
from hornbeam import InputError, ModelFileError
from hornbeam.store.file import reading_file, write_file


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, y = mixed()
    path = tmp_path_factory.mktemp("models") / "model.hornbeam"
    classifier(n_estimators=3).fit(X, classes_of(y, 3)).save(path)
    return path


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (regressor(loss="poisson", monotonic_cst={"size": 1}, n_estimators="auto"), None),
        (classifier(class_weight={True: 2.0}, max_leaf_nodes=np.int64(5)), [False, True]),
        (classifier(categorical_features=["count"]), ["None", "价格", "a b"]),
        (classifier(class_weight={7: 2}), np.array([3, 7, 9], np.uint8)),
    ],
)
def test_a_model_comes_back_whole(tmp_path, model, labels):
    (X, y), new = mixed(), mixed(seed=1)[0]
    model.fit(X, abs(y) if labels is None else np.array(labels)[classes_of(y, len(labels))])
    model.predict(new)
    model.save(tmp_path / "m")
    for copy in hornbeam.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert copy.model_.schema == model.model_.schema
        assert same_trees(copy, model)
        assert_array_equal(copy.predict(new), model.predict(new), strict=True)
        for name in "feature_importances_", "train_score_", "validation_loss_", "n_estimators_":
            assert_array_equal(getattr(copy, name), getattr(model, name))


@pytest.mark.parametrize("has_names", [False, True])
def test_a_wide_schema_comes_back_whole_from_a_short_header(tmp_path, has_names):
    X = np.random.default_rng(0).integers(0, 3, (40, 3000)).astype(float)
    X[0, 5::7] = np.nan
    X = pd.DataFrame(X).add_prefix("n").astype({"n1": bool}) if has_names else X
    model = regressor(n_estimators=2, categorical_features=[12]).fit(X, range(40))
    model.save(tmp_path / "m")
    fields = hornbeam.load(tmp_path / "m").model_.schema.fields
    assert list(fields) == list(model.model_.schema.fields)
    assert [index for index, each in enumerate(fields) if each.has_missing] == [*range(5, 3000, 7)]
    assert (fields[12].name, fields[12].levels) == ("n12" if has_names else "x12", ("0", "1", "2"))
    with reading_file(tmp_path / "m") as (header, _):
        assert len(json.dumps(header)) < 2000


def test_a_loaded_model_trains_on(tmp_path):
    X, y = mixed()
    regressor(n_estimators=5).fit(X, y).save(tmp_path / "m")
    model = hornbeam.load(tmp_path / "m").set_params(warm_start=True, n_estimators=30)
    assert same_trees(model.fit(X, y), regressor().fit(X, y))


def test_a_users_loss_is_not_saved_but_its_model_is(tmp_path):
    X, y = numbers()
    model = regressor(loss=lambda y, s: np.tanh(s - y)).fit(X, y)
    model.save(tmp_path / "m")
    loaded = hornbeam.load(tmp_path / "m")
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(InputError, match="a function; got 'custom'"):
        loaded.fit(X, y)


def test_a_file_cut_or_altered_anywhere_is_refused(saved, tmp_path):
    content, path = saved.read_bytes(), tmp_path / "m"
    for at in range(0, len(content), len(content) // 300):
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ModelFileError, match="Cannot open"):
                hornbeam.load(path)


def test_other_files_are_refused_with_the_reason(tmp_path):
    path = tmp_path / "m"
    for content, reason in [
        (pickle.dumps(regressor()), "not a model file"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "not a hornbeam model"),
        (safetensors.numpy.save({}, {"hornbeam": "[" * 10**5}), "damaged"),
        (safetensors.numpy.save({}, {"hornbeam": json.dumps({"format": 99})}), "upgrade"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match=reason):
            hornbeam.load(path)


@pytest.mark.parametrize("name", ["child", "column", "starts", "outputs"])
@pytest.mark.parametrize("value", [-5, 10**6])
def test_a_wild_index_is_refused_even_with_a_right_checksum(saved, tmp_path, name, value):
    key = f"members.0.trees.{name}"
    with reading_file(saved) as (header, arrays):
        array = arrays[key] = arrays[key].astype(np.int64)
    for place in range(0, len(array), len(array) // 9):
        right, array[place] = array[place], value
        write_file(tmp_path / "m", header, arrays)
        with pytest.raises(ModelFileError, match="invalid"):
            hornbeam.load(tmp_path / "m")
        array[place] = right


def test_a_cycle_or_a_short_array_is_refused_even_with_a_right_checksum(saved, tmp_path):
    with reading_file(saved) as (header, arrays):
        short = [name for name in arrays if not name.startswith("records")]
    cycle = {"members.0.trees.child": arrays["members.0.trees.child"] * 0}
    for change in cycle, *({name: arrays[name][:-1]} for name in short):
        write_file(tmp_path / "m", header, arrays | change)
        with pytest.raises(ModelFileError):
            hornbeam.load(tmp_path / "m")


def test_random_damage_with_a_right_checksum_is_refused_or_harmless(tmp_path):
    opened = [try_case(seed, tmp_path) for seed in range(400)]
    assert 0.1 < np.mean(opened) < 0.6  # both the checks and the kernels behind them were tried


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits and signals")
@pytest.mark.parametrize(
    ("accident", "leftovers"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))", 0),
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", 1),
    ],
)
def test_a_full_disk_or_a_kill_leaves_the_old_file(saved, tmp_path, accident, leftovers):
    path = tmp_path / "m"
    path.write_text("the old model")
    code = f"import hornbeam, os, resource; m = hornbeam.load({str(saved)!r}); {accident}"
    process = start_python(f"{code}; m.save({str(path)!r})")
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == -9 or "File too large" in errors
    assert path.read_text() == "the old model"
    assert len(list(tmp_path.iterdir())) == 1 + leftovers
