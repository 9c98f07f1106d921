import numpy as np
import pytest
import sklearn.manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from shapes import blobs, swiss_roll

from hornbeam import SpectralEmbedding
from hornbeam.embed.eigenmap import multigrid
from hornbeam.theory import graph_laplacian


def slow_weights(X, count, sigma):
    squares = cdist(X, X, "sqeuclidean")
    is_near = np.zeros(squares.shape, bool)
    np.put_along_axis(is_near, squares.argsort(axis=1)[:, 1 : count + 1], True, axis=1)
    return (is_near | is_near.T) * np.exp(-squares / sigma**2)


def dense_solutions(W, count, normalized=True):
    D = np.diag(W.sum(axis=1))
    return linalg.eigh(D - W, D if normalized else None, subset_by_index=(1, count))


def rank_correlation(a, b):
    return abs(spearmanr(a, b).statistic)


@pytest.mark.parametrize("sigma", [None, 3.0])
def test_weights_are_the_heat_kernel_on_symmetric_neighbours(sigma):
    X = swiss_roll(400)[0]
    model = SpectralEmbedding(n_neighbors=9, sigma=sigma).fit(X)
    assert sigma in (None, model.sigma_)
    assert_allclose(model.affinity_matrix_.toarray(), slow_weights(X, 9, model.sigma_))


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize(
    ("X", "count"),
    [
        (swiss_roll(60)[0], 3),
        (swiss_roll(1200)[0], 2),
        (swiss_roll(900)[0], 11),
        (blobs(900, 12, 1)[0], 2),
    ],
)
def test_it_spans_what_a_dense_eigensolver_gives(X, count, normalized):
    model = SpectralEmbedding(count, normalized=normalized).fit(X)
    W = slow_weights(X, 15, model.sigma_)
    values, vectors = dense_solutions(W, count, normalized)
    assert_allclose(model.eigenvalues_, values, rtol=1e-7)
    assert linalg.subspace_angles(model.embedding_, vectors).max() < 1e-3
    masses = W.sum(axis=1) if normalized else np.ones(len(X))
    assert_allclose(model.embedding_.T * masses @ model.embedding_, np.eye(count), atol=1e-8)


def test_the_weighted_squared_differences_are_twice_y_l_y():
    model = SpectralEmbedding().fit(swiss_roll(300)[0])
    W = model.affinity_matrix_.toarray()
    for y, value in zip(model.embedding_.T, model.eigenvalues_, strict=True):
        total = np.sum(W * np.subtract.outer(y, y) ** 2)
        assert total == pytest.approx(2 * y @ graph_laplacian(W) @ y)
        assert total == pytest.approx(2 * value)


def test_scikit_learns_graph_gives_scikit_learns_embedding():
    X, settings = swiss_roll(800)[0], {"n_neighbors": 12, "affinity": "nearest_neighbors"}
    theirs = sklearn.manifold.SpectralEmbedding(random_state=0, **settings).fit_transform(X)
    assert_allclose(SpectralEmbedding(**settings).fit_transform(X), theirs, atol=1e-6)


def test_a_swiss_roll_unrolls_and_so_do_new_rows():
    (X, along), (new, new_along) = swiss_roll(3000), swiss_roll(500, seed=1)
    model = SpectralEmbedding().fit(X)
    both = np.r_[model.embedding_[:, 0], model.transform(new)[:, 0]]
    assert rank_correlation(both, np.r_[along, new_along]) > 0.999
    assert_array_equal(model.transform(X[::-1]), model.embedding_[::-1])
    assert np.isfinite(model.transform(new + 1e6)).all()


@pytest.mark.parametrize("count", [2, 15])
def test_the_multigrid_cycle_never_overshoots_by_much(count, monkeypatch):
    """Past 2 it would not be positive definite, and the eigensolver would stall."""
    monkeypatch.setattr(multigrid, "_COARSEST", 3)
    W = SpectralEmbedding(n_neighbors=count).fit(np.arange(400.0)[:, None] ** 1.1).affinity_matrix_
    grid, L = multigrid.Multigrid(W, W.sum(axis=1)), graph_laplacian(W.toarray())
    bundles = (L[:, first : first + 4].copy() for first in range(0, 400, 4))
    cycle = np.hstack([grid.solve(loads, np.empty_like(loads)) for loads in bundles])
    gains = np.sort(np.linalg.eigvals(cycle).real)[1:]  # the first is the constant's
    assert 0 < gains.min() <= gains.max() < 1.5 + 1e-6


