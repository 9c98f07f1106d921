"""Several models, judged on the same rows."""

import numpy as np
from matplotlib.axes import Axes

from hornbeam.data.phrases import decimals_for, duration, rounded
from hornbeam.plot.bars import Bar, draw_bars
from hornbeam.plot.canvas import FAINT, GUESS, MAIN
from hornbeam.validation.findings import Comparison, Entry
from hornbeam.validation.scores import TITLES


def _colour(entry: Entry) -> str:
    return FAINT if entry.behind.is_positive else MAIN


def draw_losses(comparison: Comparison, ax: Axes | None = None) -> Axes:
    best = comparison.entries[0].scores
    name, bars = best.loss, []
    decimals = decimals_for(best.model[name], best.margins[name])
    for entry in comparison.entries:
        loss, margin = entry.scores.model[name], np.nan_to_num(entry.scores.margins[name])
        bars.append(Bar(entry.family, loss, rounded(loss, decimals), margin, _colour(entry)))
    guess = best.constant[name]
    bars.append(Bar("constant guess", guess, rounded(guess, decimals), colour=GUESS))
    return draw_bars(bars, f"Held-out {TITLES[name]}: lower is better", ax)


def draw_times(comparison: Comparison, ax: Axes | None = None) -> Axes:
    bars = [
        Bar(each.family, each.seconds, duration(each.seconds), colour=_colour(each))
        for each in comparison.entries
    ]
    return draw_bars(bars, "Time for one fit", ax)
