import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hornbeam.data.design import Design
from hornbeam.data.encoding import survey
from hornbeam.data.moments import column_moments
from hornbeam.data.products import times, transposed_times
from hornbeam.data.scatter import scatter_moments
from hornbeam.data.table import as_table
from hornbeam.runtime.team import Team

FRAME = pd.DataFrame(
    {
        "size": [1, None, 3, 8],
        "colour": ["red", None, "blue", "red"],
        "flag": [True, False, True, True],
        "day": pd.to_datetime(["2026-01-01", "2026-01-01", "2026-01-03", "2026-01-03"]),
    }
)


def learn(X, standardize=False, categorical=None, weights=None):
    return survey(as_table(X), categorical, weights, Team(1)).encoding(standardize)


def test_each_kind_of_column():
    encoding = learn(FRAME)
    names = ["size", "colour=blue", "colour=red", "colour=(missing)", "flag", "day"]
    assert encoding.layout.names == names
    rows = encoding.encode(FRAME).dense
    assert_array_equal(
        rows[:, :5], [[1, 0, 1, 0, 1], [4, 0, 0, 1, 0], [3, 1, 0, 0, 1], [8, 0, 1, 0, 1]]
    )
    assert_allclose(rows[:, 5] - rows[0, 5], [0, 0, 2, 2])


def test_standardising_scales_numbers_and_leaves_levels_and_constants():
    X = FRAME.assign(constant=[0.1, 0.1, None, 0.1])
    rows = learn(X, standardize=True).encode(X).dense
    assert_allclose(rows.std(axis=0)[[0, 4, 5]], 1)
    assert set(rows[:, 1:4].ravel()) == {0, 1}
    assert_allclose(rows[:, 6], 0.1)


def test_an_unseen_level_and_a_new_gap_get_the_weighted_mean():
    encoding = learn(FRAME[["flag", "colour"]], weights=np.array([1.0, 2, 1, 4]))
    rows = encoding.encode(pd.DataFrame({"colour": ["green"], "flag": [None]})).dense
    assert_allclose(rows, [[6 / 8, 1 / 8, 5 / 8, 2 / 8]])


def test_many_levels_stay_sparse_and_come_last():
    X = pd.DataFrame(
        {"shop": [f"s{row % 2000:04}" for row in range(4000)], "size": np.arange(4000)}
    )
    found = survey(as_table(X), None, None, Team(1))
    assert found.layout.names[:2] == ["size", "shop=s0000"]
    assert (found.design.dense.shape, found.design.sparse.nnz) == ((4000, 1), 4000)
    assert_array_equal(found.design.sparse.indices, np.arange(4000) % 2000)


def test_a_sparse_matrix_with_gaps_and_codes_encodes_as_its_dense_copy():
    X = np.array([[0, 2, 0.0], [1, 0, np.nan], [0, 7, 6], [0, 2, 0]])
    given = sparse.csr_array(X)
    expected = [[0, 0, 1, 0, 0], [1, 1, 0, 0, 2], [0, 0, 0, 1, 6], [0, 0, 1, 0, 0]]
    for table in X, given:
        assert_array_equal(learn(table, categorical=[1]).encode(table).to_array(), expected)
    assert_array_equal(given.toarray(), X)


@pytest.mark.parametrize("shape", [(3, 1), (5, 9), (70_001, 3), (2101, 67)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_are_woven_into_rows(shape, dtype):
    X = np.random.default_rng(0).random(shape, dtype)
    for given in list(X.T), np.asfortranarray(X), X[::-1][::-1], X.repeat(2, axis=1)[:, ::2]:
        found = scatter_moments(design := Design(given), None, Team(1))
        assert_allclose(found.variances, X.var(axis=0, dtype=float), rtol=1e-4)
        assert_array_equal(design.dense, X, strict=True)


def test_plain_numbers_are_not_copied():
    X = np.ones((5, 3), np.float32)
    assert np.shares_memory(survey(as_table(X), None, None, Team(1)).design.dense, X)
    assert X.flags.writeable


@pytest.mark.parametrize("value", [np.inf, -1e200])
def test_an_infinite_cell_is_refused_by_its_columns_name(value):
    bad = FRAME.assign(size=[1, 2, value, 4])
    for action in learn, learn(FRAME).encode:
        with pytest.raises(ValueError, match=r"'size' is infinite .* in 1 of 4 rows"):
            action(bad)


@pytest.fixture(params=[(1, 1, 0), (45, 3, 0), (700, 41, 0), (300, 5, 30), (300, 0, 30)])
def design(request):
    n_rows, n_dense, n_sparse = request.param
    rest = (
        sparse.random_array((n_rows, n_sparse), density=0.2, rng=0, format="csr")
        if n_sparse
        else None
    )
    return Design(np.random.default_rng(0).normal(50, 1, (n_rows, n_dense)), rest)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_moments_match_numpy_and_merge(design, dtype, is_weighted):
    design = Design(design.dense.astype(dtype), design.sparse)
    X, weights = (
        design.to_array().astype(float),
        np.linspace(1, 9, design.n_rows) if is_weighted else None,
    )
    mean = np.average(X, axis=0, weights=weights)
    scatter = (X - mean).T * (weights if is_weighted else 1) @ (X - mean)
    with Team(2) as team:
        for measure, expected in (column_moments, scatter.diagonal()), (scatter_moments, scatter):
            found = measure(design, weights, team)
            assert_allclose(found.mean, mean)
            assert_allclose(
                found.scatter, expected, atol=1e4 * np.finfo(dtype).eps * np.sqrt(len(X))
            )
            if len(X) > 1:
                halves = slice(20), slice(20, None)
                first, second = (
                    measure(design.take(rows), weights[rows] if is_weighted else None, team)
                    for rows in halves
                )
                assert_allclose(first.merged(second).scatter, found.scatter, atol=1e-2)


@pytest.mark.parametrize("n_vectors", [1, 19])
def test_products_match_numpy(design, n_vectors):
    X, rng = design.to_array(), np.random.default_rng(1)
    right, left = rng.normal(size=(X.shape[1], n_vectors)), rng.normal(size=(len(X), n_vectors))
    with Team(2) as team:
        assert_allclose(times(design, right, team), X @ right, atol=1e-9)
        assert_allclose(transposed_times(design, left, team), X.T @ left, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (75, 8), (20_001, 3), (19_000, 29)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_threads_weave_reversed_and_mixed_columns(shape, dtype):
    table = np.random.default_rng(0).random(shape).astype(dtype)
    by_column = np.asfortranarray(table)
    mixed = [table[:, 0], *by_column.T[1:].astype(np.float32)]
    with Team(2) as team:
        assert np.array_equal(Design(by_column[:, ::-1]).lay_in_rows(team), table[:, ::-1])
        assert np.array_equal(Design(mixed).lay_in_rows(team), np.column_stack(mixed))
