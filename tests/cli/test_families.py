import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import classes_of, mixed

import hornbeam

FAMILIES = {
    "tree": ("DecisionTreeRegressor", "DecisionTreeClassifier", "max_depth"),
    "forest": ("RandomForestRegressor", "RandomForestClassifier", "max_depth"),
    "adaboost": ("AdaBoostRegressor", "AdaBoostClassifier", "max_depth"),
    "linear": ("Ridge", "LogisticRegression", "n_jobs"),
    "mixture": ("MixtureOfExpertsRegressor", "MixtureOfExpertsClassifier", "n_experts"),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("is_number", [True, False])
def test_each_family_agrees_with_python(run, family, is_number):
    X, y = mixed(600, n_shops=5)
    y = y if is_number else np.array(["low", "middle", "high"])[classes_of(y, 3)]
    X.assign(y=y).to_parquet("t.parquet")
    *kinds, setting = FAMILIES[family]
    assert family in run(f"fit t.parquet --target y --model {family} --set {setting}=4")[0]
    expected = getattr(hornbeam, kinds[not is_number])(**{setting: 4}).fit(X, y)

    predicted = pd.read_csv(io.StringIO(run("predict t.hornbeam t.parquet")[0]))
    if is_number:
        assert_allclose(predicted["prediction"], expected.predict(X))
    else:
        assert_allclose(predicted.filter(like="probability"), expected.predict_proba(X))
    scores = json.loads(run("evaluate t.hornbeam t.parquet --json")[0])
    loss = "rmse" if is_number else "log_loss"
    assert scores["model"][loss] < scores["constant"][loss]


def test_a_linear_model_of_numbers_has_no_penalty_unless_asked(run):
    rate = np.random.default_rng(0).normal(size=200) * 1e-6
    pd.DataFrame({"rate": rate, "y": 3e6 * rate}).to_parquet("t.parquet")
    run("fit t.parquet --target y --model linear")
    assert_allclose(hornbeam.load("t.hornbeam").coef_, [3e6])
    run("fit t.parquet --target y --model linear --set alpha=2")
    assert hornbeam.load("t.hornbeam").alpha == 2
