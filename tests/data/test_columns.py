"""Columns as people really have them, through a fitted model."""

import datetime
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classifier, mixed, numbers, regressor, rmse
from scipy import sparse

from hornbeam import InputError


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed()
    model = regressor().fit(X, y)
    return model, X, y, model.predict(X)


def _kinds(model):
    return [str(field.kind) for field in model.model_.schema.fields]


def test_each_kind_is_recognised_and_used(fitted):
    model = fitted[0]
    assert _kinds(model) == ["number", "number", "boolean", "category", "category", "date"]
    assert (model.feature_importances_ > 0).all()


def _recoded(X):
    levels = ["spare", *sorted(X["colour"].dropna().unique(), reverse=True)]
    return X.assign(colour=pd.Categorical(X["colour"], levels), shop=X["shop"].astype("category"))


def _in_chunks(X):
    parts = [pa.Table.from_pandas(part, preserve_index=False) for part in (X[:300], X[300:])]
    table = pa.concat_tables(parts)
    return table.set_column(
        3, "colour", pa.chunked_array([p[3].dictionary_encode().chunk(0) for p in parts])
    )


SPELLINGS = {
    "reversed": lambda X: X[X.columns[::-1]],
    "extra columns": lambda X: X.assign(more=[[1]] * len(X), other="x"),
    "other codes": _recoded,
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(_recoded(X)),
    "arrow": pa.Table.from_pandas,
    "arrow chunks": _in_chunks,
    "object array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "seconds": lambda X: X.astype({"day": "datetime64[s]"}),
    "nanoseconds": lambda X: X.astype({"day": "datetime64[ns]"}),
    "a zone": lambda X: X.assign(day=X["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "dates": lambda X: X.assign(day=X["day"].dt.date),
    "text": lambda X: X.assign(day=X["day"].astype(str), count=X["count"].astype(str)),
    "words": lambda X: X.assign(flag=X["flag"].map({True: "Yes", False: "no"})),
    "decimals": lambda X: X.assign(count=[Decimal(int(each)) for each in X["count"]]),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_any_spelling_predicts_the_same(fitted, name):
    model, X, _, expected = fitted
    table = SPELLINGS[name](X)
    assert_array_equal(model.predict(table), expected)
    for row in range(25):
        assert model.predict(table[row : row + 1]) == expected[row]


@pytest.mark.parametrize(
    "name", ["other codes", "objects", "nullable", "polars", "arrow chunks", "lists"]
)
def test_any_spelling_trains_the_same(fitted, name):
    _, X, y, expected = fitted
    assert_array_equal(regressor().fit(SPELLINGS[name](X), y).predict(X), expected)


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pl.from_pandas, pa.Table.from_pandas])
def test_one_row_without_dates_predicts_as_in_a_batch(convert):
    X, y = mixed()
    model = regressor().fit(X.drop(columns="day"), y)
    new = mixed(60, seed=1)[0].drop(columns="day").iloc[:, ::-1]
    new.loc[:5, "colour"] = "never seen"
    for table in convert(new), convert(new.astype({"colour": "category"})):
        assert_array_equal(
            [model.predict(table[i : i + 1])[0] for i in range(60)], model.predict(new)
        )


@pytest.mark.parametrize("n_rows", [1, 9])
def test_a_missing_or_garbled_column_is_named(fitted, n_rows):
    model, X = fitted[0], fitted[1][:n_rows]
    with pytest.raises(InputError, match="lacks: 'count'"):
        model.predict(X.drop(columns="count"))
    with pytest.raises(InputError, match=r"'size' held numbers.*'big'"):
        model.predict(X.assign(size="big"))
    with pytest.raises(InputError, match="'day' held dates"):
        model.predict(X.assign(day=3))
    with pytest.raises(InputError, match="named 'size'"):
        model.predict(pd.concat([X, X["size"]], axis=1))


def test_no_rows_give_no_predictions(fitted):
    assert fitted[0].predict(fitted[1][:0]).shape == (0,)


@pytest.mark.parametrize("n_levels", [4, 400])
def test_an_unseen_level_predicts_the_prior(n_levels):
    codes = np.random.default_rng(0).integers(0, n_levels, 20_000)
    y = np.array([0.0, 0.0, 1.0, 11.0])[codes % 4]
    model = regressor(n_estimators=100).fit(pd.DataFrame({"c": codes.astype(str)}), y)
    predicted = model.predict(pd.DataFrame({"c": ["new"] * 100}))
    assert_allclose(predicted, y.mean(), atol=0.05)


@pytest.mark.parametrize("cut", [0.2, 0.8])
def test_a_first_missing_value_takes_the_larger_branch(cut):
    X = np.linspace(0, 1, 200)[:, None]
    model = regressor().fit(X, X[:, 0] > cut)
    assert model.predict([[np.nan]]) == model.predict([[0.5]])
    heavy = regressor().fit(X, X[:, 0] > cut, np.where((X[:, 0] > cut) == (cut > 0.5), 50, 1))
    assert heavy.predict([[np.nan]]) == heavy.predict([[round(cut)]])


def test_postcodes_keep_their_zeros():
    X = pd.DataFrame({"zip": ["010", "020", "20", "A1"] * 50})
    model = regressor(n_estimators=200).fit(X, [1.0, 2.0, 3.0, 10.0] * 50)
    assert_allclose(model.predict(X[:3]), [1, 2, 3], atol=1e-6)
    assert_allclose(model.predict(pd.DataFrame({"zip": [10, 20]})), [1, 3], atol=1e-6)
    assert_allclose(model.predict(pd.DataFrame({"zip": ["10"]})), 4, atol=1e-6)


def test_na_and_none_are_levels_and_classes():
    X = pd.DataFrame({"region": ["NA", "EU", None] * 40})
    y = ["None", "some", "nan"] * 40
    assert classifier().fit(X, y).predict(X).tolist() == y


def test_integer_codes_with_gaps_match_plain_ones():
    codes = pd.Series([1, 2, 3, None] * 50)
    y = [5.0, 0.0, 7.0, 2.0] * 50
    for column, declared in (codes.astype("category"), None), (codes, ["c"]):
        model = regressor(n_estimators=200, categorical_features=declared).fit(
            column.to_frame("c"), y
        )
        for new in [1, 2, 3], ["1", "2", "3"], ["1.0", "2.0", "3.0"]:
            assert_allclose(model.predict(pd.DataFrame({"c": new})), y[:3], atol=1e-6)


def test_codes_in_place_of_text_levels_are_refused():
    model = regressor().fit([["a"], ["b"]] * 20, [0, 1] * 20)
    with pytest.raises(InputError, match="not their codes"):
        model.predict(np.array([[0.0], [1.0]]))


def test_numbers_among_text_are_still_numbers():
    X = pd.DataFrame({"x": [1.5, "2.5", "?", 4] * 10, "y": [1, "a", 2, None] * 10})
    assert _kinds(regressor().fit(X, range(40))) == ["number", "category"]
    assert _kinds(regressor().fit(np.array([["a", 1.5, "01"]] * 9), range(9))) == [
        "category",
        "number",
        "category",
    ]


@pytest.mark.parametrize(
    "column",
    [
        10**10 + np.arange(4),
        np.datetime64("2026-05-01T12:00:00") + np.arange(4),
        np.arange(4) * np.timedelta64(1, "ms"),
        [datetime.time(9, 0, second) for second in range(4)],
        pd.period_range("2026-01", periods=4, freq="M"),
        [-np.inf, -1, 1, np.inf],
    ],
)
def test_close_or_extreme_values_are_separable(column):
    X = pd.DataFrame({"x": column}).iloc[[0, 1, 2, 3] * 30]
    y = [0, 1] * 60
    assert classifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_scaled_column_gives_the_same_trees(scale):
    (X, y), new = numbers(), numbers(seed=1)[0]
    expected = regressor().fit(X, y).predict(new)
    assert_array_equal(regressor().fit(X * scale, y).predict(new * scale), expected)


def test_constant_and_empty_columns_change_nothing():
    X, y = numbers()
    frame = pd.DataFrame(X).add_prefix("x")
    padded = frame.assign(one=1, word="a", nans=np.nan, nones=None)
    model = regressor().fit(padded, y)
    assert_array_equal(model.predict(padded.assign(nans="text")), regressor().fit(X, y).predict(X))
    for useless in padded[["one"]], padded[["nones"]]:
        assert_allclose(regressor().fit(useless, y).predict(useless), y.mean())


def test_odd_headers_are_kept():
    X, y = numbers()
    names = ["a b ", 'say "hi", [x]', "价格", "{<&>}"]
    model = regressor().fit(pd.DataFrame(X, columns=names), y)
    assert model.feature_names_in_.tolist() == names


def test_integer_headers_are_matched_by_name():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=[2020, 2021, 2022, 2023])
    model = regressor().fit(frame, y)
    assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(frame))
    bare = pd.DataFrame(X)
    model = regressor().fit(bare, y)
    assert_array_equal(model.predict(bare.iloc[:, ::-1]), model.predict(bare))


