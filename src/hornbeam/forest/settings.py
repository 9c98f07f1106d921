"""The parameters of trees, forests and AdaBoost: what each may be, and what it comes to."""

import math
import numbers
from dataclasses import replace
from typing import Any

from hornbeam.errors import InputError
from hornbeam.estimator import parameters as rule
from hornbeam.estimator.parameters import AUTO, Rule, is_auto, one_of, whole
from hornbeam.forest.bagging import ForestSettings
from hornbeam.forest.problem import Problem
from hornbeam.tree.ranked.grower import RankedSettings

CLASS_CRITERIA = one_of("gini", "entropy", "log_loss")
NUMBER_CRITERIA = one_of("squared_error", "absolute_error")

MAX_BUCKETS = 256  # of a forest's thresholds
ROWS_PER_LEVEL = 50  # that a node of an ensemble needs to order a category's levels for itself
_MAX_DRAWS_PER_ROW = 100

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
    "warm_start": rule.FLAG,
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


def forest_settings(
    given: dict[str, Any], problem: Problem, seed: int, draws_thresholds: bool
) -> ForestSettings:
    n_rows, max_samples, wants_score = (
        problem.ranks.n_rows,
        given["max_samples"],
        given["oob_score"],
    )
    if not given["bootstrap"] and (max_samples is not None or wants_score is True):
        name = "max_samples" if max_samples is not None else "oob_score=True"
        raise InputError(f"{name} needs bootstrap=True.")
    n_draws = max(1, count_of(max_samples or n_rows, n_rows))
    if n_draws > _MAX_DRAWS_PER_ROW * n_rows + 10**6:
        raise InputError(f"max_samples is {n_draws:,}, and there are only {n_rows:,} rows.")
    exact = tree_settings(given, problem)
    tree = replace(
        exact,
        # Even with every feature, a random order keeps ties from making the trees alike.
        features_per_node=exact.features_per_node or len(problem.ranks.features),
        max_buckets=MAX_BUCKETS,
        rows_per_level=ROWS_PER_LEVEL,
        is_random=draws_thresholds,
    )
    n_trees = None if is_auto(given["n_estimators"]) else given["n_estimators"]
    is_judged, verbose = bool(wants_score) or n_trees is None, bool(given["verbose"])
    return ForestSettings(tree, n_trees, n_draws * given["bootstrap"], is_judged, seed, verbose)
