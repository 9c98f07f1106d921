"""Horizontal bars, each under its name, so that a long name has the plot's whole width."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from hornbeam.plot.canvas import (
    FAINT,
    FONT_SIZE,
    GRID,
    INK,
    MAIN,
    MUTED,
    SECOND,
    WIDTH,
    blank,
    size_in_points,
    write,
)
from hornbeam.plot.fonts import literal
from hornbeam.plot.text import abridged, width_of

MOST_BARS = 10
_ROW = 29  # points


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    caption: str  # the value, in words
    error: float = 0.0  # the half-width of a whisker
    colour: str | None = None  # by default, one for each sign


def spelling_for(values: Iterable[float], spread: float = 0.0) -> Callable[[float], str]:
    """A way to write these to the same place: the third digit of `spread`, or of the largest.

    >>> list(map(spelling_for([1.23456, -0.02]), [1.23456, -0.02, -0.0001]))
    ['1.23', '-0.02', '0.00']
    """
    size = spread or max((abs(each) for each in values if math.isfinite(each)), default=0) or 1
    places = max(2 - math.floor(math.log10(size)), 0)
    pattern = f"z,.{places}f" if places <= 7 and size < 1e12 else "z.3g"
    return lambda value: format(value, pattern)


def draw_bars(
    bars: Sequence[Bar], measure: str, ax: Axes | None, reach: float = 0.0, most: float = math.inf
) -> Axes:
    """Each bar has its value beside it, so there is no axis of numbers.

    The scale spans at least ±`reach`, and a bar that is longer than `most` ends in an arrow.
    """
    needed = _ROW * max(len(bars), 1)
    width, height = (WIDTH, needed) if ax is None else size_in_points(ax)
    ax, size = blank(ax, needed + 26), FONT_SIZE * min(1.15 * height / needed, 1)
    low = min([-reach, *(bar.value - bar.error for bar in bars)])
    high = min(max([reach, *(bar.value + bar.error for bar in bars)]), most)
    ax.set(xlim=(low, high if high > low else 1), ylim=(max(len(bars), 1), 0), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    measure = abridged(measure, WIDTH / FONT_SIZE - 1)
    ax.set_xlabel(measure, size=FONT_SIZE - 0.5, color=MUTED, **literal(measure))

    middles = [row + 0.72 for row in range(len(bars))]
    colours = [bar.colour or (MAIN if bar.value >= 0 else SECOND) for bar in bars]
    ax.barh(middles, [bar.value for bar in bars], 0.28, color=colours, zorder=2)
    ax.hlines(middles, *ax.get_xlim(), color=GRID, linewidth=0.8, zorder=1)
    if low < 0:
        tops, bottoms = ([middle + step for middle in middles] for step in (-0.2, 0.2))
        ax.vlines([0] * len(bars), tops, bottoms, color=FAINT, linewidth=0.8, zorder=3)
    if any(bar.error for bar in bars):
        lefts, rights = ([bar.value + sign * bar.error for bar in bars] for sign in (-1, 1))
        ax.hlines(middles, lefts, rights, color=INK, linewidth=1.2, zorder=3)

    by_row = ax.get_yaxis_transform()
    for row, bar in enumerate(bars):
        if bar.value > high:
            ax.plot(high, middles[row], ">", color=colours[row], markersize=12, clip_on=False)
        name = abridged(bar.name, width / size - width_of(bar.caption) - 1.5)
        write(ax, 0, row + 0.3, name, transform=by_row, size=size)
        write(ax, 1, row + 0.3, bar.caption, transform=by_row, size=size, ha="right", color=MUTED)
    return ax
