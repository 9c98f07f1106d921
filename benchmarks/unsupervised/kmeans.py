"""k-means: 20 iterations of Lloyd's algorithm from the same distinct rows. The loss is the inertia.

faiss uses every row, works in float32 whatever it is given, and does not label the rows at the end.
"""

from functools import partial

import numpy as np

ITERATIONS = 20
SIZES = 10, 100
TABLES = [
    *("spambase", "wine_quality", "dna", "letter", "covertype", "flights"),
    *("blobs_1000000x2", "blobs_1000000x16", "noise_100000x32", "images_30000x784"),
]


def prepare(X, k):
    rng = np.random.default_rng(0)
    return rng.permutation(np.unique(X[rng.choice(len(X), 10 * k)], axis=0))[:k]


def _fit(estimator, X, start, **settings):
    model = estimator(len(start), init=start, n_init=1, max_iter=ITERATIONS, tol=0, **settings)
    return model.fit(X).cluster_centers_


def _hornbeam(X, start):
    from hornbeam import KMeans

    return _fit(KMeans, X, start)


def _faiss(X, start):
    import faiss

    model = faiss.Kmeans(
        X.shape[1],
        len(start),
        niter=ITERATIONS,
        min_points_per_centroid=1,
        max_points_per_centroid=len(X),
    )
    model.train(np.asarray(X), init_centroids=start.astype(np.float32))
    return model.centroids


def _intelex(X, start):
    from sklearnex.cluster import KMeans

    return _fit(KMeans, X, start)


def _scikit_learn(algorithm, X, start):
    from sklearn.cluster import KMeans

    return _fit(KMeans, X, start, algorithm=algorithm)


def loss(X, centres):
    from sklearn.metrics import pairwise_distances_argmin_min

    return np.mean(pairwise_distances_argmin_min(X, centres.astype(X.dtype))[1] ** 2, dtype=float)


CONTENDERS = {
    "hornbeam": (_hornbeam, "hornbeam"),
    "faiss": (_faiss, "faiss"),
    "intelex": (_intelex, "sklearnex"),
    "lloyd": (partial(_scikit_learn, "lloyd"), "sklearn"),
    "elkan": (partial(_scikit_learn, "elkan"), "sklearn"),
}