def test_a_long_chain_converges():
    along = np.random.default_rng(0).permutation(20_000)
    line = SpectralEmbedding(1, n_neighbors=2).fit_transform(along[:, None])[:, 0]
    assert abs(np.corrcoef(line, np.cos(np.pi * along / 20_000))[0, 1]) > 0.99999


@pytest.mark.parametrize("count", [1, 2, 3])
def test_each_piece_keeps_its_structure_and_none_overlap(count):
    rolls = [swiss_roll(size, seed=size) for size in (1500, 1200, 1000)]
    X = np.vstack([roll + 500 * place for place, (roll, _) in enumerate(rolls)])
    with pytest.warns(UserWarning, match="in 3 pieces"):
        model = SpectralEmbedding(count, n_neighbors=10).fit(X)
    parts = [model.embedding_[model.pieces_ == piece] for piece in range(3)]
    for part, (_, along) in zip(parts, rolls, strict=True):
        assert rank_correlation(part[:, 0], along) > 0.99
    for one, other in (0, 1), (0, 2), (1, 2):
        low, high = (
            np.maximum(parts[one].min(0), parts[other].min(0)),
            np.minimum(parts[one].max(0), parts[other].max(0)),
        )
        assert (low > high).any()
    assert_allclose(model.transform(X + 1e-3), model.embedding_, atol=0.05)


@pytest.mark.parametrize("normalized", [True, False])
def test_repeated_rows_share_a_place_that_still_solves_the_equation(normalized):
    X, along = swiss_roll(700)
    copies = np.where(np.arange(700) % 50, 1, 30)
    model = SpectralEmbedding(n_neighbors=8, normalized=normalized).fit(X.repeat(copies, axis=0))
    assert_array_equal(model.embedding_, model.transform(X).repeat(copies, axis=0))
    assert rank_correlation(model.transform(X)[:, 0], along) > 0.99
    assert_allclose(
        model.eigenvalues_, dense_solutions(model.affinity_matrix_.toarray(), 2, normalized)[0]
    )


def test_equal_rows_all_lie_at_the_origin():
    assert_array_equal(SpectralEmbedding().fit_transform(np.ones((9, 2))), 0)


def test_far_outliers_do_not_take_over():
    X, along = swiss_roll(1500)
    embedding = SpectralEmbedding().fit_transform(np.vstack([X, X[:2] / 99 + 300]))
    assert rank_correlation(embedding[:1500, 0], along) > 0.95


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_a_precomputed_graph(form):
    X = swiss_roll(1200)[0]
    W, direct = slow_weights(X, 15, 2), SpectralEmbedding(sigma=2).fit_transform(X)
    model = SpectralEmbedding(affinity="precomputed").fit(form(W + np.eye(1200)))
    assert_allclose(model.embedding_, direct, atol=1e-6)
    assert_array_equal(model.transform(form(W + np.eye(1200))), model.embedding_)
    assert_allclose(model.transform(form(3 * W[:50])), model.embedding_[:50], atol=1e-6)


@pytest.mark.parametrize(
    ("W", "message"),
    [
        (np.ones((5, 4)), "square"),
        (-np.ones((5, 5)), "Negative"),
        (np.where(np.eye(5), np.nan, 1), "NaN"),
    ],
)
def test_a_bad_graph_is_refused(W, message):
    with pytest.raises(ValueError, match=message):
        SpectralEmbedding(affinity="precomputed").fit(W)


def test_sparse_rows_embed_as_their_dense_copy_does():
    X = np.hstack([swiss_roll(500)[0], np.eye(500, 2500) / 9])
    dense, model = SpectralEmbedding().fit(X), SpectralEmbedding().fit(sparse.csr_array(X))
    assert model.model_.nodes.sparse is not None
    assert_array_equal(model.transform(X), model.embedding_)
    for rows in X * 1.01, sparse.csr_array(X * 1.01):
        assert_allclose(model.transform(rows), dense.transform(rows), atol=1e-6)
