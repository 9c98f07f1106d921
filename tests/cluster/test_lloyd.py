import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from shapes import blobs

from hornbeam import KMeans
from hornbeam.cluster.shards import Points, new_shard
from hornbeam.data.design import Design
from hornbeam.data.moments import column_moments
from hornbeam.runtime.team import Team


def slow_lloyd(X, centres, n_iter, weights=None):
    for _ in range(n_iter):
        labels = cdist(X, centres, "sqeuclidean").argmin(axis=1)
        members = (labels == np.arange(len(centres))[:, None]) * (
            1.0 if weights is None else weights
        )
        centres = members @ X / members.sum(axis=1)[:, None]
    return cdist(X, centres, "sqeuclidean").argmin(axis=1), centres


def from_first_rows(X, k, n_iter=12, **more):
    return KMeans(k, init=X[:k], max_iter=n_iter, tol=0, **more)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k"),
    [(7, 1, 1), (500, 1, 3), (5000, 2, 50), (999, 17, 10), (1500, 100, 33), (300, 131, 40)],
)
def test_labels_are_those_of_lloyds_algorithm_in_numpy(n_rows, n_columns, k, dtype):
    X = blobs(n_rows, n_columns, 5, apart=3)[0].astype(dtype)
    labels, centres = slow_lloyd(X.astype(float), X[:k], 12)
    model = from_first_rows(X, k).fit(X)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres, atol=1e-10)
    assert_array_equal(model.predict(X), labels)
    assert_allclose(model.transform(X), cdist(X, centres), atol=1e-5)
    assert model.inertia_ == pytest.approx(np.sum((X - centres[labels]) ** 2))
    assert model.score(X) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("n_columns", [3, 90])
def test_detail_that_float32_cannot_see_still_decides(n_columns):
    X = blobs(900, n_columns, 3)[0]
    X[:, 0] += 1e8 * (np.arange(900) % 2)
    assert_array_equal(from_first_rows(X, 30).fit(X).labels_, slow_lloyd(X, X[:30], 12)[0])


@pytest.mark.parametrize(("shift", "scale"), [(1e8, 1), (0, 1e-30), (0, 1e30)])
def test_offset_and_scale_change_nothing(shift, scale):
    X = blobs(600, 5, 6, apart=3)[0]
    plain, moved = KMeans(6).fit(X), KMeans(6).fit(X * scale + shift)
    assert_array_equal(moved.labels_, plain.labels_)
    assert moved.inertia_ == pytest.approx(plain.inertia_ * scale**2, rel=1e-6)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_row_has_one_label_alone_and_among_many(standardize):
    X = blobs(60_000, 9, 5, apart=2)[0] * np.arange(1, 10)
    X[:30_000:7, 2] = np.nan
    model = KMeans(5, standardize=standardize).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal([model.predict(row[None])[0] for row in X[:50]], model.labels_[:50])
    X[[1, -1], 4] = np.inf
    for rows, count in (X, "2 of 60,000"), (X[1:2], "1 of 1"):
        with pytest.raises(ValueError, match=f"'x4' is infinite .* in {count} rows"):
            model.predict(rows)


def test_a_tie_goes_to_the_first_centre():
    model = from_first_rows(np.array([[1.0], [-1.0]]), 2).fit([[1.0], [-1.0]])
    assert model.predict([[0.0], [-1e-12], [1e12], [-1e12]]).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_it_stops_where_scikit_learn_does(tol):
    X = blobs(2000, 4, 7, apart=2)[0]
    ours, theirs = (
        kind(9, init=X[:9], tol=tol).fit(X) for kind in (KMeans, sklearn.cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)


def test_an_empty_cluster_takes_the_worst_served_row():
    X = blobs(300, 3, 3)[0]
    start = np.vstack([X[:3], [1e3, 0, 0]])
    ours, theirs = (kind(4, init=start).fit(X) for kind in (KMeans, sklearn.cluster.KMeans))
    assert_array_equal(ours.labels_, theirs.labels_)
    assert len(set(ours.labels_)) == 4


def test_weights_are_repeated_rows_and_only_their_ratios_matter():
    X = blobs(500, 6, 4, apart=2)[0]
    weights = np.r_[np.ones(7, int), np.random.default_rng(0).integers(0, 4, 493)]
    repeated = from_first_rows(X, 7).fit(X.repeat(weights, axis=0))
    for factor in 1, 1e-6, 1e6:
        model = from_first_rows(X, 7).fit(X, sample_weight=factor * weights)
        assert_allclose(model.cluster_centers_, repeated.cluster_centers_, atol=1e-10)
        assert_array_equal(model.labels_, repeated.predict(X))
        assert model.inertia_ == pytest.approx(factor * repeated.inertia_)


def test_sparse_rows_cluster_as_their_dense_copy_does():
    rng = np.random.default_rng(0)
    X = sparse.random_array((700, 2000), density=0.01, rng=rng, format="csr")
    X, weights = X + sparse.csr_array(3 * np.eye(4, 2000)[np.arange(700) % 4]), rng.random(700)
    labels, centres = slow_lloyd(X.toarray(), X[:4].toarray(), 5, weights)
    model = KMeans(4, init=X[:4], max_iter=5, tol=0).fit(X, sample_weight=weights)
    assert_allclose(model.cluster_centers_, centres, atol=1e-12)
    for rows in X, X.toarray():
        assert_array_equal(model.predict(rows), labels)
    assert len(set(zip(KMeans(4).fit(X).labels_, labels, strict=True))) == 4


@pytest.mark.usefixtures("any_thread_count")
@pytest.mark.parametrize(("n_rows", "n_columns"), [(40_000, 3), (2500, 96), (1500, 300)])
def test_any_thread_count_gives_the_same_bits(n_rows, n_columns):
    X = blobs(n_rows, n_columns, 9, apart=2)[0]
    one, *others = (KMeans(24, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2, 5))
    for other in others:
        assert_array_equal(other.labels_, one.labels_)
        assert_array_equal(other.cluster_centers_, one.cluster_centers_)


def test_the_totals_of_shards_add_up_to_those_of_the_table():
    X, team = blobs(1000, 5, 4)[0], Team(1)
    grid = Points.of(Design(X), None, column_moments(Design(X), None, team)).grid
    totals = []
    for part in X, X[:300], X[300:]:
        shard = new_shard(Points(Design(part), None, grid), 4, team)
        shard.assign(X[:4])
        totals.append(shard.totals())
    for whole, first, second in zip(*totals, strict=True):
        assert_array_equal(first + second, whole)
