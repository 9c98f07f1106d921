"""k-means from each library's own start, run to the end: one search against ten restarts."""

from benchmarks.unsupervised.kmeans import loss  # noqa: F401 (it is part of a suite)

SIZES = 8, 50
TABLES = ["spambase", "wine_quality", "letter", "shuttle", "blobs_20000x16"]


def prepare(X, k):
    return k


def _hornbeam(X, k):
    from hornbeam import KMeans

    return KMeans(k).fit(X).cluster_centers_


def _scikit_learn(X, k):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=10, random_state=0).fit(X).cluster_centers_


CONTENDERS = {"hornbeam": (_hornbeam, "hornbeam"), "restarts": (_scikit_learn, "sklearn")}
