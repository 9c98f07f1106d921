import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hornbeam.data.kinds import Kind
from hornbeam.data.schema import infer_schema
from hornbeam.data.table import as_table

TEXTS = ["2026-01-31", "2026-02-01 09:30", None, "2025-12-31T23:00:00", "NA"]


def kind_of(frame, declared=None):
    return infer_schema(as_table(frame), declared).fields[0].kind


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_iso_text_is_read_as_the_dates_that_it_spells(library):
    dates = pd.DataFrame({"day": pd.to_datetime([*TEXTS[:-1], None], format="ISO8601")})
    tables = as_table(library({"day": TEXTS})), as_table(dates)
    schemas = [infer_schema(table) for table in tables]
    assert schemas[0].fields[0].kind is Kind.DATE
    assert_array_equal(schemas[0].encode(tables[0]).dense(), schemas[1].encode(tables[1]).dense())


@pytest.mark.parametrize("other", ["soon", "2026-13-45", "20260131", "2026-01-31-B"])
def test_one_cell_that_is_no_date_keeps_the_column_a_category(other):
    assert kind_of(pd.DataFrame({"day": [*TEXTS, other]})) is Kind.CATEGORY


def test_dates_that_the_user_made_a_category_stay_one():
    frame = pd.DataFrame({"day": TEXTS})
    assert kind_of(frame, ["day"]) is kind_of(frame.astype("category")) is Kind.CATEGORY
