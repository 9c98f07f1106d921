"""Tables on which a careless score is too kind, through `fit`, `evaluate` and `compare`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hornbeam
from hornbeam.cli.families import Family
from hornbeam.errors import InputError

QUICK = "--model forest --set n_estimators=20"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def ask(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def ask(frame, options=QUICK, verb="fit"):
        frame.to_csv("t.csv", index=False)
        output, errors = run(f"{verb} t.csv --target y --json {options}")
        return json.loads(output, parse_constant=refuse) | {"errors": errors}

    return ask


def noise(rng, n_rows):
    return pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))


def is_no_better_than_chance(scores):
    return scores["model"]["auc"] - 0.5 < scores["margins"]["auc"] < 0.15


def test_an_id_in_a_sorted_file_is_left_out_unless_asked_for(ask, rng, run):
    frame = noise(rng, 400).assign(ticket=np.arange(400) + 7000, y=np.arange(400) < 200)
    found = ask(frame)
    assert "Left out 'ticket'" in found["errors"]
    assert [each["column"] for each in found["left_out"]] == ["ticket"]
    assert is_no_better_than_chance(found["held_out"])
    frame[list("abc")].to_csv("new.csv", index=False)
    run("predict t.hornbeam new.csv")
    assert ask(frame, f"{QUICK} --use ticket")["held_out"]["model"]["auc"] > 0.99


def test_evaluate_warns_of_the_training_table(ask, rng, run):
    ask(noise(rng, 300).assign(y=rng.normal(size=300)))
    assert "rows that the model learned from" in run("evaluate t.hornbeam t.csv")[1]
    noise(rng, 300).assign(y=rng.normal(size=300)).to_csv("new.csv", index=False)
    assert json.loads(run("evaluate t.hornbeam new.csv --json")[0])["advice"] == []


def test_a_far_out_number_is_named_where_it_sways_the_result(ask, rng, run):
    frame = noise(rng, 3000).assign(y=rng.lognormal(size=3000))
    assert "far from" not in ask(frame, "--model linear")["errors"]
    frame.loc[[7, 11], "a"] = -999
    words = "'a' is -999 in 2 rows, first at line 9"
    assert words in ask(frame, "--model linear")["errors"]
    assert words in run("embed t.csv -o out.csv")[1]
    assert words not in ask(frame)["errors"]
    assert words not in ask(frame, "--model linear --missing -999")["errors"]
    assert "'y' is -999" in ask(frame.rename(columns={"a": "y", "y": "a"}))["errors"]


def test_a_slip_in_a_command_gets_its_cure(ask, rng, run):
    ask(noise(rng, 60).assign(y=rng.normal(size=60)))
    assert "Repeat it" in run("fit t.csv --target y --ignore a,b", 2)[1]
    for verb in "predict", "evaluate":
        assert "model comes first" in run(f"{verb} t.csv t.hornbeam", 2)[1]
    assert "names the table" in run("predict t.hornbeam t.csv -o other.hornbeam", 2)[1]


def test_a_copy_of_the_target_is_named(ask, rng, run):
    frame = noise(rng, 300).assign(y=lambda t: t.a * t.b, cents=lambda t: 100 * t.y)
    found = ask(frame)
    assert [each["column"] for each in found["leaks"]] == ["cents"]
    assert "'cents' is a probable leak" in found["errors"]
    assert "leak through 'cents'" in run(f"fit t.csv --target y {QUICK}")[0]
    assert "leak" not in str(run(f"fit t.csv --target y {QUICK} --ignore cents"))


def customers(rng):
    """A customer's rows are alike, and nothing tells a new customer's class."""
    who = rng.permutation(600) % 100
    frame = noise(rng, 100).iloc[who].reset_index(drop=True) + 0.01 * noise(rng, 600)
    return frame.assign(who=who, y=rng.permutation(100)[who] < 50)


def test_groups_govern_the_score_and_its_margin(ask, rng):
    frame = customers(rng)
    assert ask(frame, f"{QUICK} --ignore who")["held_out"]["model"]["auc"] > 0.95
    found = ask(frame, f"{QUICK} --group who")
    assert is_no_better_than_chance(found["held_out"])
    assert found["held_out"]["margins"]["accuracy"] > 2 * (0.25 / 300) ** 0.5
    assert list(found["columns"]) == list("abc")


def test_time_governs_the_score_in_a_shuffled_file(ask, rng):
    days = rng.permutation(600)
    frame = noise(rng, 600).assign(y=rng.normal(size=600).cumsum()[days])
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    options = f"{QUICK} --set max_features=1.0"
    found, careless = ask(frame, f"{options} --time day"), ask(frame, options)
    assert found["held_out"]["model"]["rmse"] > 3 * careless["held_out"]["model"]["rmse"]
    assert "day" in found["columns"]
    assert "--time" in ask(frame.sort_values("day"))["errors"]


@pytest.mark.parametrize("option", ["--group who", "--time who", "copies"])
def test_every_fit_is_told_how_to_split_and_the_last_model_has_every_row(
    ask, rng, monkeypatch, option
):
    frame, calls = customers(rng), []
    if option == "copies":
        frame = frame.groupby("who").first().loc[frame["who"]].reset_index()
    who_by_a, kind = dict(zip(frame.a, frame.who, strict=True)), hornbeam.GradientBoostingClassifier
    real_fit = kind.fit

    def fit(self, X, y, sample_weight=None, *, groups=None, time=None):
        labels = time if option == "--time who" else groups
        who = [who_by_a[each] for each in X.column(X.names.index("a")).values]
        assert len(set(zip(who, labels, strict=True))) == len(set(who)) == len(set(labels))
        calls.append((self, X.n_rows))
        return real_fit(self, X, y, sample_weight, groups=groups, time=time)

    monkeypatch.setattr(kind, "fit", fit)
    ask(frame, f"{option.replace('copies', '')} --ignore who --set n_estimators=5")
    whole = [model for model, n_rows in calls if n_rows == 600]
    assert (len(calls), len(whole)) == (6, 1)
    assert_allclose(hornbeam.load("t.hornbeam").predict_proba(frame), whole[0].predict_proba(frame))


def test_duplicates_neither_inflate_the_score_nor_mislead_early_stopping(ask, rng):
    once = noise(rng, 200).assign(y=rng.random(200) < 0.5)
    found = ask(pd.concat([once] * 3), "")
    assert found["duplicates"] == 400
    assert is_no_better_than_chance(found["held_out"])
    assert hornbeam.load("t.hornbeam").predict_proba(noise(rng, 500))[:, 0].std() < 0.1


def test_a_table_of_few_categories_scores_what_new_rows_would(ask, rng):
    first, second = rng.integers(3, size=(2, 2000))
    y = (first == second) ^ (rng.random(2000) < 0.2)
    found = ask(pd.DataFrame({"first": first, "second": second, "y": y}))
    assert found["duplicates"] == 0
    assert found["held_out"]["model"]["accuracy"] == pytest.approx(0.8, abs=0.02)


def test_noise_with_many_values_does_not_matter(ask, rng):
    frame = noise(rng, 1000).assign(flag=rng.random(1000) < 0.5, zone=rng.integers(300, size=1000))
    frame["y"] = 2 * frame["flag"] + rng.normal(size=1000)
    first, *rest = ask(frame, f"{QUICK} --categorical zone")["importances"]
    assert first["column"] == "flag"
    assert max(abs(each["rise"]["value"]) for each in rest) < 0.05 * first["rise"]["value"]


def test_imbalanced_classes_get_precision_and_recall(ask, rng, run):
    frame = noise(rng, 1000).assign(y=lambda t: np.where(t.a + t.b / 3 > 1.6, "fraud", "fine"))
    fraud = ask(frame)["held_out"]["classes"][1]
    assert (fraud["label"], fraud["rows"]) == ("fraud", (frame.y == "fraud").sum())
    assert 0.5 < fraud["recall"]["value"] < 1
    for command in f"fit t.csv --target y {QUICK}", "evaluate t.hornbeam t.csv":
        assert {"precision", "recall", "AUC", "fraud"} <= set(run(command)[0].split())


@pytest.mark.parametrize("family", Family)
def test_every_regressor_has_intervals_that_cover_new_rows(ask, rng, run, family):
    frame = noise(rng, 3000).assign(y=lambda t: t.a + rng.normal(size=3000))
    ask(frame[:600], f"--model {family}")
    frame[600:].to_csv("new.csv", index=False)
    model = hornbeam.load("t.hornbeam")
    share = frame.y[600:].between(*model.predict_interval(frame[600:]).T).mean()
    assert share == pytest.approx(0.9, abs=0.04)
    found = json.loads(run("evaluate t.hornbeam new.csv --json")[0])
    assert found["interval_coverage"]["value"] == pytest.approx(share)
    assert_allclose(np.median(model.model_.profile.quantiles, axis=0), 0, atol=0.15)


def test_evaluate_takes_no_confidence_from_repeated_rows(ask, rng, run):
    frame = customers(rng)
    ask(noise(rng, 200).assign(y=lambda t: t.a > 0))

    def margin(table, options=""):
        table.to_csv("new.csv", index=False)
        found = json.loads(run(f"evaluate t.hornbeam new.csv --json {options}")[0])
        return found["margins"]["accuracy"]

    assert margin(pd.concat([frame] * 4)) == pytest.approx(margin(frame))
    assert margin(frame, "--group who") > 2 * margin(frame)


def test_compare_uses_the_folds_of_fit_and_outlives_a_refusal(ask, rng, run, monkeypatch):
    def refuse(*_):
        raise InputError("Not today.")

    monkeypatch.setattr(hornbeam.AdaBoostRegressor, "fit", refuse)
    frame = noise(rng, 300).assign(y=lambda t: t.a * t.b + 0.3 * rng.normal(size=300))
    found = ask(frame, "", "compare")
    entries = {each["family"]: each for each in found["models"]}
    assert found["refusals"] == {"adaboost": "Not today."}
    assert {*entries, "adaboost"} == set(Family)
    best, tree = found["models"][0], entries["tree"]
    assert tree["scores"] == ask(frame, "--model tree")["held_out"]
    gap = tree["scores"]["model"]["rmse"] - best["scores"]["model"]["rmse"]
    assert tree["behind"]["margin"] < tree["behind"]["value"] == pytest.approx(gap)
    assert entries["forest"]["n_bytes"] > 10 * tree["n_bytes"]
    assert tree["seconds"] > 0
    text = run("compare t.csv --target y --model tree --model boosting --model adaboost")[0]
    assert "adaboost has no score. Not today." in text
    assert "The best is boosting, by more than chance" in text


def test_compare_does_not_crown_a_winner_by_chance(ask, rng):
    frame = pd.DataFrame({"a": rng.integers(3, size=600)})
    frame["y"] = frame["a"] + rng.normal(size=600)
    assert "not clearly ahead" in ask(frame, "--model tree --model forest", "compare")["verdict"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,y\n1,2.5\n", "--task regress"),
        ("a,y\n1,p\n2,q\n", ""),
        ("a,y\n1,p\n2,q\n3,q\n", ""),
        ("a,y\n" + "1,2.5\n2,2.5\n" * 20, "--task regress"),
        ("a,b,y\n" + ",7,1.5\n,7,2\n,7,3\n" * 9, ""),
        ("a,g,y\n" + "1,u,p\n2,u,p\n3,v,q\n4,,r\n" * 3, "--group g"),
        ("a,g,y\n" + "1,2024-Q1,1\n2,2024-Q1,2\n3,2024-Q2,3.5\ninf,2024-Q2,4\n", "--time g"),
    ],
)
def test_tiny_and_degenerate_tables_give_a_model(run, text, options):
    Path("t.csv").write_text(text)
    assert "Saved t.hornbeam" in run(f"fit t.csv --target y {options}")[0]
    assert "constant guess" in run("evaluate t.hornbeam t.csv")[0]


def test_any_column_name_is_printed_as_text_in_its_place(ask, rng, run):
    frame = noise(rng, 300).assign(y=lambda t: 2 * t.a + 1.5 * t.b + rng.normal(size=300))
    ask(frame.rename(columns={"a": "面积", "b": "b\x1b[2J"}))
    output = run(f"fit t.csv --target y {QUICK}")[0]
    first, second = output.split("shuffled):\n")[1].splitlines()[:2]
    assert (first.split()[0], second.split()[0]) == ("面积", r"'b\x1b[2J'")
    assert len(first) + 2 == len(second)
