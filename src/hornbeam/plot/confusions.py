"""Which classes a classifier takes for which."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from hornbeam.plot.bars import Bar, draw_bars
from hornbeam.plot.canvas import FONT_SIZE, INK, MAIN, MUTED, SECOND, blank, write
from hornbeam.plot.fonts import literal
from hornbeam.plot.outcomes import Floats, Outcomes, outcomes_of
from hornbeam.plot.text import abridged, width_of

MOST_CLASSES = 16
_MOST_WITH_FIGURES = 7
_MOST_MISTAKES = 8
_SIDE = 220  # points, about, of the grid
_SHADES = LinearSegmentedColormap.from_list("shares", ["#f4f7f6", MAIN])


def confusion(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """For each true class, the share of its rows that each class was predicted for.

    Past 16 classes, all but the commonest are shown as one.
    """
    return draw_confusion(
        outcomes_of(estimator, X, y, sample_weight, "confusion", of_classes=True), ax
    )


def mistakes(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The commonest mistakes, each as a share of them all."""
    return draw_mistakes(
        outcomes_of(estimator, X, y, sample_weight, "mistakes", of_classes=True), ax
    )


def confusion_shares(seen: Outcomes) -> tuple[list[Any], Floats]:
    """The classes shown, and a row of shares for each true one. It is NaN for one with no rows."""
    n_classes, shown = len(seen.classes), np.arange(len(seen.classes))
    if n_classes > MOST_CLASSES:
        shown = np.sort(np.argsort(-seen.class_totals(), kind="stable")[: MOST_CLASSES - 1])
    has_others = len(shown) < n_classes or seen.targets.min() < 0
    names = [seen.classes[at] for at in shown] + ["(other)"] * int(has_others)
    position = np.full(n_classes + 1, len(shown))  # the last is that of an unknown class, -1
    position[shown] = np.arange(len(shown))
    cells = position[seen.targets] * len(names) + position[seen.predicted.argmax(axis=1)]
    totals = np.bincount(cells, seen.weights, len(names) ** 2).reshape(len(names), -1)
    by_class = totals.sum(axis=1, keepdims=True)
    return names, totals / np.where(by_class > 0, by_class, np.nan)


def draw_confusion(seen: Outcomes, ax: Axes | None = None) -> Axes:
    names, shares = confusion_shares(seen)
    n_shown, labels = len(names), [abridged(name, 7) for name in names]
    widest = FONT_SIZE * max(map(width_of, labels))
    is_upright = widest < _SIDE / n_shown
    ax = blank(ax, min(70 * n_shown, _SIDE + 10) + 35 + (12 if is_upright else widest))
    edges = np.arange(n_shown + 1) - 0.5
    norm = PowerNorm(0.7, 0, 1)  # so that small confusions show
    ax.pcolormesh(edges, edges, shares, cmap=_SHADES, norm=norm, edgecolors="white", lw=0.8)
    style: Any = {"size": FONT_SIZE - 0.5, "color": INK, **literal(*labels)}
    turned = {} if is_upright else {"rotation": 90, "rotation_mode": "anchor", "va": "center"}
    ax.set_xticks(range(n_shown), labels, ha="center" if is_upright else "right", **style | turned)
    ax.set_yticks(range(n_shown), labels, **style)
    ax.set_ylim(edges[-1], edges[0])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_xlabel("Predicted", size=FONT_SIZE, color=MUTED)
    ax.set_ylabel("True", size=FONT_SIZE, color=MUTED)
    if n_shown <= _MOST_WITH_FIGURES:
        size = FONT_SIZE + (2 if n_shown < 4 else -1)
        for row, column in np.argwhere(shares > 0):
            share = shares[row, column]
            text = "<1%" if share < 0.005 else f"{share:.0%}"
            write(ax, column, row, text, ha="center", size=size, color="w" if share > 0.7 else INK)
    return ax


def draw_mistakes(seen: Outcomes, ax: Axes | None = None) -> Axes:
    guesses, names = seen.predicted.argmax(axis=1), [*seen.classes, "(other)"]
    is_wrong = guesses != seen.targets
    cells = seen.targets[is_wrong] % len(names) * len(names) + guesses[is_wrong]
    pairs, codes = np.unique(cells, return_inverse=True)
    totals, bars = np.bincount(codes, seen.weights[is_wrong]), []
    for at in np.argsort(-totals, kind="stable")[:_MOST_MISTAKES]:
        true, guess = (abridged(names[place], 9) for place in divmod(pairs[at], len(names)))
        share = totals[at] / totals.sum()
        bars.append(Bar(f"{true} taken for {guess}", share, f"{share:.1%}", colour=SECOND))
    return draw_bars(bars, "Share of all mistakes" if bars else "No mistakes", ax)
