"""The same estimators, fitted on a `dask.distributed` cluster.

Open a `Client`, then pass a Dask frame or array to `fit`. The result is an ordinary model, which
saves, pickles and predicts where there is no Dask.
"""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("hornbeam.dask needs Dask: pip install 'dask[complete]'.") from error

from hornbeam.dask.boosting.estimators import GradientBoostingClassifier, GradientBoostingRegressor
from hornbeam.dask.forest.estimators import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from hornbeam.dask.kmeans import KMeans
from hornbeam.dask.linear import LinearRegression, LogisticRegression, Ridge
from hornbeam.dask.local import local_cluster
from hornbeam.dask.pca import PCA
from hornbeam.dask.waiting import ClusterError

__all__ = [
    "PCA",
    "ClusterError",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "KMeans",
    "LinearRegression",
    "LogisticRegression",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "local_cluster",
]
