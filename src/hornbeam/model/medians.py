"""Weighted medians of many short rows. Bisection in vector lanes is quicker than sorting each."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.float_lanes import greater, lesser, load_cells
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import largest_lane, repeat, sum_lanes, where

Floats = NDArray[np.float64]

_LANES = 8  # on any processor, so that the weights are added in the same order


@inlined
def _divide(values: Floats, weights: Floats, row: int, cut: float) -> tuple[float, float, float]:
    """The weight at or below `cut`, and the nearest values on that side of it and on the other.

    Lanes past the end of the row hold a 0 with no weight, which moves no median.
    """
    weight, below, above = repeat(0.0, _LANES), repeat(-np.inf, _LANES), repeat(np.inf, _LANES)
    for column in range(0, values.shape[1], _LANES):
        cells = load_cells(values, row, column, weight)
        is_below = cells <= cut
        weight += where(is_below, load_cells(weights, 0, column, weight), 0.0)
        below = where(is_below, greater(below, cells), below)
        above = where(is_below, above, lesser(above, cells))
    return sum_lanes(weight), largest_lane(below), -largest_lane(0.0 - above)


@kernel
def _bisect(values: Floats, weights: Floats, out: Floats) -> None:
    for row in range(len(values)):
        total, high, _ = _divide(values, weights, row, np.inf)
        low = _divide(values, weights, row, -np.inf)[2]
        while low < high:
            middle = low / 2 + high / 2
            cut = middle if low < middle < high else low  # they may be neighbouring floats
            weight, below, above = _divide(values, weights, row, cut)
            low, high = (low, below) if weight >= total / 2 else (above, high)
        out[row, 0] = high


def weighted_medians(values: Floats, weights: Floats) -> Floats:
    """For each row, the least value with at least half of the weight at or below it."""
    out = np.empty((len(values), 1))
    _bisect(np.ascontiguousarray(values), np.array([weights]), out)
    return out
