import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from hornbeam import LinearRegression, LogisticRegression
from hornbeam.linear import logistic

pytestmark = pytest.mark.filterwarnings("error")


def problem(n_rows=400, n_columns=6, n_classes=2, density=None):
    rng = np.random.default_rng(n_classes)
    if density:
        X = sparse.random_array((n_rows, n_columns), density=density, rng=0, format="csr") * 3
    else:
        X = rng.normal(1, 1, (n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    scores = X @ rng.normal(0, 0.5, (n_columns, n_classes))
    y = (scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X, y, rng.uniform(0.2, 3, n_rows)


def violation(model, X, y, weights):
    """How far the least subgradient of the mean objective is from 0."""
    slopes = model.predict_proba(X) - (y[:, None] == model.classes_)
    slopes = slopes[:, -len(model.coef_) :] * weights[:, None]
    coefs, l1 = model.coef_.T, model.l1_ratio / model.C
    gradient = X.T @ slopes + (1 - model.l1_ratio) / model.C * coefs
    least = np.where(coefs == 0, gradient - gradient.clip(-l1, l1), gradient + l1 * np.sign(coefs))
    of_intercepts = np.abs(slopes.sum(axis=0)).max() * model.fit_intercept
    return max(np.abs(least).max(), of_intercepts) / weights.sum()


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("C", "l1_ratio"), [(1, 0), (np.inf, 0), (0.05, 1), (0.05, 0.5)])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_solutions_meet_their_optimality_conditions(n_classes, C, l1_ratio, fit_intercept):
    X, y, weights = problem(n_classes=n_classes)
    model = LogisticRegression(C=C, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    assert violation(model.fit(X, y, weights), X, y, weights) < 2e-5
    assert violation(model.set_params(tol=1e-8).fit(X, y, weights), X, y, weights) < 1e-8


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(
    "shape", [(1000, 4000, 2, 0.004), (600, 3000, 3, 0.004), (3000, 40, 30), (60, 400, 2)]
)
def test_so_do_those_with_many_columns_or_classes(shape, l1_ratio):
    X, y, weights = problem(*shape)
    model = LogisticRegression(C=0.5, l1_ratio=l1_ratio).fit(X, y, weights)
    assert violation(model, X, y, weights) < 3e-4
    assert (model.coef_ == 0).any() or not l1_ratio


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5, 1: 0.5}])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_objective_is_scikit_learns(n_classes, class_weight):
    X, y, weights = problem(n_classes=n_classes)
    settings = {"C": 0.03, "class_weight": class_weight, "solver": "newton-cholesky", "tol": 1e-10}
    model = LogisticRegression(**settings).fit(X, y, weights)
    peer = linear_model.LogisticRegression(**settings).fit(X, y, weights)
    assert_allclose(model.coef_, peer.coef_, atol=1e-8)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-8)
    assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-7)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"alpha": 4}, {"C": 0.25}),
        ({"penalty": None}, {"C": np.inf}),
        ({"penalty": "l1", "solver": "liblinear"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": 0.5}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.5}, {"l1_ratio": 0.5}),
    ],
)
def test_a_penalty_has_several_spellings(one, other):
    X, y, _ = problem()
    assert_array_equal(*(LogisticRegression(**each).fit(X, y).coef_ for each in (one, other)))


