"""From columns, as frames keep them, to rows, as kernels read them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.addresses import addresses_of, load_from
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import Lanes, store
from hornbeam.runtime.team import Team
from hornbeam.runtime.tiles import store_transposed, tile_of

_SIDE = 8
_PATCH_ROWS = 64
_BLOCKS_AT_ONCE = 8
_BLOCK_CELLS = 1 << 16  # stay in cache
_LEAST_ROWS = 1024  # or it is mostly Python that is copying


@inlined
def _run_of(place: int, columns: NDArray[np.int64], column: int, row: int, out: Any) -> Lanes:
    return load_from(columns[column + place], row, out, _SIDE)


@kernel
def _transpose(columns: NDArray[np.int64], out: NDArray[np.floating]) -> None:
    """From the columns at these addresses, by patches that stay in cache."""
    n_rows, n_columns = out.shape
    end = n_rows - n_rows % _SIDE if n_columns >= _SIDE else 0
    for top in range(0, end, _PATCH_ROWS):
        for left in range(0, n_columns, _SIDE):
            column = min(left, n_columns - _SIDE)  # the last square may overlap the one before
            for row in range(top, min(top + _PATCH_ROWS, end), _SIDE):
                square = tile_of(_run_of, _SIDE, (columns, column, row, out))
                store_transposed(out, row * n_columns + column, n_columns, square)
    for row in range(end, n_rows):
        for column in range(n_columns):
            store(out, row * n_columns + column, load_from(columns[column], row, out, 1))


def rows_per_block(n_columns: int) -> int:
    return max(_BLOCK_CELLS // (n_columns + 1), _LEAST_ROWS) + _SIDE


def weave(columns: Any, n_rows: int, dtype: np.dtype, team: Team | None) -> NDArray[np.floating]:
    """A C-ordered table from a list of columns, or from an array with a contiguous row for each."""
    out = np.empty((n_rows, len(columns)), dtype)

    def fill(span: tuple[int, int], _: int) -> None:
        rows = slice(*span)
        if isinstance(columns, list):
            parts = [np.ascontiguousarray(column[rows], dtype) for column in columns]
            addresses = addresses_of(parts)
        else:
            addresses = columns[:, rows].ctypes.data + columns.strides[0] * np.arange(len(columns))
        _transpose(addresses, out[rows])

    blocks = spans(n_rows, _BLOCKS_AT_ONCE * rows_per_block(len(columns)))
    if team:
        team.map(fill, blocks)
    else:
        for block in blocks:
            fill(block, 0)
    return out
