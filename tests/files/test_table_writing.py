import csv
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hornbeam.data.files import read_file, writing
from hornbeam.errors import InputError


def write_table(table, path):
    with writing(path) as writer:
        writer.write(table)
    return writer.n_escaped


def test_csv_is_quoted_only_where_needed(capsysbinary):
    table = pa.table(
        {
            "a, b": ["é", 'say "x"', "two\nlines", None],
            "n": [-1.5, 0.1, None, 3.0],
            "level": pa.array(["u", "v", "u", None]).dictionary_encode(),
            "when": [datetime(2026, 3, 4, 5, 6), None, None, None],
        }
    )
    assert write_table(table, None) == 0
    assert capsysbinary.readouterr().out.decode() == (
        '"a, b",n,level,when\né,-1.5,u,2026-03-04 05:06:00\n"say ""x""",0.1,v,\n'
        '"two\nlines",,u,\n,3,,\n'
    )


def test_formulas_are_escaped_in_csv_alone(tmp_path):
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1,A2)", "\t=A1"]
    harmless = ["-1", "+1.5e3", "-1,5", "-5%", "-", "a=b", ""]
    table = pa.table({"=name": formulas + harmless})

    assert write_table(table, tmp_path / "out.csv") == 1 + len(formulas)
    with (tmp_path / "out.csv").open(newline="") as stream:
        cells = [cell for (cell,) in csv.reader(stream)]
    assert cells == ["'" + cell for cell in ["=name", *formulas]] + harmless

    assert write_table(table, tmp_path / "out.PARQUET") == 0
    assert pq.read_table(tmp_path / "out.PARQUET").equals(table)


def test_a_table_of_several_batches_reads_back_exactly(tmp_path):
    numbers = np.random.default_rng(0).normal(size=70_000)
    table = pa.table({"x": numbers, "sign": numbers > 0, "id": 2**60 + np.arange(len(numbers))})
    write_table(table, tmp_path / "out.csv")
    assert read_file(tmp_path / "out.csv").table.equals(table)


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(InputError, match=r"(?s)'x'.*\.parquet"):
        write_table(pa.table({"x": [[1]]}), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", None])
def test_blocks_appear_together_or_not_at_all(tmp_path, capsysbinary, name):
    path, block = name and tmp_path / name, pa.table({"x": [1.5], "y": ["a"]})

    def write_twice(then):
        with writing(path) as writer:
            writer.write(block)
            writer.write(block)
            then()

    with pytest.raises(ZeroDivisionError):
        write_twice(lambda: 1 / 0)
    assert not capsysbinary.readouterr().out
    assert not list(tmp_path.iterdir())
    write_twice(lambda: None)
    if path:
        assert read_file(path).table.equals(pa.concat_tables([block, block]))
    else:
        assert capsysbinary.readouterr().out == b"x,y\n1.5,a\n1.5,a\n"


def test_a_folder_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match=r"out\.csv cannot be written"):
        write_table(pa.table({"x": [1]}), tmp_path / "absent" / "out.csv")
