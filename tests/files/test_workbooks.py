import gzip
import io
import sys
import zipfile
from datetime import date, datetime, time

import pytest
from table_files import workbook

from hornbeam.data.files import read_file
from hornbeam.errors import InputError

ROWS = [["city", "price", "rooms"], ["Köln", 1.5, 2], ["Oslo", 20.25, None], ["Oslo", 3, 4]]
TABLE = {"city": ["Köln", "Oslo", "Oslo"], "price": [1.5, 20.25, 3], "rooms": [2, None, 4]}
ABOUT = [["column", "meaning"], ["price", "in euros"]]


def merging(*ranges):
    return lambda book: [book.active.merge_cells(each) for each in ranges]


SAME = {
    "plain": {"flats": ROWS},
    "offset": {"flats": [[], *([None, *row] for row in ROWS)]},
    "merged title": {"flats": [["Prices"], *ROWS], "change": merging("A1:C1")},
    "merged names": {
        "flats": [["city", "Flat"], [None, "price", "rooms"], *ROWS[1:]],
        "change": merging("A1:A2", "B1:C1"),
    },
    "merged cells": {"flats": ROWS, "change": merging("A3:A4")},
    "numbers as text": {"flats": [[cell and str(cell) for cell in row] for row in ROWS]},
    "some numbers as text": {"flats": [*ROWS[:2], [" Oslo ", "20,25", "n/a"], ROWS[3]]},
    "totals and a footnote": {"flats": [*ROWS, ["Total", 24.75, 6], [], ["Source: a survey"]]},
    "notes first": {"about": ABOUT, "flats": ROWS, "empty": []},
    "a larger hidden sheet": {
        "flats": ROWS,
        "old": ROWS * 2,
        "change": lambda book: setattr(book["old"], "sheet_state", "hidden"),
    },
}


@pytest.mark.parametrize("book", SAME.values(), ids=SAME)
def test_layouts_of_one_table(read, book):
    assert read(workbook(**book)).table.to_pydict() == TABLE


def test_a_gzipped_workbook_on_standard_input(monkeypatch):
    content = gzip.compress(workbook(flats=ROWS))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_file("-").table.to_pydict() == TABLE


def test_the_sheet_is_the_one_asked_for_or_the_first_with_the_needed_names(read):
    content = workbook(about=ABOUT, Flats=ROWS, log=[["at", "what"], *[[1, "x"]] * 9])
    assert read(content).table.column_names == ["at", "what"]
    file = read(content, needs=["price"])
    assert file.table.to_pydict() == TABLE
    assert file.notes == ["Read the sheet 'Flats'. --sheet picks another: 'about', 'log'."]
    for sheet in "flats", "2":
        assert read(content, sheet=sheet).table.to_pydict() == TABLE
    with pytest.raises(InputError, match=r"no sheet 'x'\. It has 'about', 'Flats', 'log'"):
        read(content, sheet="x")
    with pytest.raises(InputError, match="not a workbook"):
        read("a,b\n1,2\n", sheet="x")


def test_cells_keep_their_types(read):
    rows = [
        ["day", "flag", "clock", "code", "mixed"],
        [date(2026, 3, 4), True, time(5, 6), "010", date(2026, 3, 4)],
        [datetime(2026, 3, 4, 5, 6, 7), False, None, 10, "25/03/2026"],
    ]
    assert read(workbook(t=rows)).table.to_pydict() == {
        "day": [datetime(2026, 3, 4), datetime(2026, 3, 4, 5, 6, 7)],
        "flag": [True, False],
        "clock": ["05:06:00", None],
        "code": ["010", "10"],
        "mixed": [datetime(2026, 3, 4), datetime(2026, 3, 25)],
    }


def test_a_stored_number_is_never_in_doubt(read):
    file = read(workbook(t=[["a", "b"], [1.234, 1.234], ["1.234", "x"]]), decimal=",")
    assert file.table.to_pydict() == {"a": [1.234, 1234], "b": ["1.234", "x"]}


