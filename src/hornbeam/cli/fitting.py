"""What `hornbeam fit` does: settle the task, score on held-out rows, then learn from all."""

import ast
import difflib
import re
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

import hornbeam
from hornbeam.cli.output import counted, note
from hornbeam.cli.reading import blaming, read_weights, rows_to_use
from hornbeam.cli.target import class_labels, holds_classes, read_target
from hornbeam.data.files import TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.schema import listed
from hornbeam.data.table import Table, as_table
from hornbeam.errors import InputError
from hornbeam.estimator.examples import places_among
from hornbeam.estimator.parameters import seed_from
from hornbeam.losses.choice import REGRESSION_LOSSES
from hornbeam.validation.scores import Scorecard, constant_guess, score
from hornbeam.validation.splits import hold_out

HELD_OUT_SHARE = 0.2
_ESTIMATORS = {
    "boosting": "GradientBoosting",
    "forest": "RandomForest",
    "tree": "DecisionTree",
    "adaboost": "AdaBoost",
}
_MANY_LEVELS = 30
_QUANTITY = re.compile(r"\W*\d")
_CONSTANTS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Problem:
    file: TableFile
    target: str
    is_classification: bool
    reason: str  # for the task
    X: Table
    y: NDArray[Any]
    weights: NDArray[np.float64] | None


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


def pose_problem(
    file: TableFile, target: str, weight: str | None, ignored: list[str], task: str | None
) -> Problem:
    field, values = read_target(file, target)
    weights = read_weights(file, weight)
    rows = rows_to_use(file, target, values, weights)
    is_classification, reason = task == "classify", "as asked"
    if task is None:
        with blaming(file):
            is_classification, contents = holds_classes(field, values[rows])
        reason = f"it holds {contents}"
        if field.kind is Kind.NUMBER:
            reason += f"; --task {'regress' if is_classification else 'classify'} overrides"
    y = class_labels(file, target, values, rows) if is_classification else values[rows]

    left_out = {target, weight, *ignored}
    left_out |= _row_labels(file, left_out)
    X = as_table(
        file.table.select([name for name in file.table.column_names if name not in left_out])
    )
    if not X.n_columns:
        raise InputError(f"{file.name} has no column left to predict {target!r} from.")
    if len(rows) < len(values):
        X, weights = X.take(rows), None if weights is None else weights[rows]
    return Problem(file, target, is_classification, reason, X, y, weights)


def _row_labels(file: TableFile, named: set[str | None]) -> set[str]:
    """The unnamed first column that pandas and R write. In a sorted table it leaks the target."""
    name, labels = file.table.column_names[0], file.table[0]
    is_unnamed = name in ("column_1", "Unnamed: 0") and name not in named
    if not (
        is_unnamed and pa.types.is_integer(labels.type) and len(labels.unique()) == len(labels)
    ):
        return set()
    note(f"Left out {name!r}, which only numbers the rows.")
    return {name}


def is_only_for_numbers(parameters: dict[str, Any]) -> bool:
    losses = *REGRESSION_LOSSES, "linear", "square", "exponential"
    return parameters.get("loss") in losses or parameters.get("criterion") in losses


def new_estimator(family: str, problem: Problem, parameters: dict[str, Any]) -> Any:
    task = "Classifier" if problem.is_classification else "Regressor"
    kind = getattr(hornbeam, _ESTIMATORS[family] + task)
    estimator = kind()
    known = estimator.get_params()
    if "verbose" in known:
        estimator.verbose = sys.stderr.isatty()
    for name in parameters:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Is it {close[0]!r}?" if close else f"It has {listed(known, most=len(known))}."
            raise InputError(f"--set: {kind.__name__} has no parameter {name!r}. {hint}")
    estimator.set_params(**parameters).check_params()
    return estimator


def fit_rows(estimator: Any, problem: Problem, rows: NDArray[np.intp] | None = None) -> Any:
    X, y, weights = problem.X, problem.y, problem.weights
    if rows is not None:
        X, y, weights = X.take(rows), y[rows], None if weights is None else weights[rows]
    with blaming(problem.file):
        return clone(estimator).fit(X, y, weights)


def score_held_out(estimator: Any, problem: Problem) -> Scorecard | None:
    """Fit a copy without some rows, and score it on them. None if there are too few rows."""
    targets, n_classes, classes = problem.y, 0, None
    if problem.is_classification:
        labels, codes = np.unique(problem.y, return_inverse=True)
        targets = classes = codes
        n_classes = len(labels)
    is_held_out = hold_out(len(targets), HELD_OUT_SHARE, seed_from(estimator.random_state), classes)
    test, train = np.flatnonzero(is_held_out), np.flatnonzero(~is_held_out)
    if not len(test):
        note("There are too few rows to hold any out, so the model has no score.")
        return None
    trial = fit_rows(estimator, problem, train)
    if problem.is_classification:
        predicted = np.zeros((len(test), n_classes))
        places = places_among(labels, trial.classes_, problem.target)
        predicted[:, places] = trial.predict_proba(problem.X.take(test))
    else:
        predicted = trial.predict(problem.X.take(test))
    weights = np.ones(len(targets)) if problem.weights is None else problem.weights
    constant = constant_guess(targets[train], weights[train], n_classes)
    return score(targets[test], predicted, constant, weights[test])


def size_of(fitted: Any) -> dict[str, int]:
    if hasattr(fitted, "get_n_leaves"):
        return {"rules": fitted.get_n_leaves()}
    return {"rounds" if hasattr(fitted, "staged_predict") else "trees": fitted.n_estimators_}


def describe_columns(fitted: Any) -> str:
    fields = fitted.model_.schema.fields
    kinds = Counter(field.kind for field in fields)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    return f"{counted(len(fields), 'column')} ({counts})"


def note_numbers_read_as_text(fitted: Any) -> None:
    for field in fitted.model_.schema.fields:
        n_like_numbers = sum(bool(_QUANTITY.match(level)) for level in field.levels)
        is_declared = field.name in (fitted.categorical_features or ())
        if n_like_numbers > max(_MANY_LEVELS, 0.9 * len(field.levels)) and not is_declared:
            note(
                f"{field.name!r} is text, such as {field.levels[0]!r}, so its "
                f"{len(field.levels):,} values were used as levels, in no order."
            )
