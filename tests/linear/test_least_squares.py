import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import hornbeam
from hornbeam import LinearRegression, Ridge
from hornbeam.linear import least_squares, refinement


def problem(n_rows=300, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n_rows, n_columns))
    return X, X @ rng.normal(size=n_columns) + rng.normal(size=n_rows), rng.uniform(0.2, 3, n_rows)


def by_svd(X, y, weights=None, alpha=0.0, fit_intercept=True):
    """The shortest of the best coefficients."""
    weights = np.ones(len(y)) if weights is None else weights
    if fit_intercept:
        X, y = (each - np.average(each, axis=0, weights=weights) for each in (X, y))
    left, values, right = np.linalg.svd(X * np.sqrt(weights)[:, None], full_matrices=False)
    factors = np.where(values > 1e-10 * values[0], values / (values**2 + alpha + 1e-300), 0)
    return right.T @ (factors * (left.T @ (y * np.sqrt(weights))))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [0.0, 7.0])
@pytest.mark.parametrize("shape", [(300, 6), (20, 40), (30, 150), (2, 1)])
def test_tall_and_wide_tables_get_the_shortest_optimum(shape, alpha, fit_intercept):
    X, y, weights = problem(*shape)
    model = Ridge(alpha, fit_intercept=fit_intercept).fit(X, y, weights)
    assert_allclose(model.coef_, by_svd(X, y, weights, alpha, fit_intercept), atol=1e-9)
    errors = model.predict(X) - y
    assert_allclose(errors, X @ model.coef_ + model.intercept_ - y, atol=1e-9)
    assert (weights @ errors if fit_intercept else model.intercept_) == pytest.approx(0, abs=1e-8)
    objective = (weights @ errors**2 + alpha * model.coef_ @ model.coef_) / 2 / weights.sum()
    assert model.loss_curve_[-1] == pytest.approx(objective, abs=1e-9)


