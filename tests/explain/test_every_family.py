import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import classes_of, mixed, numbers
from scipy import sparse

import hornbeam
from hornbeam.explain.reasons import reason_columns

FAMILIES = {
    "AdaBoostRegressor": {"n_estimators": 10, "max_depth": 5},
    "RandomForestClassifier": {"n_estimators": 10},
    "MixtureOfExpertsRegressor": {"max_iter": 30},
    "MixtureOfExpertsClassifier": {"max_iter": 30},
    "Ridge": {},
    "LogisticRegression": {},
}


def fitted(name, X, y):
    estimator = getattr(hornbeam, name)(**FAMILIES[name])
    targets = classes_of(y, 3) if hasattr(estimator, "predict_proba") else y
    return estimator.fit(X, targets), targets


@pytest.mark.parametrize("name", FAMILIES)
def test_values_add_up_on_a_frame_with_gaps_and_new_levels(name):
    estimator, _ = fitted(name, *mixed(n_shops=20))
    rows = mixed(30, seed=1, n_shops=40)[0]
    values, model = estimator.shap_values(rows), estimator.model_
    total = values.sum(axis=1) + estimator.expected_value_
    assert_allclose(total, model.scores(rows).squeeze(), atol=1e-10)
    assert_allclose(estimator.shap_values(rows[11:12]), values[11:12], atol=1e-12)
    firsts = reason_columns(model, model.encode(rows))["reason_1"]
    assert {text.split()[0] for text in firsts} <= set(rows.columns)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
def test_all_three_find_the_column_that_matters(name, form):
    X, y = numbers(900)
    estimator, targets = fitted(name, X, y)
    rows = form(X[:200])
    found = hornbeam.permutation_importance(estimator, rows, targets[:200], n_repeats=2)
    assert found.mean[0] > 3 * found.mean[3] + 0.1
    sizes = np.abs(estimator.shap_values(rows[:20])).reshape(20, 4, -1).mean(axis=(0, 2))
    assert sizes.argmax() == 0
    effect = hornbeam.partial_dependence(estimator, rows, 0, grid_resolution=3)
    predict = getattr(estimator, "predict_proba", estimator.predict)
    changed = [np.where(np.arange(4) == 0, value, X[:200]) for value in effect.values]
    assert_allclose(effect.average, [predict(each).mean(axis=0) for each in changed], atol=1e-4)


def test_several_targets_have_values_for_each_and_nothing_else():
    X, y = numbers(100)
    model = hornbeam.Ridge().fit(X, np.column_stack([y, X[:, 3]]))
    assert_allclose(model.shap_values(X).sum(axis=1) + model.expected_value_, model.predict(X))
    with pytest.raises(hornbeam.InputError, match="2 targets"):
        hornbeam.partial_dependence(model, X, 0)
    with pytest.raises(hornbeam.InputError, match="2 targets"):
        reason_columns(model.model_, model.model_.encode(X))
