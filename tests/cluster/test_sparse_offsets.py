import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs

from hornbeam import KMeans


@pytest.mark.parametrize("n_rare_columns", [0, 4000])
def test_sparse_rows_far_from_zero_keep_their_distances(n_rare_columns):
    far = make_blobs(600, centers=3, random_state=0)[0] + 1.7e9
    X = sparse.hstack([far, sparse.eye_array(600, n_rare_columns or 1) * 0.01], format="csr")
    model = KMeans(3).fit(X)
    expected = np.linalg.norm(X.toarray()[:, None] - model.cluster_centers_, axis=2)
    assert_allclose(model.transform(X), expected, atol=1e-4)
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.inertia_, (expected.min(axis=1) ** 2).sum(), rtol=1e-5)
