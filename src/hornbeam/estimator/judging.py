"""Judging one estimator on held-out rows, or several on the same ones."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

from hornbeam.data.files.arrays import from_numpy
from hornbeam.data.matrix import Matrix
from hornbeam.data.profile import profile_of
from hornbeam.errors import InputError
from hornbeam.estimator.examples import places_among
from hornbeam.estimator.shuffling import importances_of
from hornbeam.model.model import Model
from hornbeam.model.saving import model_to_parts
from hornbeam.validation.findings import Comparison, Entry, Finding, Floats, Predictions, Rows
from hornbeam.validation.intervals import Unseen, calibrate
from hornbeam.validation.margins import UNDEFINED
from hornbeam.validation.problem import Problem
from hornbeam.validation.scores import rise_in_loss, row_losses, score
from hornbeam.validation.trials import run_trials

Progress = Callable[[str], None]  # called after each fit, with a remark
Fitter = Callable[[Rows | None], Any]  # a copy of the estimator, fitted on those rows or on all


def judge(estimator: Any, problem: Problem, show: Progress, fit: Fitter | None = None) -> Finding:
    """Fit a copy on every row, and learn from others how it will do on new ones."""
    subject, fit = problem.subject, fit or partial(fit_rows, estimator, problem)
    fitted = fit(None)  # first, so that an error counts all the rows
    show("")
    model = fitted.model_
    matrix = model.encode(subject.table)
    model = replace(model, target=subject.target, profile=profile_of(matrix, problem.weights))
    predictions = _held_out(fit, problem, partial(show, ""))
    if predictions and subject.classes is None:
        groups = None if problem.splitter.groups is None else predictions.units
        outcome = predictions.predicted, predictions.targets, predictions.weights
        unseen = Unseen(matrix.take(predictions.rows), *outcome, groups)
        model = replace(model, intervals=calibrate(model.schema, unseen))
    fitted.model_ = model
    if predictions is None:
        return Finding(subject, fitted, None, None)
    scores = score(predictions, subject.classes)
    return Finding(subject, fitted, predictions, scores, importances_of(subject, predictions))


def compare(estimators: Mapping[str, Any], problem: Problem, show: Progress) -> Comparison:
    if not np.ptp(problem.targets):
        raise InputError(f"{problem.subject.target!r} is the same in every row: nothing to learn.")
    results, refusals = [], {}
    for family, estimator in estimators.items():
        try:
            predictions = _held_out(
                partial(fit_rows, estimator, problem), problem, partial(show, family)
            )
        except (InputError, MemoryError) as error:
            refusals[family] = str(error) or "It ran out of memory."
            continue
        if not (predictions and any(fold.model for fold in predictions.folds)):
            raise InputError("There are too few rows to hold any out, and so to compare models.")
        entry = _entry(family, predictions, problem)
        predictions = replace(predictions, folds=())  # a forest for each fold is much to keep
        results.append((entry, predictions))
    if not results:
        raise InputError(next(iter(refusals.values())))

    results.sort(key=lambda result: result[0].scores.model[result[0].scores.loss])
    best = results[0][1]
    entries = (
        replace(entry, behind=rise_in_loss(best, row_losses(own.targets, own.predicted)))
        for entry, own in results
    )
    return Comparison(problem.subject, tuple(entries), refusals)


def _entry(family: str, predictions: Predictions, problem: Problem) -> Entry:
    folds = [each for each in predictions.folds if each.model]
    seconds = float(np.median([each.seconds for each in folds]))
    n_bytes = sum(each.nbytes for each in model_to_parts(folds[-1].model.model_)[1].values())
    return Entry(family, score(predictions, problem.subject.classes), UNDEFINED, seconds, n_bytes)


def fit_rows(estimator: Any, problem: Problem, rows: Rows | None) -> Any:
    """A fitted copy. Its own splits, such as for early stopping, obey the problem's."""
    table, classes = problem.subject.table, problem.subject.classes
    table, taken = (table, slice(None)) if rows is None else (table.take(rows), rows)
    targets = problem.targets[taken]
    y = targets if classes is None else _labels(classes, targets.astype(np.int32))
    accepted = signature(estimator.fit).parameters
    labels = {
        name: values[taken]
        for name, values in (("groups", problem.splitter.groups), ("time", problem.splitter.times))
        if name in accepted and values is not None and np.ptp(values[taken])
    }
    weights = None if problem.weights is None else problem.weights[taken]
    return clone(estimator).fit(table, y, weights, **labels)


def _labels(classes: NDArray[Any], codes: NDArray[np.int32]) -> Any:
    """Texts stay coded: to read an array of objects, pyarrow would import pandas."""
    if classes.dtype != object:
        return classes[codes]
    return pa.DictionaryArray.from_arrays(from_numpy(codes), from_numpy(classes))


def predicted_by(model: Model[Any], matrix: Matrix, classes: NDArray[Any] | None) -> Floats:
    """Values, or a probability for each of `classes`, some of which the model may lack."""
    scores = model.scores(matrix)
    if classes is None or model.classes is None:
        return model.prediction(scores)
    probabilities = np.zeros((matrix.n_rows, len(classes)))
    probabilities[:, places_among(classes, model.classes, "A model")] = model.probabilities(scores)
    return probabilities


def _held_out(fit: Fitter, problem: Problem, tick: Callable[[], None]) -> Predictions | None:
    table, classes = problem.subject.table, problem.subject.classes

    def predict(fitted: Any, rows: Rows) -> Floats:
        tick()
        return predicted_by(fitted.model_, fitted.model_.encode(table.take(rows)), classes)

    weights = np.ones(table.n_rows) if problem.weights is None else problem.weights
    n_classes = 0 if classes is None else len(classes)
    return run_trials(problem.plan, problem.targets, weights, n_classes, fit, predict)