@pytest.mark.parametrize("alpha", [0.0, 2.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_wide_sparse_table_is_solved_by_steps(alpha, fit_intercept):
    X = sparse.random_array((120, 3000), density=0.01, rng=0, format="csr")
    y = np.random.default_rng(0).normal(size=120)
    model = Ridge(alpha, fit_intercept=fit_intercept, tol=1e-9).fit(X, y)
    assert model.n_iter_ > 5
    assert_allclose(model.coef_, by_svd(X.toarray(), y, None, alpha, fit_intercept), atol=1e-7)


@pytest.mark.parametrize("alpha", [0.0, 1e-9, 3.0])
@pytest.mark.parametrize("n_columns", [6, 120])
def test_collinear_columns_and_repeated_rows_get_the_least_norm(alpha, n_columns):
    X, y, _ = problem(50, n_columns)
    X, y = np.column_stack([X, 10 * X[:, 0], X[:, 1] - X[:, 2], np.full(50, 0.1)]), y
    X, y = np.vstack([X, X[:5]]), np.append(y, y[:5] + 1)
    assert_allclose(Ridge(alpha).fit(X, y).coef_, by_svd(X, y, None, alpha), atol=1e-6)


def test_a_copied_column_of_a_huge_unit_leaves_one_of_a_tiny_unit_alone():
    X, y, _ = problem(n_columns=2)
    plain = LinearRegression().fit(X, y).coef_
    model = LinearRegression().fit(X[:, [0, 0, 1]] * [1e9, 1e9, 1e-9], y)
    assert_allclose(model.coef_, plain[[0, 0, 1]] / [2e9, 2e9, 1e-9], rtol=1e-9)


def test_a_float32_total_of_other_columns_is_collinear():
    X, y, _ = problem()
    X = np.column_stack([X, X[:, 0] + X[:, 1]])
    assert_allclose(LinearRegression().fit(X.astype(np.float32), y).coef_, by_svd(X, y), atol=1e-5)


@pytest.mark.parametrize("as_table", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_scales_and_offsets_cost_no_digits(as_table):
    X, y, _ = problem()
    X = np.round(X * 64) / 64
    scales, offsets = np.array([1e7, 1e-9, 1e9, 1, 1, 1]), np.array([1.7e9, 0, 0, 1e10, -1e9, 0])
    plain, table = LinearRegression().fit(X, y), as_table(X * scales + offsets)
    model = LinearRegression().fit(table, y + 1e9)
    assert_allclose(model.coef_ * scales, plain.coef_, atol=1e-7)
    assert_allclose(model.predict(table) - 1e9, plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_the_seconds_between_two_timestamps_are_found(alpha):
    rng = np.random.default_rng(0)
    start, seconds = 1.6e9 + rng.integers(0, 10**8, 500), rng.integers(0, 10, 500)
    X = np.column_stack([start, start + seconds, start])
    model = Ridge(alpha).fit(X, 2.0 * seconds)
    assert_allclose(model.coef_, [-1, 2, -1], rtol=1e-3 if alpha else 1e-7)


def test_a_polynomial_of_high_degree_is_recovered():
    powers = np.linspace(0, 1, 200)[:, None] ** np.arange(1, 11)
    assert_allclose(LinearRegression().fit(powers, powers.sum(axis=1)).coef_, 1, rtol=1e-6)


@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_a_scaled_target_or_scaled_weights_give_the_same_fit(factor):
    X, y, weights = problem()
    plain = LinearRegression().fit(X, y, weights).coef_
    assert_allclose(LinearRegression().fit(X, y * factor, weights * factor).coef_, plain * factor)
    assert_allclose(Ridge(factor).fit(X, y, weights * factor).coef_, by_svd(X, y, weights, 1.0))


def test_constant_columns_alone_predict_the_mean():
    model = LinearRegression().fit([[0.3, 1], [0.1 + 0.2, 1], [0.3, 1]], [1, 2, 6])
    assert (model.coef_.tolist(), model.intercept_) == ([0, 0], 3)


@pytest.mark.parametrize("shape", [(300, 6), (20, 150)])
@pytest.mark.parametrize("n_targets", [2, 9])
def test_each_of_several_targets_is_fitted_as_if_alone(shape, n_targets):
    X, _, weights = problem(*shape)
    targets = np.random.default_rng(1).normal(size=(len(X), n_targets))
    model = Ridge().fit(X, pd.DataFrame(targets), weights)
    peer = linear_model.Ridge().fit(X, targets, weights)
    assert_allclose(model.coef_, peer.coef_, atol=1e-9)
    assert_allclose(model.predict(X), peer.predict(X), atol=1e-9)
    assert_allclose(model.predict(np.nan * X[:2])[0], np.average(targets, 0, weights), atol=1e-9)


@pytest.mark.parametrize("alpha", [0.0, 30.0])
def test_positive_coefficients_meet_their_optimality_conditions(alpha):
    X, y, _ = problem(n_columns=10)
    model = Ridge(alpha, positive=True).fit(X, y)
    gradient, is_held = X.T @ (model.predict(X) - y) + alpha * model.coef_, model.coef_ == 0
    assert is_held.any()
    assert (model.coef_ >= 0).all()
    assert (gradient[is_held] > 0).all()
    assert_allclose(gradient[~is_held], 0, atol=1e-8)


def test_residuals_for_intervals_are_those_of_leaving_each_row_out(monkeypatch):
    X, y, weights = problem(25)
    kept = []
    monkeypatch.setattr(
        "hornbeam.validation.intervals.calibrate", lambda _, rows: kept.append(rows)
    )
    Ridge(2.0).fit(X, y, weights).model_.intervals.settled()
    others = ~np.eye(25, dtype=bool)
    refits = [linear_model.Ridge(2.0).fit(X[rows], y[rows], weights[rows]) for rows in others]
    expected = [refit.predict(row[None])[0] for refit, row in zip(refits, X, strict=True)]
    assert_allclose(kept[0].predicted, expected)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (LinearRegression(), (600, 200)),
        (LinearRegression(), (8000, 3)),
        (LinearRegression(solver="gd"), (600, 3)),
        (Ridge(), (200, 300)),
    ],
)
def test_intervals_cover_new_rows_even_if_the_table_changes_after_the_fit(model, shape):
    X, y, _ = problem(shape[0] + 2000, shape[1])
    model.fit(X[2000:], y[2000:])
    X[2000:] = y[2000:] = 0
    lower, upper = model.predict_interval(X[:2000]).T
    assert 0.86 < np.mean((lower <= y[:2000]) & (y[:2000] <= upper)) < 0.96


@pytest.mark.parametrize("shape", [(200, 80), (110, 230)])
def test_intervals_cover_new_rows_when_every_training_row_has_a_copy(shape):
    shares = []
    for seed in range(8):  # with so few rows, chance moves one table's share by two points
        X, y, _ = problem(shape[0] + 500, shape[1], seed)
        model = Ridge().fit(np.tile(X[500:], (2, 1)), np.tile(y[500:], 2))
        lower, upper = model.predict_interval(X[:500]).T
        shares.append(np.mean((lower <= y[:500]) & (y[:500] <= upper)))
    assert 0.87 < np.mean(shares) < 0.95


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_a_target_of_one_column_gives_scikit_learns_shapes(name):
    X, y, _ = problem()
    model, peer = (getattr(each, name)().fit(X, y[:, None]) for each in (hornbeam, linear_model))
    assert_allclose(model.coef_, peer.coef_, strict=True)
    assert_allclose(model.predict(X), peer.predict(X), strict=True)
    assert model.predict_interval(X).shape == (len(X), 2)


def test_each_target_can_have_its_own_alpha():
    X, y, _ = problem()
    targets, alphas = np.column_stack([y, -y, y**2]), np.array([100, 0, 100])
    model, peer = Ridge(alphas).fit(X, targets), linear_model.Ridge(alphas).fit(X, targets)
    assert_allclose(model.predict(X), peer.predict(X))
    with pytest.raises(ValueError, match="3 values for 1 target"):
        model.fit(X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [1, 1e-3, 1e-6])
def test_a_wide_sparse_table_with_a_weak_penalty_reaches_the_optimum(alpha):
    rng = np.random.default_rng(0)
    X = rng.random((60, 3000)) * (rng.random((60, 3000)) < 0.03) * rng.lognormal(0, 1, 3000)
    y = rng.normal(size=60)
    expected = by_svd(X, y, None, alpha)
    errors = Ridge(alpha).fit(sparse.csr_array(X), y).coef_ - expected
    assert np.linalg.norm(errors) < 1e-3 * np.linalg.norm(expected)


@pytest.fixture
def is_refined(monkeypatch):
    """Let a small table be multiplied in float32. Gives, for each fit, whether that sufficed."""
    outcomes = []

    def solve(*arguments):
        outcomes.append(bool(found := refinement.solve_by_refinement(*arguments)))
        return found

    monkeypatch.setattr(refinement, "scatter_cost", lambda size: 1e9)
    monkeypatch.setattr(least_squares, "solve_by_refinement", solve)
    return outcomes


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("shape", "alpha"), [((300, 41), 0.0), ((3000, 15), 7.0), ((500, 7), 0.0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float32_products_are_refined_to_every_digit(
    dtype, shape, alpha, fit_intercept, is_refined
):
    X, y, weights = problem(*shape)
    X, targets = (X + 3 * X[:, :1]).astype(dtype), np.column_stack([y, 1e-9 * y**2])
    model = Ridge(alpha, fit_intercept=fit_intercept).fit(X, targets, weights)
    assert is_refined == [True]
    for coefs, target in zip(model.coef_, targets.T, strict=True):
        expected = by_svd(X.astype(float), target, weights, alpha, fit_intercept)
        assert_allclose(coefs, expected, rtol=0, atol=1e-11 * np.abs(expected).max())
    errors = model.predict(X) - targets
    assert_allclose(weights @ errors * fit_intercept, 0, atol=1e-8)
    objective = (weights @ errors**2).sum() + alpha * (model.coef_**2).sum()
    assert model.loss_curve_[-1] == pytest.approx(objective / 2 / weights.sum(), rel=1e-11)


@pytest.mark.parametrize(
    ("change", "suits_float32"),
    [
        (lambda X: X[:, 0] * 1e9 + 1e15, True),
        (lambda X: X[:, 0] * 1e-9, True),
        (lambda X: X[:, 0] * 1e-30, False),
        (lambda X: X[:, 0] * 1e30, False),
        (lambda X: X[:, 1] - X[:, 2], False),
        (lambda X: X[:, 1] + 1e-3 * X[:, 0], False),
        (lambda X: 0 * X[:, 0], False),
    ],
)
@pytest.mark.parametrize("n_rows", [60, 600])
def test_float32_products_never_cost_a_hard_column_digits(n_rows, change, suits_float32, request):
    X, y, _ = problem(n_rows)
    X[:, 0] = change(X)
    expected = LinearRegression().fit(X, y).coef_
    is_refined = request.getfixturevalue("is_refined")
    assert_allclose(LinearRegression().fit(X, y).coef_, expected, rtol=1e-11)
    assert is_refined == [suits_float32]
