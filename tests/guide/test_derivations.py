"""The guide's derivations, in numbers. Each page links to its own."""

from itertools import pairwise
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import classes_of, numbers
from scipy.special import expit, xlogy
from shapes import blobs, decaying
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

import hornbeam
from hornbeam import theory


def test_a_stump_takes_the_cut_of_most_information():
    X, y = numbers(60)
    labels = classes_of(y, 3)

    def total_bits(labels):
        counts = np.bincount(labels)
        return (xlogy(len(labels), len(labels)) - xlogy(counts, counts).sum()) / np.log(2)

    cuts = [column <= value for column in X.T for value in np.sort(column)[:-1]]
    gains = np.array([theory.information_gain(labels, left) for left in cuts])
    remaining = np.array([total_bits(labels[left]) + total_bits(labels[~left]) for left in cuts])
    assert_allclose(gains, (total_bits(labels) - remaining) / len(labels), atol=1e-12)
    assert remaining.max() <= total_bits(labels) + 1e-9
    stump = hornbeam.DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(X, labels)
    assert_allclose(theory.information_gain(labels, stump.apply(X)), gains.max())


@pytest.mark.parametrize(
    ("criterion", "loss", "best"),
    [("squared_error", np.square, np.mean), ("absolute_error", np.abs, np.median)],
)
def test_no_constant_beats_a_leafs(criterion, loss, best):
    y = np.random.default_rng(0).lognormal(size=51)
    tree = hornbeam.DecisionTreeRegressor(criterion=criterion).fit(np.zeros((51, 1)), y)
    (leaf,) = tree.predict([[0]])
    assert_allclose(leaf, best(y))
    assert loss(y - leaf).sum() < loss(y - np.linspace(0, 5, 500)[:, None]).sum(axis=1).min()


def test_one_column_a_split_mostly_draws_noise_and_raises_the_floor():
    X = np.random.default_rng(0).normal(size=(1000, 20))
    for m, chance in (1, 0.25), (7, 0.92):
        assert 1 - comb(15, m) / comb(20, m) == pytest.approx(chance, abs=0.005)
        stumps = hornbeam.RandomForestRegressor(600, max_features=m, max_depth=1)
        on_signal = stumps.fit(X, X[:, :5].sum(axis=1)).feature_importances_[:5].sum()
        assert on_signal == pytest.approx(chance, abs=0.05)

    rows, new = (make_friedman1(n, 20, noise=2, random_state=n) for n in (500, 2000))
    one, all_ = (
        hornbeam.RandomForestRegressor(50, max_features=m).fit(*rows).diagnostics(*new)
        for m in (1, 20)
    )
    assert one.correlation < all_.correlation
    assert one.variance_floor > 1.5 * all_.variance_floor


def test_the_mean_exponential_loss_is_the_product_of_the_normalisers():
    X, y = numbers(200)
    y = np.sign(y)
    model = hornbeam.AdaBoostClassifier(n_estimators=40).fit(X, y)
    errors, votes = model.estimator_errors_, np.array(list(model.staged_decision_function(X))) / 2
    assert_allclose(model.estimator_weights_ / 2, np.log((1 - errors) / errors) / 2)
    products = np.cumprod(2 * np.sqrt(errors * (1 - errors)))
    assert_allclose(np.exp(-y * votes).mean(axis=1), products)
    assert ((y * votes <= 0).mean(axis=1) <= products).all()
    assert (products <= np.exp(-2 * np.cumsum((0.5 - errors) ** 2))).all()


def _squared(y, f):
    """The loss and its negative gradient."""
    return (y - f) ** 2 / 2, y - f


def _logistic(y, f):
    return np.log1p(np.exp(-y * f)), y / (1 + np.exp(y * f))


@pytest.mark.parametrize("loss", [_squared, _logistic])
def test_each_tree_is_the_least_squares_fit_to_the_negative_gradient(loss):
    X, y = numbers(200)
    textbook = {"init": "zero", "step": "gradient", "max_depth": 1, "min_samples_leaf": 1}
    if loss is _squared:
        model = hornbeam.GradientBoostingRegressor(n_estimators=10, **textbook)
        stages = model.fit(X, y).staged_predict(X)
    else:
        y, model = np.sign(y), hornbeam.GradientBoostingClassifier(n_estimators=10, **textbook)
        stages = model.fit(X, y).staged_decision_function(X)
    f = np.zeros(len(y))
    for stage in stages:
        r = loss(y, f)[1]
        assert_allclose(r, (loss(y, f - 1e-5)[0] - loss(y, f + 1e-5)[0]) / 2e-5, atol=1e-8)
        h, best = (stage - f) / 0.1, DecisionTreeRegressor(max_depth=1).fit(X, r).predict(X)
        assert_allclose(np.square(r - h).sum(), np.square(r - best).sum())  # cuts can tie
        assert_allclose(r @ h, h @ h)
        f = stage
    assert f.any()


