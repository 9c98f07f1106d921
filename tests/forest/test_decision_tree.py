import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, numbers
from sklearn import tree as theirs

from hornbeam import DecisionTreeClassifier, DecisionTreeRegressor, InputError, theory

IMPURITY = {
    "gini": theory.gini,
    "entropy": theory.entropy,
    "squared_error": np.var,
    "absolute_error": theory.mean_absolute_deviation,
}


def _problem(criterion, n_rows, seed=0):
    """Columns that take each path of the search: continuous, few values, many ties."""
    X, y = numbers(n_rows, seed)
    X = np.column_stack([X[:, 0], X[:, 1].round(1), X[:, 2].round(2), X[:, 3] > 0])
    is_number = criterion.endswith("error")
    return X.astype(np.float32).astype(float), y if is_number else classes_of(y, 4)


def _both(criterion, **settings):
    name = "DecisionTreeRegressor" if criterion.endswith("error") else "DecisionTreeClassifier"
    ours = DecisionTreeRegressor if criterion.endswith("error") else DecisionTreeClassifier
    settings["criterion"] = criterion
    return ours(**settings), getattr(theirs, name)(random_state=0, **settings)


def _scores(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def _nodes_with_rows(model, X):
    nodes, pending = model.model_.members[0].trees.nodes, [(0, np.arange(len(X)))]
    while pending:
        index, rows = pending.pop()
        node = nodes[index]
        if node["column"] >= 0:
            values = X[rows, node["column"]]
            is_left = np.where(np.isnan(values), node["missing_left"], values <= node["threshold"])
            pending += [(node["child"], rows[is_left]), (node["child"] + 1, rows[~is_left])]
            yield rows, is_left


def _cost(criterion, y, is_left):
    return sum(len(side) * IMPURITY[criterion](side) for side in (y[is_left], y[~is_left]))


@pytest.mark.parametrize("criterion", IMPURITY)
def test_every_split_is_as_good_as_the_one_scikit_learn_makes_there(criterion):
    X, y = _problem(criterion, 5000)
    model, stump = _both(criterion)[0].fit(X, y), _both(criterion, max_depth=1)[1]
    checked = [
        each
        for i, each in enumerate(_nodes_with_rows(model, X))
        if i % 40 == 0 or len(each[0]) > 300
    ]
    assert len(checked) > 30
    for rows, is_left in checked:
        their_left = stump.fit(X[rows], y[rows]).apply(X[rows]) == 1
        costs = (_cost(criterion, y[rows], each) for each in (is_left, their_left))
        assert_allclose(*costs, rtol=1e-8, atol=1e-9)
    assert_allclose(model.predict(X), y)


@pytest.mark.parametrize("criterion", IMPURITY)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_samples_leaf": 150},
        {"min_weight_fraction_leaf": 0.1},
        {"min_samples_split": 0.2},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.02},
    ],
)
def test_a_limited_weighted_tree_is_scikit_learns(criterion, limits):
    X, y = _problem(criterion, 1200)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    ours, expected = (each.fit(X, y, weights) for each in _both(criterion, **limits))
    assert (ours.get_n_leaves(), ours.get_depth()) == (
        expected.get_n_leaves(),
        expected.get_depth(),
    )
    assert_allclose(_scores(ours, X), _scores(expected, X), atol=1e-9)
    assert_allclose(ours.feature_importances_, expected.feature_importances_, atol=1e-7)
    assert len(set(zip(ours.apply(X), expected.apply(X), strict=True))) == ours.get_n_leaves()


@pytest.mark.parametrize("criterion", IMPURITY)
@pytest.mark.parametrize("seed", range(3))
def test_missing_values_go_to_the_better_side(criterion, seed):
    X, y = _problem(criterion, 90, seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.25] = np.nan
    model = _both(criterion, min_samples_leaf=2, max_depth=4)[0].fit(X, y)
    for rows, is_left in _nodes_with_rows(model, X):
        options = [
            (column <= bound) | (np.isnan(column) & missing_left)
            for column in X[rows].T
            for bound in np.unique(column)
            for missing_left in (False, True)
        ]
        costs = [
            _cost(criterion, y[rows], each) for each in options if 2 <= each.sum() <= len(rows) - 2
        ]
        assert_allclose(_cost(criterion, y[rows], is_left), min(costs), atol=1e-8)


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
def test_a_category_is_divided_in_the_best_of_all_ways(criterion):
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 7, 300)
    y = rng.normal(size=7)[levels] + rng.normal(size=300)
    y = y if criterion == "squared_error" else y > 0
    X = pd.DataFrame({"kind": [None if each == 0 else f"k{each}" for each in levels]})
    leaves = _both(criterion, max_depth=1)[0].fit(X, y).apply(X)
    sets = (each for size in (1, 2, 3) for each in itertools.combinations(range(7), size))
    best = min(_cost(criterion, y, np.isin(levels, each)) for each in sets)
    assert_allclose(_cost(criterion, y, leaves == 1), best)


