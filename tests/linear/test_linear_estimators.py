"""What all three estimators must do with tables as people have them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import hornbeam
from hornbeam import LinearRegression, LogisticRegression, Ridge
from hornbeam.data.matrix import Matrix
from hornbeam.errors import InputError, ModelFileError
from hornbeam.linear.shard import Shard
from hornbeam.store.file import write_file

MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture(params=[LinearRegression, Ridge, LogisticRegression])
def model(request):
    return request.param()


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def frame(n_rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "colour": rng.choice(["red", "blue", "NA"], n_rows),
            "size (m²)": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(5, 2, n_rows)),
            "day": pd.to_datetime(1.7e9 + rng.integers(0, 10**7, n_rows), unit="s"),
            "shop": rng.choice(["a", "b", None], n_rows),
            "is_new": rng.random(n_rows) < 0.5,
        }
    )
    signal = (X["colour"] == "red") + X["size (m²)"].fillna(5) / 3 + rng.normal(size=n_rows)
    return X, np.digitize(signal, [1.5, 2.5])


def numbers(n_rows=300, n_columns=11):
    rng = np.random.default_rng(0)
    X = rng.normal(1, 1, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.5)
    return X.astype(np.float32).astype(float), (X[:, 0] + rng.normal(size=n_rows) > 0.5) * 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(model):
    check_estimator(model)


def test_coefficients_are_by_name_and_in_the_users_units():
    X, y = frame()
    model, size = Ridge().fit(X, y), X["size (m²)"]
    encoded = pd.get_dummies(
        X.fillna({"shop": "(missing)", size.name: size.mean()}), prefix_sep="="
    )
    encoded["day"] = (X["day"] - pd.Timestamp(0)).dt.total_seconds()
    peer = linear_model.Ridge(solver="svd").fit(encoded, y)
    assert model.named_coef_ == pytest.approx(dict(zip(encoded, peer.coef_, strict=True)), rel=1e-5)
    assert_allclose(model.scale_, encoded[model.encoded_names_].astype(float).std(ddof=0))
    assert_allclose(model.predict(X), peer.predict(encoded), atol=1e-6)


def test_any_spelling_of_the_rows_gives_the_same_scores(model):
    X, y = frame()
    X = X.drop(columns="day")
    expected = scores(model.fit(X, y), X)
    assert_allclose(scores(model, X.iloc[:, ::-1].assign(extra=1)), expected)
    assert_allclose(scores(model, pl.from_pandas(X)), expected)
    assert_allclose([scores(model, X[at : at + 1])[0] for at in range(30)], expected[:30])
    with pytest.raises(InputError, match="'shop'"):
        model.predict(X.drop(columns="shop"))


@pytest.mark.parametrize(
    "as_table",
    [np.float32, np.asfortranarray, sparse.csr_array, sparse.csc_matrix, sparse.coo_array],
)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_any_spelling_of_an_array_gives_the_same_model(model, as_table, has_gaps):
    X, y = numbers()
    X[::7, 2] = np.nan if has_gaps else 3
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    expected, table = scores(clone(model).fit(filled, y), filled), as_table(X)
    model.fit(table, y)
    for rows in table, X:
        assert_allclose(scores(model, rows), expected, atol=1e-4)
    assert_allclose(scores(model, X[:1]), expected[:1], atol=1e-4)
    assert_array_equal(table.toarray() if sparse.issparse(table) else table, X)


def test_a_sparse_table_can_have_categories_and_replaced_columns(model):
    X, y = numbers()
    X[:, 3], table = np.arange(len(X)) % 3, sparse.csc_array
    dense = clone(model).set_params(categorical_features=[3]).fit(X, y)
    model.set_params(categorical_features=[3]).fit(table(X), y)
    assert_allclose(scores(model, table(X)), scores(dense, X), atol=1e-4)
    replaced = Matrix(*X.shape, table(X), {3: X[:, 3], 0: X[:, 1]})
    X[:, 0] = X[:, 1]
    assert_allclose(model.model_.scores(replaced)[:, 0], scores(model, X))


def test_what_was_never_seen_is_neutral_and_the_rest_adds_up(model):
    X, y = frame()
    model.fit(X, y)
    new = X.assign(colour=np.where(X.index % 2, "green", None), is_new=np.nan)
    values = model.shap_values(new)
    assert not values[:, [0, 4]].any()
    assert_allclose(values.sum(axis=1) + model.expected_value_, scores(model, new), atol=1e-12)
    assert_allclose(model.shap_values(X).mean(axis=0), 0, atol=1e-12)


def test_an_infinite_cell_is_refused_by_its_columns_name(model):
    X, y = frame()
    bad = X.assign(**{"size (m²)": np.where(X.index == 0, np.inf, 1.0)}).drop(columns="day")
    with pytest.raises(InputError, match=r"size \(m²\).* infinite"):
        model.fit(bad, y)
    model.fit(X.drop(columns="day"), y)
    for rows in bad, bad[:1]:
        with pytest.raises(InputError, match=r"size \(m²\).* infinite"):
            model.predict(rows)


def test_constant_and_wholly_missing_columns_change_nothing(model):
    X, y = frame()
    more = X.assign(same=7.1, blank=np.nan, word="a")
    assert_allclose(scores(clone(model).fit(more, y), more), scores(model.fit(X, y), X), atol=1e-4)


def test_a_row_of_weight_0_is_absent(model):
    X, y = frame()
    weights = np.arange(len(y)) % 3
    alone = clone(model).fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    assert_array_equal(model.fit(X, y, weights).coef_, alone.coef_)


@pytest.mark.filterwarnings("error")
def test_a_category_of_100_000_levels_stays_sparse(model):
    """As a dense table it would be 96 GB."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": rng.permutation(120_000) % 100_000, "x": rng.normal(size=120_000)})
    y = X["x"] + rng.normal(size=120_000) / 3 > 0
    model.set_params(categorical_features=["id"]).fit(X, y)
    assert model.coef_.size == 100_001
    assert np.mean((model.predict(X.assign(id=X["id"][::-1].values + 10**6)) > 0.5) == y) > 0.88


