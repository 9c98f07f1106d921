"""A design times a few vectors.

BLAS copies a matrix into panels before it multiplies, which for so few is most of the work. This
kernel reads the table where it lies.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import load_like, padded, width, zeros_for
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import REGISTER_BYTES, store
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.team import Team
from hornbeam.runtime.tiles import Tile, add_products, new_tile

Reals = NDArray[np.floating]

_HEIGHT = 8
_COLUMNS_AT_ONCE = 2048  # so that their part of the vectors stays in cache
_ROWS_AT_ONCE = 16  # each is a stream that the processor must foresee


@inlined
def _add_tile(
    tile: Tile,
    table: Reals,
    gaps: tuple[int, int],
    line: int,
    steps: tuple[int, int],
    vectors: Reals,
    out: Reals,
) -> None:
    n_vectors, (start, stop) = vectors.shape[1], steps
    for first in range(0, n_vectors, width(tile[0])):
        cells = table, line * gaps[0] + start * gaps[1], gaps[1]
        sums = add_products(
            tile, cells, gaps[0], (vectors, start * n_vectors + first, n_vectors), stop - start
        )
        for place in range(len(sums)):
            at = (line + place) * n_vectors + first
            store(out, at, load_like(out, at, sums[0]) + sums[place])


@kernel
def _add_product(
    table: Reals, gaps: tuple[int, int], vectors: Reals, out: Reals, at_once: int
) -> None:
    """`out += A @ vectors`, where `A[i, j]` is `table.flat[i * gaps[0] + j * gaps[1]]`."""
    zero, n_whole = zeros_for(table, REGISTER_BYTES), len(out) - len(out) % _HEIGHT
    for start in range(0, len(vectors), at_once):
        steps = start, min(start + at_once, len(vectors))
        for line in range(0, n_whole, _HEIGHT):
            _add_tile(new_tile(zero, _HEIGHT), table, gaps, line, steps, vectors, out)
        for line in range(n_whole, len(out)):
            _add_tile(new_tile(zero, 1), table, gaps, line, steps, vectors, out)


def _whole_vectors(vectors: Reals, dtype: np.dtype) -> Reals:
    copy = aligned_zeros(
        (len(vectors), padded(vectors.shape[1], REGISTER_BYTES // dtype.itemsize)), dtype
    )
    copy[:, : vectors.shape[1]] = vectors
    return copy


def _shares(n_rows: int, team: Team) -> list[slice]:
    return [
        slice(*span) for span in spans(n_rows, padded(n_rows // (2 * team.size) + 1, _ROWS_AT_ONCE))
    ]


def times(design: Design, vectors: Floats, team: Team) -> Floats:
    """`X @ vectors`, in the precision of X."""
    table, gaps = design.dense, (design.n_dense, 1)
    right = _whole_vectors(vectors[: design.n_dense], table.dtype)
    out = aligned_zeros((design.n_rows, right.shape[1]), table.dtype)
    team.map(
        lambda rows, _: _add_product(table[rows], gaps, right, out[rows], _COLUMNS_AT_ONCE),
        _shares(design.n_rows, team),
    )
    product = out[:, : vectors.shape[1]].astype(np.float64, copy=False)
    return product if design.sparse is None else product + design.sparse @ vectors[design.n_dense :]


def transposed_times(design: Design, vectors: Floats, team: Team) -> Floats:
    """`X.T @ vectors`, in the precision of X."""
    table, gaps = design.dense, (1, design.n_dense)
    right = _whole_vectors(vectors, table.dtype)
    out = aligned_zeros((team.size, design.n_dense, right.shape[1]), table.dtype)
    team.map(
        lambda rows, seat: _add_product(table[rows], gaps, right[rows], out[seat], _ROWS_AT_ONCE),
        _shares(design.n_rows, team),
    )
    product = out.sum(axis=0)[:, : vectors.shape[1]].astype(np.float64, copy=False)
    return product if design.sparse is None else np.vstack([product, design.sparse.T @ vectors])
