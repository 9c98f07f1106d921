import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from hornbeam.data import edges as edges_module
from hornbeam.data.binning import Binner
from hornbeam.data.edges import column_edges, find_edges
from hornbeam.data.matrix import Matrix
from hornbeam.runtime.team import Team


@pytest.mark.parametrize("n_edges", [0, 1, 8, 9, 16, 17, 254])
@pytest.mark.parametrize("form", ["C", "F", "float32", "loose", "sparse"])
def test_bins_match_a_binary_search(n_edges, form):
    rng = np.random.default_rng(n_edges)
    edges = np.sort(rng.permutation(600)[:n_edges] - 300.0)
    X = rng.choice([*range(-310, 310), np.nan, np.inf, -np.inf, *[0] * 200], (3000, 2))
    base = {"F": np.asfortranarray(X), "float32": X.astype("f4"), "sparse": sparse.csc_array(X)}
    loose = {0: X[:, 0], 1: X[:, 1]} if form == "loose" else {}
    matrix = Matrix(3000, 2, None if loose else base.get(form, X), loose)
    out = np.full((1, 2005), 77, np.uint8)

    Binner([1], [edges], [False]).fill(matrix, (500, 2500), out, 5)

    values = X[500:2500, 1]
    assert_array_equal(out[0, 5:], np.where(np.isnan(values), 0, 1 + edges.searchsorted(values)))
    assert (out[0, :5] == 77).all()


@pytest.mark.parametrize("seed", range(20))
def test_few_distinct_values_each_get_a_bin(seed):
    rng = np.random.default_rng(seed)
    max_bins = int(rng.integers(2, 256))
    distinct = np.sort(rng.normal(size=rng.integers(max_bins // 2, max_bins + 1)))
    values = np.repeat(distinct, rng.zipf(1.7, len(distinct)).clip(max=5000))
    assert_array_equal(column_edges(values, None, max_bins), distinct[:-1] / 2 + distinct[1:] / 2)


def test_extreme_and_neighbouring_values_stay_apart():
    values = np.array([-np.inf, -1.7e308, 1, np.nextafter(1, 2), 1.6e308, 1.7e308, np.inf])
    assert column_edges(values, None, 255).searchsorted(values).tolist() == list(range(7))


def test_a_common_value_takes_one_bin_and_the_rest_share_evenly():
    values = np.append(np.zeros(50_000), np.random.default_rng(0).normal(size=10_000))
    counts = np.sort(np.bincount(column_edges(values, None, 101).searchsorted(values)))
    assert (len(counts), counts[-1]) == (101, 50_000)
    assert 98 <= counts[1] <= counts[-2] <= 102


def test_weights_place_edges_as_repeated_rows_do():
    rng = np.random.default_rng(0)
    values, repeats = rng.normal(size=3000), rng.integers(1, 5, 3000)
    weighted = column_edges(values, repeats / repeats.mean(), 255)
    assert_array_equal(weighted, column_edges(values.repeat(repeats), None, 255))


def test_a_flag_too_rare_for_the_sample_is_still_found(monkeypatch):
    monkeypatch.setattr(edges_module, "SAMPLE_ROWS", 10)
    X = np.zeros((5000, 1))
    X[1234] = 1
    assert find_edges(Matrix(5000, 1, X, {}), [0], None, 255, Team(1))[0].tolist() == [0.5]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_sparse_columns_have_the_edges_of_dense_ones(monkeypatch, is_weighted):
    monkeypatch.setattr(edges_module, "_BATCH_CELLS", 1000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12)).round(2) + 0.001
    X[rng.random(X.shape) < 0.05] = np.nan
    X[rng.random(X.shape) >= np.linspace(0, 1, 12)] = 0  # from an empty column to a full one
    weights, loose = rng.uniform(0.1, 2, 400) if is_weighted else None, {4: rng.normal(size=400)}
    dense, stored = (
        find_edges(Matrix(400, 12, base, loose), [11, *range(10)], weights, 30, Team(1))
        for base in (X, sparse.csc_array(X))
    )
    assert [each.tolist() for each in stored] == [each.tolist() for each in dense]
