"""Dates that a spreadsheet saved as its own numbers."""

from datetime import datetime

import pytest
from table_files import workbook

from hornbeam.data.kinds import Kind

SERIALS = [46106, 46107.75, 45000, 46000, 45351]
DATES = [
    datetime(2026, 3, 25),
    datetime(2026, 3, 26, 18),
    datetime(2023, 3, 15),
    datetime(2025, 12, 9),
    datetime(2024, 2, 29),
]
QUANTITIES = ["price_at_sale_date", "Miles since start date", "DateCount", "timestamp", "valued_at"]


@pytest.fixture(params=["text", "commas", "workbook"])
def column(request, read):
    def column(name, cells, **options):
        rows = [[name, "n"], *([cell, 1] for cell in cells)]
        text = "".join(f"{a};{b}\n" for a, b in rows)
        content = text.replace(".", ",") if request.param == "commas" else text
        file = read(workbook(t=rows) if request.param == "workbook" else content, **options)
        return file.table[name].to_pylist(), " ".join(file.notes)

    return column


@pytest.mark.parametrize(("name", "kinds"), [("OrderDate", None), ("x", {"x": Kind.DATE})])
@pytest.mark.parametrize("n_formatted", [0, 1, 4])
def test_serials_are_dates_if_the_name_or_the_model_says_so(column, name, kinds, n_formatted):
    cells = SERIALS[: 5 - n_formatted] + DATES[5 - n_formatted :]
    values, notes = column(name, cells, kinds=kinds)
    assert values == DATES
    assert "2 is read as 2026-03-25" in notes


def test_a_serial_among_dates_is_a_date(column):
    assert column("x", SERIALS[:1] + DATES[1:])[0] == DATES


def test_serials_under_another_name_are_numbers_with_a_note(column):
    values, notes = column("x", SERIALS)
    assert values == SERIALS
    assert "If they are a spreadsheet's dates" in notes


@pytest.mark.parametrize(
    ("name", "cells"),
    [("salary", [*SERIALS, 61000]), ("date", [20260325, 20260326]), ("date", [2025, 2026])]
    + [(name, [12000, 18500, 31000, 47000, 52000]) for name in QUANTITIES],
)
def test_other_numbers_are_left_alone(column, name, cells):
    assert column(name, cells) == (cells, "")


@pytest.mark.parametrize("name", ["Timestamp", "created_at", "Date of birth", "Bestelldatum"])
def test_other_names_for_dates(column, name):
    assert column(name, SERIALS)[0] == DATES


def test_money_is_no_date_under_any_name(column):
    assert column("date", ["$46106", "$45000"])[0] == [46106, 45000]


def test_a_date_among_postcodes_makes_no_dates_of_them(column):
    cells = ["10115", "20095", "50667", "2026-03-25"]
    assert column("zip", cells)[0] == cells


def test_a_model_that_learned_numbers_gets_numbers(column):
    assert column("date", SERIALS, kinds={"date": Kind.NUMBER}) == (SERIALS, "")


def test_serials_in_a_file_that_is_typed_as_it_is_parsed(read, chunk_bytes):
    chunk_bytes(2000)
    file = read("date,n\n" + "46106,1\n" * 3000)
    assert file.table["date"].to_pylist() == DATES[:1] * 3000
