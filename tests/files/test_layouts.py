"""However a file is laid out or encoded, it gives the same table or a message with the cause."""

import gzip
import io
import subprocess
import sys
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hornbeam.data.files import ReadOptions, read_file
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

CLEAN = "city,price,rooms\nKöln,1.5,2\nNew York,20.25,3\nOslo,3.5,\n"
TABLE = {"city": ["Köln", "New York", "Oslo"], "price": [1.5, 20.25, 3.5], "rooms": [2, 3, None]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": GERMAN,
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16 mark": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line break": CLEAN.rstrip(),
    "title": "Prices\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "title with a comma": "Prices, 2026\n" + CLEAN,
    "title as wide as the table": "Prices, by city, 2026\n\n" + CLEAN,
    "title with a comma over semicolons": "Prices, 2026\n" + GERMAN,
    "more titles than rows": "a\nb\nc\nd\ne\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators or spaces": CLEAN.replace("2\n", "2\n,,\n  \n,,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separators in the rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "comments": "# Exported: 2026-03-04\n# By: sales, north, and south\n" + CLEAN,
    "names as a comment": "# "
    + CLEAN.replace("city,price", "price,city")
    .replace("Köln,1.5", "1.5,Köln")
    .replace("New York,20.25", "20.25,New York")
    .replace("Oslo,3.5", "3.5,Oslo"),
    "groups of columns": "Place,Flat,Flat\n" + CLEAN,
    "units": CLEAN.replace("\n", "\n,€/m²,count\n", 1),
    "underlined names": CLEAN.replace("\n", "\n---,---,:---:\n", 1),
    "totals": CLEAN + "Total,25.25,5\n",
    "footnotes": CLEAN + ",,\nSource: a survey,,\nPrices are net,,\n",
    "files joined end to end": CLEAN.replace("Oslo", "city,price,rooms\nOslo"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "full-width digits": CLEAN.replace("20.25", "２０．２５"),
    "padding": CLEAN.replace(",", " , "),
    "padding before a quote": CLEAN.replace("20.25", ' "20.25"'),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_spellings_of_one_table(read, content):
    assert read(content).table.to_pydict() == TABLE


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
        (CLEAN.encode("latin-1"), {"encoding": "latin-1"}),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16"}),
        (CLEAN.replace(",", "^"), {"separator": "^"}),
        (CLEAN.replace(",", "\t"), {"separator": "tab"}),
    ],
)
def test_options(read, content, options):
    assert read(content, **options).table.to_pydict() == TABLE


@pytest.mark.parametrize(
    "options", [{"encoding": "x"}, {"separator": ";;"}, {"decimal": "x"}, {"date_order": "x"}]
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        read(CLEAN, **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n \n", "is empty"),
        ("a,b", "no rows"),
        ("a,b\n,\n\n", "no rows"),
        (CLEAN.encode("cp1252"), "(?s)line 2.*--encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        (b"PK\x03\x04\x14\x00", "damaged workbook"),
        (b"\xd0\xcf\x11\xe0", "xls workbook"),
        (b"\xfd7zXZ", "Unpack it"),
        ("<!DOCTYPE html>\n<p>Sign in, please", "no table file"),
        ("a,b\n1,2\n3,x\0\n", "line 3 has a zero byte"),
        ('a,b\n1,2\n3,"x\n', "line 3: a quote"),
        (b"PAR1\x15\x04", "damaged Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:20], "cannot be read"),
        (CLEAN + "Rome,4\n", "line 5 has 2 cell"),
        (CLEAN + "Rome,4,5,6\n", "line 5 has 4 cell"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cell"),
        ("a,b\nx,y,z\nu,v,w\n", "line 2 has 3 cell"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2: a quote"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content)
    assert "table.csv" in str(refusal.value)
    assert len(str(refusal.value).splitlines()) <= 2


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv cannot be read"):
        read_file(tmp_path / "absent.csv")


@pytest.mark.parametrize("irregularity", ["", ",,,,\n"])
def test_places_count_titles_empty_rows_and_quoted_line_breaks(read, irregularity):
    file = read('Title\n\na,b\n1,"x\r\n""y"""\n\n2,5" nail\n3,z\n' + irregularity)
    assert file.table.to_pydict() == {"a": [1, 2, 3], "b": ['x\n"y"', '5" nail', "z"]}
    assert [file.place(row) for row in range(3)] == ["line 4", "line 7", "line 8"]
    assert file.notes == [
        "Skipped line 1, above the column names: 'Title'",
        "Skipped 1 empty row(s), the first on line 6.",
    ]


def test_names_are_kept_unless_empty_or_repeated(read):
    file = read(',a,a,a_2,"价格, [€]"\n0,1,2,3,4\n')
    assert file.table.column_names == ["column_1", "a", "a_3", "a_2", "价格, [€]"]
    assert len(file.notes) == 2


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("price\n1,5\n2,5\n3,25\n", {"price": [1.5, 2.5, 3.25]}),
        ("name\nAnn\nLee, Bo\nCy\n", {"name": ["Ann", "Lee, Bo", "Cy"]}),
        ("a,b\n1,x|y\n2,y|z\n", {"a": [1, 2], "b": ["x|y", "y|z"]}),
        ("a, kg;b, m\n1,5;2,5\n", {"a, kg": [1.5], "b, m": [2.5]}),
        ("name,2025,2026\nx,1,2\n", {"name": ["x"], "2025": [1], "2026": [2]}),
        ("a,b\n\nx,NA\ny,1\n", {"a": ["x", "y"], "b": [None, 1]}),
        ("a   b\n1.5 2\n3   4\n", {"a": [1.5, 3], "b": [2, 4]}),
        ("a\t\tb\n1.5\t2\n3  \t 4\n5\t\t6\n", {"a": [1.5, 3, 5], "b": [2, 4, 6]}),
        ('# a run\n  a  b\n 1.5 "x y"\n 3   z \n4 z\n', {"a": [1.5, 3, 4], "b": ["x y", "z", "z"]}),
        ("# a b\n1.5 2\n3 4\n", {"a": [1.5, 3], "b": [2, 4]}),
        (
            "a,b\nTotal,1\nShell,2\nBP,4\nTotal,3\n",
            {"a": ["Total", "Shell", "BP", "Total"], "b": [1, 2, 4, 3]},
        ),
        (
            "a,b,c\nx,1,2\n\ny,3,4\nz,,\n",
            {"a": ["x", "y", "z"], "b": [1, 3, None], "c": [2, 4, None]},
        ),
        ('a\n\n1\n\n2\n""\n\n', {"a": [None, 1, None, 2, None]}),
        ("paid at\n2026-03-04 05:06\n", {"paid at": [datetime(2026, 3, 4, 5, 6)]}),
        ("#,n,remark\n1,5,\n2,6,\n", {"#": [1, 2], "n": [5, 6], "remark": [None, None]}),
        ("full name\nAnn Lee\n", {"full name": ["Ann Lee"]}),
        ("PAR1,b\n1,2\n", {"PAR1": [1], "b": [2]}),
    ],
)
def test_layouts_that_look_like_others(read, content, expected):
    assert read(content).table.to_pydict() == expected


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("1,2\n3,4\n", "Line 1 looks like data"),
        ("name,2025,2026\nx,1,2\n", "If it is data, pass --no-header"),
        (CLEAN + "Total,25.25,5", "Skipped line 5, which is a row of totals"),
        (CLEAN + "Total,4,1", "Line 5 is read as data"),
        (SAME["units"], "Skipped line 2, which looks like a row of units"),
        (SAME["footnotes"], "Skipped line 6, below the table"),
        (SAME["files joined end to end"], "repeat the column names, the first on line 4"),
        (CLEAN + "OSLO,1,1", "both 'Oslo' and 'OSLO'"),
        (
            "a,b,\n" + "1,2,\n" * 1500 + "1,2,check\n",
            "column 3, which has no name, and nothing above line 1502",
        ),
    ],
)
def test_doubtful_rows_are_noted(read, content, note):
    assert note in " ".join(read(content).notes)


@pytest.mark.parametrize(
    ("content", "first_row"),
    [
        ("5.1,3.5,setosa\n4.9,3,setosa\n", [5.1, 3.5, "setosa"]),
        ("6.2e-01 -1.7e-01\n8.7e-01 6.1e-01\n", [0.62, -0.17]),
        ("# x and y\n# by the run\n1 2\n3 4\n5 6\n", [1, 2]),
        ("1,2,3\n4,5,6\n", [1, 2, 3]),
        ("0,1\n1,1\n0,0\n", [0, 1]),
        ("2025,x\n2026,y\n", [2025, "x"]),
        ("7,x,\n8,y,1\n9,z,2\n", [7, "x", None]),
        ("p,x,s\ne,x,s\np,b,y\n", ["p", "x", "s"]),
        ("Title\n\n39, Private, 77516\n50, State, 83311\n", [39, "Private", 77516]),
        ("Title\n\n1,2,3\n4,5,6\n7,8,9\n", [1, 2, 3]),
        ("hawk,night,2-10\nhawk,day,1\ngull,night,1\n", ["hawk", "night", "2-10"]),
        ("1.5,red\n", [1.5, "red"]),
    ],
)
def test_a_file_with_no_header_keeps_its_first_row(read, content, first_row):
    table = read(content).table
    assert table.to_pylist()[0] == {f"column_{n}": cell for n, cell in enumerate(first_row, 1)}


@pytest.mark.parametrize(
    "names",
    [
        *(
            "0,1,2",
            "x,2025,2026",
            "x,1,2,3",
            "x,1/22/20,1/23/20",
            "x,0-4,5-9",
            "x,Na",
            "x,10%,20%",
            "1,2,y",
        ),
        ",".join(str(400 + 2.5 * step) for step in range(9)),
    ],
)
def test_names_that_are_figures_are_still_names(read, names):
    cells = ["u" if name == "x" else "7.5" for name in names.split(",")]
    assert read(f"{names}\n{','.join(cells)}\n").table.column_names == names.split(",")


def test_an_option_or_a_needed_name_settles_the_header(read):
    assert read("7,9\n3,4\n", header=True).table.to_pydict() == {"7": [3], "9": [4]}
    assert read("0,1\n0,1\n1,1\n", header=True).table.to_pydict() == {"0": [0, 1], "1": [1, 1]}
    assert read("7,9\n3,4\n", needs=["9"]).table.to_pydict() == {"7": [3], "9": [4]}
    assert read("u,v\nx,y\n", header=False).table["column_1"].to_pylist() == ["u", "x"]
    assert read("Source:,survey\na,B\n1,2\n", needs=["b"]).table.to_pydict() == {"a": [1], "b": [2]}


@pytest.mark.parametrize("header", ["a,b,c", "a,b,b"])
@pytest.mark.parametrize("row", ["Ann,unknown,unknown", "Ann,low,high", "Ann,<5,<2", ",<5,<2"])
def test_a_first_row_with_words_for_numbers_is_still_data(read, header, row):
    rows = "".join(f"x{n},{n},{n}\n" for n in range(20))
    assert len(read(f"{header}\n{row}\n{rows}Ann,1,1\n").table) == 22


def test_cells_and_rows_of_any_length(read):
    long = "x" * 9_000_000
    assert read(f"a,b\n1,{long}\n2,y\n").table["b"].to_pylist() == [long, "y"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_file("-").table.to_pydict() == TABLE


def test_parquet_stays_as_stored_unless_text_is_asked_to_be_more(tmp_path):
    stored = pa.table(
        {
            "small": pa.array([1, 2], pa.int8()),
            "code": [" 1", ""],
            "price": pa.array(["1.5", "NA"]).dictionary_encode(),
        }
    )
    path = tmp_path / "table.dat"
    pq.write_table(stored, path)
    assert read_file(path).table.equals(stored)

    file = read_file(path, ReadOptions(), kinds={"price": Kind.NUMBER, "code": Kind.CATEGORY})
    assert file.table.to_pydict() == {"small": [1, 2], "code": [" 1", ""], "price": [1.5, None]}
    assert file.spelled("price").to_pylist() == ["1.5", "NA"]
    with pytest.raises(InputError, match=r"'1\.5' on row 1 is not a date"):
        read_file(path, kinds={"price": Kind.DATE})


def test_no_heavy_library_is_imported(tmp_path):
    (tmp_path / "a.csv").write_text('a,b,c,d\n1.5,"=x\ny",4 May 2026,yes\n\n$2,z,NA,no\n')
    script = """
import sys
from datetime import datetime
from hornbeam.data.files import read_file, writing
for source, target in ("a.csv", "a.parquet"), ("a.parquet", None):
    with writing(target) as writer:
        writer.write(read_file(source).table)
assert not {"numba", "pandas", "scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_needed_name_is_found_with_spaces_for_underscores(read):
    assert read("Unit Price,n\n1,2\n", needs=["unit_price"]).names == ["unit_price", "n"]
    both = read("Unit Price,unit_price\n1,2\n", needs=["unit_price"])
    assert both.names == ["Unit Price", "unit_price"]
