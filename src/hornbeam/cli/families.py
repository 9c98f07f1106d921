"""The kinds of model that `fit` and `compare` offer, and their settings."""

import ast
import difflib
from collections.abc import Collection
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import hornbeam
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.cli.fitting import Job


class Family(StrEnum):
    BOOSTING = "boosting"
    FOREST = "forest"
    TREE = "tree"
    ADABOOST = "adaboost"
    LINEAR = "linear"
    MIXTURE = "mixture"


_ESTIMATORS = {  # to regress, and to classify
    Family.BOOSTING: ("GradientBoostingRegressor", "GradientBoostingClassifier"),
    Family.FOREST: ("RandomForestRegressor", "RandomForestClassifier"),
    Family.TREE: ("DecisionTreeRegressor", "DecisionTreeClassifier"),
    Family.ADABOOST: ("AdaBoostRegressor", "AdaBoostClassifier"),
    Family.LINEAR: ("Ridge", "LogisticRegression"),
    Family.MIXTURE: ("MixtureOfExpertsRegressor", "MixtureOfExpertsClassifier"),
}
_ROWS_PER_COLUMN = 10
_CONSTANTS = {"true": True, "false": False, "none": None}


def parse_settings(settings: list[str]) -> dict[str, Any]:
    """NAME=VALUE pairs, where a value is a Python literal or else plain text."""
    parsed = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(
                f"--set takes NAME=VALUE, such as learning_rate=0.05; got {setting!r}."
            )
        try:
            parsed[name.replace("-", "_")] = ast.literal_eval(text)
        except (SyntaxError, TypeError, ValueError):
            parsed[name.replace("-", "_")] = _CONSTANTS.get(text.lower(), text)
    return parsed


def is_only_for_numbers(parameters: dict[str, Any]) -> bool:
    from hornbeam.losses.choice import REGRESSION_LOSSES

    losses = *REGRESSION_LOSSES, "linear", "square", "exponential"
    return parameters.get("loss") in losses or parameters.get("criterion") in losses


def _needs_a_penalty(job: "Job") -> bool:
    """Rare levels and many columns do. Others are better off without: it depends on their units."""
    from hornbeam.data.columns import Coded

    table = job.problem.subject.table
    has_text = any(isinstance(table.column(index), Coded) for index in range(table.n_columns))
    return has_text or bool(job.categorical) or table.n_rows < _ROWS_PER_COLUMN * table.n_columns


def new_estimator(family: Family, job: "Job", parameters: dict[str, Any]) -> Any:
    from hornbeam.data.spelling import listed

    kind = getattr(hornbeam, _ESTIMATORS[family][job.is_classification])
    if kind.__name__ == "Ridge" and "alpha" not in parameters and not _needs_a_penalty(job):
        kind = hornbeam.LinearRegression
    estimator = kind()
    known = estimator.get_params()
    for name in parameters:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Is it {close[0]!r}?" if close else f"It has {listed(known, most=len(known))}."
            raise InputError(f"--set: {kind.__name__} has no parameter {name!r}. {hint}")
    estimator.set_params(**parameters).check_params()
    if job.categorical:
        estimator.categorical_features = [*(estimator.categorical_features or ()), *job.categorical]
    return estimator


def note_strays_for(families: Collection[Family], job: "Job") -> None:
    """A stray target sways any model. A stray in a column sways no tree, which goes by order."""
    from hornbeam.cli.strays import note_strays

    subject = job.problem.subject
    names = [] if job.is_classification else [subject.target]
    if {Family.LINEAR, Family.MIXTURE} & set(families):
        names += getattr(subject.table, "names", ())
    note_strays(job.file, names)


def size_of(family: Family, fitted: Any) -> tuple[str, int]:
    """The parts that a model is made of, and how many it has."""
    if family is Family.TREE:
        return "rules", fitted.get_n_leaves()
    if family is Family.LINEAR:
        return "coefficients", fitted.coef_.size
    if family is Family.MIXTURE:
        return "experts", fitted.n_experts
    return "trees" if family is Family.FOREST else "rounds", fitted.n_estimators_