def test_a_newton_leaf_is_the_gradient_over_the_curvature():
    X, y = numbers(200)
    y = np.sign(y)
    model = hornbeam.GradientBoostingClassifier(
        n_estimators=2, max_depth=1, learning_rate=1, l2_regularization=3
    )
    before, after = model.fit(X, y).staged_decision_function(X)
    r, p, steps = _logistic(y, before)[1], expit(before), after - before
    for leaf in steps < steps.mean(), steps > steps.mean():
        assert_allclose(steps[leaf], r[leaf].sum() / ((p * (1 - p))[leaf].sum() + 3), rtol=1e-6)


@pytest.mark.parametrize("share", [0.1, 0.95, 1.1])
def test_descent_gains_at_any_rate_under_two_over_the_curvature(share):
    X = decaying(200, 6, rate=0.9)
    y = X.sum(axis=1) + np.random.default_rng(1).normal(size=200)
    standard = np.c_[np.ones(200), (X - X.mean(axis=0)) / X.std(axis=0)]
    curvature = np.linalg.eigvalsh(standard.T @ standard / 200).max()
    assert curvature <= 6
    rate, theta, losses = share * 2 / curvature, np.zeros(7), []
    for _ in range(100):
        errors = standard @ theta - y
        gradient = standard.T @ errors / 200
        theta -= rate * gradient
        losses.append(np.mean((standard @ theta - y) ** 2) / 2)
        promised = rate * (1 - rate * curvature / 2) * gradient @ gradient
        assert losses[-1] <= np.mean(errors**2) / 2 - promised + 1e-9 * losses[-1]
    assert (losses[-1] < losses[0]) == (share < 1)

    model = hornbeam.LinearRegression(solver="gd", learning_rate=rate, max_iter=10_000).fit(X, y)
    assert_allclose(model.predict(X), standard @ np.linalg.lstsq(standard, y)[0], atol=1e-2)


def test_a_row_needs_every_tree_but_only_its_own_experts():
    X, y = numbers(200)
    forests = (hornbeam.RandomForestRegressor(n).fit(X, y) for n in range(1, 9))
    assert np.diff([each.predict([[0, 0, 0, 0]])[0] for each in forests]).all()

    def mixture(n_experts):
        return hornbeam.MixtureOfExpertsRegressor(n_experts=n_experts, max_iter=2).fit(X, y)

    small, large = mixture(8), mixture(64)
    expert = (small.n_parameters_ - small.n_active_parameters_) / (8 - 2)
    gate = small.n_parameters_ / 8 - expert
    assert large.n_parameters_ == 8 * small.n_parameters_
    assert large.n_active_parameters_ == small.n_active_parameters_ + 56 * gate
    assert 0 < gate < expert / 10

    weights, before = large.model_.members[0].experts.weights, large.predict(X[:2])
    is_idle = ~large.route(X[:2]).any(axis=0)
    weights[is_idle] = np.nan
    assert is_idle.sum() >= 60
    assert_allclose(large.predict(X[:2]), before)
    weights[~is_idle] = 0
    assert (large.predict(X[:2]) != before).all()


def test_each_of_lloyds_iterations_lowers_the_inertia():
    X = blobs(600, 2, 6, apart=3)[0]
    fits = [hornbeam.KMeans(6, init=X[:36:6], max_iter=n, tol=0).fit(X) for n in range(1, 7)]
    for before, after in pairwise(fits):
        moves = (after.cluster_centers_ - before.cluster_centers_)[before.labels_]
        after_moving = np.square(X - after.cluster_centers_[before.labels_]).sum()
        assert_allclose(before.inertia_, after_moving + np.square(moves).sum())
        assert after.inertia_ <= after_moving < before.inertia_


def test_what_pca_leaves_out_is_the_remaining_eigenvalues():
    X = decaying(300, 6)
    model = hornbeam.PCA(2).fit(X)
    lost = np.square(X - model.inverse_transform(model.transform(X))).sum()
    assert_allclose(lost, 299 * np.linalg.eigvalsh(np.cov(X.T))[:-2].sum())
