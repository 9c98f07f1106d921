"""Several models, judged on the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hornbeam.data.phrases import decimals_for, duration, rounded
from hornbeam.errors import InputError
from hornbeam.plot.bars import Bar, draw_bars
from hornbeam.plot.canvas import FAINT, GUESS, MAIN
from hornbeam.plot.outcomes import outcomes_of
from hornbeam.validation.evaluation import on_new_rows
from hornbeam.validation.findings import Entry
from hornbeam.validation.scores import TITLES, rise_in_loss, row_losses, score

_LONGEST = 1.3  # times the constant guess's loss; a longer bar would hide the others' differences


def comparison(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The RMSE or log loss of each named estimator on the same rows, with its 95% interval.

    Those that the best beats by more than chance are grey.
    """
    if not (isinstance(estimators, Mapping) and estimators):
        raise InputError("comparison needs a dict of fitted estimators, by name.")
    outcomes = [
        outcomes_of(each, X, y, sample_weight, "comparison") for each in estimators.values()
    ]
    first = outcomes[0]
    if any(each.classes != first.classes for each in outcomes):
        raise InputError("comparison needs regressors, or classifiers of the same classes.")
    targets = first.targets.astype(np.float64)
    trials = [on_new_rows(targets, each.predicted, first.weights) for each in outcomes]
    losses = [row_losses(targets, each.predicted) for each in trials]
    order = np.argsort([each @ first.weights for each in losses], kind="stable")
    names, classes = list(estimators), np.array(first.classes) if first.classes else None
    entries = [
        Entry(
            names[at], score(trials[at], classes), rise_in_loss(trials[order[0]], losses[at]), 0, 0
        )
        for at in order
    ]
    return draw_losses(entries, ax)


def _colour(entry: Entry) -> str:
    return FAINT if entry.behind.is_positive else MAIN


def draw_losses(entries: Sequence[Entry], ax: Axes | None = None) -> Axes:
    best = entries[0].scores
    name, bars = best.loss, []
    decimals = decimals_for(best.model[name], best.margins[name])
    for entry in entries:
        loss, margin = entry.scores.model[name], np.nan_to_num(entry.scores.margins[name])
        bars.append(Bar(entry.family, loss, rounded(loss, decimals), margin, _colour(entry)))
    guess = best.constant[name]
    bars.append(Bar("constant guess", guess, rounded(guess, decimals), colour=GUESS))
    most = _LONGEST * max(guess, best.model[name]) or np.inf
    return draw_bars(bars, f"Held-out {TITLES[name]}: lower is better", ax, most=most)


def draw_times(entries: Sequence[Entry], ax: Axes | None = None) -> Axes:
    bars = [
        Bar(each.family, each.seconds, duration(each.seconds), colour=_colour(each))
        for each in entries
    ]
    return draw_bars(bars, "Time for one fit", ax)
