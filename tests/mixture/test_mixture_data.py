"""Tables as people really have them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixed, numbers, rmse
from scipy import sparse
from sklearn.metrics import r2_score

from hornbeam import MixtureOfExpertsClassifier as Classifier
from hornbeam import MixtureOfExpertsRegressor as Regressor
from hornbeam.errors import InputError

both_experts = pytest.mark.parametrize("expert", ["mlp", "linear"])


@both_experts
def test_a_frame_is_read_by_name_with_every_kind_of_column(expert):
    (X, y), (X_new, y_new) = mixed(3000), mixed(seed=1)
    model = Regressor(expert=expert).fit(X, y)
    assert model.score(X_new, y_new) > 0.92
    shuffled = X_new[X_new.columns[::-1]].assign(extra=1).astype({"colour": "category"})
    assert_array_equal(model.predict(shuffled), model.predict(X_new))
    with pytest.raises(InputError, match="'count'"):
        model.predict(X_new.drop(columns="count"))


def test_a_number_lies_between_two_knots():
    x = np.random.default_rng(0).lognormal(0, 2, (500, 1))
    model = Regressor(max_iter=1).fit(x, x[:, 0]).model_
    encoder, new = model.members[0].encoder, np.vstack([x, [[-1], [1e9]]])
    _, starts, columns, values = encoder.inputs(model.encode(new), 0, len(new))
    used = slice(starts[-1])
    shares = sparse.csr_array((values[used], columns[used], starts)).toarray()
    knots = encoder.book.knots[0, : shares.shape[1]]
    assert_allclose(knots[[0, 4, 8]], [x.min(), np.median(x), x.max()], rtol=0.02)
    assert_allclose(shares @ knots / shares.sum(axis=1), new[:, 0].clip(x.min(), x.max()), 1e-6)


def test_unseen_levels_and_gaps_are_neutral():
    rng = np.random.default_rng(0)
    level = rng.choice(3, 2000, p=[0.6, 0.3, 0.1])
    X = pd.DataFrame({"kind": np.array(["a", "b", "c"])[level], "size": rng.normal(size=2000)})
    model = Regressor().fit(X, 10.0 * level + 3 * X["size"])
    new = pd.DataFrame({"kind": ["z", None, "b"], "size": [0, 0, np.nan]})
    assert_allclose(model.predict(new), [5, 5, 10], atol=2)


@pytest.mark.parametrize("n_rows", [60, 300, 3000])
def test_categories_alone_are_learned_with_their_interaction(n_rows):
    codes = np.random.default_rng(0).integers(2, size=(n_rows, 2))
    X, y = pd.DataFrame(codes).astype(str), codes[:, 0] ^ codes[:, 1]
    for seed in range(3):
        assert Classifier(random_state=seed).fit(X, y).score(X, y) == 1


def test_a_gap_can_carry_a_signal():
    X, _ = numbers()
    is_gap = X[:, 1] > 0.5
    X = np.where(is_gap, np.nan, X[:, 0])[:, None]
    assert Classifier().fit(X, is_gap).score(X, is_gap) == 1


@pytest.mark.parametrize(
    ("shift", "scale"), [(0, 1e-9), (0, 1e9), (1e10, 1), (0, 1e-100), (0, 1e100)]
)
def test_the_units_of_columns_and_targets_do_not_matter(shift, scale):
    X, y = (np.round(each * 64) for each in numbers())
    expected = Regressor(max_iter=3).fit(X, y).predict(X)
    moved = X * scale + shift
    predicted = Regressor(max_iter=3).fit(moved, y * scale + shift).predict(moved)
    assert rmse((predicted - shift) / scale, expected) < 1e-3 * y.std()


@both_experts
def test_odd_columns_do_no_harm(expert):
    X, y = numbers(2000)
    X[:5, 3], X[5:8, 3], X[8, 3] = np.inf, -np.inf, 1e300
    X = np.column_stack([X, np.ones(2000), np.full(2000, np.nan), np.full(2000, np.inf)])
    model = Regressor(expert=expert).fit(X, y)
    assert model.score(X, y) > 0.9
    assert np.isfinite(model.predict(np.full((2, 7), [[1e140], [-np.inf]]))).all()


def test_a_heavy_tailed_column_keeps_its_detail():
    z = np.random.default_rng(0).normal(size=4000)
    X, y = np.exp(5 * z)[:, None], np.sin(2 * z)
    assert Regressor().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_few_huge_targets_leave_the_rest_their_resolution(sign):
    X, y = numbers(4000)
    is_huge = np.arange(4000) % 200 == 0
    X, y = np.column_stack([X, is_huge]), np.where(is_huge, sign * 1e6, y)
    predicted = Regressor().fit(X[:3000], y[:3000]).predict(X[3000:])
    is_huge, y = is_huge[3000:], y[3000:]
    assert r2_score(y[~is_huge], predicted[~is_huge]) > 0.95
    assert_allclose(predicted[is_huge], sign * 1e6, rtol=0.01)


def test_huge_targets_that_nothing_foretells_still_count_in_the_mean():
    X, y = numbers(4000)
    y[::50] = 1e6
    assert_allclose(Regressor().fit(X, y).predict(numbers(4000, seed=1)[0]).mean(), 2e4, rtol=0.2)


def test_a_constant_target_and_constant_columns():
    X, y = numbers()
    assert_array_equal(Regressor().fit(X, np.full(600, 7.0)).predict(X), 7)
    assert_allclose(Regressor().fit(0 * X, y).predict(X), y.mean(), atol=0.2)


@pytest.mark.parametrize(("n_levels", "n_rows"), [(300, 3000), (100_000, 12_000)])
def test_many_levels_are_learned_only_as_far_as_they_recur(n_levels, n_rows):
    rng = np.random.default_rng(0)
    level, x = rng.integers(n_levels, size=2 * n_rows), rng.normal(size=2 * n_rows)
    y = x + rng.normal(size=n_levels)[level] + rng.normal(0, 0.3, 2 * n_rows)
    X = np.column_stack([level, x])
    model = Regressor(categorical_features=[0]).fit(X[:n_rows], y[:n_rows])
    # Knowing every level would leave 0.3, and knowing none 1.04.
    assert rmse(model.predict(X[n_rows:]), y[n_rows:]) < (0.55 if n_levels == 300 else 1.05)
    assert model.n_parameters_ < 100_000


@pytest.mark.parametrize("n_columns", [30, 3000])
def test_sparse_at_fit_and_dense_at_predict(n_columns):
    rng = np.random.default_rng(0)
    X = sparse.random_array((1500, n_columns), density=5 / n_columns, rng=rng).toarray()
    X[:, :3], X[:, 3] = rng.random((1500, 3)) * (rng.random((1500, 3)) < 0.5), rng.choice(3, 1500)
    X[:, 4] = 1e10 + rng.integers(10, size=1500)
    y = 5 * X[:, :3].sum(axis=1) + (X[:, 3] == 1) + (X[:, 4] - 1e10)
    X[0, 5] = np.nan
    model = Regressor(categorical_features=[3]).fit(sparse.csr_array(X[:1200]), y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.9
    expected = model.predict(sparse.coo_array(X[:50]))
    assert_array_equal(model.predict(X[:50]), expected)
    assert_array_equal(model.predict(pd.DataFrame(X[:50])), expected)
    for row in X[:1], sparse.csr_array(X[:1]):
        assert_array_equal(model.predict(row), expected[:1])


def test_only_the_ratios_of_weights_matter_and_0_is_absence():
    X, y = numbers()
    weights = np.random.default_rng(0).integers(0, 3, 600)
    expected = Regressor(max_iter=3).fit(X, y, weights).predict(X)
    for factor in 1e-6, 1e6:
        assert_allclose(
            Regressor(max_iter=3).fit(X, y, factor * weights).predict(X), expected, 1e-3
        )
    kept = weights > 0
    without = Regressor(max_iter=3).fit(X[kept], y[kept], weights[kept])
    assert_array_equal(without.predict(X), expected)


def test_weights_move_the_answer():
    X, y = np.tile([[0.0], [0.0], [1.0], [1.0]], (500, 1)), np.tile([0, 1], 1000)
    weights = np.tile([1, 3, 3, 1], 500)
    assert_allclose(Regressor().fit(X, y, weights).predict([[0], [1]]), [0.75, 0.25], atol=0.05)
    shares = Classifier(class_weight={0: 1, 1: 4}).fit(X, y).predict_proba([[0], [1]])
    assert_allclose(shares[:, 1], 0.8, atol=0.05)


@both_experts
def test_thirty_rows_are_enough_for_a_clear_signal(expert):
    X, X_new = numbers(30)[0], numbers(seed=1)[0]
    assert Regressor(expert=expert).fit(X, X[:, 0]).score(X_new, X_new[:, 0]) > 0.85
    assert Classifier(expert=expert).fit(X, X[:, 0] > 0).score(X_new, X_new[:, 0] > 0) > 0.85


@pytest.mark.parametrize("n_common", [1, 2])
def test_a_class_of_one_row(n_common):
    X, _ = numbers(1000)
    y = (X[:, 0] > 0) * (n_common - 1)
    y[7] = 9
    model = Classifier().fit(X, y)
    shares = model.predict_proba(numbers(seed=1)[0])
    assert model.classes_[-1] == 9
    assert 0 < shares[:, -1].mean() < 0.01
    assert model.score(X, y) > 0.97
