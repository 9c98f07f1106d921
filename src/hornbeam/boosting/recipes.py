"""The kinds of booster that an automatic fit chooses among, sized to the table.

`docs/accuracy.md` has the measurements behind these rules.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from hornbeam.boosting.settings import BoostingSettings
from hornbeam.data.edges import MAX_BINS
from hornbeam.losses.links import Link
from hornbeam.losses.objectives import Objective
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.sweep_plan import MAX_LEAVES


@dataclass(frozen=True)
class Recipe:
    name: str
    leaves: float  # times the square root of the number of rows
    feature_share: float
    has_random_cuts: bool = False
    uses_pairs: bool = False
    needs_pairs: bool = False  # without any, it would repeat another


RECIPES = (
    Recipe("smooth", 0.5, 0.9, has_random_cuts=True),
    Recipe("paired", 0.5, 0.7, has_random_cuts=True, uses_pairs=True, needs_pairs=True),
    Recipe("small", 0.06, 0.4),
    Recipe("sharp", 0.3, 0.3, uses_pairs=True),
)
PILOT = Recipe("pilot", 0.2, 0.4, uses_pairs=True)

MIN_LEAVES = 4
MIN_ROWS, MIN_ROWS_FOR_QUANTILES = 3, 20  # a leaf's quantile needs more rows than its mean
L2 = 3.0
FOCUS = 0.7
LEVEL_PRIOR, LEVEL_PRIOR_FOR_CLASSES = 5.0, 1.0  # either is about five rows' hessian
BINS = 2.0  # times the square root of the number of rows

RACE_RATE = 0.2
N_WINNERS = 2
STRETCH = 1.5  # smaller steps and more rows both move the best place to stop further on
RATE_SCALE, MAX_RATE = 0.012, 0.3
# For each winner, so that the file stays small and one row is predicted quickly.
MAX_ROUNDS, MAX_LEAF_VALUES, LEAST_MAX_ROUNDS = 1_200, 4_000_000, 200


def count_bins(settings: BoostingSettings, n_rows: int) -> int:
    """On a short table, scanning the bins costs more than filling them."""
    if "max_bins" in settings.given:
        return settings.max_bins
    return min(max(round(BINS * math.sqrt(n_rows)), 2), MAX_BINS)


def follow(
    recipe: Recipe, settings: BoostingSettings, objective: Objective, data: Dataset
) -> BoostingSettings:
    """The recipe's settings, except where the user gave one."""
    n_rows, unit = data.n_rows, objective.hessian_unit if objective.is_newton else 1.0
    leaves = min(max(round(recipe.leaves * math.sqrt(n_rows)), MIN_LEAVES), MAX_LEAVES)
    min_rows = MIN_ROWS_FOR_QUANTILES if objective.refits_leaves else MIN_ROWS
    by_parameter: dict[str, tuple[str, Any]] = {
        "max_leaf_nodes": ("max_leaves", leaves),
        "min_samples_leaf": ("min_rows", max(min(min_rows, n_rows // 15), 1)),
        "l2_regularization": ("l2", L2 * unit),
        "subsample": ("focus", FOCUS),
        "max_features": ("feature_share", recipe.feature_share),
    }
    chosen = dict(each for name, each in by_parameter.items() if name not in settings.given)
    if settings.feature_count:  # the user's number, however many columns are derived
        chosen["feature_share"] = min(settings.feature_count / len(data.features), 1.0)
    tree = replace(settings.tree, has_random_cuts=recipe.has_random_cuts, **chosen)
    has_classes = objective.link in (Link.LOGIT, Link.SOFTMAX)
    prior = LEVEL_PRIOR_FOR_CLASSES if has_classes else LEVEL_PRIOR
    return replace(settings, tree=tree, has_joint_leaves=True, level_prior=prior)


def race_rate(settings: BoostingSettings) -> float:
    return max(settings.learning_rate, RACE_RATE)


def schedule(settings: BoostingSettings, n_raced: int, n_outputs: int) -> tuple[float, int]:
    """A rate and a number of rounds, whose product goes as far as the race found best."""
    distance, rate = STRETCH * n_raced * race_rate(settings), settings.learning_rate
    if not n_raced:
        return rate, settings.least_rounds
    if "learning_rate" in settings.given:
        return rate, min(math.ceil(distance / rate), settings.search_limit)
    n_values = (settings.tree.max_leaves or MAX_LEAVES) * n_outputs
    most = min(max(MAX_LEAF_VALUES // n_values, LEAST_MAX_ROUNDS), MAX_ROUNDS)
    rate = round(min(max(RATE_SCALE * math.sqrt(distance), distance / most), MAX_RATE), 3)
    return rate, min(math.ceil(distance / rate), most)
