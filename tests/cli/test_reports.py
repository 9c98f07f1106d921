"""What `--report` says, and that it is written whatever the table."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from samples import classes_of, mixed, numbers

from hornbeam.report import html as rendering

QUICK = "--set n_estimators=20"


@pytest.fixture
def report(run):
    """Run a verb on a frame, and give the page's text, without its plots, and the whole page."""

    def report(frame, verb, options=""):
        frame.to_parquet("t.parquet")
        run(f"{verb} t.parquet {options} --report r.html")
        page = Path("r.html").read_text(encoding="utf-8")
        for plot in re.findall(r"<svg.*?</svg>", page, re.S):
            ElementTree.fromstring(plot)
        text = re.sub(r"<(svg|style).*?</\1>|<[^>]*>", "", page, flags=re.S)
        text = " ".join(html.unescape(text).split())
        assert not re.search(r"\b(nan|inf)\b", text)
        return text, page

    return report


@pytest.fixture
def without_plots(monkeypatch):
    """Drawing is most of a report's time."""
    monkeypatch.setattr(rendering, "as_svg", lambda *_: "")


def _frame(n_rows=400):
    X, y = numbers(n_rows)
    return pd.DataFrame(X, columns=list("abcd")).assign(y=y)


def _titles(page):
    return set(re.findall(r"<h3>(.*?)</h3>", page))


@pytest.mark.parametrize(
    ("options", "n_classes", "expected"),
    [
        (QUICK, 2, {"Learning curve", "ROC curve", "Calibration", "Precision and recall"}),
        (f"--model forest {QUICK}", 3, {"Variance floor", "Confusions", "Commonest mistakes"}),
        ("--model linear", 3, {"Coefficients", "In the table&#39;s units"}),
        ("--model mixture --set max_iter=20", 0, {"Expert load", "Learning curve"}),
        ("--model tree", 0, {"The tree", "Residuals", "True against predicted"}),
    ],
)
def test_each_family_and_task_has_its_plots(report, options, n_classes, expected):
    X, y = mixed(400, n_shops=4)
    frame = X.assign(y=classes_of(y, n_classes) if n_classes else y)
    _, page = report(frame, "fit", f"--target y {options}")
    assert _titles(page) >= expected | {"Importance", "Effect of colour"}


@pytest.mark.usefixtures("without_plots")
def test_evaluate_states_what_the_saved_model_does(report, run):
    frame = _frame(1200).assign(y=lambda rows: np.where(rows["y"] > 1.5, "churned", "stayed"))
    frame[:400].to_parquet("old.parquet")
    run(f"fit old.parquet --target y {QUICK}")
    text, _ = report(frame[400:], "evaluate old.hornbeam")
    run("predict old.hornbeam t.parquet -o said.csv")
    said, truth = pd.read_csv("said.csv")["prediction"].to_numpy(), frame["y"][400:].to_numpy()
    found, right = (said[truth == "churned"] == "churned"), (truth[said == "churned"] == "churned")
    stated = re.search(r"finds ([\d.]+)% of the rows that are “churned”.*?right ([\d.]+)%", text)
    assert np.array(stated.groups(), float) == pytest.approx(
        [100 * found.mean(), 100 * right.mean()], abs=0.5
    )
    assert "The model relies most on “a”" in text
    assert "Imbalanced classes" in text
    chances = pd.read_csv("said.csv")["probability_churned"].to_numpy()
    is_in = chances >= np.sort(chances)[-400]
    shares = is_in.mean(), chances[is_in].min(), (truth[is_in] == "churned").mean()
    assert "".join(f"{each:.1%}" for each in shares) in text  # a row of the table of thresholds
    assert "held out" not in text


@pytest.mark.usefixtures("without_plots")
def test_cautions_come_first_and_only_when_due(report):
    frame = _frame()
    clean, page = report(frame, "fit", f"--target y {QUICK}")
    assert "“y” can be predicted well" in clean
    assert "Cautions" not in clean

    messy = frame.assign(customer_id=range(400), refund=2 * frame["y"])
    text, page = report(
        pd.concat([messy, messy[:30]], ignore_index=True), "fit", f"--target y {QUICK}"
    )
    assert "<h1>Too good to trust: “refund” probably gives “y” away</h1>" in page
    places = [text.index(each) for each in ("Probable leak", "30 duplicate rows", "“customer_id”")]
    assert max(places) < text.index("How well it predicts")

    gaps = frame.assign(y=frame["y"].mask(frame.index < 7))
    assert "7 rows had no target" in report(gaps, "fit", f"--target y {QUICK}")[0]

    noise = frame.assign(y=np.random.default_rng(5).normal(size=400))
    for verb in "fit --model tree", "compare --model tree --model adaboost":
        text, _ = report(noise, verb, "--target y")
        assert "“y” is not predicted clearly better than by guessing" in text
        assert "To keep it" not in text


