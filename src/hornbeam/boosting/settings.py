"""A booster's parameters: what each may be, and what "auto" comes to."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.edges import MAX_BINS
from hornbeam.data.kinds import Kind
from hornbeam.data.schema import Schema, find_columns
from hornbeam.errors import InputError
from hornbeam.estimator import parameters as rule
from hornbeam.estimator.parameters import AUTO, is_auto, one_of, seed_from, whole
from hornbeam.tree.settings import TreeSettings

PLAIN_ROUNDS = 100
PLAIN_RATE = 0.1
MAX_AUTO_ROUNDS = 2_000  # at the plain rate, like the patience
PATIENCE = 25
MIN_ROWS_TO_HOLD_OUT = 60
UNCOMMON_ROWS_TO_HOLD_OUT = 20
# Without a penalty, a leaf with one row of a rare class takes a huge step on no evidence.
AUTO_CLASS_L2 = 1.0

_AUTO, _NONE = one_of(AUTO), one_of(None)
RULES = {
    "n_estimators": _AUTO | whole(1),
    "learning_rate": _AUTO | rule.POSITIVE,
    "max_leaf_nodes": one_of(AUTO, None) | whole(2),
    "max_depth": one_of(AUTO, None) | whole(1),
    "min_samples_leaf": _AUTO | whole(1) | rule.INNER_SHARE,
    "l2_regularization": _AUTO | rule.NOT_NEGATIVE,
    "max_bins": _AUTO | whole(2, MAX_BINS),
    "subsample": _AUTO | rule.SHARE,
    "max_features": one_of(AUTO, *rule.FEATURE_COUNTS, None) | rule.SHARE | whole(1),
    "monotonic_cst": _NONE | rule.MAPPING | rule.SEQUENCE,
    "categorical_features": one_of(None, "from_dtype") | rule.SEQUENCE,
    "early_stopping": _AUTO | rule.FLAG,
    "validation_fraction": _AUTO | rule.INNER_SHARE,
    "n_iter_no_change": _NONE | whole(1),
    "warm_start": rule.FLAG,
    "step": one_of("newton", "gradient"),
    "init": one_of("mean", "zero"),
    "quantile": _NONE | rule.INNER_SHARE,
    "class_weight": one_of(None, "balanced") | rule.MAPPING,
    "n_jobs": rule.JOBS,
    "random_state": rule.SEED,
    "verbose": rule.FLAG | whole(0),
}


@dataclass(frozen=True)
class BoostingSettings:
    n_rounds: int | None  # in all; None to choose
    learning_rate: float
    tree: TreeSettings
    max_bins: int
    monotone: NDArray[np.int8]  # for each column of the schema
    patience: int | None  # None for no early stopping
    validation_fraction: float
    least_rounds: int  # that early stopping keeps
    is_newton: bool
    starts_at_zero: bool
    seed: int
    verbose: bool
    given: frozenset[str]  # the parameters that the user set
    feature_count: int | None  # `max_features`, if it is a whole number
    is_automatic: bool  # to be fitted by `automatic`, which then overrides those that were not
    has_joint_leaves: bool = False  # past two classes, one tree serves them all
    level_prior: float | None = None  # by default, a quarter of a leaf's least rows

    def describe(self) -> dict[str, Any]:
        return {
            "learning_rate": self.learning_rate,
            "max_leaf_nodes": self.tree.max_leaves,
            "min_samples_leaf": self.tree.min_rows,
            "l2_regularization": self.tree.l2,
            "max_features": self.tree.feature_share,
            "random_cuts": self.tree.has_random_cuts,
        }

    @property
    def search_limit(self) -> int:
        return _at_rate(MAX_AUTO_ROUNDS, self.learning_rate)


def _at_rate(rounds: int, learning_rate: float) -> int:
    """Smaller steps need more rounds to go as far."""
    return round(rounds * min(max(PLAIN_RATE / learning_rate, 1), 10))


def _share_needed(class_counts: NDArray[np.intp] | None) -> float:
    """To hold out enough rows of the rarer classes: the loss on two or three is mostly noise."""
    if class_counts is None:
        return 0.0
    return UNCOMMON_ROWS_TO_HOLD_OUT / max(int(class_counts.sum() - class_counts.max()), 1)


def _feature_share(max_features: Any, n_columns: int) -> float:
    if isinstance(max_features, str):
        return rule.FEATURE_COUNTS[max_features](n_columns) / n_columns
    if isinstance(max_features, numbers.Integral):
        return min(int(max_features) / n_columns, 1.0)
    return float(max_features or 1.0)


def _monotone_signs(constraints: Any, schema: Schema) -> NDArray[np.int8]:
    signs = np.zeros(len(schema.fields), np.int8)
    if constraints is None:
        return signs
    if not isinstance(constraints, dict):
        constraints = dict(enumerate(constraints))
        if len(constraints) != len(signs):
            raise InputError(
                f"monotonic_cst has {len(constraints)} values for {len(signs)} columns."
            )
    columns = find_columns(constraints, schema.names, "monotonic_cst")
    for column, sign in zip(columns, constraints.values(), strict=True):
        field = schema.fields[column]
        if sign not in (-1, 0, 1):
            raise InputError(f"monotonic_cst for {field.name!r} must be -1, 0 or 1; got {sign!r}.")
        if sign and field.kind is Kind.CATEGORY and field.levels:
            raise InputError(f"monotonic_cst names {field.name!r}, a category, which has no order.")
        signs[column] = sign
    return signs


def resolve(
    given: dict[str, Any],
    schema: Schema,
    n_rows: int,
    class_counts: NDArray[np.intp] | None,
    has_validation: bool,
) -> BoostingSettings:
    """Settle each parameter that the user left to us."""

    def chosen(name: str, default: Any) -> Any:
        return default if is_auto(given[name]) else given[name]

    monotone = _monotone_signs(given["monotonic_cst"], schema)
    if monotone.any() and class_counts is not None and len(class_counts) > 2:
        raise InputError("monotonic_cst has no meaning with more than two classes.")
    n_rounds, rate = chosen("n_estimators", None), chosen("learning_rate", PLAIN_RATE)
    can_choose = n_rounds is None and (has_validation or n_rows >= MIN_ROWS_TO_HOLD_OUT)
    stops_early = chosen("early_stopping", can_choose or given["n_iter_no_change"] is not None)
    is_newton = given["step"] == "newton"
    steadies_classes = n_rounds is None and is_newton and class_counts is not None
    min_rows = chosen("min_samples_leaf", min(max(n_rows // 15, 1), 20))
    needed = 0.0 if has_validation else _share_needed(class_counts)
    share = chosen("validation_fraction", min(max(needed, 0.1), 0.3))
    unset = {"n_iter_no_change"} if given["n_iter_no_change"] is None else set()
    return BoostingSettings(
        n_rounds=n_rounds or (None if stops_early else PLAIN_ROUNDS),
        learning_rate=float(rate),
        tree=TreeSettings(
            max_leaves=chosen("max_leaf_nodes", 31),
            max_depth=chosen("max_depth", None),
            min_rows=int(min_rows) if min_rows >= 1 else math.ceil(min_rows * n_rows),
            l2=chosen("l2_regularization", AUTO_CLASS_L2 if steadies_classes else 0.0),
            row_share=chosen("subsample", 1.0),
            feature_share=_feature_share(chosen("max_features", 1.0), len(schema.fields)),
        ),
        max_bins=chosen("max_bins", MAX_BINS),
        monotone=monotone,
        patience=given["n_iter_no_change"] or _at_rate(PATIENCE, rate) if stops_early else None,
        validation_fraction=share,
        least_rounds=_at_rate(10, rate) if n_rounds is None and share < needed else 1,
        is_newton=is_newton,
        starts_at_zero=given["init"] == "zero",
        seed=seed_from(given["random_state"]),
        verbose=bool(given["verbose"]),
        given=frozenset(name for name in given if not is_auto(given[name])) - unset,
        feature_count=given["max_features"] if type(given["max_features"]) is int else None,
        is_automatic=can_choose and stops_early,
    )
