"""Columns get the right type and values, whether inferred or asked for."""

from datetime import UTC, datetime, timedelta
from math import inf

import numpy as np
import pyarrow as pa
import pytest

from hornbeam.data.files import columns
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError


@pytest.fixture(params=["", " "], ids=["plain", "padded"])
def column(read, request, monkeypatch):
    """Read cells as the column x, beside a column of names; if padded, without the shortcut."""
    if request.param:
        monkeypatch.setattr(columns, "read_plain", lambda cells, kind: None)

    def column(cells, kind=None, **options):
        rows = "".join(f'a\t"{cell}{request.param}"\n' for cell in cells)
        return read("name\tx\n" + rows, kinds={"x": kind} if kind else None, **options)

    return column


def values(file):
    return file.table["x"].to_pylist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3", "0", ""], [1, -2, 3, 0, None]),
        (["1", ".5", "2.", "1E3", "-Inf", "infinity"], [1.0, 0.5, 2.0, 1000.0, -inf, inf]),
        (["1", "NA", "n/a", "NULL", "NaN", "?", "-", "#N/A", "n.a."], [1] + [None] * 8),
        (["1.5", "nan"], [1.5, None]),
        (
            ["12,-", "1.234,--", "-5,–", "12,- €", "€ 7,-", "2,50-"],
            [12.0, 1234.0, -5.0, 12.0, 7.0, -2.5],
        ),
        (["Fr. 12.-", "Fr. 1'200.–", "Fr. 3.50-"], [12.0, 1200.0, -3.5]),
        ([" $-   ", "$ -", " -   $ ", " $(1,234.50)", "-"], [0.0, 0.0, 0.0, -1234.5, None]),
        (
            ["6111,50 zł", "12,5zł", "zł 3,-", "1 200 zł", "5 ZŁ", "2,00- zł"],
            [6111.5, 12.5, 3.0, 1200.0, 5.0, -2.0],
        ),
        (["12,5 kr", "kr 3"], [12.5, 3.0]),
        (["KR12", "KR13"], ["KR12", "KR13"]),
        (["PHP 7", "PHP 8"], ["PHP 7", "PHP 8"]),
        (["9007199254740993", ""], [2**53 + 1, None]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234.0, 1234567.0]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234.0, 0.125]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1 234", "1\u202f234", "1'234"], [1234] * 3),
        (["1.234", "12.345"], [1.234, 12.345]),
        (["$1,200.50", "-$3", "$-3", "($4.00)", "−5"], [1200.5, -3.0, -3.0, -4.0, -5.0]),
        (["3,50 €", "€4"], [3.5, 4.0]),
        (["EUR 4"], [4]),
        (["0.31-", "2"], [-0.31, 2.0]),
        (["7%", "12.3 %", "-100%"], [0.07, 0.123, -1.0]),
        (["TRUE", "no", "Yes", "false", "NA"], [True, False, True, False, None]),
        (["EU", "NA", "None", ""], ["EU", "NA", "None", None]),
        (["1"] * 50 + ["2.5"], [1.0] * 50 + [2.5]),
        (["1.5"] * 50 + ["NA"], [1.5] * 50 + [None]),
        ([""] * 50 + ["1"], [None] * 50 + [1]),
    ],
)
def test_inferred_values(column, cells, expected):
    file = column(cells)
    assert file.table["x"].equals(pa.chunked_array([expected]))
    assert not file.notes


@pytest.mark.parametrize(
    "cells",
    [
        ["120"] * 50 + ["010"],
        ["0x10", "12"],
        ["1", "12345678901234567890"],
        ["1", "2", "3", "4+"],
        ["F", "T"],
        ["yes", "no", "maybe"],
        ["NA"],
        ["1.2.10", "1.3.11"],
        ["12:30", "13:45"],
    ],
)
def test_text_stays_text(column, cells):
    assert values(column(cells)) == cells


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2026-03-25", datetime(2026, 3, 25)),
        ("2026/3/4", datetime(2026, 3, 4)),
        ("25/03/2026", datetime(2026, 3, 25)),
        ("3/25/26 12:05 AM", datetime(2026, 3, 25, 0, 5)),
        ("3/25/99 1:05:09 pm", datetime(1999, 3, 25, 13, 5, 9)),
        ("04.03.2026 17:30", datetime(2026, 3, 4, 17, 30)),
        ("2026年3月4日 5:06", datetime(2026, 3, 4, 5, 6)),
        ("4-Mar-26", datetime(2026, 3, 4)),
        ("Friday, September 4th, 2026", datetime(2026, 9, 4)),
        ("1900-02-28T01:02:03.5", datetime(1900, 2, 28, 1, 2, 3, 500000)),
        ("2024-02-29 01:02:03.123456789", datetime(2024, 2, 29, 1, 2, 3, 123456)),
        ("2026-03-04T05:06:07Z", datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)),
        ("2026-03-04 05:06:07 UTC", datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)),
        ("2026-03-04T05:00:00-03:30", datetime(2026, 3, 4, 8, 30, tzinfo=UTC)),
        ("Wed, 04 Mar 2026 00:30:00 +0100", datetime(2026, 3, 3, 23, 30, tzinfo=UTC)),
    ],
)
def test_dates(column, cell, expected):
    assert values(column([cell, "NA"])) == [expected, None]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d %X", "%d/%m/%Y %X", "%m/%d/%Y %I:%M:%S %p", "%d. %m. %Y %X"]
)
def test_dates_survive_strftime(column, form):
    seconds = np.random.default_rng(0).integers(-(2**32), 2**32, 300).tolist()
    times = [datetime(1970, 1, 1) + timedelta(seconds=second) for second in seconds]
    assert values(column([time.strftime(form) for time in times])) == times


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        ("1,234", {"decimal": "."}, 1234),
        ("1,234", {"decimal": ","}, 1.234),
        ("03/04/2026", {"date_order": "dmy"}, datetime(2026, 4, 3)),
        ("03/04/2026", {"date_order": "mdy"}, datetime(2026, 3, 4)),
    ],
)
def test_an_ambiguous_column_needs_an_option(column, cell, options, expected):
    flag = "--" + next(iter(options)).replace("_", "-")
    with pytest.raises(InputError, match=f"(?s)column 'x': '{cell}' on line 2.*{flag}"):
        column([cell])
    assert values(column([cell], **options)) == [expected]


