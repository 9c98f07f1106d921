from fractions import Fraction
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.metrics import mutual_info_score

from hornbeam import theory


@pytest.mark.parametrize(
    ("n_voters", "bound", "error"), [(10, 0.82, 0.37), (100, 0.135, 0.027), (1000, 2.1e-9, 1.0e-10)]
)
def test_the_worked_figures_for_a_vote(n_voters, bound, error):
    assert_allclose(theory.majority_vote_bound(0.6, n_voters), bound, rtol=0.03)
    assert_allclose(theory.majority_vote_error(0.6, n_voters), error, rtol=0.03)


@pytest.mark.parametrize("p", [0, 0.3, 0.5, 0.75, 1])
@pytest.mark.parametrize("n", [1, 2, 7, 60])
def test_the_exact_error_is_the_binomial_sum_and_under_the_bound(p, n):
    exact = sum(
        comb(n, k) * Fraction(p) ** k * (1 - Fraction(p)) ** (n - k) for k in range(n // 2 + 1)
    )
    assert_allclose(theory.majority_vote_error(p, n), float(exact))
    assert exact <= theory.majority_vote_bound(p, n)


@pytest.mark.parametrize(("p", "error"), [(0.6, 1e-6), (0.51, 0.05), (0.9, 0.3)])
def test_one_voter_fewer_would_not_do(p, error):
    n = theory.voters_needed(p, error)
    assert theory.majority_vote_bound(p, n) <= error < theory.majority_vote_bound(p, n - 1)


def test_impurities_against_other_libraries():
    labels, groups = np.random.default_rng(0).integers(0, 4, (2, 100))
    assert_allclose(theory.entropy(pd.Series(labels)), stats.entropy(np.bincount(labels), base=2))
    assert_allclose(theory.gini(labels), np.mean(labels[:, None] != labels))
    assert_allclose(
        theory.information_gain(labels, groups), mutual_info_score(labels, groups) / np.log(2)
    )
    assert theory.entropy(np.array([np.nan, np.nan, 1, 1])) == 1


def test_the_variance_of_a_mean_from_its_covariance_matrix():
    covariance = 4 * (0.3 + 0.7 * np.eye(6))
    assert_allclose(theory.ensemble_variance(4, 0.3, 6), covariance.mean())


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix])
def test_the_laplacian_sums_squared_differences(form):
    rng = np.random.default_rng(0)
    weights, y = rng.random((5, 5)), rng.normal(size=5)
    weights += weights.T
    expected = (weights * (y[:, None] - y) ** 2).sum()
    assert_allclose(2 * y @ (theory.graph_laplacian(form(weights)) @ y), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("entropy", ([],), "empty"),
        ("information_gain", ([1, 2], [1]), "1 groups for 2 labels"),
        ("majority_vote_error", (60, 5), "from 0 to 1"),
        ("majority_vote_bound", (0.6, 2.5), "whole number"),
        ("voters_needed", (0.5, 0.1), "above 0.5"),
        ("adaboost_rounds", (100, 0), "edge"),
        ("ensemble_variance", (1, -0.5, 10), "correlation"),
        ("graph_laplacian", ([[1, 2]],), "square"),
    ],
)
def test_nonsense_is_refused(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(theory, name)(*arguments)
