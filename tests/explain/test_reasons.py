import re

import numpy as np
import pandas as pd
import pytest
from samples import classes_of, classifier, mixed, regressor

import hornbeam
from hornbeam.explain import reasons
from hornbeam.losses.links import Link


def reasons_of(estimator, X):
    model = estimator.model_
    return pd.DataFrame(reasons.reason_columns(model, model.encode(X)), dtype=object)


def test_a_small_case_reads_as_it_should():
    X = pd.DataFrame(
        {
            "day": pd.to_datetime(["2026-01-05 00:00", "2026-03-01 08:30"] * 4),
            "shop": ["north", "north", None, None] * 2,
            "open": [True] * 4 + [False] * 4,
        }
    )
    y = 8_642 * (X["day"] > "2026-02-01") + 50 * X["shop"].isna() + 0.25 * X["open"]
    found = reasons_of(hornbeam.DecisionTreeRegressor().fit(X, y), X)
    assert found.to_numpy()[[0, 7]].tolist() == [
        [
            "day is 2026-01-05 (subtracts 4,320)",
            "shop is north (subtracts 25)",
            "open is true (adds 0.125)",
        ],
        [
            "day is 2026-03-01 08:30:00 (adds 4,320)",
            "shop is missing (adds 25)",
            "open is false (subtracts 0.125)",
        ],
    ]


def test_a_column_without_a_say_is_no_reason():
    X = pd.DataFrame({"id": [10**10 + 1, 10**10 + 2] * 2, "other": [0.5, 0.5, 1.5, 1.5]})
    found = reasons_of(hornbeam.DecisionTreeClassifier().fit(X, ["no", "yes"] * 2), X[:2])
    assert found.to_dict("list") == {
        "reason_1": [
            "id is 10000000001 (adds 50 points to the chance of no)",
            "id is 10000000002 (adds 50 points to the chance of yes)",
        ],
        "reason_2": ["", ""],
    }
    assert reasons_of(regressor().fit(X, [1, 2, 3, 4]), X[:0]).shape == (0, 2)


def test_single_precision_is_spelled_as_it_was_typed():
    X = np.array([[0.1], [0.7]], np.float32)
    found = reasons_of(hornbeam.DecisionTreeRegressor().fit(X, [0, 2]), X)
    assert found["reason_1"].tolist() == ["x0 is 0.1 (subtracts 1)", "x0 is 0.7 (adds 1)"]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_class_has_the_largest_values_in_its_favour(n_classes, monkeypatch):
    X, y = mixed()
    model, rows = classifier().fit(X, classes_of(y, n_classes)), X[:60]
    values = model.shap_values(rows)
    values = np.stack([-values, values], axis=2) if n_classes == 2 else values
    monkeypatch.setattr(reasons, "_SPAN_CELLS", 150)
    found = reasons_of(model, rows).to_numpy()
    for texts, its_values, predicted in zip(found, values, model.predict(rows), strict=True):
        best = pd.Series(its_values[:, predicted], X.columns).nlargest(3).loc[lambda v: v > 0]
        assert [text.split()[0] for text in texts if text] == best.index.tolist()
        number, percent = re.search(rf"odds of {predicted} by ([\d.]+)(%?)", texts[0]).groups()
        factor = 1 + float(number) / 100 if percent else float(number)
        assert factor == pytest.approx(np.exp(best.iloc[0]), rel=0.01)


@pytest.mark.parametrize(
    ("link", "value", "words"),
    [
        (Link.LOG, np.log(0.8), "lowers it by 20%"),
        (Link.LOG, np.log(0.1), "divides it by 10"),
        (Link.LOGIT, np.log(1.004), "raises the odds of yes by 0.4%"),
        (Link.LOGIT, 900.0, "multiplies the odds of yes by over 1,000,000"),
        (Link.IDENTITY, 1.2345e-8, "adds 1.23e-08"),
    ],
)
def test_effects_are_in_the_units_of_the_link(link, value, words):
    assert reasons._effect_in_words(link, "yes", value) == words
