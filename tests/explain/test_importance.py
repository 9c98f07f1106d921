import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor, rmse
from scipy import sparse

from hornbeam import InputError, KMeans, RandomForestClassifier, permutation_importance
from hornbeam.explain.importance import Shuffling
from hornbeam.explain.rows import drawn_by_weight


@pytest.fixture(scope="module")
def fitted():
    return regressor(n_estimators=60).fit(*numbers(1500))


def test_it_nears_the_rise_over_every_pair_of_rows(fitted):
    X, y = numbers(120, seed=1)
    found = permutation_importance(fitted, X, y, n_repeats=300)
    assert found.loss == pytest.approx(rmse(fitted.predict(X), y))
    for column in range(4):
        pairs = X.repeat(len(X), axis=0)
        pairs[:, column] = np.tile(X[:, column], len(X))
        rise = rmse(fitted.predict(pairs), y.repeat(len(X))) - found.loss
        assert found.mean[column] == pytest.approx(rise, rel=0.02, abs=0.002)
    assert [name for name, _, _ in found.ranked()] == ["x0", "x2", "x1", "x3"]


def test_the_standard_error_is_the_spread_over_fresh_samples(fitted):
    runs = [permutation_importance(fitted, *numbers(400, s), n_repeats=2) for s in range(1, 61)]
    spread = np.std([each.mean for each in runs], axis=0)
    assert_allclose(np.mean([each.standard_error for each in runs], axis=0), spread, rtol=0.35)


def test_noise_with_many_values_gets_near_zero():
    X, y = mixed(3000)
    rng = np.random.default_rng(0)
    X = X.assign(noise=rng.normal(size=3000), tag=rng.integers(0, 900, 3000).astype(str))
    y = np.array(["low", "mid", "top"])[classes_of(y + rng.normal(size=3000), 3)]
    for model in classifier(), RandomForestClassifier(n_estimators=60):
        found = permutation_importance(model.fit(X[:2000], y[:2000]), X[2000:], y[2000:])
        assert found.names == list(X.columns)
        assert found.metric == "log_loss"
        assert found.ranked()[0][0] == "colour"
        assert (np.abs(found.mean[-2:]) < 0.05 * found.mean.max()).all()


def test_weights_count_as_repeated_rows_and_zero_as_none(fitted):
    X, y = numbers(300, seed=2)
    weights = np.where(np.abs(X[:, 0]) < 0.5, 6, np.arange(300) % 2)
    weighted = permutation_importance(fitted, X, y, sample_weight=weights, n_repeats=100)
    copies = X.repeat(weights, axis=0), y.repeat(weights)
    repeated = permutation_importance(fitted, *copies, n_repeats=40)
    assert_allclose(weighted.mean, repeated.mean, rtol=0.05, atol=0.005)
    kept = weights > 0
    same = permutation_importance(
        fitted, X[kept], y[kept], sample_weight=weights[kept] * 1e6, n_repeats=100
    )
    assert_allclose(weighted.mean, same.mean)


def test_equal_weights_draw_a_permutation():
    drawn = drawn_by_weight(np.full(1000, 1 / 1000), 1000, np.random.default_rng(0))
    assert_array_equal(np.sort(drawn), np.arange(1000))


def test_every_kind_of_array_gives_the_same(fitted):
    X, y = numbers(200, seed=3)
    X = np.where(X > 0, X, 0).astype(np.float32)
    expected = permutation_importance(fitted, X.astype(np.float64), y).mean
    for same in X, np.asfortranarray(X), sparse.csr_array(X):
        assert_array_equal(permutation_importance(fitted, same, y).mean, expected)


def test_an_offset_is_part_of_the_prediction(fitted):
    X, y = numbers(300, seed=4)
    shifted = permutation_importance(fitted, X, y + 50 * X[:, 3], offset=50 * X[:, 3], max_rows=99)
    assert_allclose(shifted.mean, permutation_importance(fitted, X, y, max_rows=99).mean)


def test_a_budget_limits_the_rows(fitted):
    X, y = numbers(3000, seed=5)
    model = fitted.model_
    found = Shuffling(model, model.encode(X), y, budget=2000).importance()
    assert found.n_rows == 500
    assert found.ranked()[0][0] == "x0"


def test_mistakes_are_named(fitted):
    X, y = numbers(50)
    with pytest.raises(InputError, match="n_repeats"):
        permutation_importance(fitted, X, y, n_repeats=0)
    with pytest.raises(InputError, match="49 values for 50 rows"):
        permutation_importance(fitted, X, y[1:])
    with pytest.raises(InputError, match="not KMeans"):
        permutation_importance(KMeans(), X, y)
