"""Each row's largest Shapley values, in words: `carat is 1.52 (adds 4,310)`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.explain.probing import refuse_several_targets
from hornbeam.explain.shap import shap_values_of
from hornbeam.losses.links import Link
from hornbeam.model.model import Model
from hornbeam.model.scorer import Floats
from hornbeam.runtime.blocks import spans

Texts = NDArray[np.object_]

_SPAN_CELLS = 2**21
_ROUNDING = 1e-9  # of a row's largest value: a smaller one is no reason
_LARGEST_FACTOR = 1e6
_LAST_DATE = 1e12  # in seconds


def _cell_in_words(field: Field, cell: float) -> str:
    if cell != cell:
        return "missing"
    if field.kind is Kind.CATEGORY:
        return "new to the model" if cell == UNSEEN else field.levels[int(cell)]
    if field.kind is Kind.DATE and abs(cell) < _LAST_DATE:
        moment = str(np.datetime64(round(cell), "s")).replace("T", " ")
        return moment.removesuffix(" 00:00:00")
    if field.kind is Kind.BOOLEAN and cell in (0, 1):
        return "true" if cell else "false"
    return f"{cell:.15g}"


def _effect_in_words(link: Link, label: object, value: float) -> str:
    """`label` is the predicted class, if there are classes."""
    if link is Link.IDENTITY:
        return f"{'adds' if value > 0 else 'subtracts'} {_rounded(abs(value))}"
    if link is Link.SHARES:
        return f"adds {_rounded(100 * value)} points to the chance of {label}"
    subject = "it" if link is Link.LOG else f"the odds of {label}"
    if abs(value) < math.log(2):
        change = _rounded(100 * abs(math.expm1(value)))
        return f"{'raises' if value > 0 else 'lowers'} {subject} by {change}%"
    is_huge = abs(value) > math.log(_LARGEST_FACTOR)
    factor = f"over {_rounded(_LARGEST_FACTOR)}" if is_huge else _rounded(math.exp(abs(value)))
    return f"{'multiplies' if value > 0 else 'divides'} {subject} by {factor}"


def _rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.15g}"


def _in_words(describe: Callable[[float], str], numbers: NDArray[np.floating]) -> Texts:
    distinct, places = np.unique(numbers, return_inverse=True)
    if distinct.dtype == np.float32:  # so that 0.1 is not 0.100000001490116
        distinct = distinct.astype(str).astype(np.float64)
    return np.array([*map(describe, distinct.tolist())], dtype=object)[places]


def _towards_prediction(
    model: Model[Any], matrix: Matrix, predicted: NDArray[np.intp], n_jobs: int | None
) -> Floats:
    """Shapley values of the predicted number, or those in favour of the predicted class."""
    if model.classes is None:
        return shap_values_of(0, model, matrix, n_jobs)
    if len(model.classes) == 2:
        values = shap_values_of(model.n_outputs - 1, model, matrix, n_jobs)
        return np.maximum(np.where(predicted[:, None], values, -values), 0)
    values = np.empty((matrix.n_rows, matrix.n_columns))
    for output in np.unique(predicted).tolist():
        rows = np.flatnonzero(predicted == output)
        values[rows] = shap_values_of(output, model, matrix.take(rows), n_jobs)
    return np.maximum(values, 0)


def _top_reasons(model: Model[Any], matrix: Matrix, count: int, n_jobs: int | None) -> Texts:
    predicted, labels = np.zeros(matrix.n_rows, np.intp), [None]
    if model.classes is not None:
        predicted[:] = model.likeliest(model.scores(matrix, None, n_jobs))
        labels = model.classes.tolist()
    values = _towards_prediction(model, matrix, predicted, n_jobs)
    columns = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :count]
    values = np.take_along_axis(values, columns, axis=1)
    rows, ranks = np.nonzero(np.abs(values) > _ROUNDING * np.abs(values[:, :1]))
    columns, values = columns[rows, ranks], values[rows, ranks]

    facts = np.empty(len(rows), dtype=object)
    for column in np.unique(columns).tolist():
        field, places = model.schema.fields[column], np.flatnonzero(columns == column)
        cells = _in_words(partial(_cell_in_words, field), matrix.column(column)[rows[places]])
        facts[places] = f"{field.name} is " + cells
    # Sixteen bits are more than the words show, and leave fewer distinct values to spell.
    fractions, powers = np.frexp(values)
    values = np.ldexp(np.rint(fractions * 2**16), powers - 16)
    effects = np.empty(len(rows), dtype=object)
    for output in np.unique(predicted).tolist():
        places = np.flatnonzero(predicted[rows] == output)
        describe = partial(_effect_in_words, model.link, labels[output])
        effects[places] = _in_words(describe, values[places])

    reasons = np.full((matrix.n_rows, count), "", dtype=object)
    reasons[rows, ranks] = facts + " (" + effects + ")"
    return reasons


def reason_columns(
    model: Model[Any], matrix: Matrix, n_reasons: int = 3, n_jobs: int | None = None
) -> dict[str, Texts]:
    """`reason_1`, `reason_2`…, the strongest first. A row with fewer has empty text for the rest.

    A number's reasons push it either way. A class's are those that speak for the predicted one.
    """
    refuse_several_targets(model)
    count = min(n_reasons, matrix.n_columns)
    reasons = np.empty((count, matrix.n_rows), dtype=object)
    for start, stop in spans(matrix.n_rows, max(_SPAN_CELLS // matrix.n_columns, 1)):
        part = matrix.take(np.arange(start, stop))
        reasons[:, start:stop] = _top_reasons(model, part, count, n_jobs).T
    return {f"reason_{rank}": texts for rank, texts in enumerate(reasons, 1)}
