"""Compiling this family's kernels ahead of time."""

import numpy as np
from scipy import sparse

from hornbeam.cluster.estimator import KMeans


def warm_up() -> None:
    wide = np.random.default_rng(0).random((3000, 80))
    single, rare = wide.astype(np.float32), sparse.eye_array(3000, 400, format="csr")
    wide[-1, 0] = np.nan
    for X in wide, single, single[:, :2], rare:
        model = KMeans(2).fit(X)
        model.transform(X)
        for rows in X[:1], X[:2]:
            model.predict(rows)
