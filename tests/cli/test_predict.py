import gzip
import io
import os
import sys
import threading
import tracemalloc
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from samples import mixed

import hornbeam
from hornbeam.cli import results
from hornbeam.data.files import formats


@pytest.fixture
def table(run):
    X, y = mixed(1500, n_shops=5)
    frame = X.assign(y=y, day=X["day"].dt.floor("s")).round(dict.fromkeys(["size", "y"], 4))
    frame.head(300).to_csv("t.csv", index=False)
    run("fit t.csv --target y --model tree --set max_depth=6")
    return frame


@pytest.fixture
def in_blocks(monkeypatch):
    def in_blocks(n_rows, n_bytes):
        monkeypatch.setattr(results.Applier, "most_rows", n_rows)
        monkeypatch.setattr(formats, "CHUNK_BYTES", n_bytes)

    return in_blocks


def _csv(text):
    return pd.read_csv(io.StringIO(text))


def test_every_format_and_block_size_gives_one_answer(run, table, in_blocks, monkeypatch):
    table.loc[[1200, 1400], "colour"] = "mauve"
    table = table.assign(id=[f"@{number}" for number in table.index])
    table.to_csv("n.csv", index=False)
    table.to_csv("n.gz", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %X")
    table.to_json("n.jsonl", orient="records", lines=True, date_format="iso")
    table.to_parquet("n.parquet", row_group_size=400)
    table.rename(columns=str.upper).to_excel("n.xlsx", index=False)
    options = "--keep id --interval 0.8 --explain"
    expected, notes = run(f"predict t.hornbeam n.csv {options}")
    assert "never saw in 2 rows, such as 'mauve' on line 1202" in notes
    assert "before 1,500 cells" in notes
    assert "drifted" not in notes

    in_blocks(n_rows=333, n_bytes=5000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("n.gz").read_bytes())))
    places = {"n.jsonl": "line 1201", "n.parquet": "row 1201", "n.xlsx": "row 1202"}
    for name in "n.csv", "n.gz", "-", *places:
        output, errors = run(f"predict t.hornbeam {name} {options}")
        assert output == expected
        assert errors.lower() == notes.replace("line 1202", places.get(name, "line 1202")).lower()


def test_intervals_and_reasons_are_the_models(run, table):
    output = _csv(run("predict t.hornbeam t.csv --interval 0.9 --explain")[0])
    assert " ".join(output) == "prediction lower upper reason_1 reason_2 reason_3"
    model, X = hornbeam.load("t.hornbeam"), table.head(300).drop(columns="y")
    assert_allclose(output[["lower", "upper"]], model.predict_interval(X, 0.9))
    strongest = X.columns[abs(model.shap_values(X)).argmax(axis=1)]
    assert output["reason_1"].str.split().str[0].tolist() == strongest.tolist()


def test_options_that_do_not_fit_the_model_are_refused(run, table):
    X = table[["size", "count"]].fillna(0)
    hornbeam.DecisionTreeRegressor(max_depth=1).fit(X, table["y"]).save("plain")
    hornbeam.DecisionTreeClassifier(max_depth=1).fit(X, table["flag"]).save("classes")
    for command, message in [
        ("t.hornbeam t.csv --interval 90", "such as 0.9"),
        ("plain t.csv --interval 0.9", "has no intervals"),
        ("classes t.csv --interval 0.9", "predicts one number"),
    ]:
        assert message in run(f"predict {command}", status=2)[1]


def test_drift_is_counted(run, table):
    table.assign(size=table["size"] + 1000).to_csv("n.csv", index=False)
    errors = run("predict t.hornbeam n.csv")[1]
    assert "1 column drifted far from training" in errors
    assert "'size' is above" in errors


