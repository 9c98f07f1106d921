"""Totals, footnotes and titles are skipped with a note, and rows that resemble them are kept."""

import csv

import numpy as np
import pytest
from table_files import workbook

from hornbeam.data.files import ReadOptions, open_table, read_blocks
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

HEADER = "region,units,amount\n"


def rows_of(units):
    return "".join(f"{'NS'[n % 2]},{each},{2.5 * each}\n" for n, each in enumerate(units))


def stored(cell):
    try:
        return float(cell)
    except ValueError:
        return cell or None


@pytest.fixture(params=["text", "stream", "workbook"])
def units(request, read, save):
    """The column `units` of some CSV, and the notes, by each of the readers."""

    def units(content):
        if request.param == "stream":
            with open_table(save(content), ReadOptions()) as table:
                blocks = list(read_blocks(table, {"units": Kind.NUMBER}, {}, 700))
            cells = [cell for block in blocks for cell in block.table["units"].to_pylist()]
            return cells, " ".join(table.notes)
        if request.param == "workbook":
            rows = csv.reader(content.splitlines(), skipinitialspace=True)
            content = workbook(t=[list(map(stored, row)) for row in rows])
        file = read(content)
        return file.table["units"].to_pylist(), " ".join(file.notes)

    return units


UNITS = list(range(1, 21))
FEET = [
    ",210,525",
    ",,525",
    ",210,26.25",
    ",210,525\n,10.5,26.25",
    "\n,210,525",
    "All,210,525",
    "Razem,210,525",
    "TOTAL (20 rows),210,525",
    "Total sales,210,525",
    "Total,210,525\nAverage,10.5,26.25",
    "Total,210,525\nAverage,1,2\nMax,20,50",
    "Average,10.5,26.25\nTotal,210,525",
    "Total,210,525\nSource: ERP,,",
    "Total,210,525\nPrices are net,,",
    ",210,525\nSource: ERP",
    "Subtotal,210,525\nGrand Total,210,525",
    "\nSource: ERP",
    ",,\nAll figures are net\nAsk the office,,",
    "\nExported on March 4, 2026",
    "\nExported on Monday, March 4, 2026",
    "\n(20 rows affected)\n\nCompletion time: 2026-03-04T05:06",
    "(20 rows)",
    "```",
]


@pytest.mark.parametrize("foot", FEET)
def test_each_row_below_the_data_is_skipped_and_named(units, foot):
    cells, notes = units(HEADER + rows_of(UNITS) + foot + "\n")
    assert cells == UNITS
    for line, row in enumerate(foot.split("\n"), 22):
        assert not row.strip(",") or f" {line}" in notes
    assert "read as data" not in notes


@pytest.mark.parametrize("top", ["Total,210,525", "All,210,525", ",210,525"])
@pytest.mark.parametrize("foot", ["", "Total,210,525\n"])
def test_totals_above_the_data(units, top, foot):
    cells, notes = units(f"{HEADER}{top}\n{rows_of(UNITS)}{foot}")
    assert cells == UNITS
    assert "of totals" in notes


@pytest.mark.parametrize("n_rows", [1, 2, 700])
def test_subtotals_at_two_depths(units, chunk_bytes, n_rows):
    chunk_bytes(2000)
    groups = np.random.default_rng(0).integers(1, 99, (2, 2, n_rows))

    def total(label, parts):
        return f"{label},{parts.sum()},{2.5 * parts.sum()}\n"

    content = HEADER + "".join(
        "".join(rows_of(group) + total("Subtotal", group) for group in pair)
        + total("N Total", pair)
        for pair in groups
    )
    cells, notes = units(content + total("Grand Total", groups))
    assert cells == groups.ravel().tolist()
    assert "and 2 more, which are rows of totals" in notes


def sums_of(label, parts):
    return f"{label},{np.sum(parts)},{2.5 * np.sum(parts)}\n"


@pytest.mark.parametrize("n_rows", [2, 700])
@pytest.mark.parametrize("last", ["", "Grand Total"])
def test_subtotals_with_no_label(units, chunk_bytes, n_rows, last):
    chunk_bytes(2000)
    groups = np.random.default_rng(0).integers(1, 99, (4, n_rows))
    content = HEADER + "".join(rows_of(group) + sums_of("", group) for group in groups)
    cells, notes = units(content + sums_of(last, groups))
    assert cells == groups.ravel().tolist()
    assert "rows of totals" in notes
    assert "read as data" not in notes


