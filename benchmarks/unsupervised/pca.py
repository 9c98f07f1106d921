"""PCA: fit 10 components, each library choosing its solver. The loss is the variance left out."""

import numpy as np

SIZES = (10,)
TABLES = [
    *("spambase", "wine_quality", "dna", "letter", "covertype", "flights"),
    *("blobs_1000000x16", "noise_200000x128", "images_30000x784"),
    *("images_5000x784", "images_500x5000", "images_2000x10000", "noise_2000x4000"),
]
_MOST_COLUMNS_FOR_INTELEX = 1000  # past that its covariance matrix takes it many seconds


def prepare(X, size):
    return size


def _hornbeam(X, size):
    from hornbeam import PCA

    return PCA(size).fit(X).components_


def _intelex(X, size):
    from onedal.decomposition import PCA  # the wrapper does not import beside scikit-learn 1.10

    return (
        PCA(n_components=size).fit(X).components_
        if X.shape[1] <= _MOST_COLUMNS_FOR_INTELEX
        else None
    )


def _scikit_learn(X, size):
    from sklearn.decomposition import PCA

    return PCA(size, random_state=0).fit(X).components_


def loss(X, components):
    centred = X - X.mean(axis=0, dtype=float)
    return 1 - np.sum((centred @ components.T) ** 2) / np.vdot(centred, centred)


CONTENDERS = {
    "hornbeam": (_hornbeam, "hornbeam"),
    "intelex": (_intelex, "onedal"),
    "sklearn": (_scikit_learn, "sklearn"),
}