@pytest.mark.parametrize(("n_levels", "n_rows"), [(300, 6000), (100_000, 200_000)])
def test_a_category_of_noise_with_many_levels_does_not_overfit(n_levels, n_rows):
    def table(seed):
        X, y = numbers(n_rows, seed)
        codes = np.random.default_rng(seed + 9).integers(0, n_levels, n_rows)
        return np.column_stack([X, codes]), y + np.random.default_rng(seed + 5).normal(size=n_rows)

    (X, y), (new, truth) = table(0), table(1)
    with_noise = regressor(n_estimators=60, categorical_features=[4]).fit(X, y)
    without = regressor(n_estimators=60).fit(X[:, :4], y)
    assert rmse(with_noise.predict(new), truth) < 1.01 * rmse(without.predict(new[:, :4]), truth)


def test_a_category_with_many_levels_is_learned_from():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 2000, (40_000, 1))
    y = rng.integers(0, 3, 2000)[codes[:, 0]]
    model = classifier(categorical_features=[True]).fit(codes[:30_000], y[:30_000])
    assert model.score(codes[30_000:], y[30_000:]) > 0.99


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_and_dense_are_one_model(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 40)) * (rng.random((1500, 40)) < 0.2)
    X[::50, 3], X[:, 4] = np.nan, rng.integers(0, 4, 1500)
    y = np.nansum(X[:, :8], axis=1)
    model = regressor(categorical_features=[4]).fit(form(X), y)
    expected = regressor(categorical_features=[4]).fit(X, y).predict(X)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict(form(X)), expected)
    assert_array_equal(model.predict(form(X[:3])), expected[:3])


