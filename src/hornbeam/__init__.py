"""Classical machine learning for tables.

Public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "AdaBoostClassifier": "hornbeam.forest.adaboost",
    "AdaBoostRegressor": "hornbeam.forest.adaboost",
    "DecisionTreeClassifier": "hornbeam.forest.decision_tree",
    "DecisionTreeRegressor": "hornbeam.forest.decision_tree",
    "ExtraTreesClassifier": "hornbeam.forest.random_forest",
    "ExtraTreesRegressor": "hornbeam.forest.random_forest",
    "RandomForestClassifier": "hornbeam.forest.random_forest",
    "RandomForestRegressor": "hornbeam.forest.random_forest",
    "GradientBoostingClassifier": "hornbeam.boosting.estimators",
    "GradientBoostingRegressor": "hornbeam.boosting.estimators",
    "InputError": "hornbeam.errors",
    "KMeans": "hornbeam.cluster.estimator",
    "LinearRegression": "hornbeam.linear.estimators",
    "LogisticRegression": "hornbeam.linear.estimators",
    "Ridge": "hornbeam.linear.estimators",
    "MixtureOfExpertsClassifier": "hornbeam.mixture.estimators",
    "MixtureOfExpertsRegressor": "hornbeam.mixture.estimators",
    "ModelFileError": "hornbeam.errors",
    "PCA": "hornbeam.embed.pca.estimator",
    "SpectralEmbedding": "hornbeam.embed.eigenmap.estimator",
    "load": "hornbeam.loading",
    "partial_dependence": "hornbeam.estimator.inspection",
    "permutation_importance": "hornbeam.estimator.inspection",
    "read_table": "hornbeam.data.files.public",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("dask", "plot", "theory"):
        return import_module(f"hornbeam.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'hornbeam' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
