"""Files of many chunks: what only a late row shows, and the limits."""

import gzip
import pickle
from datetime import datetime
from types import SimpleNamespace

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hornbeam.data.files import ReadOptions, open_table, read_blocks, read_file
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

N_ROWS = 2500


def long_file(usual, last, separator=";"):
    return f"x{separator}y\n" + f"{usual}{separator}a\n" * N_ROWS + f"{last}{separator}b\n"


@pytest.fixture(autouse=True)
def _small_chunks(chunk_bytes):
    chunk_bytes(2000)


@pytest.fixture
def stream(save):
    def stream(content, kind, most_rows):
        with open_table(save(content), ReadOptions()) as table:
            blocks = read_blocks(table, {"x": kind}, {}, most_rows)
            return [cell for block in blocks for cell in block.table["x"].to_pylist()]

    return stream


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("1", "2", [1, 2]),
        ("1", "2.5", [1, 2.5]),
        ("0,50", "NA", [0.5, None]),
        ("0.50", "$1,234.5", [0.5, 1234.5]),
        ("10", "010", ["10", "010"]),
        ("1.234", "0,5", [1234, 0.5]),
        ("true", "maybe", ["true", "maybe"]),
        ("2026-03-04", "4 May 2026", [datetime(2026, 3, 4), datetime(2026, 5, 4)]),
    ],
)
def test_the_last_row_has_its_say(read, usual, last, expected):
    file = read(long_file(usual, last))
    assert file.table["x"].to_pylist() == expected[:1] * N_ROWS + expected[1:]
    assert file.spelled("x").to_pylist() == [usual] * N_ROWS + [last]


@pytest.mark.parametrize("most_rows", [700, 10**6])
@pytest.mark.parametrize(
    ("usual", "last", "kind", "expected"),
    [
        ("1.234", "0,5", Kind.NUMBER, [1234, 0.5]),
        ("1.234", "0.5", Kind.NUMBER, [1.234, 0.5]),
        ("0,5", "1.234", Kind.NUMBER, [0.5, 1234]),
        ("03/04/2026", "03/25/2026", Kind.DATE, [datetime(2026, 3, 4), datetime(2026, 3, 25)]),
        ("25/03/2026", "03/04/2026", Kind.DATE, [datetime(2026, 3, 25), datetime(2026, 4, 3)]),
    ],
)
def test_one_block_settles_another(stream, usual, last, kind, expected, most_rows):
    values = stream(long_file(usual, last), kind, most_rows)
    assert values == expected[:1] * N_ROWS + expected[1:]


@pytest.mark.parametrize("most_rows", [700, 10**6])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (long_file("1,234", "5"), "'1,234' on line 2 may have"),
        (long_file("0.5;a\n1.234", "0,5"), "'1.234' on line 3 may have"),
        (long_file("1", "x"), f"'x' on line {N_ROWS + 2} is not a number"),
        (long_file("1", "1;2"), f"line {N_ROWS + 2} has 3 cell"),
        (long_file("1", "é").encode("cp1252"), f"line {N_ROWS + 2}: this is not utf-8"),
        (gzip.compress(long_file("1", "2").encode())[:-9], "cannot be read"),
    ],
    ids=range(6),
)
def test_a_late_fault_is_named(stream, content, message, most_rows):
    with pytest.raises(InputError, match=message):
        stream(content, Kind.NUMBER, most_rows)


def test_words_for_missing_in_blocks_that_are_slices(stream):
    cells = ["NA" if number % 3 else str(number) for number in range(N_ROWS)]
    values = stream("x;y\n" + ";a\n".join(cells) + ";a", Kind.NUMBER, 700)
    assert values == [None if number % 3 else number for number in range(N_ROWS)]


def test_a_file_that_changes_between_two_passes_is_refused(read, save):
    file = read(long_file("1", "2"))
    save("x;y\n1;a\n")
    with pytest.raises(InputError, match="changed while"):
        file.spelled("x")


def test_parquet_larger_than_memory_can_only_be_streamed(tmp_path, stream, monkeypatch):
    pq.write_table(pa.table({"x": range(N_ROWS)}), path := tmp_path / "t.parquet")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=N_ROWS))
    with pytest.raises(InputError, match="more than all the memory"):
        read_file(path)
    assert stream(path.read_bytes(), Kind.NUMBER, 700) == list(range(N_ROWS))


def test_one_file_settles_how_to_read_others(read, save):
    first = read("n;day;code\n0,5;25/03/2026;A1\n")
    options, kinds = pickle.loads(pickle.dumps((first.options, first.kinds)))
    other = read_file(save("n;day;code\n1.234;03/04/2026;10\n"), options, kinds=kinds)
    assert other.table.to_pylist() == [{"n": 1234, "day": datetime(2026, 4, 3), "code": "10"}]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "a," * 100_000 + "b\n", "100,001 columns, and the limit is 100,000"),
        (lambda: f"a,b\n1,2\n3,{'x' * 10_000_001}\n", "line 3: the cell of 'b' is longer than"),
        (lambda: '{"a": "' + "x" * 10_000_001 + '"}', "line 1: the cell of 'a' is longer than"),
        (
            lambda: "a,b\n" + "1,2\n" * 1000 + '3,"x\n' + "4,5\n" * 6 * 10**6,
            "line 1002: .* a quote",
        ),
        (
            lambda: gzip.compress(b"a,b\n1,2\n") + gzip.compress(b"\n" * 10**7) * 1000,
            "times its size",
        ),
    ],
)
def test_limits(read, chunk_bytes, make, message):
    chunk_bytes(1 << 22)
    with pytest.raises(InputError, match=message):
        read(make())
