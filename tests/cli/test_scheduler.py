import json
import os
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from clusters import shared_cluster
from numpy.testing import assert_allclose
from samples import mixed

import hornbeam
from hornbeam.cli.distributed import fitting

PLAIN = "--set n_estimators=2 --set max_leaf_nodes=4"


@pytest.fixture
def there():
    return f"--scheduler {shared_cluster().scheduler_address}"


def write(frame, *cuts, suffix="csv"):
    """As whole.csv, and in parts that sort rightly only by number."""
    frame.to_csv("whole.csv", index=False)
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, rows in enumerate(np.split(np.arange(len(frame)), cuts), 8):
        getattr(frame.iloc[rows], f"to_{suffix}")(f"parts/part-{number}.{suffix}", index=False)


def test_a_folder_gives_the_model_and_the_scores_of_one_file(run, there, monkeypatch):
    monkeypatch.setattr("hornbeam.validation.trials.ROWS_TO_JUDGE", 100)
    X, y = mixed(1_200, n_shops=30)
    frame = X.assign(
        id=range(1_200), zone=["7"] * 1_100 + ["07"] * 100, y=np.where(y > 5, "Yes", "No")
    )
    frame.loc[[3, 700], "y"] = None
    write(frame, 500, 500, 1_000)
    here = json.loads(run(f"fit whole.csv --target y {PLAIN} --json")[0])
    output, notes = run(f"fit parts --target y {PLAIN} --json {there}")
    found = json.loads(output)
    assert "Left out 2 rows with no 'y'" in notes
    assert found["held_out"]["model"] == pytest.approx(here["held_out"]["model"])
    for fact in "rows", "classes", "columns", "left_out":
        assert found[fact] == here[fact]

    expected = run("predict whole.hornbeam whole.csv --keep id")[0]
    assert run(f"predict parts.hornbeam parts/*.csv --keep id {there}")[0] == expected


@pytest.mark.parametrize("option", ["", "--group owner", "--time when"])
def test_past_the_sample_a_trial_still_learns_from_no_held_out_row(run, there, monkeypatch, option):
    monkeypatch.setattr("hornbeam.dask.sample.MAX_ROWS", 300)
    monkeypatch.setattr("hornbeam.validation.trials._folds_needed", lambda _: 1)
    rows = np.arange(1_500)
    frame = pd.DataFrame(
        {"x": rows + 0.5, "owner": rows % 50, "when": rows // 10 / 2, "y": rows % 3}
    )
    frame.loc[1_001, "y"] = 9  # a class that the sample misses
    write(frame, 600, suffix="parquet")
    learned, findings, judge = [], [], fitting.judge

    def fit(self, partitions, y):
        parts = partitions.client.compute(partitions.parts, sync=True)
        learned.append(np.concatenate([each.X["x"] for each in parts]).astype(int))
        return super(hornbeam.dask.LogisticRegression, self).fit(partitions, y)

    monkeypatch.setattr(hornbeam.dask.LogisticRegression, "fit", fit, raising=False)
    monkeypatch.setattr(fitting, "judge", lambda *job: findings.append(judge(*job)) or findings[0])
    found = json.loads(run(f"fit parts --target y --model linear {option} --json {there}")[0])
    assert (found["rows"], found["classes"]) == (1_500, [0, 1, 2, 9])
    assert len(learned[0]) == 1_500

    sampled = findings[0].subject.table.column(0).values.astype(int)
    held_out, trial = frame.iloc[sampled[findings[0].predictions.rows]], frame.iloc[learned[1]]
    assert len(trial) > 1_000
    assert not set(held_out.index) & set(trial.index)
    if "group" in option:
        assert not set(held_out["owner"]) & set(trial["owner"])
    if "time" in option:
        assert trial["when"].max() < held_out["when"].min()


def test_cluster_labels_every_row_in_order_and_counts_them_all(run, there, monkeypatch):
    monkeypatch.setattr("hornbeam.dask.sample.MAX_ROWS", 100)
    x = np.random.default_rng(0).normal(size=900) + 20 * (np.arange(900) >= 600)
    write(pd.DataFrame({"id": range(900), "x": x}), 300, 700, suffix="parquet")
    found = json.loads(run(f"cluster parts -k 2 --keep id -o out.parquet --json {there}")[0])
    written = pd.read_parquet("out.parquet")
    assert written["id"].tolist() == list(range(900))
    assert written["cluster"].diff().abs().sum() == 1
    assert (found["rows"], found["left_out"]) == (900, ["id"])
    assert sorted(each["rows"] for each in found["clusters"]) == [300, 600]


def test_a_local_cluster_is_started_and_stopped(run, monkeypatch):
    monkeypatch.setattr("distributed.deploy.local.nprocesses_nthreads", lambda: (1, 1))
    X, y = mixed(90, n_shops=3)
    model = hornbeam.LinearRegression().fit(X, y)
    model.save("model")
    write(X.assign(shop=["s0"] * 88 + ["new"] * 2), 89, suffix="parquet")

    def workers():
        return {
            each.pid for each in psutil.Process().children() if "spawn_main" in str(each.cmdline())
        }

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before = workers()
    _, notes = run("predict model parts -o out.csv --scheduler local")
    assert workers() <= before
    assert "OMP_NUM_THREADS" not in os.environ
    assert_allclose(
        pd.read_csv("out.csv")["prediction"][:88], model.predict(X.assign(shop="s0"))[:88]
    )
    assert "never saw in 2 rows, such as 'new' on row 89 of" in notes


def test_a_bad_file_is_named_and_nothing_is_written(run, there):
    X, y = mixed(90, n_shops=3)
    hornbeam.LinearRegression().fit(X, y).save("model")
    write(X.assign(y=y), 50)
    X.assign(y=y).drop(columns="size").to_csv("parts/part-10.csv", index=False)
    assert "part-10.csv has 'size'" in run(f"fit parts --target y {there}", status=2)[1]
    assert "part-10.csv has no column" in run(f"predict model parts -o o.csv {there}", status=2)[1]
    assert not {"parts.hornbeam", "o.csv"} & {each.name for each in Path().iterdir()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit nowhere/*.csv --target y --scheduler local", "no CSV or Parquet file"),
        ("fit parts --target y --model tree --scheduler local", "boosting, forest, linear"),
        ("fit parts --target y --scheduler=", "takes an address"),
        ("cluster parts --report r.html --scheduler local", "--report needs"),
        ("cluster parts -o parts/part-8.csv --scheduler local", "one of the inputs"),
    ],
)
def test_mistakes_are_found_before_any_cluster_starts(run, command, message):
    write(pd.DataFrame({"x": [1, 2], "y": [3, 4]}))
    assert message in run(command, status=2)[1]


def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch):
    monkeypatch.setattr("hornbeam.cli.distributed.connection.CONNECT_SECONDS", 0.3)
    write(pd.DataFrame({"x": [1, 2]}))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        _, errors = run(f"cluster parts --scheduler {address}", status=2)
    assert f"No Dask scheduler answers at {address}" in errors