def test_error_cells_and_formulas_with_no_result_are_noted(read):
    file = read(
        workbook(
            t=[["Title"], ["a", "b", "c"], [1, "x", "=A3"], ["#DIV/0!", "#N/A", "=A4"], [2, "y"]]
        )
    )
    assert file.table.to_pydict() == {"a": [1, 2], "b": ["x", "y"], "c": [None, None]}
    assert [file.place(0), file.place(1)] == ["row 3", "row 5"]
    assert "2 error cell(s) as missing; the first is #DIV/0! on row 4" in file.notes[0]
    assert "no values under 'c'" in file.notes[1]


def repacked(content, changes):
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, part in changes(parts).items():
            new.writestr(name, part)
    return stream.getvalue()


def with_one_long_text_everywhere(parts):
    cells = b'<row><c t="s"><v>0</v></c></row>' * 2000
    return parts | {
        "xl/sharedStrings.xml": b"<sst><si><t>" + b"x" * 10**6 + b"</t></si></sst>",
        "xl/worksheets/sheet1.xml": b"<worksheet><sheetData>" + cells + b"</sheetData></worksheet>",
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda parts: {"table.csv": b"a,b\n1,2\n"}, "zip archive, but no xlsx"),
        (lambda parts: parts | {"xl/workbook.xml": b"<workbook><sheets"}, "damaged workbook"),
        (lambda parts: parts | {"xl/styles.xml": b" " * 70_000_000}, "past the limit"),
        (with_one_long_text_everywhere, "past the limit"),
    ],
)
def test_unsound_archives_are_refused(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(repacked(workbook(t=ROWS), changes))


def with_far_cell(corner):
    return lambda book: book.active.__setitem__(corner, 1)


@pytest.mark.parametrize("corner", ["XFD1048576", "J1048576", "CA1000000"])
def test_a_cell_far_from_the_table_is_named_before_the_sheet_is_loaded(read, monkeypatch, corner):
    monkeypatch.delattr("hornbeam.data.files.sheets._area")  # which any loaded sheet would meet
    with pytest.raises(
        InputError, match=f"spans too many cells.*'t' is filled from A1 to {corner}"
    ):
        read(workbook(with_far_cell(corner), t=ROWS))


def test_a_stray_cell_below_and_beside_the_table_is_no_row(read):
    file = read(workbook(with_far_cell("L500"), t=ROWS))
    assert file.table.to_pydict() == TABLE
    assert "1 row(s) with nothing under the column names, the first on row 500" in file.notes[-1]


def test_a_last_column_with_no_name_is_part_of_the_table(read):
    rows = [["a", "b", None], [1, 2, 3], [4, 5, 6], [None, None, 9], [7, 8, 2]]
    assert read(workbook(t=rows), header=True).table["column_3"].to_pylist() == [3, 6, 9, 2]


@pytest.mark.parametrize("title", ["a_b", "a b"])
def test_a_sheet_is_found_by_its_exact_name_first(read, title):
    content = workbook(**{each: [["name", "n"], [each, 1]] for each in ("a_b", "a b")})
    assert read(content, sheet=title).table["name"].to_pylist() == [title]


def test_a_far_cell_is_no_matter_on_another_sheet_or_if_it_only_has_a_format(read):
    content = workbook(with_far_cell("J1048576"), about=ABOUT, flats=ROWS)
    assert read(content, needs=["price"]).table.to_pydict() == TABLE
    assert read(content, sheet="flats").table.to_pydict() == TABLE
    content = workbook(lambda book: setattr(book.active["J1048576"], "style", "Good"), t=ROWS)
    assert read(content).table.to_pydict() == TABLE


@pytest.mark.parametrize(("rows", "message"), [([], "is empty"), (ROWS[:1], "no rows")])
def test_a_sheet_with_no_data(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(workbook(t=rows))
