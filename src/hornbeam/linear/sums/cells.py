"""A design as kernels read it. Dense cells are centred on the way in, so no table is copied.

Coefficients have a row for each dense column, one for the intercept, and one for each sparse
column. They are flat in kernels, with spare zeros at the end for whole vectors to run into.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.runtime.float_lanes import converted, load_cells, load_like
from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import WORD_LANES, Lanes, load, store
from hornbeam.runtime.memory import prefetch, unsigned

Reals = NDArray[np.floating]
Span = tuple[int, int]  # a block's first row, and how many it has

TILE = 8  # a block's rows and dense columns are padded to multiples of this


class Cells(NamedTuple):
    """Arrays that do not apply are empty."""

    single: NDArray[np.float32]
    double: Floats
    origin: Floats  # padded; −1 after the dense columns makes a column of ones, for the intercept
    starts: NDArray[np.int64]  # the sparse columns, as CSR
    columns: NDArray[np.uint32]
    entries: Floats
    first_sparse: int  # the row of the coefficients at which those start


@inlined
def centred(table: Reals, row: int, column: int, origin: Floats) -> Lanes:
    centre = load(origin, column, WORD_LANES)
    if column >= table.shape[1]:
        return 0 - centre
    return converted(load_cells(table, row, column, centre), centre) - centre


@inlined
def stored(cells: Cells, row: int) -> range:
    """The places of a row's sparse entries."""
    return range(unsigned(cells.starts[unsigned(row)]), unsigned(cells.starts[unsigned(row + 1)]))


@inlined
def fetch(table: Reals, first: int, n_vectors: int) -> int:
    """Start to fetch cells for the next block while this one is computed. Gives where it ends."""
    for vector in range(n_vectors):
        prefetch(table, first + vector * WORD_LANES)
    return first + n_vectors * WORD_LANES


@inlined
def add_to(totals: Floats, index: int, lanes: Lanes) -> None:
    before = load_like(totals, index, lanes)
    store(totals, index, before + converted(lanes, before))
