import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn import metrics

from hornbeam.losses.choice import choose_loss
from hornbeam.losses.evaluation import Rows
from hornbeam.losses.quantiles import group_quantiles
from hornbeam.runtime.team import new_board

N = 2500


def _half(metric):
    return lambda y, s, w: metric(y, np.exp(s[0]), sample_weight=w) / 2


ORACLES = {
    "squared_error": lambda y, s, w: metrics.mean_squared_error(y, s[0], sample_weight=w),
    "absolute_error": lambda y, s, w: metrics.mean_absolute_error(y, s[0], sample_weight=w),
    "quantile": lambda y, s, w: metrics.mean_pinball_loss(y, s[0], sample_weight=w, alpha=0.3),
    "poisson": _half(metrics.mean_poisson_deviance),
    "gamma": _half(metrics.mean_gamma_deviance),
    2: lambda y, s, w: metrics.log_loss(y, special.expit(s[0]), sample_weight=w),
    4: lambda y, s, w: metrics.log_loss(y, special.softmax(s.T, axis=1), sample_weight=w),
}


def _bind(name, held_out=None, weights=None):
    rng = np.random.default_rng(0)
    classes = np.arange(name) if isinstance(name, int) else None
    targets = rng.gamma(2, size=N) if classes is None else rng.integers(0, name, N) * 1.0
    if name == "poisson":
        targets = targets.round()
    weights = rng.uniform(0.1, 2, N) if weights is None else weights
    rows = Rows(targets, weights, np.zeros(0, bool) if held_out is None else held_out)
    loss = name if classes is None else "log_loss"
    objective = choose_loss(loss, 0.3, classes, [targets])[1](rows, new_board(2), True)
    return objective, rng.normal(size=(4 if name == 4 else 1, N))


@pytest.mark.parametrize("name", ORACLES)
def test_values_match_scikit_learns_metrics(name):
    held_out = np.arange(N) % 4 == 0
    objective, scores = _bind(name, held_out)
    y, w = objective.rows[:2]
    expected = [ORACLES[name](y[i], scores[:, i], w[i]) for i in (~held_out, held_out)]
    assert_allclose(np.divide(objective.assess(scores), objective.total_weights()), expected)


@pytest.mark.parametrize("name", ORACLES)
def test_derivatives_match_finite_differences(name):
    objective, scores = _bind(name, weights=np.where(np.arange(N) == 7, 3.0, 0.0))
    nudge, pairs = np.zeros_like(scores), np.empty(2 * N)
    nudge[-1, 7] = step = 1e-4
    below, above, at = (objective.assess(scores + sign * nudge)[0] for sign in (-1, 1, 0))
    objective.derive(objective.board, scores, len(scores) - 1, pairs)

    factor = 0.5 if name == "squared_error" else 1
    assert_allclose(pairs[14], factor * (above - below) / (2 * step), rtol=1e-6)
    curvature = factor * (above - 2 * at + below) / step**2 * (4 / 3 if name == 4 else 1)
    assert_allclose(pairs[15], 3 if objective.refits_leaves else curvature, rtol=1e-4)


@pytest.mark.parametrize("name", ORACLES)
def test_no_constant_beats_the_best_one_given_offsets(name):
    objective, offsets = _bind(name)
    best = offsets + objective.best_constant(offsets)[:, None]
    lowest = objective.assess(best)[0]
    for step in -1e-3, 1e-3:
        assert objective.assess(best + step * np.eye(len(best), 1))[0] > lowest


@pytest.mark.parametrize("quantile", [0.01, 0.25, 0.5, 0.9])
def test_group_quantiles_match_numpy_on_repeated_rows(quantile):
    rng = np.random.default_rng(0)
    values, repeats = rng.integers(0, 40, 900) * 1.0, rng.integers(0, 4, 900)
    groups = (60 * rng.random(900) ** 2).astype(np.uint32)
    found = group_quantiles(new_board(3), values, repeats / 7, quantile, groups, 61)
    for group in range(61):
        members = values[groups == group].repeat(repeats[groups == group])
        expected = np.quantile(
            members if len(members) else 0, quantile, method="averaged_inverted_cdf"
        )
        assert found[group] == expected
