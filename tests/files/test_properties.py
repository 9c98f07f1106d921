"""What must hold for any file, tried on seeded random ones."""

import csv
import io
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from table_files import FORMATS, as_delimited, random_table

from hornbeam.data.files import ReadOptions, columns, delimited, open_table, read_blocks
from hornbeam.data.files.quotes import end_of_rows
from hornbeam.data.schema import infer_schema
from hornbeam.data.table import as_table
from hornbeam.errors import InputError


def outcome(read, content, **options):
    try:
        file = read(content, **options)
    except InputError as error:
        return str(error)
    return file.table, file.lines.tolist(), file.notes


@pytest.mark.parametrize("saver", [as_delimited] * 3 + list(FORMATS))
@pytest.mark.parametrize("n_rows", [2, 9, 60, 1200])
def test_any_style_gives_the_table_whole_or_in_blocks(
    request, read, save, chunk_bytes, saver, n_rows
):
    rng = random.Random(request.node.name)
    table = random_table(rng, n_rows)
    content, lines = saver(rng, table)
    chunk_bytes(rng.choice([n_rows, 10 * n_rows]))
    file = read(content)
    assert file.table.to_pydict() == table
    assert file.lines.tolist() == lines

    with open_table(save(content), ReadOptions()) as opened:
        blocks = list(read_blocks(opened, file.kinds, {}, most_rows=1 + n_rows // 4))
    assert [row for block in blocks for row in block.table.to_pylist()] == file.table.to_pylist()
    assert [line for block in blocks for line in block.lines] == lines


@pytest.mark.parametrize("seed", range(6))
def test_a_schema_encodes_a_table_alike_from_any_file_or_frame(read, seed):
    rng = random.Random(seed)
    table = pa.table(random_table(rng, 40))
    schema = infer_schema(as_table(table))
    kinds = {field.name: field.kind for field in schema.fields}
    rows = [0, *rng.sample(range(40), 5)]
    expected = schema.encode(as_table(table)).dense()[rows]
    part = table.take(rows).select(rng.sample(schema.names, len(schema.names)))
    files = [read(saver(rng, part.to_pydict())[0], kinds=kinds).table for saver in FORMATS]
    for X in [*files, part.to_pandas(), pl.DataFrame(part)]:
        assert_array_equal(schema.encode(as_table(X)).dense(), expected)
    assert np.nanmin(expected[:, schema.categories]) >= 0  # no level went unrecognised


def test_rows_are_cut_where_the_csv_module_ends_them():
    rng = random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices('""\n,a ', k=rng.randrange(16))) + "\n"
        lines = [*io.StringIO(text), "x\n"]  # which an open quote swallows
        reader = csv.reader(lines, skipinitialspace=True)
        ends = [0] + [sum(map(len, lines[: reader.line_num])) for _ in reader]
        assert end_of_rows(text.encode(), ",") == ends[-2], repr(text)


def test_rough_text_reads_alike_in_any_chunks_and_by_either_parser(read, chunk_bytes, monkeypatch):
    rng = random.Random(1)
    cells = ["x", "1", "", '"a,b"', '"a\nb"', '"\n\n"', '5"', '""', ' "p"', "\ufeffq", '"open', " "]
    n_read = 0
    for _ in range(80):
        widths = rng.choices([2, 0, 1, 3], [20, 2, 0.3, 0.3], k=rng.randrange(1, 9))
        rows = (",".join(rng.choices(cells, [3] * 10 + [0.3, 3], k=width)) for width in widths)
        content, options = "a,b\n" + "\n".join(rows), {"separator": ",", "needs": ["a"]}
        chunk_bytes(1 << 20)
        expected = outcome(read, content, **options)
        chunk_bytes(rng.randrange(1, 9))
        with monkeypatch.context() as patch:
            others = [outcome(read, content, **options)]
            patch.setattr(delimited._Parser, "_regular", lambda self, piece: None)
            others.append(outcome(read, content, **options))
        if isinstance(expected, str):  # of two faults, either may be met first
            assert all(isinstance(each, str) for each in others), content
        else:
            assert others == [expected, expected], content
            n_read += 1
    assert n_read > 40


def test_the_shortcut_for_plain_columns_changes_nothing(read, monkeypatch):
    rng = random.Random(2)
    usual = [["1", "-20", "0"], ["1.234", "-12.345"], ["0.5", "1.234"], ["1,234"], ["0,5", "7"]]
    usual += [["true", "FALSE"], ["2026-03-04", "2026-03-04T05:06:07"], ["2026-03-04 05:06Z"]]
    odd = [
        "",
        "NA",
        " 3",
        "+1",
        "010",
        "-01",
        "0x10",
        "1e3",
        "1.2e1",
        "nan",
        "inf",
        "1",
        ".5",
        "5.",
    ]
    odd += ["9" * 19, "1,5", "1.234.567", "t", "2026-02-30", "2026-03-04T05", "1_0", "-", "0e0"]
    for _ in range(150):
        cells = rng.choices(rng.choice(usual), k=rng.choice([2, 40]))
        cells[-1] = rng.choice(odd)
        content = "x;y\n" + "".join(f"{cell};a\n" for cell in cells)
        options = {"decimal": rng.choice([None, None, ".", ","]), "needs": ["x"]}
        quick = outcome(read, content, **options)
        with monkeypatch.context() as patch:
            patch.setattr(columns, "read_plain", lambda cells, kind: None)
            assert quick == outcome(read, content, **options), (set(cells), options)


def test_damaged_files_neither_crash_nor_hang():
    script = Path(__file__).parents[1] / "fuzz_reader.py"
    result = subprocess.run([sys.executable, script, "0", "200"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    n_read, _, n_refused, _ = result.stdout.split()
    assert min(int(n_read), int(n_refused)) > 20
