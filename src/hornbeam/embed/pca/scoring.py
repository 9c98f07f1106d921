"""Scores of dense rows in one pass: a few rows are filled, centred and scaled, then multiplied."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.data.matrix import LARGEST
from hornbeam.runtime.float_lanes import converted, load_cells, load_like, padded, width, zeros_for
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import (
    REGISTER_BYTES,
    WORD_LANES,
    count_true,
    load,
    repeat,
    store,
    where,
)
from hornbeam.runtime.memory import aligned_zeros, unsigned
from hornbeam.runtime.tiles import add_products, new_tile

Reals = NDArray[np.floating]

_HEIGHT = 8


class Plan(NamedTuple):
    means: Floats  # padded to whole vectors, as is the next
    factors: Floats
    axes: Reals  # (n_groups, n_columns, lanes), in the table's precision


def new_plan(means: Floats, scales: Floats, axes: Floats, dtype: np.dtype) -> Plan:
    """`axes` has a row for each column of the table."""
    (n_columns, n_axes), lanes = axes.shape, REGISTER_BYTES // dtype.itemsize
    by_column = np.zeros((2, padded(n_columns, WORD_LANES)))
    by_column[:, :n_columns] = means, 1 / scales
    groups = aligned_zeros((padded(n_axes, lanes) // lanes, n_columns, lanes), dtype)
    for group, first in zip(groups, range(0, n_axes, lanes), strict=True):
        group[:, : n_axes - first] = axes[:, first : first + lanes]
    return Plan(by_column[0], by_column[1], groups)


@inlined
def _centre(table: Reals, row: int, plan: Plan, out: Reals) -> int:
    """A gap is at the mean. Returns the number of huge cells."""
    zero, n_huge = repeat(0.0, WORD_LANES), 0
    for column in range(0, len(out), WORD_LANES):
        cells = converted(load_cells(table, row, column, zero), zero)
        n_huge += count_true(cells * cells >= LARGEST**2)
        steps = (cells - load_like(plan.means, column, zero)) * load_like(
            plan.factors, column, zero
        )
        steps = where(cells == cells, steps, zero)  # NaN is not itself
        store(out, column, converted(steps, load(out, column, WORD_LANES)))
    return n_huge


@kernel
def _score(table: Reals, plan: Plan, centred: Reals, sums: Reals, out: Reals) -> int:
    zero, n_columns, n_huge = zeros_for(table, REGISTER_BYTES), table.shape[1], 0
    lanes = width(zero)
    for top in range(0, len(table), _HEIGHT):
        n_rows = min(_HEIGHT, len(table) - top)
        for place in range(n_rows):
            n_huge += _centre(table, top + place, plan, centred[place])
        for group in range(len(plan.axes)):
            axes = plan.axes, group * n_columns * lanes, lanes
            tile = new_tile(zero, _HEIGHT)
            tile = add_products(tile, (centred, 0, 1), centred.shape[1], axes, n_columns)
            for place in range(_HEIGHT):
                store(sums[place], group * lanes, tile[place])
        for place in range(n_rows):
            for axis in range(out.shape[1]):
                out[unsigned(top + place), axis] = sums[place, axis]
    return n_huge


def fill_scores(table: Reals, plan: Plan, out: Reals) -> bool:
    """False if any cell is infinite or huge."""
    n_groups, _, lanes = plan.axes.shape
    centred = np.zeros((_HEIGHT, len(plan.means)), table.dtype)
    return not _score(table, plan, centred, np.empty((_HEIGHT, n_groups * lanes), table.dtype), out)
