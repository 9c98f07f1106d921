"""The parameters of trees, forests and AdaBoost: what each may be, and what it comes to."""

import math
import numbers
from typing import Any

from hornbeam.estimator import parameters as rule
from hornbeam.estimator.parameters import AUTO, Rule, one_of, whole
from hornbeam.forest.problem import Problem
from hornbeam.tree.ranked.grower import RankedSettings

CLASS_CRITERIA = one_of("gini", "entropy", "log_loss")
NUMBER_CRITERIA = one_of("squared_error", "absolute_error")

_NONE = one_of(None)
RULES = {
    "max_depth": _NONE | whole(1),
    "max_leaf_nodes": _NONE | whole(2),
    "min_samples_split": whole(2) | rule.SHARE,
    "min_samples_leaf": whole(1) | rule.INNER_SHARE,
    "min_weight_fraction_leaf": Rule(
        "a share from 0 to 0.5", lambda value: rule.NOT_NEGATIVE.accepts(value) and value <= 0.5
    ),
    "min_impurity_decrease": rule.NOT_NEGATIVE,
    "max_features": one_of(*rule.FEATURE_COUNTS, None) | rule.SHARE | whole(1),
    "ccp_alpha": rule.NOT_NEGATIVE,
    "n_estimators": one_of(AUTO) | whole(1),
    "bootstrap": rule.FLAG,
    "max_samples": _NONE | rule.POSITIVE,
    "oob_score": one_of(AUTO) | rule.FLAG,
    "learning_rate": rule.POSITIVE,
    "loss": one_of("linear", "square", "exponential"),
    "categorical_features": one_of(None, "from_dtype") | rule.SEQUENCE,
    "class_weight": one_of(None, "balanced", "balanced_subsample") | rule.MAPPING,
    "n_jobs": rule.JOBS,
    "random_state": rule.SEED,
    "verbose": rule.FLAG | whole(0),
}


def count_of(amount: float, total: int) -> int:
    """A whole number is a count, and a float is a share of `total`, rounded up."""
    return int(amount) if isinstance(amount, numbers.Integral) else math.ceil(amount * total - 1e-9)


def _features_per_node(max_features: Any, n_features: int) -> int | None:
    if max_features is None or isinstance(max_features, numbers.Integral):
        return None if max_features is None else int(max_features)
    if isinstance(max_features, str):
        return rule.FEATURE_COUNTS[max_features](n_features)
    return max(1, int(max_features * n_features + 1e-9))


def tree_settings(given: dict[str, Any], problem: Problem) -> RankedSettings:
    """An exact tree's settings, from the parameters that trees and forests share."""
    n_rows = problem.ranks.n_rows
    return RankedSettings(
        criterion=given["criterion"],
        max_leaves=given["max_leaf_nodes"],
        max_depth=given["max_depth"],
        min_rows_to_split=max(2, count_of(given["min_samples_split"], n_rows)),
        min_rows=max(1, count_of(given["min_samples_leaf"], n_rows)),
        min_weight_share=given["min_weight_fraction_leaf"],
        min_gain=given["min_impurity_decrease"],
        ccp_alpha=given["ccp_alpha"],
        features_per_node=_features_per_node(given["max_features"], len(problem.ranks.features)),
    )
