"""From a row's cells to a network's inputs.

A number gives one dense input, centred and scaled. It also lies between two *knots*, which are
quantiles of its column, and each knot is a sparse input: the two share 1 by how near they are.
The first layer is thus any piecewise-linear function of the number, at the cost of two entries.

    knots 0, 10, 40, 100    x = 16    sparse inputs (0, 0.8, 0.2, 0)

A level of a category is a sparse input of 1, and so is a gap in a number. A column's commonest
level or knot needs no input, since the biases can stand for it, and that spares many entries.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import LARGEST
from hornbeam.model.mixture.matmul import Singles
from hornbeam.model.mixture.networks import Indices, Inputs
from hornbeam.runtime.jit import bound_at_first_call, inlined, kernel
from hornbeam.runtime.lanes import count_true, load
from hornbeam.runtime.memory import unsigned

Floats = NDArray[np.float64]

NONE = -1  # in place of a sparse input
KNOT_LANES = 8
KNOT_SIZE = 0.5  # under 1, so that a column's detail is learned more slowly than its trend
_FURTHEST = 1e15  # in spreads, so that float32 stays finite


class Codebook(NamedTuple):
    numbers: Indices  # (n_dense,): which cells they are
    centres: Floats  # (n_dense,)
    scales: Floats  # (n_dense,): 1 / spread, or 0 for a constant column
    ranges: Floats  # (n_dense, 2): what stands for −∞ and for ∞
    bend: float  # a dense input levels off toward ±1/bend; if 0, never
    knots: Floats  # (n_dense, a multiple of KNOT_LANES): ascending, then ∞
    n_knots: Indices  # (n_dense,): none, or at least two
    knot_inputs: Indices  # shaped like `knots`
    gap_inputs: Indices  # (n_dense,)
    categories: Indices  # which cells they are
    level_starts: Indices  # (n_categories + 1,): each one's part of `level_inputs`
    level_inputs: Indices  # for a missing level, an unseen one, and then each level

    @property
    def most_entries(self) -> int:
        """Of one row."""
        n_gaps = np.count_nonzero(self.gap_inputs != NONE)
        return int(2 * np.count_nonzero(self.n_knots) + n_gaps) + len(self.categories)


def new_inputs(dense: Singles, most_entries: int) -> Inputs:
    """With room for so many entries in all, and the one more that `append` writes."""
    starts, room = np.zeros(len(dense) + 1, np.int64), most_entries + 1
    return Inputs(dense, starts, np.empty(room, np.uint32), np.empty(room, np.float32))


@inlined
def append(out: Inputs, n_entries: int, column: int, value: float) -> int:
    """An entry that says nothing is written too, but not counted: a branch would cost more."""
    out.columns[unsigned(n_entries)], out.values[unsigned(n_entries)] = column, value
    return n_entries + ((column != NONE) & (value != 0))


@inlined
def _between_knots(knots: Floats, n_knots: int, x: float) -> tuple[int, float]:
    """The knot below `x`, and how far toward the next it is. Past the ends, it is at them."""
    n_below = 0
    for first in range(0, n_knots, KNOT_LANES):
        n_below += count_true(load(knots, first, KNOT_LANES) <= x)
    below = min(max(n_below - 1, 0), n_knots - 2)
    return below, min(max((x - knots[below]) / (knots[below + 1] - knots[below]), 0.0), 1.0)


@bound_at_first_call
@kernel
def encode_cells(book: Codebook, cells: Floats, out: Inputs, first: int) -> None:
    """Write rows of `out` from `first` on. It must have room for `most_entries` in each."""
    n_entries, bend = out.starts[first], np.float32(book.bend)
    for row in range(len(cells)):
        dense = out.dense[first + row]
        for j in range(len(dense)):
            x = cells[row, unsigned(book.numbers[j])]
            if not abs(x) < LARGEST:
                if x != x:
                    n_entries = append(out, n_entries, book.gap_inputs[j], 1.0)
                x = book.centres[j] if x != x else book.ranges[j, int(x > 0)]
            dense[j] = min(max((x - book.centres[j]) * book.scales[j], -_FURTHEST), _FURTHEST)
            if book.n_knots[j]:
                below, share = _between_knots(book.knots[j], book.n_knots[j], x)
                lower, upper = book.knot_inputs[j, below], book.knot_inputs[j, below + 1]
                n_entries = append(out, n_entries, lower, KNOT_SIZE * (1 - share))
                n_entries = append(out, n_entries, upper, KNOT_SIZE * share)

        for j in range(len(dense)):  # a loop of its own, so that it vectorises
            dense[j] /= np.sqrt(np.float32(1) + bend * dense[j] * bend * dense[j])

        for j in range(len(book.categories)):
            levels = book.level_inputs[book.level_starts[j] : book.level_starts[j + 1]]
            slot = cells[row, book.categories[j]] + 2
            column = levels[int(slot) if 0 < slot < len(levels) else 0]
            n_entries = append(out, n_entries, column, 1.0)
        out.starts[first + row + 1] = n_entries