class Pieces:
    def __init__(self, whole, cuts):
        self.shards = [whole.take(rows) for rows in np.split(np.argsort(whole.targets), cuts)]

    def each(self, job, *arguments):
        return [job(shard, *pickle.loads(pickle.dumps(arguments))) for shard in self.shards]


@pytest.mark.parametrize("shape", [(300, 11), (40, 120)])
def test_rows_in_pieces_give_the_same_model(model, shape, monkeypatch):
    X, y = numbers(*shape)
    X[:, 1] = X[:, 2] + 1e-6 * X[:, 3] ** 2
    expected = scores(clone(model).fit(X, y), X)
    monkeypatch.setattr("hornbeam.linear.base.Shard", lambda *all: Pieces(Shard(*all), [1, 25]))
    assert_allclose(scores(model.fit(X, y), X), expected, atol=1e-4)


def test_threads_change_nothing_but_rounding(model, any_thread_count):
    X, y = numbers(200_000, 30)
    one, two = (clone(model).set_params(n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 3))
    assert_allclose(one, two, atol=1e-10)


@pytest.mark.parametrize(
    "setting", [{"C": 0}, {"l1_ratio": 2}, {"solver": "adam"}, {"max_iter": 0}, {"tol": -1}]
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must be"):
        LogisticRegression(**setting).fit(*numbers())


def test_saving_and_pickling_keep_everything(model, tmp_path):
    X, y = frame()
    model.set_params(**{"C": np.inf} if hasattr(model, "C") else {}).fit(X, y).predict(X[:1])
    model.save(tmp_path / "model")
    for copy in hornbeam.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.get_params() == model.get_params()
        assert_array_equal(scores(copy, X), scores(model, X))
        assert_array_equal(copy.intercept_, model.intercept_)
        assert_array_equal(copy.loss_curve_, model.loss_curve_)
        if hasattr(model, "predict_interval"):
            assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


def test_a_model_of_thousands_of_columns_saves(tmp_path):
    X = sparse.random_array((50, 3000), density=0.01, rng=0)
    model = Ridge().fit(X, np.arange(50.0))
    model.save(tmp_path / "model")
    assert_array_equal(hornbeam.load(tmp_path / "model").predict(X), model.predict(X))
    assert_allclose(model.predict(X.toarray()), model.predict(X))


@pytest.mark.parametrize("damage", [lambda array: array[:-1], lambda array: array * np.nan])
@pytest.mark.parametrize("name", ["means", "deviations", "coefs", "expected_scores"])
def test_a_damaged_file_is_refused(name, damage, tmp_path):
    header, arrays = LogisticRegression().fit(*frame())._to_parts()
    arrays[f"member.{name}"] = damage(arrays[f"member.{name}"])
    write_file(tmp_path / "model", header | {"parameters": {}}, arrays)
    with pytest.raises(ModelFileError, match=name):
        hornbeam.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["ridge", "logistic"])
def test_an_old_file_predicts_what_it_did(name):
    model = hornbeam.load(MODELS / f"format-1-{name}.hornbeam")
    record = json.loads((MODELS / f"format-1-{name}.json").read_text())
    predicted = getattr(model, record["method"])(pd.DataFrame(record["rows"]))
    assert_allclose(predicted, record["expected"], rtol=1e-12)


def test_empty_columns_change_nothing(model):
    X, y = numbers()
    narrow = sparse.csr_array(X)
    hashed = sparse.csr_array(
        (narrow.data, 3000 * narrow.indices + 7, narrow.indptr), (300, 40_000)
    )
    expected = clone(model).fit(X, y).coef_
    assert_allclose(model.fit(hashed, y).coef_[..., 7:33_000:3000], expected, atol=1e-5)
    assert np.count_nonzero(model.coef_) == 11


def test_coefficients_cannot_be_changed_in_vain(model):
    with pytest.raises(ValueError, match="read-only"):
        model.fit(*numbers()).coef_[0] = 100


@pytest.mark.parametrize("as_table", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_a_long_table_is_predicted_in_spans(n_classes, as_table, monkeypatch):
    X, _ = numbers(5000)
    X[:, 4] += 1e6 * (n_classes == 3)
    model = LogisticRegression().fit(X, np.arange(5000) % n_classes)
    expected = X @ model.coef_.T + model.intercept_
    expected[-1] += (X[:, 2].mean() - X[-1, 2]) * model.coef_[:, 2]
    X[-1, 2] = np.nan
    monkeypatch.setattr("hornbeam.model.linear._SPAN_CELLS", 0)
    assert_allclose(model.decision_function(as_table(X)), expected.squeeze(), atol=1e-9)
    odds = np.exp(np.column_stack([0 * expected, expected]) if n_classes == 2 else expected)
    assert_allclose(model.predict_proba(as_table(X)), odds / odds.sum(axis=1, keepdims=True))
    X[-1, 2] = np.inf
    with pytest.raises(InputError, match="'x2' is infinite"):
        model.predict_proba(as_table(X))
