import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import classes_of, mixed

import hornbeam

FAMILIES = {"tree": "DecisionTree", "forest": "RandomForest", "adaboost": "AdaBoost"}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("is_number", [True, False])
def test_each_family_agrees_with_python(run, family, is_number):
    X, y = mixed(600, n_shops=5)
    y = y if is_number else np.array(["low", "middle", "high"])[classes_of(y, 3)]
    X.assign(y=y).to_parquet("t.parquet")
    assert family in run(f"fit t.parquet --target y --model {family} --set max_depth=4")[0]
    kind = getattr(hornbeam, FAMILIES[family] + ("Regressor" if is_number else "Classifier"))
    expected = kind(max_depth=4).fit(X, y)

    predicted = pd.read_csv(io.StringIO(run("predict t.hornbeam t.parquet")[0]))
    if is_number:
        assert_allclose(predicted["prediction"], expected.predict(X))
    else:
        assert_allclose(predicted.filter(like="probability"), expected.predict_proba(X))
    scores = json.loads(run("evaluate t.hornbeam t.parquet --json")[0])
    loss = "rmse" if is_number else "log_loss"
    assert scores["model"][loss] < scores["constant"][loss]
