"""The one matrix product that the networks need, forward and backward.

An expert's matrices are a few dozen rows each way, so a call to BLAS would spend as long packing
them as multiplying. These are read where they lie, a tile at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import REGISTER_BYTES, Lanes, load, store
from hornbeam.runtime.tiles import add_products, tile_of

Singles = NDArray[np.float32]

LANES = 16  # every width is padded to a multiple of this, on every processor
HEIGHT = 8 if REGISTER_BYTES == 64 else 4  # of a tile, whose sums then fill eight registers


class View(NamedTuple):
    """A matrix inside a flat array: cell (i, j) is `cells[first + i * down + j * across]`."""

    cells: Singles
    first: int
    down: int
    across: int


@inlined
def transposed(view: View) -> View:
    return View(view.cells, view.first, view.across, view.down)


@inlined
def read(view: View, row: int, column: int) -> Lanes:
    """`LANES` cells of a row. Here and in `write`, `view.across` must be 1."""
    return load(view.cells, view.first + row * view.down + column, LANES)


@inlined
def write(view: View, row: int, column: int, lanes: Lanes) -> None:
    store(view.cells, view.first + row * view.down + column, lanes)


@inlined
def read_below(i: int, view: View, row: int, column: int) -> Lanes:
    return read(view, row + i, column)


@routine
def add_product(out: View, a: View, b: View, n_rows: int, n_terms: int, n_columns: int) -> None:
    """`out += a @ b`, where `a` is (n_rows, n_terms). Only `a` may be transposed.

    It works on whole tiles, so there must be room to round the rows up to a multiple of `HEIGHT`
    and the columns to one of `LANES`.
    """
    for row in range(0, n_rows, HEIGHT):
        numbers = a.cells, a.first + row * a.down, a.across
        for column in range(0, n_columns, LANES):
            tile = tile_of(read_below, HEIGHT, (out, row, column))
            tile = add_products(tile, numbers, a.down, (b.cells, b.first + column, b.down), n_terms)
            for i in range(HEIGHT):
                write(out, row + i, column, tile[i])