def test_a_sparse_matrix_too_large_to_bin_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"3,000,000 rows by 5,000,000 columns.* 15,000\.0 GB"):
        regressor().fit(sparse.csr_array((3 * 10**6, 5 * 10**6)), np.zeros(3 * 10**6))


def test_fit_leaves_its_input_alone():
    X, y = numbers()
    weights, offset = np.arange(len(y)) % 3 * 1.0, np.ones(len(y))
    for array in X, y, weights, offset:
        array.flags.writeable = False
    model = regressor(loss="huber").fit(X, y, weights, offset=offset)
    assert rmse(model.predict(X, offset), y) < y.std() / 2


def test_integer_labels_in_another_order_at_fit():
    X, y = numbers()
    frame = pd.DataFrame(X)
    for labels in [2, 0, 1, 3], [1, 2]:
        model = regressor().fit(frame[labels], y)
        assert_array_equal(model.predict(frame), model.predict(X[:, labels]))


def test_the_row_labels_that_pandas_leaves_in_arrow_are_not_a_column():
    X, y = mixed()
    table = pa.Table.from_pandas(X.sample(frac=1, random_state=0))
    assert table.num_columns == 7
    assert regressor().fit(table, y).n_features_in_ == 6


_DAYS = pd.Series(pd.to_datetime(["2026-01-01", "2026-01-02"]))
_IDS = [2**61, 2**61 + 1]


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (_IDS, pd.array([*_IDS, None], dtype="Int64")),
        (_DAYS, _DAYS.astype("category")),
        (_DAYS.dt.date, _DAYS.astype(str)),
        ([0.1, 0.2], np.array([0.1, 0.2], np.float32)),
        ([0.1, 0.2], pd.Categorical(np.array([0.1, 0.2], np.float32))),
        (["Köln", "Bonn "], ["KO\u0308LN", "bonn"]),
        ([uuid.UUID(int=1), uuid.UUID(int=2)], [str(uuid.UUID(int=each)) for each in (1, 2)]),
    ],
)
def test_a_level_is_found_in_another_type(trained, given):
    X = pd.DataFrame({"c": trained}).iloc[[0, 1] * 20]
    model = classifier(categorical_features=["c"]).fit(X, [0, 1] * 20)
    assert model.predict(pd.DataFrame({"c": given}))[:2].tolist() == [0, 1]


def test_dates_among_times_do_not_erase_the_times():
    day = datetime.date(2026, 1, 1)
    X = pd.DataFrame({"when": [day, datetime.datetime.combine(day, datetime.time(9))] * 20})
    assert classifier().fit(X, [0, 1] * 20).score(X, [0, 1] * 20) == 1


def test_a_wide_category_tells_many_classes_apart():
    codes = np.arange(6000) % 300
    X, y = pd.DataFrame({"k": codes.astype(str)}), codes % 30
    assert classifier(n_estimators=10, l2_regularization=1).fit(X, y).score(X, y) > 0.98


def test_arrow_categories_of_float32_are_found_as_written():
    levels = pa.array([0.1, 0.2] * 20, pa.float32()).dictionary_encode()
    model = classifier().fit(pa.table({"c": levels}), [0, 1] * 20)
    assert model.model_.schema.fields[0].levels == ("0.1", "0.2")


def test_pandas_intervals_in_an_arrow_table_are_refused_by_name():
    X = pa.Table.from_pandas(pd.DataFrame({"band": pd.cut(np.arange(40), 3)}))
    with pytest.raises(InputError, match="'band' holds"):
        classifier().fit(X, [0, 1] * 20)
