"""The quick ways into frames give what the general way does."""

import gc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hornbeam.data.buffers import null_flags
from hornbeam.data.one_row import encode_row
from hornbeam.data.schema import infer_schema
from hornbeam.data.table import as_table
from hornbeam.errors import InputError

LIBRARIES = [pd.DataFrame.copy, pl.from_pandas, pa.Table.from_pandas]


def schema_of(X):
    return infer_schema(as_table(X))


@pytest.mark.parametrize("convert", LIBRARIES)
@pytest.mark.parametrize("types", [("f8", "i8", "?"), ("f4", "f4", "f4"), ("f4", "i4", "Int8")])
def test_a_small_frame_of_numbers(convert, types):
    X = pd.DataFrame({"a": [0.5, np.nan], "b": [2**24 + 2, -1], "c": [1, 0]})
    X = X.astype(dict(zip(X, types, strict=True)))
    schema, expected = schema_of(X), [[0.5, 2**24 + 2, 1], [np.nan, -1, 0]]
    for frame in X, X.iloc[:, ::-1], X.assign(more="x"):
        matrix = schema.read(convert(frame))
        assert_array_equal(matrix.dense(), expected)
        is_single = all(matrix.column(index).dtype == np.float32 for index in range(3))
        assert is_single == (set(types) == {"f4"})
    with pytest.raises(InputError, match="'b' held numbers"):
        schema.read(convert(X.assign(b=pd.Timestamp(2026, 1, 1))))


@pytest.mark.parametrize("convert", LIBRARIES)
@pytest.mark.parametrize("n_rows", [1, 3, 400])
def test_a_few_rows_of_a_category_with_many_levels(convert, n_rows):
    levels = [f"k{number:03}" for number in range(400)]
    schema = schema_of(pd.DataFrame({"k": levels[1:]}))
    codes = np.array([7, -1, 0, *range(3, 400)])[:n_rows]
    X = convert(pd.DataFrame({"k": pd.Categorical.from_codes(codes, levels)}))
    assert_array_equal(schema.read(X).column(0), np.where(codes < 0, np.nan, codes - 1))


def test_categories_are_not_taken_for_those_of_an_earlier_frame():
    schema = schema_of(pd.DataFrame({"k": list("abcdefgh")}))
    for code, level in enumerate("abcdefgh"):
        assert encode_row(schema, pd.DataFrame({"k": pd.Categorical([level])})) == code
        gc.collect(0)


@pytest.mark.parametrize("convert", LIBRARIES)
def test_one_row_of_every_kind(convert):
    moments = pd.to_datetime(["2026-03-25 17:30:00.25", None, "1960-01-01"], format="ISO8601")
    X = pd.DataFrame({"n": [1.5, None, 3], "when": moments, "flag": [True, False, True]})
    X = X.assign(zoned=moments.tz_localize("Asia/Tokyo"), code=pd.Categorical([10, 2, None]))
    schema, frame = schema_of(X), convert(X)
    rows = [encode_row(schema, frame[row : row + 1]) for row in range(3)]
    assert_array_equal(np.vstack(rows), schema.read(frame).dense())


def test_nulls_of_any_slice():
    cells = [None if number % 3 else number for number in range(30)]
    for start in range(30):
        flags = null_flags(pa.array(cells)[start : start + 11])
        assert flags.tolist() == [cell is None for cell in cells[start : start + 11]]


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_one_row_with_a_duration(unit):
    waits = np.array([4, 60], "m8[s]").astype(f"m8[{unit}]")
    schema, row = schema_of({"wait": waits}), {"wait": waits[0]}
    assert encode_row(schema, row) is None
    assert schema.read(row).dense() == 4