def test_a_split_that_gains_nothing_is_made_for_the_sake_of_the_next():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert DecisionTreeClassifier().fit(X, [0, 1, 1, 0]).predict(X).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("criterion", IMPURITY)
def test_a_weight_is_a_repeated_row(criterion):
    X, y = _problem(criterion, 200)
    counts, new = np.random.default_rng(0).integers(0, 4, 200), _problem(criterion, 200, 1)[0]
    weighted = _both(criterion, max_depth=4)[0].fit(X, y, counts)
    repeated = _both(criterion, max_depth=4)[0].fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(_scores(weighted, new), _scores(repeated, new), atol=1e-9)


@pytest.mark.parametrize("criterion", IMPURITY)
def test_the_pruning_path_is_scikit_learns(criterion):
    X, y = _problem(criterion, 900)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    models = _both(criterion, max_depth=3)
    ours, expected = (each.cost_complexity_pruning_path(X, y, weights) for each in models)
    assert_allclose(ours.ccp_alphas, expected.ccp_alphas, atol=1e-8)
    assert_allclose(ours.impurities, expected.impurities, atol=1e-8)


def test_the_text_uses_the_users_words():
    X = pd.DataFrame(
        {
            "light": ["red", "amber", "green", "green", "green", "green"] * 2,
            "speed (km/h)": [10, 10, 10, 20, 90, np.nan] * 2,
        }
    )
    tree = DecisionTreeClassifier().fit(X, ["stop", "stop", "go", "go", "slow", "slow"] * 2)
    assert sorted(tree.to_text().splitlines()) == [
        "light in {amber, red}: stop (100% of 4 rows)",
        "light in {green}",
        "|   speed (km/h) <= 55: go (100% of 4 rows)",
        "|   speed (km/h) > 55 or missing: slow (100% of 4 rows)",
    ]
    assert "light in {green}: … (8 rows)" in tree.to_text(max_depth=1)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.to_datetime(["2026-01-01", "2026-01-03"]), "a <= 2026-01-02: 1 (1 row)"),
        ([False, True], "a is false: 1 (1 row)"),
        ([10**10, 10**10 + 1], "a <= 10000000000.5: 1 (1 row)"),
        ([37.77491, 37.77492], "a <= 37.774915: 1 (1 row)"),
        (np.float32([1.9, 3.0]), "a <= 2.45: 1 (1 row)"),
        (pd.to_datetime(["2026-01-01", "2026-01-02"]), "a <= 2026-01-01 12:00:00 UTC: 1 (1 row)"),
        ([3, np.nan], "a is present: 1 (1 row)"),
        ([3, 3], "always: 1.5 (2 rows)"),
    ],
)
def test_the_text_of_each_kind_of_column(column, expected):
    text = DecisionTreeRegressor().fit(pd.DataFrame({"a": column}), [1, 2]).to_text()
    assert text.splitlines()[0] == expected


def test_a_tree_as_deep_as_its_rows():
    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    tree = DecisionTreeClassifier().fit(X, y)
    assert_array_equal(tree.predict(X), y)
    assert tree.get_depth() == 2999
    assert len(tree.to_text().splitlines()) == 2 * 2999


def test_the_other_tasks_criterion_is_refused():
    with pytest.raises(InputError, match=r"criterion must be 'gini'.*got 'squared_error'"):
        DecisionTreeClassifier(criterion="squared_error").fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("seed", range(5))
def test_each_price_on_the_pruning_path_prunes(seed):
    X, y = numbers(40, seed)
    alphas = DecisionTreeRegressor().cost_complexity_pruning_path(X, y).ccp_alphas
    sizes = [DecisionTreeRegressor(ccp_alpha=each).fit(X, y).get_n_leaves() for each in alphas]
    assert (np.diff(sizes) < 0).all()
    assert sizes[-1] == 1