def test_subtotals_that_keep_the_name_of_their_group(units):
    groups = {"N": [4, 9, 2], "S": [7], "E": [3, 8], "W": [5, 5, 1]}
    content = "zone," + HEADER
    for zone, group in groups.items():
        lines = rows_of(group) + sums_of("", group)
        content += "".join(f"{zone},{line}\n" for line in lines.splitlines())
    assert units(content)[0] == [4, 9, 2, 7, 3, 8, 5, 5, 1]


@pytest.mark.parametrize("place", range(4))
def test_a_row_with_a_gap_among_subtotals_is_kept(units, place):
    groups = [[4, 9, 2], [7, 6], [3, 8, 1], [5, 12]]
    lines = [(rows_of(group) + sums_of("", group)).splitlines(True) for group in groups]
    groups[2].insert(place, 50)
    lines[2].insert(place, ",50,125\n")
    lines[2][-1] = sums_of("", groups[2])
    cells, notes = units(HEADER + "".join(line for group in lines for line in group))
    assert cells == [each for group in groups for each in group]
    assert f"{9 + place} is read as data" in notes


@pytest.mark.parametrize("n_rows", [3, 700])
def test_a_row_that_matches_its_group_in_one_figure_is_kept(units, chunk_bytes, n_rows):
    chunk_bytes(2000)
    groups = np.random.default_rng(0).integers(1, 99, (4, n_rows))
    content = HEADER + "".join(rows_of(group) + sums_of("", group) for group in groups)
    cells, _ = units(content + "N,1,20\n,1,35\nS,4,10\n,6,65\n")
    assert cells == [*groups.ravel(), 1, 1, 4]


@pytest.mark.parametrize("n_rows", [3, 700])
def test_subtotals_with_no_label_may_hold_a_mean(units, chunk_bytes, n_rows):
    chunk_bytes(2000)
    groups = np.random.default_rng(0).integers(1, 99, (4, n_rows))
    lines = (rows_of(each) + f",{each.sum()},{2.5 * each.mean():.2f}\n" for each in groups)
    assert units(HEADER + "".join(lines))[0] == groups.ravel().tolist()


def test_a_payment_that_settles_the_charges_above_it_is_kept(units):
    groups = np.random.default_rng(0).integers(1, 99, (6, 3))
    content = "kind,item,units\n"
    for group in groups:
        content += "".join(f"charge,nails,{each}\n" for each in group) + f"paid,,{group.sum()}\n"
    cells, notes = units(content + "charge,nails,5\n")
    assert len(cells) == 25
    assert "are read as data" in notes


def test_a_rare_count_beside_a_measure_is_no_subtotal(read):
    rows = [f"a,{20 + n},{int(n in (5, 9))}" for n in range(40)]
    assert len(read("k,age,claims\n" + "\n".join([*rows, ",33,2", *rows])).table) == 81


def test_a_few_small_counts_that_add_up_are_no_subtotals(read):
    rows = ["a,1", "b,2", ",3", "a,1", "a,1", ",2", "b,3", "a,2"]
    assert len(read("k,v\n" + "\n".join(rows)).table) == len(rows)


def test_a_lone_row_that_adds_up_is_kept_and_named(units):
    cells, notes = units(HEADER + rows_of([4, 9, 2]) + sums_of("", [15]) + rows_of(UNITS))
    assert cells == [4, 9, 2, 15, *UNITS]
    assert "5 is read as data. If it is totals" in notes


def test_one_rare_count_that_adds_up_is_no_subtotal(read):
    rows = ["a,1,1,0"] * 40 + ["b,0,0,1"] * 2 + [",0,0,2"] + ["a,1,1,0"] * 40
    assert len(read("k,x,y,z\n" + "\n".join(rows)).table) == len(rows)


@pytest.mark.parametrize("values", [[0, 1], [-1, 1], [1, 2, 3], range(-3, 4), range(100)])
def test_gaps_in_a_label_are_no_subtotals(read, values):
    rng = np.random.default_rng(0)
    for _ in range(20):
        labels = [*rng.choice(["a", "b", ""], 40, p=[0.4, 0.4, 0.2]), "a"]
        rows = [f"{label},{rng.choice(values)}\n" for label in ["a", *labels]]
        assert len(read("k,v\n" + "".join(rows)).table) == len(rows)


