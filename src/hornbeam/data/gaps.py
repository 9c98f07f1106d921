"""Passes over dense rows that may have gaps."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import LARGEST
from hornbeam.runtime.jit import kernel

Reals = NDArray[np.floating]
Floats = NDArray[np.float64]


@kernel
def count_odd_cells(cells: Reals) -> tuple[int, int]:
    """Of a flat array: the gaps, and the cells that are infinite or huge."""
    n_gaps = n_huge = 0
    for at in range(len(cells)):
        n_gaps += np.isnan(cells[at])
        n_huge += abs(cells[at]) >= LARGEST
    return n_gaps, n_huge


@kernel
def add_known(table: Reals, weights: Floats, origin: Floats, sums: Floats, known: Floats) -> None:
    """Down each column, gaps aside: the weighted sum of cell − origin, and the sum of weights.

    `origin` is set to each column's first known cell, so that a constant's sum is exactly 0.
    """
    for column in range(table.shape[1]):
        for row in range(len(table)):
            if not np.isnan(table[row, column]):
                origin[column] = table[row, column]
                break
    for row in range(len(table)):
        weight = weights[row] if len(weights) else 1.0
        for column in range(table.shape[1]):
            step = table[row, column] - origin[column]
            sums[column] += 0.0 if np.isnan(step) else weight * step
            known[column] += 0.0 if np.isnan(step) else weight


@kernel
def fill_gaps(table: Reals, values: Floats, out: Reals) -> None:
    for row in range(len(table)):
        for column in range(table.shape[1]):
            cell, value = table[row, column], values[column]
            out[row, column] = value if np.isnan(cell) else cell
