"""From columns, as frames keep them, to rows, as kernels read them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import Lanes, load
from hornbeam.runtime.tiles import store_transposed, tile_of

_SIDE = 8
_BLOCK_CELLS = 1 << 16  # stay in cache between the two copies
_LEAST_ROWS = 1024  # or it is mostly Python that is copying


@inlined
def _run_of(place: int, columns: NDArray[np.floating], column: int, row: int) -> Lanes:
    return load(columns, (column + place) * columns.shape[1] + row, _SIDE)


@kernel
def _transpose(columns: NDArray[np.floating], out: NDArray[np.floating]) -> None:
    n_rows, n_columns = out.shape
    n_whole = n_rows - n_rows % _SIDE if n_columns >= _SIDE else 0
    for row in range(0, n_whole, _SIDE):
        for start in range(0, n_columns, _SIDE):
            column = min(start, n_columns - _SIDE)  # the last square may overlap the one before
            square = tile_of(_run_of, _SIDE, (columns, column, row))
            store_transposed(out, row * n_columns + column, n_columns, square)
    for column in range(n_columns):
        for row in range(n_whole, n_rows):
            out[row, column] = columns[column, row]


def rows_per_block(n_columns: int) -> int:
    return max(_BLOCK_CELLS // (n_columns + 1), _LEAST_ROWS) + _SIDE


def weave(columns: Any, n_rows: int, dtype: np.dtype) -> NDArray[np.floating]:
    """A C-ordered table from a list of columns, or from an array with a row for each."""
    out = np.empty((n_rows, len(columns)), dtype)
    for start, stop in spans(n_rows, rows_per_block(len(columns))):
        block = (
            [each[start:stop] for each in columns]
            if isinstance(columns, list)
            else columns[:, start:stop]
        )
        _transpose(np.array(block, dtype, order="C"), out[start:stop])
    return out
