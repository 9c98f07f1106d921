from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, mixed, numbers
from scipy import sparse

import hornbeam
from hornbeam.explain import sampled
from hornbeam.explain.shap import shap_values


def shapley_values(predict, row, references):
    """Over every order of the columns, and every reference."""
    values, orders = np.zeros(len(row)), list(permutations(range(len(row))))
    for order in orders:
        current = references.copy()
        for column in order:
            values[column] -= predict(current).mean()
            current[:, column] = row[column]
            values[column] += predict(current).mean()
    return values / len(orders)


def test_the_estimate_is_near_the_exact_values():
    X, y = numbers(1000)
    model = hornbeam.AdaBoostRegressor(max_depth=6, n_estimators=20).fit(X, y)
    references = np.random.default_rng(0).permuted(X, axis=0)
    exact = np.array([shapley_values(model.predict, row, references) for row in X[:10]])
    assert np.std(model.shap_values(X[:10]) - exact) < 0.1 * np.std(exact)


def test_it_adds_up_and_depends_on_no_other_row(monkeypatch, tmp_path):
    X, y = mixed()
    X["constant"] = 1.0
    model = hornbeam.AdaBoostRegressor(max_depth=5, n_estimators=10).fit(X, y)
    rows = mixed(40, seed=1, n_shops=900)[0].assign(constant=2.0)
    values = model.shap_values(rows)
    assert_allclose(values.sum(axis=1) + model.expected_value_, model.predict(rows), atol=1e-12)
    assert not values[:, -1].any()
    model.save(tmp_path / "model")
    monkeypatch.setattr(sampled, "_BATCH_CELLS", 700)  # so that batches end in the middle of walks
    assert_array_equal(hornbeam.load(tmp_path / "model").shap_values(rows[7:9]), values[7:9])
    assert model.shap_values(rows[:0]).shape == (0, 7)


def test_a_model_that_reads_no_column_gives_zeros():
    X, _ = numbers(50)
    model = hornbeam.AdaBoostRegressor().fit(X, np.full(50, 2.0))
    assert not model.shap_values(X).any()
    assert model.expected_value_ == pytest.approx(2)


def test_a_model_without_a_profile_says_so():
    X, y = numbers(50)
    model = replace(hornbeam.AdaBoostRegressor(n_estimators=2).fit(X, y).model_, profile=None)
    with pytest.raises(hornbeam.InputError, match="Fit it again"):
        shap_values(model, model.encode(X))


def _frame():
    X, y = mixed(n_shops=200)
    model = hornbeam.MixtureOfExpertsClassifier(n_experts=3, hidden_units=[20, 5], max_iter=3)
    return model.fit(X, classes_of(y, 3)), mixed(12, seed=1, n_shops=400)[0]


def _wide(expert):
    X = sparse.random_array((300, 400), density=0.05, rng=0).toarray()
    X[:, 7], X[::9, 7], X[:, 9] = np.arange(300), np.nan, np.arange(300) % 3
    model = hornbeam.MixtureOfExpertsRegressor(expert=expert, categorical_features=[9], max_iter=3)
    return model.fit(sparse.csr_array(X), np.nansum(X[:, 9:], axis=1)), X[:3]


@pytest.mark.parametrize("fit", [_frame, lambda: _wide("mlp"), lambda: _wide("linear")])
def test_a_mixtures_running_sums_give_the_values_of_whole_rows(fit, monkeypatch):
    model, rows = fit()
    values = model.shap_values(rows)
    assert_array_equal(model.shap_values(rows[2:3]), values[2:3])
    monkeypatch.setattr(sampled, "Mixture", type(None))
    expected = model.shap_values(rows)
    assert (values != expected).any()
    assert_allclose(values, expected, atol=1e-5 * np.abs(expected).max())
