"""Compiling this family's kernels ahead of time."""

import numpy as np
from scipy import sparse

from hornbeam.embed.eigenmap.estimator import SpectralEmbedding
from hornbeam.embed.pca.estimator import PCA


def warm_up() -> None:
    numbers = np.random.default_rng(0).random((3000, 64))
    for X in numbers, numbers.astype(np.float32):
        PCA(2).fit(np.asfortranarray(X)).transform(X)
        PCA(2, svd_solver="randomized").fit(X)
        eigenmap = SpectralEmbedding().fit(X[:, :2])
        for n_new in 1, 100:  # without an index, and with one
            eigenmap.transform(X[:n_new, 2:4])
    ring = sparse.eye_array(1200, k=1) + sparse.eye_array(1200, k=-1199)
    PCA(2).fit(ring).transform(ring)
    SpectralEmbedding(affinity="precomputed").fit(ring)
