"""k-means from each library's own start, run to the end: our search against one start and ten."""

from functools import partial

from benchmarks.unsupervised.kmeans import loss  # noqa: F401 (it is part of a suite)

SIZES = 8, 50
TABLES = ["spambase", "wine_quality", "letter", "shuttle", "blobs_20000x16"]


def prepare(X, k):
    return k


def _hornbeam(X, k):
    from hornbeam import KMeans

    return KMeans(k).fit(X).cluster_centers_


def _scikit_learn(n_starts, X, k):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=n_starts, random_state=0).fit(X).cluster_centers_


CONTENDERS = {
    "hornbeam": (_hornbeam, "hornbeam"),
    "ten starts": (partial(_scikit_learn, 10), "sklearn"),
    "one start": (partial(_scikit_learn, 1), "sklearn"),
}
