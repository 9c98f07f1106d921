"""Scratch and sums for the kernels, with a part for each thread's seat."""

from typing import Any

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.sums.cells import TILE, Cells
from hornbeam.linear.sums.scatters import BATCH_ROWS, Scatters
from hornbeam.linear.sums.sweep import Room
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.runtime.memory import aligned_zeros, require_memory

_LINE_BYTES = 64
_APART = 16  # words between two threads' sums, so that they share no cache line
_SOLVERS_COPIES = 32  # of the coefficients


def _gap(cells: Cells, dtype: Any = np.float64) -> int:
    """From one row of scratch to the next: an odd number of cache lines, which uses every set."""
    line = _LINE_BYTES // np.dtype(dtype).itemsize
    return padded(len(cells.origin), line) | line


def _block_rows(width: int, n_outputs: int) -> int:
    """A block should stay in the first-level cache, but tiles of products need long runs."""
    return 64 if width <= 32 else 32 if width <= 100 or n_outputs > 1 else TILE


def new_room(n_seats: int, cells: Cells, side: int, n_outputs: int) -> Room:
    """For coefficients of the shape (side, n_outputs)."""
    n_rows = _block_rows(len(cells.origin), n_outputs)
    lanes = 1 if n_outputs == 1 else padded(n_outputs, WORD_LANES)
    size = padded((side + TILE) * n_outputs + _APART, _APART)
    require_memory(8 * size * (2 * n_seats + _SOLVERS_COPIES), "The coefficients and their updates")
    return Room(
        inputs=aligned_zeros((2, size), np.float64),
        block=aligned_zeros((n_seats, n_rows, _gap(cells)), np.float64),
        by_row=aligned_zeros((n_seats, 3, n_rows), np.float64),
        by_output=aligned_zeros((n_seats, 4, n_rows, lanes), np.float64),
        loss=np.zeros((n_seats, _APART)),
        gradient=aligned_zeros((n_seats, size), np.float64),
        diagonal=aligned_zeros((n_seats, size), np.float64),
    )


def new_scatters(
    n_seats: int, cells: Cells, side: int, count: int, dtype: Any = np.float64
) -> Scatters:
    """`dtype` is the precision in which a batch's products are taken."""
    require_memory(8 * (n_seats + 4) * count * side**2, f"The products of {side - 1:,} columns")
    side = padded(side, _LINE_BYTES // np.dtype(dtype).itemsize)
    return Scatters(
        sums=aligned_zeros((n_seats, count, side, side), np.float64),
        n_waiting=np.zeros((n_seats, count + _APART), np.int64),
        rows=np.empty((n_seats, count, BATCH_ROWS), np.int64),
        roots=np.empty((n_seats, count, BATCH_ROWS)),
        batch=aligned_zeros((n_seats, BATCH_ROWS * (count > 0), _gap(cells, dtype)), dtype),
    )


def over_seats(sums: Floats) -> Floats:
    return sums[0].copy() if len(sums) == 1 else sum(sums[2:], sums[0] + sums[1])
