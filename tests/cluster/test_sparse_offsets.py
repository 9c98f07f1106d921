import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from hornbeam import KMeans
from hornbeam.cluster.distances import Ruler
from hornbeam.data.design import Design
from hornbeam.runtime.team import Team


@pytest.mark.parametrize("n_rare_columns", [0, 4000])
def test_sparse_rows_far_from_zero_keep_their_distances(n_rare_columns):
    far = make_blobs(600, centers=3, random_state=0)[0] + 1.7e9
    X = sparse.hstack([far, sparse.eye_array(600, n_rare_columns or 1) * 0.01], format="csr")
    model = KMeans(3).fit(X)
    expected = np.linalg.norm(X.toarray()[:, None] - model.cluster_centers_, axis=2)
    assert_allclose(model.transform(X), expected, atol=1e-4)
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.inertia_, (expected.min(axis=1) ** 2).sum(), rtol=1e-5)


def test_a_far_column_that_most_rows_lack_costs_the_others_no_digits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40)) * (rng.random((200, 40)) < 0.2)
    X[::4, 7] += 1.7e9
    centres, labels = X[:19] + rng.normal(size=(19, 40)), np.arange(200, dtype=np.int32) % 19
    design, ruler = Design(X[:, :3], sparse.csr_array(X[:, 3:])), Ruler(centres, 3)
    expected = cdist(X, centres, "sqeuclidean")
    assert_allclose(ruler.to_each(design, Team(1)), expected, rtol=1e-11)
    assert_allclose(ruler.to_own(design, labels, Team(1)), expected[range(200), labels], rtol=1e-11)
    assert_array_equal(ruler.nearest(design, Team(1))[::4], expected[::4].argmin(axis=1))
