import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import classes_of, finish, mixed, numbers, regressor, start_python

import hornbeam


@pytest.fixture
def table(run):
    X, y = mixed(600, n_shops=5)
    frame = X.assign(y=y)
    frame.to_csv("t.csv", index=False)
    return frame


def _csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def test_fit_predict_and_evaluate_agree_with_python(run, table):
    output, _ = run("fit t.csv --target y")
    assert "Task: regress 'y'" in output
    assert "600 held-out rows (5-fold cross-validation)" in output
    expected = hornbeam.GradientBoostingRegressor().fit(table.drop(columns="y"), table["y"])
    predicted = _csv(run("predict t.hornbeam t.csv")[0])
    assert predicted.columns.tolist() == ["prediction"]
    assert_allclose(predicted["prediction"], expected.predict(table))
    scores = json.loads(run("evaluate t.hornbeam t.csv --json")[0])
    assert_allclose(scores["model"]["mae"], abs(predicted["prediction"] - table["y"]).mean())
    assert_allclose(scores["constant"]["rmse"], table["y"].std(ddof=0))


def test_parquet_and_a_spreadsheets_csv_give_the_same_predictions(run, table):
    table.to_parquet("t.parquet")
    text = table.to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    Path("e.csv").write_text(f"Sales report\n\n{text}", encoding="utf-8-sig")
    results = []
    for name in "t.csv", "t.parquet", "e.csv":
        run(f"fit {name} --target y -o m")
        run(f"predict m {name} -o out.parquet")
        results.append(pd.read_parquet("out.parquet"))
    assert results[0].equals(results[1])
    assert results[0].equals(results[2])


def test_the_score_is_honest_on_noise(run, table):
    table.assign(y=table["y"].to_numpy()[::-1]).to_csv("t.csv", index=False)
    scores = json.loads(run("fit t.csv --target y --json --set n_estimators=200")[0])["held_out"]
    assert scores["model"]["rmse"] > scores["constant"]["rmse"]


@pytest.mark.parametrize(
    "labels",
    [
        ["No", "Yes"],
        ["FALSE", "TRUE"],
        ["2", "10", "11"],
        ["0.0", "1.0"],
        ["01", "02"],
        ["NA", "None", "x"],
    ],
)
def test_classes_are_spelled_as_in_the_file(run, table, labels):
    y = np.array(labels)[classes_of(table["y"], len(labels))]
    table.assign(y=y).to_csv("t.csv", index=False)
    assert "Task: classify" in run("fit t.csv --target y")[0]
    predicted = _csv(run("predict t.hornbeam t.csv")[0], dtype=str, keep_default_na=False)
    assert predicted.columns.tolist() == ["prediction", *(f"probability_{each}" for each in labels)]
    accuracy = (predicted["prediction"] == y).mean()
    assert accuracy > 0.9
    assert json.loads(run("evaluate t.hornbeam t.csv --json")[0])["model"]["accuracy"] == accuracy


def test_one_class_in_two_spellings_is_one_class(run, table):
    y = np.where(table["y"] > 5, "yes", "no").astype(object)
    y[::10] = [each.upper() for each in y[::10]]
    table.assign(y=y).to_csv("t.csv", index=False)
    assert json.loads(run("fit t.csv --target y --json")[0])["classes"] == ["no", "yes"]
    assert json.loads(run("evaluate t.hornbeam t.csv --json")[0])["model"]["accuracy"] > 0.9


def test_options_reach_the_model(run, table):
    table.assign(w=table["count"] + 1).to_csv("t.csv", index=False)
    options = "--weight w --ignore day --ignore shop --categorical count --task regress"
    run(f"fit t.csv --target y {options} --set n_estimators=30 --set loss=huber")
    X = table[["size", "count", "flag", "colour"]]
    expected = regressor(loss="huber", categorical_features=["count"]).fit(
        X, table["y"], X["count"] + 1
    )
    assert_allclose(hornbeam.load("t.hornbeam").predict(X), expected.predict(X))


def test_rows_without_a_target_are_counted(run, table):
    table.loc[[3, 8], "y"] = np.nan
    table.to_csv("t.csv", index=False)
    output, errors = run("fit t.csv --target y --json")
    assert json.loads(output)["rows"] == 598
    assert "2 rows with no 'y', first at line 5" in errors


def test_new_levels_and_new_gaps_are_counted(run, table):
    run("fit t.csv --target y")
    table.loc[:2, "colour"], table["count"] = "mauve", table["count"].where(table.index > 0)
    table.to_csv("new.csv", index=False)
    output, errors = run("predict t.hornbeam new.csv")
    assert len(_csv(output)) == 600
    assert "'colour' has a level that training never saw in 3 rows" in errors
    assert "'count' is missing in 1 row" in errors
    assert "'size'" not in errors


