"""Squared distances from rows with sparse columns, to a centre in each lane.

The sparse part is ‖c‖² − 2x·c + ‖x‖², which needs only a row's entries. Far from 0 the subtraction
rounds the distance away. It is then done again with each c² in two parts: a coarse one, whose sums
are exact, and a tiny remainder.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Entries, Floats
from hornbeam.runtime.float_lanes import lesser, lowest_bit, padded, true_bits
from hornbeam.runtime.fused import multiply_add
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import WORD_LANES, largest_lane, load, repeat, store
from hornbeam.runtime.memory import aligned_zeros, signed, unsigned

Labels = NDArray[np.int32]
Reals = NDArray[np.floating]

_ABREAST = 2 * WORD_LANES
_CANCELLED = 1e-4  # a square under this share of ‖c‖² has lost too many digits
_WHOLE, _COARSE, _FINE = range(3)


class ByColumn(NamedTuple):
    """Centres, padded to whole vectors with some whose norm is infinite."""

    cells: Floats  # (n_columns, k padded)
    norms: Floats  # (3, k padded): ‖c‖² over the sparse columns, and its two parts
    n_dense: int


@inlined
def _in_two_parts(cell: Any, norm: Any) -> tuple[Any, Any]:
    square = cell * cell
    coarse = (square + 2 * norm) - 2 * norm
    return coarse, square - coarse


@kernel
def _lay_out(centres: Floats, out: ByColumn) -> None:
    n_columns, k_padded = out.cells.shape
    for first in range(0, k_padded, _ABREAST):
        for column in range(n_columns):
            for centre in range(unsigned(first), unsigned(min(first + _ABREAST, len(centres)))):
                out.cells[column, centre] = centres[centre, column]
        places = range(out.n_dense * k_padded + first, n_columns * k_padded, k_padded)
        norms = coarse = fine = repeat(0.0, _ABREAST)
        for at in places:
            cells = load(out.cells, at, _ABREAST)
            norms += cells * cells
        for at in places:
            parts = _in_two_parts(load(out.cells, at, _ABREAST), norms)
            coarse, fine = coarse + parts[0], fine + parts[1]
        store(out.norms[_WHOLE], first, norms)
        store(out.norms[_COARSE], first, coarse)
        store(out.norms[_FINE], first, fine)


def by_column(centres: Floats, n_dense: int) -> ByColumn:
    k, n_columns = centres.shape
    table = aligned_zeros((3 + n_columns, padded(k, _ABREAST)), np.float64)
    _lay_out(centres, laid_out := ByColumn(table[3:], table[:3], n_dense))
    laid_out.norms[_WHOLE, k:] = np.inf
    return laid_out


@routine
def _sparse_part(entries: Entries, row: int, centres: ByColumn, centre: int) -> float:
    """The careful way."""
    norms, stored, coarse, fine = centres.norms, 0.0, 0.0, 0.0
    for entry in range(unsigned(entries.starts[row]), unsigned(entries.starts[row + 1])):
        cell = centres.cells[unsigned(centres.n_dense + entries.columns[entry]), centre]
        parts = _in_two_parts(cell, norms[_WHOLE, centre])
        stored += (entries.cells[entry] - cell) ** 2
        coarse, fine = coarse + parts[0], fine + parts[1]
    return stored + max((norms[_COARSE, centre] - coarse) + (norms[_FINE, centre] - fine), 0.0)


@inlined
def _measure(dense: Reals, entries: Entries, row: int, centres: ByColumn, out: Floats) -> None:
    for first in range(0, len(out), _ABREAST):
        products, own = repeat(0.0, _ABREAST), 0.0
        for entry in range(unsigned(entries.starts[row]), unsigned(entries.starts[row + 1])):
            column, cell = centres.n_dense + signed(entries.columns[entry]), entries.cells[entry]
            cells = load(centres.cells, column * len(out) + first, _ABREAST)
            products, own = multiply_add(cells, cell, products), own + cell * cell
        norms = load(centres.norms[_WHOLE], first, _ABREAST)
        squares = norms - 2 * products + own
        doubtful = true_bits(squares < _CANCELLED * norms)
        store(out, first, squares)
        while doubtful:
            centre = first + lowest_bit(doubtful)
            out[centre] = _sparse_part(entries, row, centres, centre)
            doubtful &= doubtful - 1
        squares = load(out, first, _ABREAST)
        for column in range(len(dense)):
            steps = load(centres.cells, column * len(out) + first, _ABREAST) - dense[column]
            squares = multiply_add(steps, steps, squares)
        store(out, first, squares)


# In these, `table` and `out` start at the `first` row, and `scratch` has a cell for each lane.


@kernel
def measure_sparse_rows(
    table: Reals, entries: Entries, first: int, centres: ByColumn, scratch: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        _measure(table[row], entries, first + row, centres, scratch)
        for centre in range(out.shape[1]):
            out[row, centre] = scratch[centre]


@kernel
def label_sparse_rows(
    table: Reals, entries: Entries, first: int, centres: ByColumn, scratch: Floats, out: Labels
) -> None:
    for row in range(len(out)):
        _measure(table[row], entries, first + row, centres, scratch)
        lows = repeat(np.inf, _ABREAST)
        for at in range(0, len(scratch), _ABREAST):
            lows = lesser(load(scratch, at, _ABREAST), lows)
        least, out[row] = -largest_lane(0.0 - lows), 0
        for at in range(0, len(scratch), _ABREAST):
            lanes = true_bits(load(scratch, at, _ABREAST) == least)
            if lanes:
                out[row] = at + lowest_bit(lanes)
                break


@kernel
def add_sparse_squares(
    entries: Entries, first: int, centres: ByColumn, labels: Labels, out: Floats
) -> None:
    for row in range(len(out)):
        out[row] += _sparse_part(entries, first + row, centres, labels[row])
