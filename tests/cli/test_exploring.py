import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import finish, start_python
from shapes import swiss_roll

import hornbeam


@pytest.fixture
def customers(run):
    rng, kind = np.random.default_rng(0), np.repeat([0, 1, 2], [150, 90, 60])
    frame = pd.DataFrame(
        {
            "customerID": rng.integers(10**6, size=300),
            "line": rng.permutation(300),
            "email": [f"={row}@example.com" for row in range(300)],
            "income": np.array([30_000, 90_000, 60_000])[kind] + rng.normal(0, 2000, 300).round(),
            "visits": np.array([2, 3, 20])[kind] + rng.normal(0, 0.5, 300),
            "region": np.array(["NA", "NA", "EU"])[kind],
            "joined": pd.to_datetime(["2020-03-01", "2024-03-01", "2022-03-01"])[kind],
        }
    )
    frame.loc[5, "visits"] = np.nan
    frame.to_csv("t.csv", index=False)
    return frame.assign(kind=kind)


def _csv(text):
    return pd.read_csv(io.StringIO(text))


def test_cluster_finds_the_groups_and_describes_them_in_the_users_units(run, customers):
    output, notes = run("cluster t.csv -o out.csv --keep email")
    rows = pd.read_csv("out.csv")
    assert rows.columns.tolist() == ["email", "cluster"]
    assert rows["email"][0] == "'=0@example.com"
    assert len(set(zip(rows["cluster"], customers["kind"], strict=True))) == 3
    assert all(f"Left out '{name}'" in notes for name in ("customerID", "line", "email"))
    income = customers["income"]
    for expected in (
        "standardised",
        "3 clusters",
        "150 rows (50.0%)",
        f"income averages {income[:150].mean():,.0f}, against {income.mean():,.0f} overall",
        "region is 'EU' in 100%, against 20% overall",
        "joined averages 2024-03-01",
    ):
        assert expected in output


def test_without_a_file_the_rows_have_standard_output_to_themselves(run, customers):
    output, errors = run("cluster t.csv -k 2 --no-standardize --use line --ignore joined")
    expected = hornbeam.KMeans(2).fit(customers[["line", "income", "visits", "region"]])
    assert_array_equal(_csv(output)["cluster"], expected.labels_)
    assert "own units" in errors


def test_json(run, customers):
    summary = json.loads(run("cluster t.csv --json")[0])
    assert sorted(each["rows"] for each in summary["clusters"]) == [60, 90, 150]
    assert summary["left_out"] == ["customerID", "line", "email"]
    assert len(summary["results"]["cluster"]) == 300
    summary = json.loads(run("embed t.csv --json -o out.parquet")[0])
    assert summary["loadings"].keys() >= {"income", "region=NA"}
    assert pd.read_parquet("out.parquet").shape == (300, 2)


def test_cluster_says_when_there_are_none(run):
    pd.DataFrame(np.random.default_rng(0).random((300, 2))).add_prefix("c").to_csv(
        "t.csv", index=False
    )
    output, errors = run("cluster t.csv")
    assert set(_csv(output)["cluster"]) == {0}
    assert "no clusters" in errors


def test_embed_agrees_with_python(run):
    X = pd.DataFrame(swiss_roll(400)[0] * [1, 1000, 1], columns=["a", "b", "c"])
    X.to_csv("t.csv", index=False)
    for method, kind in ("pca", hornbeam.PCA), ("eigenmap", hornbeam.SpectralEmbedding):
        rows = _csv(run(f"embed t.csv --method {method} --dims 3")[0])
        assert rows.columns.tolist() == ["component_1", "component_2", "component_3"]
        assert_allclose(rows, kind(3).fit_transform((X - X.mean()) / X.std(ddof=0)), atol=1e-6)


@pytest.mark.parametrize("verb", ["cluster", "embed", "embed --method eigenmap"])
def test_predict_applies_a_saved_model_without_importing_much(run, customers, verb, tmp_path):
    first = _csv(run(f"{verb} t.csv --save m.hornbeam")[0])
    customers.iloc[::-1, :2:-1].to_csv("new.csv", index=False)
    code = f"""
import os, sys
from hornbeam.cli import app
os.chdir({str(tmp_path)!r})
app(["predict", "m.hornbeam", "new.csv", "-o", "out.csv"], standalone_mode=False)
print({{"sklearn", "pandas", "hornbeam.tree"}} & set(sys.modules))
"""
    assert finish(start_python(code))[0] == "set()"
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), first[::-1].reset_index(drop=True))
    assert "no target" in run("evaluate m.hornbeam t.csv", status=2)[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cluster t.csv -k many", "-k takes a number"),
        ("cluster t.csv -k 301", "more than the 300 rows"),
        ("cluster t.csv --ignore incme", "Is it 'income'?"),
        ("cluster t.csv -o t.csv", "one of the inputs"),
        ("cluster t.csv -o m.hornbeam", "--save"),
        ("embed t.csv --save m.csv", "not a table"),
        ("embed t.csv --dims 9 -o out.csv", "--dims 9 must be at most"),
        ("embed bad.csv -o out.csv", "line 3: column 'a' is infinite"),
        ("embed bad.csv --ignore a", "no column left"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(run, customers, command, message, tmp_path):
    (tmp_path / "bad.csv").write_text("a,id\n1.5,1\ninf,2\n2,3\n")
    assert message in run(command, status=2)[1]
    assert {each.name for each in tmp_path.iterdir()} == {"t.csv", "bad.csv"}
