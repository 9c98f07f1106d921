"""A dot for each row, however many rows there are."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hornbeam.plot.canvas import FONT_SIZE, MAIN, MUTED, write

MOST_DOTS = 10_000
_TAIL = 0.005  # the share of rows at each end that may be far enough out to be left off
_BACKING = {"fc": "w", "lw": 0, "pad": 1, "alpha": 0.85}


def some_rows(n_rows: int, most: int = MOST_DOTS) -> NDArray[np.intp]:
    """A fixed random choice, in random order, so that no group is drawn over all the others."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False)


def usual_range(values: NDArray[Any]) -> tuple[float, float]:
    """That of all values, but for a few so far out that they would squash the rest."""
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
    if low < high:
        values = values[(values >= low - (high - low)) & (values <= high + (high - low))]
    low, high = float(values.min()), float(values.max())
    margin = 0.04 * (high - low) or 0.04 * abs(high) or 1.0
    return low - margin, high + margin


def draw_dots(
    ax: Axes,
    x: NDArray[Any],
    y: NDArray[Any],
    colours: Any = MAIN,
    limits: tuple[float, float] | None = None,  # of both axes
) -> None:
    """As one picture even in a vector format, whose size then does not grow with the rows."""
    crowding = np.log10(len(x))
    size, opacity = np.interp(crowding, [2, 4], [22, 5]), np.interp(crowding, [2, 4], [0.8, 0.4])
    ax.scatter(x, y, size, colours, alpha=opacity, linewidths=0, rasterized=True)
    (left, right), (bottom, top) = limits or usual_range(x), limits or usual_range(y)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    if n_off := np.count_nonzero((x < left) | (x > right) | (y < bottom) | (y > top)):
        style = {"ha": "right", "color": MUTED, "size": FONT_SIZE - 1, "transform": ax.transAxes}
        write(ax, 1, 0.04, f"{n_off:,} more off the scale", bbox=_BACKING, **style)