@pytest.mark.usefixtures("without_plots")
def test_overconfident_probabilities_are_named(report):
    frame = _frame().assign(y=lambda rows: rows["y"] + 3 * np.sin(1e4 * rows["d"]) > 0)
    assert "The probabilities are off" in report(frame, "fit", "--target y --model tree")[0]
    shallow = "--target y --model tree --set max_depth=1"
    assert "The probabilities are off" not in report(frame, "fit", shallow)[0]


def test_compare_names_the_winner(report):
    text, page = report(_frame(), "compare", "--target y --model tree --model boosting")
    assert "<h1>Boosting predicts “y” best</h1>" in page
    assert "Next is tree" in text


def test_cluster_tells_real_groups_from_arbitrary_ones(report):
    frame = _frame(300).drop(columns="y")
    assert "The borders are not clear" in report(frame, "cluster", "-k 3")[0]
    assert "The rows form no distinct groups" in report(frame, "cluster")[0]
    apart = frame[["a", "b"]] + 20 * (np.arange(300) < 100)[:, None]
    text, page = report(apart, "cluster")
    assert "The rows fall into 2 groups" in text
    assert re.search(r"\(33% of rows\): high [ab] and high [ab]", text)
    assert _titles(page) >= {"Loss against k", "Map of the rows"}
    assert "The clearest grouping has 2 clusters" in report(apart, "cluster", "-k 1")[0]


def test_embed_says_what_its_axes_follow(report):
    frame = _frame(300).assign(kind=["p", "q", "r"] * 100, serial=range(300))
    text, page = report(frame, "embed", "--keep kind --keep serial --ignore kind --dims 3")
    assert re.search(r"high end of component 1 have (very )?high [ay], (very )?high [ay]", text)
    assert {"Coloured by kind", "Variation kept"} <= _titles(page)
    assert "Coloured by serial" not in _titles(page)


@pytest.mark.parametrize(
    ("verb", "columns"),
    [
        ("fit --target y --model tree", {"x": [1.5, 2.5], "y": ["a", "b"]}),
        ("fit --target y --model tree", {"x": np.sin(range(30)), "y": [0.5] * 30}),
        ("fit --target y --model tree", {"x": [0.5] * 40, "y": ["a"] * 39 + ["b"]}),
        ("cluster -k 2", {"x": [0.5] * 5}),
        ("embed --dims 1", {"x": [0.5, 1.5]}),
    ],
)
def test_tables_with_next_to_nothing_in_them(report, verb, columns):
    assert "How this was made" in report(pd.DataFrame(columns), verb)[0]


def test_many_classes_and_columns_make_no_longer_a_page(report):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 60))).add_prefix("c")
    frame["y"] = [f"class {each}" for each in classes_of(frame["c0"] + 0.2 * frame["c1"], 100)]
    text, page = report(frame, "fit", "--target y --model tree --set max_depth=5")
    assert "of 100 that it finds least" in text
    assert page.count("<tr>") < 20
    assert len(page) < 400_000


def test_a_report_replaces_no_table_and_a_failed_one_nothing(run, monkeypatch):
    _frame(50).to_csv("t.csv", index=False)
    Path("t.html").symlink_to("t.csv")
    for options, message in [
        ("--report t.html", "one of the inputs"),
        ("--report other.csv", "an HTML file"),
        ("--report r.html -o r.html", "two outputs"),
        ("--report nowhere/r.html", "no folder"),
    ]:
        for verb in "fit t.csv --target y", "cluster t.csv", "embed t.csv":
            assert message in run(f"{verb} {options}", status=2)[1]
    assert sorted(each.name for each in Path().iterdir()) == ["t.csv", "t.html"]

    def fail(*_):
        raise MemoryError

    Path("r.html").write_text("last week's")
    monkeypatch.setattr(rendering, "as_svg", fail)
    run("embed t.csv --report r.html", status=2)
    assert Path("r.html").read_text() == "last week's"
