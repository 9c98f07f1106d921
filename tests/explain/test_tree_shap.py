import pickle
import threading
import time
import tracemalloc
from _thread import interrupt_main
from dataclasses import replace
from itertools import product
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import classes_of, classifier, mixed, numbers, regressor
from scipy import sparse

import hornbeam
from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.pairs import Operation, Pair
from hornbeam.explain import exact
from hornbeam.explain.shap import expected_value, shap_values, shap_values_of
from hornbeam.model.pooling import Average
from hornbeam.runtime import staffing
from hornbeam.tree.format import LEAF, NUMERIC


def outputs_by_subset(member, row, subsets):
    """The mean output when only a subset's columns are known, for every subset."""
    trees, marks = member.trees, member.feature_map.unknown_marks(member.schema)

    def under(index):
        node = trees.nodes[index]
        column, child = node["column"], node["child"]
        if column == LEAF:
            return trees.values[child]
        left, right = under(child), under(child + 1)
        covers = trees.nodes["cover"][child : child + 2].astype(float)
        blended = (covers[0] * left + covers[1] * right) / covers.sum()
        if row[column] == marks.get(column):
            return blended
        if np.isnan(row[column]):
            goes_left = node["missing_left"]
        elif node["level_set"] == NUMERIC:
            goes_left = row[column] <= node["threshold"]
        else:
            bits = trees.level_sets[node["level_set"]].view(np.uint8)
            goes_left = np.unpackbits(bits, bitorder="little")[int(row[column]) + 1]
        return np.where(subsets[:, [column]], left if goes_left else right, blended)

    total = np.tile(member.baseline, (len(subsets), 1))
    for start, output in zip(trees.starts, trees.outputs, strict=False):
        total[:, output : output + trees.values.shape[1]] += under(start)
    return total / trees.n_trees if isinstance(member, Average) else total


def brute_force(model, X):
    """Shapley's sum over all subsets of the inner columns, and the output for the empty one."""
    (member,), n_columns = model.members, len(model.schema.fields)
    rows = member.feature_map.apply(model.encode(X)).dense()
    n = rows.shape[1]
    subsets = np.array(list(product([False, True], repeat=n)))
    weights = np.array([factorial(k) * factorial(n - k - 1) / factorial(n) for k in range(n)])
    sources = [[column] for column in range(n_columns)]
    sources += [each.sources for each in member.feature_map.pairs]
    sources += [[each.source] for each in member.feature_map.statistics]
    values = np.zeros((len(rows), n_columns, model.n_outputs))
    for row, its_values in zip(rows, values, strict=True):
        outputs = outputs_by_subset(member, row, subsets)
        for inner, has in enumerate(subsets.T):
            value = weights[subsets[~has].sum(axis=1)] @ (outputs[has] - outputs[~has])
            its_values[list(sources[inner])] += value / len(sources[inner])
    return values, outputs[0]


def awkward_rows(X):
    rows = X[:6].astype({"count": float}).copy()
    rows.loc[0, ["colour", "shop"]] = "unseen"
    rows.loc[1, ["size", "count", "colour", "shop", "day"]] = None
    rows.loc[2, ["size", "count"]] = np.inf, -np.inf
    return rows


MODELS = {
    "boosted numbers": (lambda: regressor(n_estimators=4, min_samples_leaf=3), 0),
    "boosted pair of classes": (lambda: classifier(n_estimators=4), 2),
    "boosted classes": (lambda: classifier(n_estimators=2), 3),
    "tree": (lambda: hornbeam.DecisionTreeRegressor(min_samples_leaf=4), 0),
    "forest of two classes": (lambda: hornbeam.RandomForestClassifier(n_estimators=2), 2),
    "extra trees of classes": (lambda: hornbeam.ExtraTreesClassifier(n_estimators=1), 3),
    "adaboost": (lambda: hornbeam.AdaBoostClassifier(n_estimators=8, max_depth=3), 3),
}


@pytest.mark.parametrize("n_shops", [200, 700])  # level sets of four words; statistics
@pytest.mark.parametrize("name", MODELS)
def test_values_are_shapleys(name, n_shops):
    (build, n_classes), (X, y) = MODELS[name], mixed(700, n_shops=n_shops)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    model = build().fit(X, classes_of(y, n_classes) if n_classes else y, weights).model_
    rows = awkward_rows(X)
    values, expected = brute_force(model, rows)
    assert_allclose(shap_values(model, model.encode(rows)), values, atol=1e-12)
    assert_allclose(expected_value(model), expected, atol=1e-12)
    assert_allclose(values.sum(axis=1) + expected, model.scores(rows), atol=1e-12)
    for output in range(model.n_outputs):
        one = shap_values_of(output, model, model.encode(rows))
        assert_allclose(one, values[..., output], atol=1e-12)