@pytest.mark.parametrize("destination", ["", "-o old.csv", "-o new.parquet"])
def test_a_late_fault_leaves_no_output(run, table, in_blocks, tmp_path, destination):
    table.assign(count=[*table["count"][:-1], "many"]).to_csv("n.csv", index=False)
    Path("old.csv").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    in_blocks(n_rows=100, n_bytes=5000)
    output, errors = run(f"predict t.hornbeam n.csv {destination}", status=2)
    assert not output
    assert "'many' on line 1501 is not a number" in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_parquet_is_exact(run, table, in_blocks):
    kept = table.assign(
        id=2**60 + table.index, text=" =A1", kind=table["colour"].astype("category")
    )
    kept.to_parquet("n.parquet")
    in_blocks(n_rows=400, n_bytes=5000)
    assert not run("predict t.hornbeam n.parquet --keep id --keep text --keep kind -o o.pq")[1]
    output = pd.read_parquet("o.pq")
    assert output[["id", "text", "kind"]].equals(kept[["id", "text", "kind"]])
    assert (output["prediction"] == hornbeam.load("t.hornbeam").predict(table)).all()


def test_an_input_is_not_overwritten_under_another_name(run, table, monkeypatch):
    Path("soft.csv").symlink_to("t.csv")
    os.link("t.csv", "hard.csv")
    with Path("t.csv").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for rest in "t.csv -o soft.csv", "t.csv -o hard.csv", "- -o t.csv", "t.csv -o t.hornbeam":
            assert "one of the inputs" in run(f"predict t.hornbeam {rest}", status=2)[1]


def test_a_json_key_may_first_appear_late(run, table, in_blocks):
    table.loc[:1400, "size"] = None
    table.to_csv("n.csv", index=False)
    records = table.to_json(orient="records", lines=True, date_format="iso")
    Path("n.jsonl").write_text(records.replace('"size":null,', ""))
    in_blocks(n_rows=400, n_bytes=5000)
    assert run("predict t.hornbeam n.jsonl") == run("predict t.hornbeam n.csv")


def test_files_with_no_header(run, table):
    table[["y", "count", "colour"]].head(300).to_csv("a.csv", index=False, header=False)
    table[["count", "colour"]].head(1).to_csv("b.csv", index=False, header=False)
    run("fit a.csv --target column_1 --model tree")
    first = run("predict a.hornbeam a.csv")[0].splitlines()[:2]
    assert run("predict a.hornbeam b.csv")[0].splitlines() == first
    assert "no row of column names" in run("predict t.hornbeam b.csv", status=2)[1]


def _save_copies(table, n_copies, name):
    text = ",".join(table) + "\n" + table.to_csv(index=False, header=False) * n_copies
    if name.endswith(".pipe"):
        os.mkfifo(name)
        threading.Thread(target=Path(name).write_bytes, args=[text.encode()], daemon=True).start()
    elif name.endswith(".parquet"):
        copies = pd.concat([table] * n_copies, ignore_index=True)
        copies.to_parquet(name, use_dictionary=False, data_page_size=40_000, compression=None)
    elif name.endswith(".jsonl"):
        lines = table.to_json(orient="records", lines=True, date_format="iso")
        Path(name).write_text(lines * n_copies)
    else:
        Path(name).write_bytes(gzip.compress(text.encode(), 1))


@pytest.mark.parametrize("suffix", [".gz", ".jsonl", ".parquet", ".pipe"])
def test_memory_does_not_grow_with_the_rows(run, table, in_blocks, monkeypatch, suffix):
    in_blocks(n_rows=3000, n_bytes=50_000)
    apply, held = results.Applier.__call__, []

    def measured(applier, matrix):
        held.append(pa.total_allocated_bytes() + tracemalloc.get_traced_memory()[0])
        return apply(applier, matrix)

    monkeypatch.setattr(results.Applier, "__call__", measured)
    peaks = []
    for n_copies in 20, 60:
        _save_copies(table, n_copies, name := f"{n_copies}{suffix}")
        tracemalloc.start()
        try:
            run(f"predict t.hornbeam {name} -o out.csv")
        finally:
            tracemalloc.stop()
        peaks.append(max(held))
    assert len(held) == 10 + 30
    assert peaks[1] - peaks[0] < 1_000_000  # the further rows would take 3 MB
