"""What a model's predictions rest on."""

from functools import partial

import numpy as np

from hornbeam.data.phrases import joined
from hornbeam.explain.dependence import Dependence, partial_dependence
from hornbeam.plot.bars import MOST_BARS, spelling_for
from hornbeam.plot.columns import (
    MOST_LEVELS,
    draw_effect,
    draw_importance,
    effect_lines,
    has_order,
    value_names,
)
from hornbeam.plot.dots import some_rows
from hornbeam.report.page import Chart, Section
from hornbeam.report.words import named, percent, quoted
from hornbeam.validation.findings import Finding, Importance, Predictions, Scorecard
from hornbeam.validation.scores import TITLES

_MOST_EFFECTS = 5
_SLIGHT = 0.01  # of the most important column's rise
_ROWS_FOR_VALUES, _ROWS_TO_AVERAGE, _N_VALUES = 10_000, 400, 20


def leading(finding: Finding) -> list[Importance]:
    """The columns that matter by more than chance, and not only slightly."""
    real = [each for each in finding.importances if each.rise.is_positive]
    return [each for each in real if each.rise.value >= _SLIGHT * real[0].rise.value]


def reliance(finding: Finding) -> list[str]:
    names = [quoted(each.column) for each in leading(finding)[:3]]
    is_a_choice = names and len(finding.importances) > 1
    return [f"The model relies most on {joined(names)}."] if is_a_choice else []


def _effects(finding: Finding, predictions: Predictions) -> list[Dependence]:
    model, chosen = finding.model.model_, some_rows(len(predictions.rows), _ROWS_FOR_VALUES)
    matrix = model.encode(finding.subject.table.take(predictions.rows[chosen]))
    measure = partial(
        partial_dependence,
        model,
        matrix,
        weights=predictions.weights[chosen],
        max_rows=_ROWS_TO_AVERAGE,
        n_jobs=finding.model.n_jobs,
    )
    schema = model.schema
    places = [schema.names.index(each.column) for each in leading(finding)[:_MOST_EFFECTS]]
    return [
        measure(at, n_values=MOST_LEVELS if at in schema.categories else _N_VALUES) for at in places
    ]


def _extremes(found: Dependence, place: int | None) -> str:
    at, means = next(iter(effect_lines(found, place).items()))
    names, ends = value_names(found), (int(means.argmin()), int(means.argmax()))
    spell = spelling_for(means, np.ptp(means)) if found.classes is None else percent
    low, high = (f"{named(names[end])} ({spell(means[end])})" for end in ends)
    which = "It" if found.classes is None else f"For {quoted(found.classes[at])} it"
    return f"{which} is lowest at {low}, and highest at {high}."


def drivers_section(
    finding: Finding, predictions: Predictions, scores: Scorecard, place: int | None
) -> Section:
    shown, charts = finding.importances[:MOST_BARS], []
    if shown:
        reading = (
            "How much worse held-out predictions get when one column is shuffled. Grey bars could "
            "be chance. Columns that repeat each other share their credit."
        )
        if len(shown) < len(finding.importances):
            reading += f" These are the first {len(shown)} of {len(finding.importances):,}."
        draw = partial(draw_importance, shown, TITLES[scores.loss])
        charts.append(Chart("Importance", reading, draw))
    effects = _effects(finding, predictions)
    means = [line for each in effects for line in effect_lines(each, place).values()]
    # One scale for all, so that a small effect looks small.
    low, high = min(map(np.min, means), default=0), max(map(np.max, means), default=0)
    for each in effects:
        marks = "Larger dots are commoner values." if has_order(each) else "Bars start at the mean."
        reading = (
            f"The mean prediction if every row had this value. {_extremes(each, place)} {marks}"
        )
        limits = (low, high) if low < high else None
        draw = partial(draw_effect, each, finding.subject.target, place, None, limits)
        charts.append(Chart(f"Effect of {named(each.name)}", reading, draw))
    lead = "These show what the model has learned, which need not be cause and effect."
    return Section("What it relies on", lead, charts)