def test_postcodes_stay_text_and_kept_text_stays_inert(run, tmp_path):
    (tmp_path / "t.csv").write_text("zip,y\n" + "010,1.5\n10,2.5\nA1,9.5\n" * 40)
    (tmp_path / "new.csv").write_text("id,zip\n007,010\n=1+1,10\n")
    run("fit t.csv --target y --set n_estimators=200")
    predicted = _csv(run("predict t.hornbeam new.csv --keep id")[0], dtype={"id": str})
    assert predicted["id"].tolist() == ["007", "'=1+1"]
    assert_allclose(predicted["prediction"], [1.5, 2.5], atol=1e-6)


def test_a_model_fitted_on_an_array_reads_columns_by_position(run):
    X, y = numbers()
    model = regressor().fit(X, y)
    model.save("m")
    pd.DataFrame(X).add_prefix("c").to_csv("t.csv", index_label="id")
    assert_allclose(_csv(run("predict m t.csv --keep id")[0])["prediction"], model.predict(X))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --target y", "absent.csv cannot be read"),
        ("fit t.csv --target color", "no column 'color', which --target names. Is it 'colour'?"),
        ("fit t.csv --target y --ignore qqq", "no column 'qqq'"),
        ("fit t.csv --target day", "holds dates"),
        ("fit t.csv --target colour --task regress", "line 2"),
        ("fit t.csv --target y --weight size", "must be a weight of 0 or more"),
        ("fit t.csv --target y --set rate", "NAME=VALUE"),
        ("fit t.csv --target y --set learning_rat=1", "Is it 'learning_rate'?"),
        ("fit t.csv --target y --set learning_rate=fast", "learning_rate must be"),
        ("fit t.csv --target y -o t.csv", "one of the inputs"),
        ("fit t.csv --target y -o nowhere/m", "no folder nowhere"),
        ("fit t.csv --target y -o short.csv", "not a table"),
        ("fit t.csv --target y --group shop --time day", "not both"),
        ("fit t.csv --target y --group y", "both name 'y'"),
        ("fit t.csv --target y --time shop", "needs dates or numbers"),
        ("fit t.csv --target y --time size", "line 2: column 'size' is empty"),
        ("fit t.csv --target y --report nowhere/r.html", "no folder nowhere"),
        ("compare t.csv --target y --group qqq", "no column 'qqq', which --group names"),
        ("compare t.csv --target y --report t.csv", "one of the inputs"),
        ("evaluate m t.csv --report m", "one of the inputs"),
        ("predict m t.csv -o out.xlsx", ".csv or .parquet"),
        ("cluster absent.csv -o out.xlsx", ".csv or .parquet"),
        ("predict absent t.csv -o out.csv", "absent: No such file"),
        ("predict t.csv t.csv -o out.csv", "not a model file"),
        ("predict m short.csv -o out.csv", "no column 'count', which the model needs"),
        ("predict m garbled.csv -o out.csv", "line 4"),
        ("predict m t.csv -o t.csv", "one of the inputs"),
        ("predict m t.csv --keep qqq -o out.csv", "no column 'qqq'"),
        ("evaluate m t.csv --target qqq", "no column 'qqq'"),
    ],
)
def test_a_mistake_gets_a_short_message_and_changes_no_file(run, table, tmp_path, command, message):
    regressor(n_estimators=1).fit(table.drop(columns="y"), table["y"]).save("m")
    table.drop(columns="count").to_csv("short.csv", index=False)
    table.assign(size=table["size"].astype(object).where(table.index != 2, "big")).to_csv(
        "garbled.csv", index=False
    )
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    output, errors = run(command, status=2)
    assert not output
    assert message in errors
    assert len(errors.splitlines()) <= 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_after_warmup_no_command_needs_another_kernel(run, table):
    commands = [
        "fit t.csv --target y --set loss=absolute_error",
        "compare t.csv --target y",
        "compare t.csv --target colour",
        "fit t.csv --target colour",
        "predict t.hornbeam t.csv --explain -o out.csv",
        "cluster t.csv -k 3 -o out.csv",
        "embed t.csv -o out.csv",
        "embed t.csv --method eigenmap -o out.csv",
    ]
    code = f"""
from hornbeam.cli import app
from hornbeam.cli.warmup import FAMILIES, warm_up_family
from hornbeam.runtime.cache import KernelCache
wanted, load = [], KernelCache.load_overload
KernelCache.load_overload = lambda cache, *job: wanted.append(cache._name) or load(cache, *job)
for family in FAMILIES:
    warm_up_family(family)
assert len(wanted) > 50
wanted.clear()
for command in {commands}:
    app(command.split(), standalone_mode=False)
print("wanted:", wanted)
"""
    assert finish(start_python(code))[0].splitlines()[-1] == "wanted: []"
    assert "ready" in run("warmup")[0]


