import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from shapes import blobs, decaying

from hornbeam.data.design import Design
from hornbeam.embed.neighbours.index import EXACT_ROWS, Index, nearest_by_every_distance
from hornbeam.runtime.team import Team

_RNG = np.random.default_rng(0)
_TABLES = {
    "one row more than asked": _RNG.normal(size=(9, 2)),
    "a line": _RNG.normal(size=(300, 1)),
    "float32": blobs(700, 7, 4)[0].astype(np.float32),
    "several stages": blobs(600, 90, 4)[0],
    "with a remainder": decaying(500, 200) + _RNG.normal(size=(500, 200)) / 20,
    "ties": np.unique(_RNG.integers(0, 4, (900, 5)), axis=0).astype(float),
    "far apart": blobs(400, 3, 2, apart=1e9)[0],
    "tiny": 1e-40 * _RNG.normal(size=(200, 3)),
    "an outlier": np.vstack([_RNG.normal(size=(2500, 3)), [[1e30, 0, 0]]]),
}


@pytest.mark.parametrize("name", _TABLES)
def test_neighbours_are_exactly_those_of_every_distance(name):
    index = Index.of(Design(_TABLES[name]))
    with Team(2) as team:
        found = index.among_themselves(8, team)
    squares = cdist(index.rows.table, index.rows.table, "sqeuclidean")
    assert_array_equal(found.rows, squares.argsort(axis=1, kind="stable")[:, :8])
    assert_allclose(found.squares, np.sort(squares, axis=1)[:, :8])


def test_sparse_columns_count_toward_the_distance():
    rest = sparse.random_array((600, 12), density=0.3, rng=0, format="csr")
    index = Index.of(Design(blobs(600, 3, 2)[0], 2 * rest))
    rows = index.design.to_array()
    found = index.among_themselves(8, Team(1))
    assert_array_equal(found.rows, cdist(rows, rows).argsort(axis=1)[:, :8])


def test_neighbours_of_new_rows():
    X = blobs(1000, 40, 3)[0]
    found = Index.of(Design(X[:901])).nearest(Design(X[901:]), 5, Team(1))
    assert_array_equal(found.rows, cdist(X[901:], X[:901]).argsort(axis=1)[:, :5])


def test_ties_go_to_the_earlier_row_with_an_index_or_without():
    X, new = _TABLES["ties"], _TABLES["ties"][::9] + 0.5
    expected = cdist(new, X).argsort(axis=1, kind="stable")[:, :7]
    assert_array_equal(Index.of(Design(X)).nearest(Design(new), 7, Team(1)).rows, expected)
    assert_array_equal(nearest_by_every_distance(Design(X), Design(new), 7, Team(1)).rows, expected)


@pytest.mark.parametrize("noise", [0.02, 0.2, 5])
@pytest.mark.parametrize("n_columns", [40, 160])
def test_recall_is_at_least_99_percent_where_it_is_not_exact(n_columns, noise):
    X = decaying(EXACT_ROWS + 500, n_columns, rate=0.9)
    index = Index.of(Design(X + noise * np.random.default_rng(1).normal(size=X.shape)))
    found, rows = index.among_themselves(16, Team(1)).rows[3::11, 1:], index.rows.table
    truth = cdist(rows[3::11], rows).argsort(axis=1)[:, 1:16]
    assert (truth[:, :, None] == found[:, None, :]).any(axis=2).mean() >= 0.99
