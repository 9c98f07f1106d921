"""The kinds of booster that an automatic fit chooses among, sized to the table.

`docs/accuracy.md` has the measurements behind each number.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from hornbeam.boosting.settings import BoostingSettings
from hornbeam.data.edges import MAX_BINS
from hornbeam.losses.objectives import Objective
from hornbeam.tree.sweep_plan import MAX_LEAVES


@dataclass(frozen=True)
class Recipe:
    name: str
    leaves: float  # times the square root of the number of rows
    has_random_cuts: bool
    feature_share: float
    l2: float
    uses_pairs: bool = False


RECIPES = (
    Recipe("smooth", 0.5, True, 0.9, 3.0),
    Recipe("smooth with pairs", 0.5, True, 0.7, 3.0, uses_pairs=True),
    Recipe("small", 0.06, False, 0.4, 3.0),
    Recipe("sharp with pairs", 0.3, False, 0.3, 3.0, uses_pairs=True),
)
PILOT = Recipe("pilot", 0.2, False, 0.4, 1.0, uses_pairs=True)

MIN_LEAVES = 4
MIN_ROWS = 3
MIN_ROWS_FOR_QUANTILES = 20  # a leaf's quantile needs more rows than its mean
FOCUS = 0.7
LEVEL_PRIOR_ROWS = 5.0
BINS = 3.0


def count_bins(settings: BoostingSettings, n_rows: int) -> int:
    """On a short table, scanning the bins costs more than filling them."""
    if "max_bins" in settings.given:
        return settings.max_bins
    return min(round(BINS * math.sqrt(n_rows)), MAX_BINS)


def follow(
    recipe: Recipe, settings: BoostingSettings, objective: Objective, n_rows: int
) -> BoostingSettings:
    """The recipe's settings, except where the user gave one."""
    unit = objective.hessian_unit if objective.is_newton else 1.0
    leaves = min(max(round(recipe.leaves * math.sqrt(n_rows)), MIN_LEAVES), MAX_LEAVES)
    min_rows = min(MIN_ROWS_FOR_QUANTILES, n_rows // 15) if objective.refits_leaves else MIN_ROWS
    by_parameter: dict[str, tuple[str, Any]] = {
        "max_leaf_nodes": ("max_leaves", leaves),
        "min_samples_leaf": ("min_rows", max(min_rows, 1)),
        "l2_regularization": ("l2", recipe.l2 * unit),
        "subsample": ("focus", FOCUS),
        "max_features": ("feature_share", recipe.feature_share),
    }
    chosen = dict(each for name, each in by_parameter.items() if name not in settings.given)
    tree = replace(settings.tree, has_random_cuts=recipe.has_random_cuts, **chosen)
    prior = LEVEL_PRIOR_ROWS * (0.2 if objective.link in ("logit", "softmax") else 1)
    return replace(settings, tree=tree, has_joint_leaves=True, level_prior_rows=prior)
