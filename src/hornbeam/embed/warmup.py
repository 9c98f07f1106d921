"""Compiling this family's kernels ahead of time."""

import numpy as np
from scipy import sparse

from hornbeam.embed.eigenmap.estimator import SpectralEmbedding
from hornbeam.embed.pca.estimator import PCA


def warm_up() -> None:
    numbers = np.random.default_rng(0).random((3000, 64))
    for X in numbers, numbers.astype(np.float32):
        PCA(2).fit(np.asfortranarray(X))
        PCA(2, svd_solver="randomized").fit(X)
        SpectralEmbedding().fit(X[:, :2]).transform(X[:2, 2:4])
    ring = sparse.eye_array(1200, k=1) + sparse.eye_array(1200, k=-1199)
    SpectralEmbedding(affinity="precomputed").fit(ring)
