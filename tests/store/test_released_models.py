"""Files that earlier releases wrote must open, and predict what they did. Never rewrite them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hornbeam

MODELS = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize(
    "name",
    [
        f"format-1-{name}"
        for name in (
            "regressor",
            "classifier",
            "tree",
            "forest",
            "quantiles",
            "adaboost",
            "intervals",
        )
    ]
    + ["format-2-regressor"],
)
def test_an_old_file_predicts_what_it_did(name):
    model = hornbeam.load(MODELS / f"{name}.hornbeam")
    record = json.loads((MODELS / f"{name}.json").read_text())
    rows = pd.DataFrame(record["rows"] * 10)
    predicted = getattr(model, record["method"])(rows, *record.get("arguments", []))
    assert_allclose(predicted, record["expected"] * 10, rtol=1e-12)
    assert_allclose(model.feature_importances_, record["importances"], rtol=1e-12)
