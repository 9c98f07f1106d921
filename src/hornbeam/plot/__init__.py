"""Plots of fitted estimators.

Each takes an optional matplotlib `ax`, and returns the Axes that it drew on.

>>> import hornbeam
>>> model = hornbeam.DecisionTreeRegressor().fit([[1], [2], [3]], [10, 20, 30])
>>> hornbeam.plot.residuals(model, [[1.4], [2.6]], [14, 26]).get_xlabel()
'Predicted y'
"""

from hornbeam.plot.centres import cluster_profile, inertia
from hornbeam.plot.columns import effect, importance
from hornbeam.plot.comparisons import comparison
from hornbeam.plot.components import explained_variance, loadings
from hornbeam.plot.confusions import confusion, mistakes
from hornbeam.plot.errors import error_sizes, predicted, residuals
from hornbeam.plot.maps import clusters, embedding
from hornbeam.plot.ranking import calibration, precision_recall, roc
from hornbeam.plot.training import expert_load, learning_curve, variance_floor
from hornbeam.plot.trees import tree
from hornbeam.plot.weights import coefficients

__all__ = [
    "calibration",
    "cluster_profile",
    "clusters",
    "coefficients",
    "comparison",
    "confusion",
    "effect",
    "embedding",
    "error_sizes",
    "expert_load",
    "explained_variance",
    "importance",
    "inertia",
    "learning_curve",
    "loadings",
    "mistakes",
    "precision_recall",
    "predicted",
    "residuals",
    "roc",
    "tree",
    "variance_floor",
]