def test_predict_imports_little(run, table):
    run("fit t.csv --target colour")
    code = """
import sys
from hornbeam.cli import app
app(["predict", "t.hornbeam", "t.csv"], standalone_mode=False)
print("imported:", {"sklearn", "pandas"} & set(sys.modules))
"""
    assert finish(start_python(code))[0].endswith("imported: set()")


def test_scikit_learn_still_finds_the_modules_that_its_import_was_spared():
    code = """
import sys
from hornbeam.cli.startup import import_sklearn
import_sklearn()
assert not any(type(each).__name__ == "_StandIn" for each in sys.modules.values())
from sklearn.neighbors import KNeighborsClassifier
import pandas as pd
X = pd.DataFrame({"x": [0, 1, 2, 9]})
print(KNeighborsClassifier(3).fit(X, [5, 5, 7, 7]).predict(X).tolist())
"""
    assert finish(start_python(code))[0] == "[5, 5, 5, 7]"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_row_labels_that_pandas_saves_are_not_a_column(run, table, name):
    shuffled = table.sort_values("y", ignore_index=True).sample(frac=1, random_state=0)
    (shuffled.to_csv if name == "t.csv" else shuffled.to_parquet)(name)
    columns = json.loads(run(f"fit {name} --target y --json")[0])["columns"]
    assert list(columns) == table.columns[:-1].tolist()


@pytest.mark.parametrize("labels", [[False, True], [0.0, 1.0], [-1, 1]])
def test_classes_from_a_csv_are_the_values_that_pandas_wrote(run, table, labels):
    table["y"] = np.array(labels)[classes_of(table["y"], 2)]
    table.to_csv("t.csv", index=False)
    run("fit t.csv --target y")
    assert repr(hornbeam.load("t.hornbeam").classes_.tolist()) == repr(labels)
    assert _csv(run("predict t.hornbeam t.csv")[0], dtype=str)["prediction"][0] in map(str, labels)


@pytest.mark.parametrize(
    ("labels", "option"),
    [(["No", "None", "Yes"], ""), (["1.1", "1.10", "None"], "--categorical y")],
)
def test_no_class_is_lost_or_merged(run, table, labels, option):
    table.assign(y=np.array(labels)[classes_of(table["y"], 3)]).to_csv("t.csv", index=False)
    assert json.loads(run(f"fit t.csv --target y --json {option}")[0])["classes"] == labels


def test_what_was_missing_at_fit_is_missing_at_predict(run, table):
    table.loc[7, "size"] = np.nan
    table.to_csv("t.csv", index=False)
    run("fit t.csv --target y")
    expected = run("predict t.hornbeam t.csv")[0]
    worded = table.fillna({"size": -999, "colour": "NA"})
    worded.to_parquet("worded.parquet")
    worded["size"] = worded["size"].astype(object).where(table.index != 7, "unknown")
    worded.to_csv("worded.csv", index=False)
    for name in "worded.csv", "worded.parquet":
        run(f"fit {name} --target y --missing -999 --missing NA -o m")
        assert run(f"predict m {name}")[0] == expected


def test_padded_names_and_respelled_levels_still_match(run, table):
    table = table.rename(columns={"size": " size "}).assign(shop="Köln " + table["shop"] + " ")
    table.to_parquet("t.parquet")
    respelled = table["shop"].str.upper().str.normalize("NFD")
    table.assign(shop=respelled).to_csv("t.csv", index=False)
    run("fit t.parquet --target y")
    assert run("predict t.hornbeam t.csv") == run("predict t.hornbeam t.parquet")


def test_quantities_written_as_text_do_not_pass_in_silence(run, table):
    table.assign(y=table["y"].astype(str) + " boxes").to_csv("t.csv", index=False)
    assert "600 distinct texts" in run("fit t.csv --target y", status=2)[1]
    assert "Left out 'y': its text, such as '3.02" in run("fit t.csv --target flag")[1]
    assert "'y' is text" in run("fit t.csv --target flag --use y")[1]


def test_a_gap_in_a_file_of_one_column_is_a_row(run, table):
    run("fit t.csv --target y " + " ".join(f"--ignore {name}" for name in table.columns[1:-1]))
    table[["size"]].to_csv("new.csv", index=False)
    assert len(_csv(run("predict t.hornbeam new.csv")[0])) == 600