@pytest.mark.parametrize("foot", [",{},{}", "All,{},{}", "Total,{},{}\n\nSource: ERP"])
def test_the_ends_of_a_long_file(units, chunk_bytes, foot):
    chunk_bytes(2000)
    parts = list(range(1, 3000))
    sums = sum(parts), 2.5 * sum(parts)
    top = "Total,{},{}\n".format(*sums)
    assert units(HEADER + top + rows_of(parts) + foot.format(*sums))[0] == parts


@pytest.mark.parametrize(
    ("last", "is_named"),
    [
        (",21,52.5", False),
        ("S,210,3", False),
        ("Max,7,3", True),
        ("All,7,3", True),
        ("Colgate Total,900,3", True),
        ("S,210,", True),
        (",210,3", True),
    ],
)
def test_a_row_that_does_not_add_up_is_kept(units, last, is_named):
    cells, notes = units(HEADER + rows_of(UNITS) + last)
    assert cells == [*UNITS, int(last.split(",")[1])]
    assert ("22 is read as data" in notes) == is_named


def test_a_product_called_total_is_kept_even_where_it_adds_up(units):
    content = HEADER + "A,1,2\nB,2,3\nA Total,3,5\n" + "A,4,1\nA Total,2,7\n" * 10
    cells, notes = units(content)
    assert cells == [1, 2, 3] + [4, 2] * 10
    assert "4, 6, 8, 10, 12 and 6 more are read as data" in notes


def test_a_rating_of_average_is_data(units):
    assert units(HEADER + "Good,5,5\nAverage,3,3\nPoor,1,1\nAverage,3,3\n") == ([5, 3, 1, 3], "")


def test_signs_that_cancel_are_no_proof(units):
    assert units(HEADER + rows_of([1, -1, 1, -1, 1, 1])) == ([1, -1, 1, -1, 1, 1], "")


def test_the_last_of_a_long_rising_series_is_data(read, chunk_bytes):
    chunk_bytes(2000)
    file = read("name,n\n" + "".join(f"x,{n**3}\n" for n in range(9000)) + f",{9000**3}\n")
    assert (len(file.table), file.notes) == (9001, [])


@pytest.mark.parametrize(
    "cells", [["10", "-4", "7", "13"], ["1.200 zł", "900,50 zł", "5,- zł", "2.105,50 zł"]]
)
@pytest.mark.parametrize("label", ["Total", ""])
def test_sums_of_negative_and_spelled_amounts(read, cells, label):
    rows = zip(["a", "b", "c", label], cells, strict=True)
    assert len(read("k;v\n" + "".join(f"{k};{v}\n" for k, v in rows)).table) == 3


@pytest.mark.parametrize(
    ("foot", "line"),
    [("Oslo", 22), ("\nOslo,3", 23), ("\nSource: ERP\n" + rows_of(UNITS * 99), 23)],
    ids=["no gap", "figures", "more rows"],
)
def test_a_short_row_that_is_no_footnote_is_refused(read, chunk_bytes, foot, line):
    chunk_bytes(2000)
    with pytest.raises(InputError, match=rf"line {line} has \d cell"):
        read(HEADER + rows_of(UNITS) + foot)


@pytest.mark.parametrize(
    "title",
    [
        "Sales, by region, 2024",
        "Sales,,Printed today",
        "Sales, by region, 2024\nPrinted, 2024-03-04, page 1",
        "Sales, by region, by month, 2024",
    ],
)
def test_a_title_as_wide_as_the_table(units, title):
    cells, notes = units(f"{title}\n{HEADER}{rows_of(UNITS)}")
    assert cells == UNITS
    assert "1, above the column names" in notes


@pytest.mark.parametrize(
    ("title", "table"),
    [
        ("Sales, by region, final", HEADER + rows_of(UNITS)),
        ("Sales, by region, final", "region,2023,2024\n" + rows_of(UNITS)),
        ("Staff, 2024", "name,town\nAnn,Oslo\nBo,Kiel\nCy,Bonn\n"),
    ],
    ids=["words", "years", "text"],
)
def test_a_title_that_reads_as_a_sentence(read, title, table):
    assert read(f"{title}\n{table}").table.equals(read(table).table)


@pytest.mark.parametrize("header", ["Sales,Q1,Final", "name,2025,2026"])
def test_names_below_what_may_be_names_are_kept_and_noted(read, header):
    file = read(f"{header}\n{HEADER}{rows_of(UNITS)}")
    assert file.names == header.split(",")
    assert "Line 2 is read as data. If it holds the column names" in " ".join(file.notes)