def test_other_columns_settle_an_ambiguous_one(read):
    assert values(read("x;y\n1.234;0,5\n", only=["x"])) == [1234]
    assert values(read("x;y\n1.234;0.5\n")) == [1.234]
    assert values(read("x,y\n03/04/2026,12/25/2026\n")) == [datetime(2026, 3, 4)]
    with pytest.raises(InputError, match="--decimal"):
        read("x;y\n1.234;5\n")


def test_a_column_in_both_orders_is_not_guessed(column):
    with pytest.raises(InputError, match="--date-order"):
        column(["25/12/2026", "12/25/2026", "03/04/2026"])


def test_slips_among_many_numbers_are_missing_and_noted(column):
    file = column([*range(30), "1O", "unknown", "unknown"])
    assert values(file) == [*range(30), None, None, None]
    assert file.notes == [
        "Column 'x' has 3 cell(s) with no number, read as missing; the first is '1O' on line 32."
    ]


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["1", "2", "3+"], "'3+' on line 4 is not a number"),
        (["1", "02"], "leading zero"),
        (["5%", "6"], "mixes units"),
        (["$5", "€6"], "mixes units"),
    ],
)
def test_doubts_are_noted(column, cells, note):
    assert note in column(cells).notes[0]


@pytest.mark.parametrize(
    ("kind", "cells", "expected", "dtype"),
    [
        (Kind.CATEGORY, ["010", "1.0", "NA", ""], ["010", "1.0", "NA", None], pa.string()),
        (Kind.NUMBER, ["010"], [10], pa.int64()),
        (Kind.NUMBER, ["1" + "0" * 20], [1e20], pa.float64()),
        (Kind.BOOLEAN, ["1", "N", "true"], [True, False, True], pa.bool_()),
        (Kind.CATEGORY, [""], [None], pa.string()),
        (Kind.NUMBER, ["NA"], [None], pa.int64()),
        (Kind.BOOLEAN, [""], [None], pa.bool_()),
        (Kind.DATE, [""], [None], pa.timestamp("us")),
        (None, [""], [None], pa.float64()),
    ],
)
def test_kinds(column, kind, cells, expected, dtype):
    assert column(cells, kind).table["x"].equals(pa.chunked_array([expected], dtype))


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (Kind.NUMBER, "1.2.3"),
        (Kind.BOOLEAN, "2"),
        (Kind.DATE, "2026-02-30"),
        (Kind.DATE, "2026-02-03 25:00"),
        (Kind.DATE, "20260325"),
    ],
)
def test_a_cell_of_the_wrong_kind_is_named(column, kind, cell):
    with pytest.raises(InputError, match=f"table.csv, column 'x': '{cell}' on line 3 is not a"):
        column(["", cell], kind)


def test_further_words_for_missing(column):
    file = column(["1", "-999", "Unknown"], Kind.NUMBER, missing=("-999", "unknown"))
    assert values(file) == [1, None, None]


def test_other_columns_stay_text_and_cause_no_error(read):
    file = read("x,y\n1,03/04/2026\n", only=["x", "absent"], kinds={"absent": Kind.DATE})
    assert file.table.to_pydict() == {"x": [1], "y": ["03/04/2026"]}


def test_an_option_that_the_cells_contradict_is_noted(column):
    file = column(["0.5", "1.234"], decimal=",")
    assert values(file) == [0.5, 1234]
    assert "contradict --decimal, which decided '1.234' on line 3" in file.notes[0]


def test_a_long_column_is_judged_from_end_to_end(read):
    ids = [f"A-{number}" for number in range(12_000)]
    prices = ["free"] * 6000 + [f"${number}" for number in range(6000)]
    table = read("id,price\n" + "\n".join(map(",".join, zip(ids, prices, strict=True)))).table
    assert table.to_pydict() == {"id": ids, "price": [None] * 6000 + list(range(6000))}


def test_spelled(column):
    assert column(["1.50", "NA", ""]).spelled("x").to_pylist() == ["1.50", "NA", None]


def test_a_no_break_space_is_a_space(column):
    assert values(column(["New\xa0York", "New York", "5 °C"])) == ["New York", "New York", "5 °C"]