def test_a_pair_of_columns_is_shared_between_them():
    X, _ = numbers()
    ratio = Pair(Operation.RATIO, (0, 2), (0.0, 0.0), (1.0, 1.0))
    inner = np.column_stack([X, ratio.of(X[:, 0], X[:, 2])])
    fitted = regressor(n_estimators=3).fit(inner, np.tanh(inner[:, 4]) + X[:, 1]).model_
    schema = replace(fitted.schema, fields=fitted.schema.fields[:4])
    member = replace(fitted.members[0], schema=schema, feature_map=FeatureMap(pairs=(ratio,)))
    model = replace(fitted, schema=schema, members=(member,))
    assert_allclose(shap_values(model, model.encode(X[:5])), brute_force(model, X[:5])[0])


def assert_adds_up(estimator, X, scores):
    values = estimator.shap_values(X)
    assert values.shape == (len(scores), X.shape[1], *scores.shape[1:])
    assert_allclose(values.sum(axis=1) + estimator.expected_value_, scores, atol=1e-10)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_automatic_boosting_adds_up(n_classes):
    X, y = mixed(400)
    rows = mixed(150, seed=1, n_shops=800)[0]
    if n_classes:
        model = classifier(n_estimators="auto").fit(X, classes_of(y, n_classes))
        assert_adds_up(model, rows, model.decision_function(rows))
    else:
        model = regressor(n_estimators="auto").fit(X, y)
        assert_adds_up(model, rows, model.predict(rows))


def test_paths_of_a_hundred_columns_add_up():
    X = sparse.eye_array(120, format="csr")
    tree = hornbeam.DecisionTreeRegressor().fit(X, np.random.default_rng(0).normal(size=120))
    assert tree.get_depth() > 100
    assert_adds_up(tree, X, tree.predict(X))


def test_more_classes_than_a_word_has_bits_add_up():
    X, y = numbers(800)
    forest = hornbeam.RandomForestClassifier(n_estimators=3).fit(X, classes_of(y, 130))
    assert_adds_up(forest, X[:40], forest.predict_proba(X[:40]))


def test_extreme_weights_add_up():
    X, y = numbers(300)
    weights = 10.0 ** np.random.default_rng(0).uniform(-12, 12, 300)
    tree = hornbeam.DecisionTreeRegressor().fit(X, y, weights)
    assert_adds_up(tree, X, tree.predict(X))


def test_no_split_or_no_row_gives_zeros():
    X, y = numbers(50)
    flat = regressor().fit(X, np.full(50, 3.0))
    assert_array_equal(flat.shap_values(X), np.zeros((50, 4)))
    assert flat.expected_value_ == pytest.approx(3)
    assert regressor().fit(X, y).shap_values(X[:0]).shape == (0, 4)


def test_values_depend_on_no_other_row_thread_or_copy(any_thread_count, monkeypatch, tmp_path):
    X, y = mixed(1300)
    model = classifier(n_estimators=5, n_jobs=1).fit(X, classes_of(y, 3))
    monkeypatch.setattr(staffing, "_STEPS_PER_THREAD", 1)
    monkeypatch.setattr(exact, "_RUN_STEPS", 200)
    assert_adds_up(model, X, model.decision_function(X))
    values = model.shap_values(X)
    assert_array_equal(model.set_params(n_jobs=3).shap_values(X), values)
    assert_array_equal(model.shap_values(X[77:78]), values[77:78])
    model.save(tmp_path / "model")
    for copy in hornbeam.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.shap_values(X[X.columns[::-1]][:50]), values[:50])


def test_working_memory_does_not_grow_with_the_rows():
    X, y = numbers(100_000)
    model = regressor(n_estimators=2).fit(X[:500], y[:500])
    model.shap_values(X[:1])
    tracemalloc.start()
    values = model.shap_values(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes + 1_500_000


def test_ctrl_c_stops_every_thread_between_jobs(any_thread_count, hears_ctrl_c, monkeypatch):
    X, y = numbers(1000)
    model, calls = regressor(n_estimators=300, n_jobs=2).fit(X, y), []

    def slowly(*arguments):
        calls.append(None)
        if len(calls) == 6:
            interrupt_main()
        time.sleep(0.005)

    monkeypatch.setattr(exact, "add_trees", slowly)
    monkeypatch.setattr(exact, "_RUN_STEPS", 100)
    n_threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        model.shap_values(X)
    assert len(calls) < 100
    assert threading.active_count() == n_threads
