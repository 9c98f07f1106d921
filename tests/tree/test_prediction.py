import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, numbers, regressor
from scipy import sparse

from hornbeam import DecisionTreeRegressor, RandomForestClassifier, RandomForestRegressor
from hornbeam.tree.sweep_plan import can_sweep


def _table(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    X[:, 3], X[:, 4] = rng.integers(0, 255, n_rows), rng.integers(0, 3, n_rows)
    X[rng.random(X.shape) < 0.08] = np.nan
    X[::37, 1], X[::41, 1] = np.inf, -np.inf
    return X, np.sin(np.nan_to_num(X, nan=2, posinf=4, neginf=5) * 3).sum(axis=1) + np.isnan(
        X[:, 2]
    )


@pytest.mark.parametrize("leaves", [2, 63, 256, 257])
def test_every_route_matches_a_recursive_walk(leaves):
    model = regressor(max_leaf_nodes=leaves, min_samples_leaf=2, categorical_features=[3, 4])
    model.set_params(n_estimators=1, warm_start=True)
    for rounds in range(3, 13, 3):  # new data brings new thresholds: more than a byte can number
        model.set_params(n_estimators=rounds).fit(*_table(rounds, 6000))
    new = _table(0, 700)[0]
    new[::9, 4] = 7  # an unseen level
    member, rows = model.model_.members[0], model.model_.encode(new).dense()
    trees = member.trees
    assert can_sweep(trees) == (leaves <= 256)

    predicted = model.predict(new)
    expected = [
        sum(reference.leaf_sum(trees, root, row) for root in trees.starts[:-1]) for row in rows
    ]
    assert_allclose(predicted, member.baseline + expected, rtol=0, atol=1e-12)
    few_at_a_time = np.concatenate([model.predict(new[i : i + 7]) for i in range(0, 700, 7)])
    assert_array_equal(few_at_a_time, predicted)


@pytest.mark.parametrize("rounds", [1, 6, 50])
def test_the_trees_of_several_classes_are_swept_as_they_are_walked(rounds):
    X, y = numbers()
    model = classifier(n_estimators=rounds, max_leaf_nodes=5).fit(X, classes_of(y, 3))
    walked = np.concatenate([model.decision_function(X[i : i + 6]) for i in range(0, len(X), 6)])
    assert_array_equal(model.decision_function(X), walked)


def test_a_value_on_a_threshold_goes_left():
    model = regressor().fit([[0.0], [1.0]] * 20, [0, 1] * 20)
    on, past = 0.5, np.nextafter(0.5, 1)
    for n_rows in 1, 100:
        assert model.predict(np.full((n_rows, 1), on))[0] < 0.1
        assert model.predict(np.full((n_rows, 1), past))[0] > 0.9


def test_threads_predict_the_same(any_thread_count):
    X, y = _table(0, 60_000)
    model = regressor(n_jobs=1).fit(X[:2000], y[:2000])
    assert_array_equal(model.predict(X), model.set_params(n_jobs=5).predict(X))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e12, 1), (0, 1e-60), (0, 1e60)])
@pytest.mark.parametrize("n_trees", [1, 2])  # one descends, and two march
def test_deep_trees_are_exact_where_float32_is_not(shift, scale, n_trees):
    rng = np.random.default_rng(0)
    X = (rng.integers(0, 2, (1500, 2)) * 1e9 + rng.integers(0, 900, (1500, 2)) + shift) * scale
    forest = RandomForestRegressor(n_trees).fit(X, rng.normal(size=1500))
    trees = forest.model_.members[0].trees
    assert not can_sweep(trees)
    on = rng.choice(trees.nodes["threshold"], (300, 2))
    new = np.vstack([X[:300], on, np.nextafter(on, np.inf), [[np.nan, np.inf], [-np.inf, np.nan]]])
    leaves = [[reference.leaf_sum(trees, root, row) for root in trees.starts[:-1]] for row in new]
    assert_array_equal(forest.predict(new), np.mean(leaves, axis=1))


def test_one_tree_reads_any_layout_where_it_lies():
    X, y = _table(0, 500)
    X = X.astype(np.float32)
    tree = DecisionTreeRegressor().fit(X, y)
    expected = [reference.leaf_sum(tree.model_.members[0].trees, 0, row) for row in X.astype(float)]
    frozen = np.broadcast_to(X, X.shape)
    for rows in X, frozen, np.asfortranarray(X, np.float64), X.repeat(2, axis=1)[:, ::2]:
        assert_array_equal(tree.predict(rows), expected)


def test_sparse_rows_skip_to_the_leaves_that_dense_ones_reach(monkeypatch):
    monkeypatch.setattr("hornbeam.tree.skipping._CACHED_NODES", 2000)
    rng = np.random.default_rng(0)
    shares = 0.9 / np.arange(1, 201)  # as with words: a few are common, and most are rare
    X = np.where(rng.random((2400, 200)) < shares, rng.normal(size=(2400, 200)), 0)
    y = X.sum(axis=1)
    X[(X != 0) & (rng.random(X.shape) < 0.05)] = np.nan
    forest, new = RandomForestRegressor(5).fit(X[:1200], y[:1200]), X[1200:]
    assert_array_equal(forest.predict(sparse.csr_array(new)), forest.predict(new))
    assert len(forest.model_.members[0].predictor._chains) > 1


def test_skipping_gives_no_pure_leaf_a_row_of_all_the_classes():
    X = sparse.csr_array(1.0 * (np.random.default_rng(0).random((1500, 300)) < 0.02))
    forest = RandomForestClassifier(8).fit(X, np.arange(1500) % 500)
    expected = forest.predict_proba(X[:50].toarray())
    assert_array_equal(forest.predict_proba(X[:50]), expected)
    member = forest.model_.members[0]
    (chains,) = member.predictor._chains
    assert np.shares_memory(chains.trees.values, member.trees.values)
