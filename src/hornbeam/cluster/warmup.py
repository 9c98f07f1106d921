"""Compiling this family's kernels ahead of time."""

import numpy as np

from hornbeam.cluster.estimator import KMeans


def warm_up() -> None:
    numbers = np.random.default_rng(0).random((3000, 64))
    for X in numbers, numbers.astype(np.float32):
        KMeans(2).fit(X[:50]).transform(X)
