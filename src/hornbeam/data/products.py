"""A design times a few vectors, with the same bits on any number of threads.

BLAS copies a matrix into panels before it multiplies, which for so few is most of the work. These
kernels read the table where it lies.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Entries, Floats
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import load_like, padded, width, zeros_for
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import REGISTER_BYTES, WORD_LANES, load, repeat, store
from hornbeam.runtime.memory import aligned_zeros, signed
from hornbeam.runtime.team import Team
from hornbeam.runtime.tiles import Tile, add_products, new_tile

Reals = NDArray[np.floating]
Span = tuple[int, int]

_DOUBLE = np.dtype(np.float64)
_HEIGHT = 8
_COLUMNS_AT_ONCE = 2048  # so that their part of the vectors stays in cache
_ROWS_AT_ONCE = 16  # each is a stream that the processor must foresee


@inlined
def _add_tile(
    tile: Tile, table: Reals, gaps: Span, line: int, steps: Span, vectors: Reals, out: Reals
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
    table: Reals, gaps: Span, vectors: Reals, out: Reals, lines: Span, at_once: int
) -> None:
    """Some lines of `out += A @ vectors`, where `A[i, j]` is `table.flat[(i, j) · gaps]`."""
    zero, (first, last) = zeros_for(table, REGISTER_BYTES), lines
    end_of_tiles = last - (last - first) % _HEIGHT
    for start in range(0, len(vectors), at_once):
        steps = start, min(start + at_once, len(vectors))
        for line in range(first, end_of_tiles, _HEIGHT):
            _add_tile(new_tile(zero, _HEIGHT), table, gaps, line, steps, vectors, out)
        for line in range(end_of_tiles, last):
            _add_tile(new_tile(zero, 1), table, gaps, line, steps, vectors, out)


@kernel
def _sparse_product(entries: Entries, vectors: Floats, out: Floats, rows: Span) -> None:
    n_vectors = vectors.shape[1]
    for row in range(*rows):
        for first in range(0, n_vectors, WORD_LANES):
            total = repeat(0.0, WORD_LANES)
            for entry in range(entries.starts[row], entries.starts[row + 1]):
                at = signed(entries.columns[entry]) * n_vectors + first
                total += load(vectors, at, WORD_LANES) * entries.cells[entry]
            store(out, row * n_vectors + first, total)


@kernel
def _add_transposed_sparse_product(entries: Entries, vectors: Floats, out: Floats) -> None:
    n_vectors = vectors.shape[1]
    for row in range(len(vectors)):
        for first in range(0, n_vectors, WORD_LANES):
            lanes = load(vectors, row * n_vectors + first, WORD_LANES)
            for entry in range(entries.starts[row], entries.starts[row + 1]):
                at = signed(entries.columns[entry]) * n_vectors + first
                store(out, at, load(out, at, WORD_LANES) + lanes * entries.cells[entry])


def _operands(vectors: Reals, n_lines: int, dtype: np.dtype) -> tuple[Any, Any]:
    """A copy of the vectors, and zeros for their product, both padded to whole registers."""
    n_padded = padded(vectors.shape[1], REGISTER_BYTES // dtype.itemsize)
    copy = aligned_zeros((len(vectors), n_padded), dtype)
    copy[:, : vectors.shape[1]] = vectors
    return copy, aligned_zeros((n_lines, n_padded), dtype)


def _shares(n_lines: int, team: Team) -> list[Span]:
    return spans(n_lines, padded(n_lines // team.size + 1, _HEIGHT))


def _dense_product(
    table: Reals, gaps: Span, n_lines: int, vectors: Floats, at_once: int, team: Team
) -> Floats:
    right, out = _operands(vectors, n_lines, table.dtype)
    team.map(
        lambda lines, _: _add_product(table, gaps, right, out, lines, at_once),
        _shares(n_lines, team),
    )
    return out[:, : vectors.shape[1]].astype(np.float64, copy=False)


def sparse_times(design: Design, vectors: Floats, team: Team) -> Floats:
    """The sparse columns alone, times a row of `vectors` for each."""
    entries, (right, out) = design.entries, _operands(vectors, design.n_rows, _DOUBLE)
    team.map(lambda rows, _: _sparse_product(entries, right, out, rows), _shares(len(out), team))
    return out[:, : vectors.shape[1]]


def times(design: Design, vectors: Floats, team: Team) -> Floats:
    """`X @ vectors`, in the precision of X."""
    table, n_dense = design.dense, design.n_dense
    if design.sparse is not None and not n_dense:
        return sparse_times(design, vectors, team)
    product = _dense_product(
        table, (n_dense, 1), len(table), vectors[:n_dense], _COLUMNS_AT_ONCE, team
    )
    if design.sparse is not None:
        product += sparse_times(design, vectors[n_dense:], team)
    return product


def transposed_times(design: Design, vectors: Floats, team: Team) -> Floats:
    """`X.T @ vectors`, in the precision of X."""
    parts, n_dense = [], design.n_dense
    if n_dense:
        parts = [_dense_product(design.dense, (1, n_dense), n_dense, vectors, _ROWS_AT_ONCE, team)]
    if design.sparse is not None:
        right, out = _operands(vectors, design.sparse.shape[1], _DOUBLE)
        _add_transposed_sparse_product(design.entries, right, out)
        parts.append(out[:, : vectors.shape[1]])
    return parts[0] if len(parts) == 1 else np.vstack(parts)