@pytest.mark.parametrize("as_table", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scales_and_offsets_change_nothing(n_classes, as_table):
    X, y, _ = problem(n_classes=n_classes)
    X = np.round(X * 64) / 64
    table = as_table(X * [1e7, 1e-9, 1e9, 1, 1, 1] + [1.7e9, 0, 0, 1e10, -1e9, 0])
    plain, model = (LogisticRegression(C=np.inf).fit(each, y) for each in (X, table))
    assert_allclose(model.predict_proba(table), plain.predict_proba(X), atol=5e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_seconds_between_two_timestamps_are_found(l1_ratio):
    rng = np.random.default_rng(0)
    start, seconds = 1.6e9 + rng.integers(0, 3 * 10**7, 3000), rng.integers(0, 20, 3000)
    y = seconds + 2 * rng.logistic(size=3000) > 10
    model = LogisticRegression(l1_ratio=l1_ratio).fit(np.column_stack([start, start + seconds]), y)
    assert_allclose(model.coef_, [[-0.5, 0.5]], rtol=0.1)


@pytest.mark.parametrize(("C", "scale"), [(np.inf, 1), (1, 1e8)])
def test_collinear_columns_get_the_least_norm(C, scale):
    X, y, _ = problem(n_classes=3)
    plain = LogisticRegression(C=np.inf).fit(X, y).coef_
    X = np.column_stack([X, 3 * X[:, 0], np.full(len(X), 0.1)]) * scale
    expected = np.column_stack([plain[:, 0] / 10, plain[:, 1:], plain[:, 0] * 0.3, 0 * plain[:, 0]])
    assert_allclose(LogisticRegression(C=C).fit(X, y).coef_ * scale, expected, atol=2e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_classes_stop_with_a_warning(n_classes):
    X = problem()[0]
    y = X[:, :n_classes].argmax(axis=1)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.score(X, y) == 1
    assert model.n_iter_[0] < 100
    assert LogisticRegression().fit(X * 1e9, y).score(X * 1e9, y) == 1


@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_running_out_of_steps_warns(solver):
    with pytest.warns(ConvergenceWarning, match="max_iter=1,"):
        assert LogisticRegression(solver=solver, max_iter=1).fit(*problem()).n_iter_ == [1]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row_is_fitted(n_classes):
    X, y, _ = problem(1000)
    y = y * (n_classes - 2)
    y[7] = 9
    model = LogisticRegression().fit(X, y)
    assert model.classes_[-1] == 9
    assert violation(model, X, y, np.ones(1000)) < 1e-5


def test_a_rehearsal_on_a_few_rows_leads_to_the_same_optimum(monkeypatch):
    X, y, weights = problem(40_000, 3)
    X[:, 2] = np.arange(len(X)) % 4001 == 1  # a level that the few rows miss
    plain = LogisticRegression().fit(X, y, weights)
    monkeypatch.setattr(logistic, "_WORTH_REHEARSING", 0)
    model = LogisticRegression().fit(X, y, weights)
    assert model.loss_curve_[0] < plain.loss_curve_[0]
    losses = [log_loss(y, each.predict_proba(X), sample_weight=weights) for each in (model, plain)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-6)


def test_a_warm_start_begins_where_the_last_fit_ended():
    X, y, _ = problem(n_classes=3)
    model = LogisticRegression(warm_start=True).fit(X, y)
    assert model.n_iter_ > 3
    assert model.fit(X, y).n_iter_ <= 2
    assert model.fit(X[:, :3], y).coef_.shape == (3, 3)


def test_a_probability_of_a_half_is_the_second_class():
    model = LogisticRegression(solver="gd").fit([[1.0], [1.0]], [0, 1])
    assert model.predict_proba([[1.0]]).tolist() == [[0.5, 0.5]]
    assert model.predict([[1.0]]) == [1]


@pytest.mark.parametrize("as_table", [np.asarray, sparse.csr_array])
def test_gradient_descent_is_the_textbook_update_on_standardised_columns(as_table):
    X, y, _ = problem()
    X = X * [1, 1e3, 1e-3, 1, 1, 1] + [0, 0, 0, 1e6, 0, 0]
    standard = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    theta, losses = np.zeros(7), []
    for _ in range(25):
        theta -= 0.1 * standard.T @ (1 / (1 + np.exp(-standard @ theta)) - y) / len(y)
        losses.append(np.mean(np.logaddexp(0, standard @ theta) - y * (standard @ theta)))
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(solver="gd", C=np.inf, max_iter=25).fit(as_table(X), y)
    assert_allclose(model.coef_[0], theta[1:] / X.std(axis=0), rtol=1e-7)
    assert_allclose(model.loss_curve_, losses, rtol=1e-9)


@pytest.mark.parametrize("rate", [1, 1e3, 1e90])
@pytest.mark.parametrize("model", [LogisticRegression(C=0.1, l1_ratio=0.5), LinearRegression()])
def test_gradient_descent_backs_off_from_too_high_a_rate(model, rate):
    X, y, _ = problem()
    best = model.set_params(solver="auto").fit(X, y).coef_
    model.set_params(solver="gd", learning_rate=rate).fit(X, y)
    assert (np.diff(model.loss_curve_) <= 1e-12).all()
    assert_allclose(model.coef_, best, atol=3e-3)


def test_gradient_descent_has_a_penalty_only_if_asked():
    X, y, _ = problem()
    with pytest.warns(ConvergenceWarning):
        plain, free, penalised = (
            LogisticRegression(solver="gd", max_iter=30, **more).fit(X / 100, y).coef_
            for more in ({}, {"C": np.inf}, {"penalty": "l2"})
        )
    assert_array_equal(plain, free)
    assert np.abs(penalised).sum() < np.abs(free).sum() / 10


@pytest.mark.parametrize("seed", range(12))
def test_heavy_tails_and_rare_levels_reach_the_optimum_with_no_penalty(seed):
    rng = np.random.default_rng(seed)
    levels = np.eye(20)[np.minimum(rng.zipf(1.7, 400), 20) - 1]
    X = np.hstack([np.exp(1.5 * rng.normal(size=(400, 8))), levels])
    y = (X @ rng.normal(size=(28, 5)) + rng.gumbel(size=(400, 5))).argmax(axis=1)
    X, weights = X / (X.std(axis=0) + 1), np.exp(2 * rng.normal(size=400))
    model = LogisticRegression(C=np.inf).fit(X, y, weights)
    assert violation(model, X, y, weights) < model.tol


def test_a_wide_table_far_from_0_reaches_the_optimum_with_no_intercept():
    X, y, weights = problem(500, 3000, density=0.01)
    X = sparse.hstack([X, 1e3 + problem(500, 3)[0]], format="csr")
    model = LogisticRegression(fit_intercept=False).fit(X, y, weights)
    best = LogisticRegression(fit_intercept=False, tol=1e-7).fit(X, y, weights)
    assert violation(best, X, y, weights) < 1e-4
    assert_allclose(model.predict_proba(X), best.predict_proba(X), atol=5e-3)


def test_gradient_descent_warns_of_separable_classes():
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(solver="gd").fit([[1], [2], [5], [6]], [0, 0, 1, 1])


def test_l1_ends_where_a_column_gives_many_classes_away():
    rng = np.random.default_rng(0)
    y, levels = np.minimum(rng.geometric(0.2, 1000), 16), np.minimum(rng.zipf(1.5, (3, 1000)), 15)
    X = np.hstack([y[:, None], rng.normal(size=(1000, 4)), *np.eye(15)[levels - 1]])
    model = LogisticRegression(l1_ratio=1, max_iter=600).fit(X, y)
    assert violation(model, X, y, np.ones(1000)) < model.tol


def objective(scores, y, coefs, C):
    """With all its digits, however sure the rows are."""
    scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
    leads = scores - np.take_along_axis(scores, y[:, None], axis=1)
    np.put_along_axis(leads, y[:, None], -np.inf, axis=1)
    return np.log1p(np.exp(leads).sum(axis=1)).sum() + np.vdot(coefs, coefs) / 2 / C


def least_objective(X, y, C, n_outputs):
    """By Newton's method with an exact Hessian, in the few directions that the rows span."""
    left, values, _ = np.linalg.svd(X, full_matrices=False)
    Z, l2 = np.column_stack([left * values, np.ones(len(y))]), np.append(0 * values + 1 / C, 0)
    coefs, is_own = np.zeros((len(l2), n_outputs)), np.eye(y.max() + 1)[y, -n_outputs:]
    for _ in range(120):
        p = softmax(Z @ coefs, axis=1) if n_outputs > 1 else expit(Z @ coefs)
        gradient = Z.T @ (p - is_own) + l2[:, None] * coefs
        bends = p[:, :, None] * (np.eye(n_outputs) - p[:, None, :])
        hessian = np.einsum("ni,nk,nj->ikj", Z, bends.reshape(len(y), -1), Z, optimize=True)
        hessian = hessian.reshape(len(l2), n_outputs, n_outputs, -1).transpose(0, 1, 3, 2)
        hessian = hessian.reshape(coefs.size, -1) + np.diag(l2.repeat(n_outputs))
        hessian += 1e-12 * np.diag(hessian.diagonal())
        coefs -= np.linalg.solve(hessian, gradient.ravel()).reshape(coefs.shape) / 2
    return objective(Z @ coefs, y, coefs[:-1], C)


@pytest.mark.parametrize(
    ("as_table", "n_classes", "n_copies", "C"),
    [
        (sparse.csr_array, 2, 1, 1e9),
        (sparse.csr_array, 3, 1, 1e9),
        (np.asarray, 3, 1, 1e12),
        (sparse.csr_array, 2, 2, 1e3),  # copies of a row can differ in class
    ],
)
def test_a_wide_table_with_a_very_weak_penalty_reaches_the_optimum(
    as_table, n_classes, n_copies, C
):
    rng = np.random.default_rng(0)
    X = rng.random((30, 6000)) * (rng.random((30, 6000)) < 0.05) * rng.lognormal(0, 1, 6000)
    X, y = np.tile(X, (n_copies, 1)), rng.integers(n_classes, size=30 * n_copies)
    model = LogisticRegression(C=C).fit(as_table(X), y)
    found = objective(X @ model.coef_.T + model.intercept_, y, model.coef_, C)
    assert found == pytest.approx(least_objective(X, y, C, len(model.coef_)), rel=model.tol, abs=0)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_long_separable_table_with_a_very_weak_penalty_takes_few_steps(l1_ratio):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(5000, 20))
    y = (X @ rng.normal(size=20) > 0) * 1
    model = LogisticRegression(C=1e12, l1_ratio=l1_ratio, max_iter=120).fit(X, y)
    assert violation(model, X, y, np.ones(5000)) < 1e-2 / model.C
