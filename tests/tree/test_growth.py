import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.team import Team
from hornbeam.tree import grower as grower_module
from hornbeam.tree.bands import BAND
from hornbeam.tree.dataset import build_dataset
from hornbeam.tree.grower import Grower
from hornbeam.tree.predictor import Predictor
from hornbeam.tree.settings import TreeSettings


def _problem(seed, n_rows=300, n_sparse=0):
    """Numbers with and without gaps, a category (column 3), and columns that are mostly zero."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(0, size, n_rows) for size in (200, 30, 2, 5)]).astype(float)
    X[rng.random(n_rows) < 0.2, 1] = X[rng.random(n_rows) < 0.1, 3] = np.nan
    rare = rng.integers(-3, 4, (n_rows, n_sparse)) * (rng.random((n_rows, n_sparse)) < 0.1)
    X = np.column_stack([X, rare])
    gradients = np.sin(np.nan_to_num(X, nan=rng.normal())).sum(axis=1) + rng.normal(size=n_rows)
    return X, gradients, rng.uniform(0.2, 2, n_rows)


def _grow(X, gradients, hessians, settings, n_threads=1, held_out=None):
    matrix, n_levels = Matrix(*X.shape, X, {3: X[:, 3]}), dict.fromkeys(range(X.shape[1]), 0)
    n_levels[3] = 5
    with Team(n_threads) as team:
        data = build_dataset(matrix, n_levels, team)
        grower = Grower(data, settings, team.board, held_out=held_out)
        grower.derivatives[::2], grower.derivatives[1::2] = gradients, hessians
        tree, gains = grower.grow(seed=1)
    predicted = np.zeros((len(X), 1))
    Predictor(tree, n_levels, {}).add_to(predicted, matrix)
    assert_array_equal(predicted[:, 0], tree.values[grower.leaf_of_row, 0])
    return predicted[:, 0], tree, gains, data


@pytest.mark.parametrize("seed", range(12))
def test_numeric_trees_match_the_slow_reference(seed):
    X, gradients, hessians = _problem(seed, n_sparse=seed % 2 * 25)
    X[:, 3] = 0
    leaves, depth, min_rows, l2 = 2 + 3 * seed, [99, 4][seed % 3 == 0], 1 + seed, seed % 4 * 1.5
    settings = TreeSettings(leaves, depth, min_rows, l2=l2)
    steps, _, _, data = _grow(X, gradients, hessians, settings)
    assert bool(len(data.by_row.sparse_cells)) == bool(seed % 2)
    limits = {"leaves": leaves, "depth": depth, "min_rows": min_rows, "l2": l2}
    assert_allclose(steps, reference.tree_steps(X, gradients, hessians, **limits), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_category_splits_match_a_search_of_every_subset(seed):
    X, gradients, hessians = _problem(seed)
    gradients += 3 * np.isin(X[:, 3], [1, 4])
    steps, tree, gains, _ = _grow(X, gradients, hessians, TreeSettings(12, min_rows=1))
    assert len(tree.level_sets) > 0
    expected = reference.tree_steps(X, gradients, hessians, leaves=12, categories=[3])
    assert_allclose(steps, expected, atol=1e-9)
    drop = (hessians * steps**2).sum() - gradients.sum() ** 2 / hessians.sum()
    assert_allclose(gains.sum(), drop, rtol=1e-8)


@pytest.mark.parametrize("max_leaves", [40, None])
def test_a_tree_is_the_same_with_no_room_to_keep_histograms(monkeypatch, max_leaves):
    problem, settings = _problem(0, 3000, 25), TreeSettings(max_leaves, min_rows=3)
    expected = _grow(*problem, settings)[0]
    monkeypatch.setattr(grower_module, "HISTOGRAM_BYTES", 0)
    assert_array_equal(_grow(*problem, settings, n_threads=3)[0], expected)


def test_a_table_too_long_for_the_cache_gives_its_leaves_exact_sums():
    X, gradients, hessians = _problem(0, 40_003, n_sparse=25)
    X = np.column_stack([X, np.random.default_rng(1).integers(0, 99, (len(X), 7))])
    gradients += np.sin(X[:, -7:] / 9).sum(axis=1)
    steps = _grow(X, gradients, hessians, TreeSettings(60))[0]
    values, leaf = np.unique(steps, return_inverse=True)
    assert len(values) == 60
    assert_allclose(values, -np.bincount(leaf, gradients) / np.bincount(leaf, hessians), atol=1e-8)


def test_held_out_rows_change_nothing_and_reach_their_leaves():
    X, gradients, hessians = _problem(0, 3000)
    held_out = np.arange(3000) % 3 == 0
    gradients[held_out] = 50
    steps = _grow(X, gradients, hessians, TreeSettings(), 2, held_out)[0]
    alone = _grow(X[~held_out], gradients[~held_out], hessians[~held_out], TreeSettings())[0]
    assert_allclose(steps[~held_out], alone, atol=1e-9)


def test_huge_gradients_leave_the_others_their_resolution():
    X, gradients, hessians = _problem(0)
    X[:, 2], X[:, 3] = np.arange(300) < 9, 0
    gradients[:9] *= 1e6
    expected = reference.tree_steps(X, gradients, hessians, leaves=40, min_rows=3)
    assert_allclose(
        _grow(X, gradients, hessians, TreeSettings(40, min_rows=3))[0], expected, atol=1e-6
    )


def test_a_leaf_counts_real_rows_whatever_their_hessians():
    X, gradients, _ = _problem(0, 2000)
    hessians = 10.0 ** np.random.default_rng(0).uniform(-12, 3, 2000)
    steps, tree, _, _ = _grow(X, gradients, hessians, TreeSettings(None, min_rows=17))
    sizes = np.unique(steps, return_counts=True)[1]
    assert sizes.min() == 17
    assert sorted(tree.nodes["cover"][tree.nodes["column"] < 0]) == sorted(sizes)


def test_a_threshold_lies_midway_through_a_nodes_empty_bins():
    X = np.zeros((100, 4))
    X[:, 0], X[:, 2] = np.arange(100), (np.arange(100) >= 20) & (np.arange(100) < 80)
    gradients = np.where(X[:, 2], 100, X[:, 0] > 50)
    tree = _grow(X, gradients, np.ones(100), TreeSettings(3, min_rows=1))[1]
    assert tree.nodes["threshold"][tree.nodes["column"] == 0].tolist() == [49.5]


@pytest.mark.parametrize("seed", range(4))
def test_random_cuts_keep_exact_leaves_on_any_number_of_threads(seed):
    X, gradients, hessians = _problem(seed, n_rows=3000, n_sparse=seed % 2 * 25)
    settings = TreeSettings(40, min_rows=7, has_random_cuts=True)
    steps = _grow(X, gradients, hessians, settings)[0]
    assert_array_equal(_grow(X, gradients, hessians, settings, n_threads=3)[0], steps)
    assert not np.allclose(steps, _grow(X, gradients, hessians, TreeSettings(40, min_rows=7))[0])
    values, leaf, sizes = np.unique(steps, return_inverse=True, return_counts=True)
    assert (len(values), sizes.min() >= 7) == (40, True)
    assert_allclose(values, -np.bincount(leaf, gradients) / np.bincount(leaf, hessians), atol=1e-9)


def test_rows_drawn_by_size_estimate_the_whole_and_cover_it():
    X, gradients, hessians = _problem(0, n_rows=40_000)
    gradients *= np.where(np.arange(len(X)) % 10, 0.05, 5)
    settings = TreeSettings(3, focus=0.3)
    steps, tree, _, _ = _grow(X, gradients, hessians, settings)
    assert_array_equal(_grow(X, gradients, hessians, settings, n_threads=3)[0], steps)
    values, leaf, sizes = np.unique(steps, return_inverse=True, return_counts=True)
    exact = -np.bincount(leaf, gradients) / np.bincount(leaf, hessians)
    assert 1e-6 < np.abs(values - exact).max() < 0.04
    assert sorted(tree.nodes["cover"][tree.nodes["column"] < 0]) == sorted(sizes)


@pytest.mark.parametrize(("rows_to_keep", "n_more"), [(0, 4), (400, 5), (400, 6), (10**6, 7)])
@pytest.mark.parametrize(
    "settings",
    [
        TreeSettings(30, min_rows=15),
        TreeSettings(None, max_depth=6, min_rows=2, feature_share=0.4, row_share=0.7),
        TreeSettings(40, min_rows=5, feature_share=0.8, has_random_cuts=True, focus=0.7),
    ],
)
def test_a_tree_is_the_same_when_tallied_in_bands(monkeypatch, settings, rows_to_keep, n_more):
    X, gradients, hessians = _problem(0, 2500, n_sparse=60)
    rng = np.random.default_rng(1)
    more = rng.integers(0, 40, (len(X), 2 * BAND + n_more)).astype(float)
    more[:, ::7] *= rng.random(more[:, ::7].shape) < 0.01
    more[more == 3] = np.nan
    X = np.column_stack([X, more])
    gradients += np.cos(np.nan_to_num(more)).sum(axis=1) + 2 * np.isin(X[:, 3], [1, 4])
    monkeypatch.setattr(grower_module, "is_wide", lambda data, n_seats: False)
    steps, tree, gains, _ = _grow(X, gradients, hessians, settings)

    monkeypatch.setattr(grower_module, "is_wide", lambda data, n_seats: True)
    monkeypatch.setattr(grower_module, "rows_to_keep", lambda data, limits: rows_to_keep)
    for n_threads in 1, 3:
        in_bands = _grow(X, gradients, hessians, settings, n_threads)
        assert_array_equal(in_bands[0], steps)
        assert_array_equal(in_bands[1].nodes["threshold"], tree.nodes["threshold"])
        assert_array_equal(in_bands[2], gains)
