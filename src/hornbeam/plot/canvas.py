"""The look that all plots share. It is set on each Axes, never in matplotlib's settings."""

import sys
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from hornbeam.plot.fonts import literal
from hornbeam.plot.text import abridged, width_of

POINTS_PER_INCH = 72
# In points. A plot is as narrow as a phone, so that its text need not shrink to fit one.
WIDTH, HEIGHT, SQUARE, FONT_SIZE = 320, 230, 275, 11

INK, MUTED, FAINT, GRID = "#1f2a27", "#5c6965", "#9aa5a1", "#e7ebe9"
MAIN, SECOND, GUESS = "#17806d", "#d9731a", "#e3c9a4"
# Neighbours differ in lightness as well as in hue, for readers who are colour-blind.
_COLOURS = (
    *(MAIN, SECOND, "#4c5fc0", "#d4508b", "#8bb13a"),
    *("#48b0dc", "#8a5a33", "#e0b422", "#8e4fb5", "#55625e"),
)
N_COLOURS = len(_COLOURS)

Z_95 = 1.96  # standard errors in half a 95% interval

_UNITS = (1e9, "bn"), (1e6, "M"), (1e3, "k")


def colour(number: int) -> str:
    return _COLOURS[number % N_COLOURS]


def class_colours(places: Sequence[int], n_classes: int) -> list[str]:
    """A class keeps its colour from plot to plot, if there are enough for all."""
    if len(places) == 1:
        return [MAIN]
    return list(map(colour, places if n_classes <= N_COLOURS else range(len(places))))


class _Compact(ScalarFormatter):
    """Writes 250k for 250000, and leaves numbers that are tiny, huge or close to matplotlib."""

    def __init__(self) -> None:
        super().__init__(useOffset=True, useMathText=False)
        self.set_powerlimits((-5, 12))

    def __call__(self, x: float, pos: int | None = None) -> str:
        largest = max(map(abs, self.axis.get_view_interval())) if self.axis else 0
        if self.get_offset() or largest < 1e4 or not x:
            return super().__call__(x, pos) if x or self.get_offset() else "0"
        size, unit = next(each for each in _UNITS if largest >= each[0])
        return self.fix_minus(f"{x / size:.8g}{unit}")


def blank(ax: Axes | None, height: float = HEIGHT, width: float = WIDTH) -> Axes:
    """`ax`, or else a new one. Only a program that uses pyplot gets a figure of pyplot's."""
    if ax is not None:
        return ax
    new_figure = getattr(sys.modules.get("matplotlib.pyplot"), "figure", Figure)
    size = width / POINTS_PER_INCH, height / POINTS_PER_INCH
    return new_figure(figsize=size, layout="constrained").add_subplot()


def size_in_points(ax: Axes) -> tuple[float, float]:
    scale = POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def graph(ax: Axes | None, across: str, up: str, height: float = HEIGHT) -> Axes:
    """Axes with a number along each side."""
    ax = blank(ax, height)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(FAINT)
    ax.set_axisbelow(True)
    ax.grid(color=GRID, linewidth=0.8)
    ax.tick_params(length=0, pad=4, labelsize=FONT_SIZE - 0.5, labelcolor=MUTED)
    for axis, label, room in (ax.xaxis, across, WIDTH - 60), (ax.yaxis, up, height - 45):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_Compact())
        axis.get_offset_text().set(color=MUTED, size=FONT_SIZE - 1)
        label = abridged(label, room / FONT_SIZE)
        axis.set_label_text(label, size=FONT_SIZE, color=INK, **literal(label))
    return ax


def in_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{100 * share:z.6g}%")


def in_whole_numbers(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def write(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Text that has no say in the layout."""
    usual: Any = {"size": FONT_SIZE, "color": INK, "va": "center", "in_layout": False}
    ax.text(x, y, text, **literal(text), **usual | style)


def reference(ax: Axes, x: Sequence[float], y: Sequence[float]) -> Artist:
    """A dashed line to judge the rest by."""
    return ax.plot(x, y, color=MUTED, linewidth=1, linestyle=(0, (4, 3)))[0]


def legend(ax: Axes, marks: Sequence[Any], names: Sequence[object]) -> None:
    """Above the plot, where it hides nothing."""
    room = (WIDTH - 60) / FONT_SIZE
    texts = [abridged(name, room - 2) for name in names]
    widest = max(map(width_of, texts)) + 2.6
    n_columns = min(max(int(room // widest), 1), len(texts))
    if len(texts) > 3 and n_columns == 1:
        texts, n_columns = [abridged(name, room / 2 - 2.6) for name in names], 2
    box = ax.legend(
        marks,
        ["-"] * len(marks),  # matplotlib would drop a name that starts with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=n_columns,
        frameon=False,
        fontsize=FONT_SIZE - 0.5,
        handlelength=1.3,
        handletextpad=0.5,
        columnspacing=1,
        labelspacing=0.3,
        borderpad=0,
        borderaxespad=0.4,
    )
    for label, text in zip(box.get_texts(), texts, strict=True):
        label.set(text=text, color=INK, **literal(text))
