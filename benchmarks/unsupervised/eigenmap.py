"""Eigenmaps: 2 components from 15 neighbours, graph included.

hornbeam and scikit-learn use the same graph, but for repeated rows. umap-learn builds its own
approximate and fuzzy one, and is timed up to its spectral layout. The loss is the share of a
sample's 15 nearest rows that are not among its nearest 1% in the embedding.
"""

from functools import partial

import numpy as np

NEIGHBOURS = 15
SIZES = (2,)
TABLES = [
    *("spambase", "wine_quality", "letter", "diamonds", "covertype"),
    *("roll_5000x3", "roll_100000x3", "noise_50000x16", "blobs_50000x32", "images_20000x784"),
]


def prepare(X, size):
    return size


def _hornbeam(X, size):
    from hornbeam import SpectralEmbedding

    return SpectralEmbedding(
        size, n_neighbors=NEIGHBOURS, affinity="nearest_neighbors"
    ).fit_transform(X)


def _scikit_learn(solver, X, size):
    from sklearn.manifold import SpectralEmbedding

    model = SpectralEmbedding(
        size, n_neighbors=NEIGHBOURS, eigen_solver=solver, random_state=0, n_jobs=-1
    )
    return model.fit_transform(X)


def _umap(X, size):
    from umap.spectral import spectral_layout
    from umap.umap_ import fuzzy_simplicial_set

    X, random = np.asarray(X), np.random.RandomState(0)
    return spectral_layout(
        X, fuzzy_simplicial_set(X, NEIGHBOURS, random, "euclidean")[0], size, random
    )


def loss(X, embedding):
    from sklearn.metrics import pairwise_distances

    rows = np.arange(200) * len(X) // 200
    near = pairwise_distances(X[rows], X).argpartition(NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    apart = pairwise_distances(embedding[rows], embedding, "sqeuclidean")
    reach = np.quantile(apart, 0.01, axis=1, keepdims=True)
    return np.mean(np.take_along_axis(apart, near, axis=1) > reach)


CONTENDERS = {
    "hornbeam": (_hornbeam, "hornbeam"),
    "amg": (partial(_scikit_learn, "amg"), "pyamg"),
    "lobpcg": (partial(_scikit_learn, "lobpcg"), "sklearn"),
    "umap": (_umap, "umap"),
}
