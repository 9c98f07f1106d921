"""How good a classifier's probabilities are: their order, and their size."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_curve

from hornbeam.errors import InputError
from hornbeam.plot.canvas import (
    MAIN,
    SQUARE,
    Z_95,
    class_colours,
    graph,
    in_percent,
    legend,
    reference,
)
from hornbeam.plot.outcomes import Floats, Outcomes, outcomes_of, place_of
from hornbeam.plot.text import abridged

_MOST_CURVES = 6
_RESOLUTION = 500  # points kept for each unit of a curve's length
_N_GROUPS, _ROWS_PER_GROUP = 10, 25
_EDGE = -0.02, 1.02


def roc(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of a class that is found, against false alarms, at every threshold.

    `label` is the class: by default the second of two, or each of the six commonest of more.
    """
    seen = outcomes_of(estimator, X, y, sample_weight, "roc", of_classes=True)
    return draw_roc(seen, place_of(label, seen.classes), ax)


def precision_recall(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of alarms that are right, against the share found. `label` is as in `roc`."""
    seen = outcomes_of(estimator, X, y, sample_weight, "precision_recall", of_classes=True)
    return draw_precision_recall(seen, place_of(label, seen.classes), ax)


def calibration(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """How often a class occurs, against the probability that it was given, with 95% intervals.

    `label` is the class: by default the second of two, or of more, each row's likeliest.
    """
    seen = outcomes_of(estimator, X, y, sample_weight, "calibration", of_classes=True)
    return draw_calibration(seen, place_of(label, seen.classes), ax)


def rankable(seen: Outcomes, place: int | None) -> list[int]:
    """That class, or the commonest few, if some rows are in it and some are not."""
    places = [place] if place is not None else np.argsort(-seen.class_totals())[:_MOST_CURVES]
    return [int(at) for at in sorted(places) if 0 < (seen.targets == at).mean() < 1]


def _curves_wanted(seen: Outcomes, place: int | None) -> list[int]:
    if places := rankable(seen, place):
        return places
    raise InputError("The curve needs rows that are in the class, and rows that are not.")


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Without the points that are too near the one before to be seen."""
    steps = np.cumsum(np.hypot(np.diff(x), np.diff(y))) * _RESOLUTION // 1
    moves = np.flatnonzero(np.diff(steps, prepend=0))
    kept = np.unique(np.concatenate([[0], moves, moves + 1, [len(x) - 1]]))
    return x[kept], y[kept]


def draw_roc(seen: Outcomes, place: int | None, ax: Axes | None = None) -> Axes:
    places, lines, names = _curves_wanted(seen, place), [], []
    ax = graph(ax, "False alarms, of the other rows", "Found, of the class", SQUARE)
    reference(ax, [0, 1], [0, 1])
    for at, hue in zip(places, class_colours(places, len(seen.classes)), strict=True):
        is_in, chances = seen.targets == at, seen.predicted[:, at]
        alarms, found, _ = roc_curve(is_in, chances, sample_weight=seen.weights)
        lines += ax.plot(*_thinned(alarms, found), color=hue, linewidth=2)
        area, name = np.trapezoid(found, alarms), seen.classes[at]
        alone = f"{abridged(name, 14)}: AUC {area:.3f}"
        names.append(alone if len(places) == 1 else f"{abridged(name, 5.4)}: {area:.3f}")
    return _as_shares(ax, lines, names)


def draw_precision_recall(seen: Outcomes, place: int | None, ax: Axes | None = None) -> Axes:
    places, lines, names = _curves_wanted(seen, place), [], []
    ax = graph(ax, "Recall: found, of the class", "Precision: right, of alarms", SQUARE)
    for at, hue in zip(places, class_colours(places, len(seen.classes)), strict=True):
        given = seen.targets == at, seen.predicted[:, at]
        right, found, _ = precision_recall_curve(*given, sample_weight=seen.weights)
        style: Any = {"color": hue, "linewidth": 2, "drawstyle": "steps-post"}
        lines += ax.plot(*_thinned(found, right), **style)
        mean, name = average_precision_score(*given, sample_weight=seen.weights), seen.classes[at]
        alone = f"{abridged(name, 8)}: mean precision {mean:.2f}"
        names.append(alone if len(places) == 1 else f"{abridged(name, 5.4)}: {mean:.2f}")
        if len(places) == 1:
            reference(ax, [0, 1], [right[0], right[0]])
    return _as_shares(ax, lines, names)


def _as_shares(ax: Axes, lines: list[Any], names: list[str]) -> Axes:
    ax.set(xlim=_EDGE, ylim=_EDGE)
    in_percent(ax.xaxis, ax.yaxis)
    legend(ax, lines, names)
    return ax


def reliability(seen: Outcomes, place: int | None) -> tuple[Floats, Floats, Floats]:
    """For groups of rows with like probabilities: their mean, the real share, and their number.

    The groups are bounded by a blend of even counts and even widths, so that neither the many
    rows near 0 nor the few confident ones of a rare class are lost in one group.
    """
    chances = seen.predicted.max(axis=1) if place is None else seen.predicted[:, place]
    hits = seen.targets == (seen.predicted.argmax(axis=1) if place is None else place)
    distinct, codes, counts = np.unique(chances, return_inverse=True, return_counts=True)
    by_count = (counts.cumsum() - counts / 2) / len(chances)
    by_width = (distinct - distinct[0]) / (np.ptp(distinct) or 1)
    n_groups = np.clip(len(chances) // _ROWS_PER_GROUP, 2, _N_GROUPS)
    groups = ((by_count + by_width) / 2 * n_groups).astype(np.intp)[codes]
    is_used = np.bincount(groups) > 0
    total, said, real, squares = (
        np.bincount(groups, seen.weights * each)[is_used]
        for each in (1, chances, hits, seen.weights)
    )
    return said / total, real / total, total**2 / squares


def draw_calibration(seen: Outcomes, place: int | None, ax: Axes | None = None) -> Axes:
    said, real, n_rows = reliability(seen, place)
    # Wilson's interval, which does not vanish where a group is all of one class.
    shrink = 1 + Z_95**2 / n_rows
    middle = (real + Z_95**2 / (2 * n_rows)) / shrink
    reach = Z_95 * np.sqrt(abs(real * (1 - real)) / n_rows + (Z_95 / (2 * n_rows)) ** 2) / shrink

    across = "Probability of the likeliest class"
    if place is not None:
        across = f"Probability given to {abridged(seen.classes[place], 12)}"
    ax = graph(
        ax, across, "How often it was right" if place is None else "How often it happened", SQUARE
    )
    top = min(1.05 * max(said.max(), (middle + reach).max()), 1)
    reference(ax, [0, top], [0, top])
    ax.vlines(said, middle - reach, middle + reach, color=MAIN, linewidth=1, alpha=0.6)
    ax.plot(said, real, "o-", color=MAIN, linewidth=1.6, markersize=5)
    ax.set(xlim=np.multiply(_EDGE, top), ylim=np.multiply(_EDGE, top))
    in_percent(ax.xaxis, ax.yaxis)
    return ax
