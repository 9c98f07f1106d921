"""A block of rows times the coefficients, and its transpose times the rows' slopes.

A block's dense cells are first centred into float64 scratch that stays in cache, so the table is
read once a pass and never copied. Coefficients have a row for each dense column, one for the
intercept, and one for each sparse column; they are flat here, with spare zeros at the end. Vector
lanes run along the columns if there is one output, and along the outputs if there are several.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.runtime.float_lanes import converted, load_cells
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, Lanes, load, repeat, store, sum_lanes
from hornbeam.runtime.memory import prefetch, unsigned
from hornbeam.runtime.tiles import add_products, new_tile

TILE = 8  # a block's rows and columns are padded to multiples of this


class Cells(NamedTuple):
    """A design as kernels read it. Arrays that do not apply are empty."""

    single: NDArray[np.float32]
    double: Floats
    origin: Floats  # padded; −1 after the dense columns makes a column of ones, for the intercept
    starts: NDArray[np.int64]  # the sparse columns, as CSR
    columns: NDArray[np.uint32]
    entries: Floats
    first_sparse: int  # the row of the coefficients at which those start


@inlined
def add_to(totals: Floats, index: int, lanes: Lanes) -> None:
    store(totals, index, load(totals, index, WORD_LANES) + lanes)


@inlined
def centred(table: NDArray[np.floating], row: int, column: int, origin: Floats) -> Lanes:
    centre = load(origin, column, WORD_LANES)
    return converted(load_cells(table, row, column, centre), centre) - centre


@inlined
def _centre(
    table: NDArray[np.floating], start: int, count: int, origin: Floats, out: Floats
) -> None:
    for column in range(0, len(origin), WORD_LANES):
        for i in range(count):
            store(out, i * out.shape[1] + column, centred(table, start + i, column, origin))


@routine
def fill_block(cells: Cells, start: int, count: int, block: Floats) -> None:
    if len(cells.single):
        _centre(cells.single, start, count, cells.origin, block)
    else:
        _centre(cells.double, start, count, cells.origin, block)


@routine
def square_block(cells: Cells, count: int, block: Floats) -> None:
    for column in range(0, len(cells.origin), WORD_LANES):
        for at in range(column, count * block.shape[1], block.shape[1]):
            store(block, at, load(block, at, WORD_LANES) * load(block, at, WORD_LANES))


@inlined
def _entry(cells: Cells, at: int, is_squared: bool) -> tuple[int, float]:
    """A sparse cell's row among the coefficients, and its value."""
    value = cells.entries[unsigned(at)]
    return cells.first_sparse + cells.columns[unsigned(at)], value * value if is_squared else value


@inlined
def _fetch(cells: Cells, start: int, share: int) -> None:
    """Ask for one vector of the block that starts at this row, while we compute on the last."""
    if len(cells.single):
        prefetch(cells.single, start * cells.single.shape[1] + share)
    else:
        prefetch(cells.double, start * cells.double.shape[1] + share)


@routine
def multiply_one(
    cells: Cells, rows: tuple[int, int], block: Floats, coefs: Floats, is_squared: bool, out: Floats
) -> None:
    """`out = block @ coefs`. `is_squared` squares the sparse cells, to match a squared block."""
    (start, count), gap, fetched = rows, block.shape[1], 0
    for i in range(0, count, 4):
        a = b = c = d = repeat(0.0, WORD_LANES)
        for column in range(0, len(cells.origin), WORD_LANES):
            factors, at = load(coefs, column, WORD_LANES), i * gap + column
            a += factors * load(block, at, WORD_LANES)
            b += factors * load(block, at + gap, WORD_LANES)
            c += factors * load(block, at + 2 * gap, WORD_LANES)
            d += factors * load(block, at + 3 * gap, WORD_LANES)
            for _ in range(4):
                _fetch(cells, start + count, fetched)
                fetched += WORD_LANES
        out.flat[i], out.flat[i + 1] = sum_lanes(a), sum_lanes(b)
        out.flat[i + 2], out.flat[i + 3] = sum_lanes(c), sum_lanes(d)
    for i in range(count if len(cells.starts) else 0):
        even = odd = 0.0
        for at in range(cells.starts[start + i], cells.starts[start + i + 1]):
            column, value = _entry(cells, at, is_squared)
            even, odd = odd, even + value * coefs[unsigned(column)]
        out.flat[i] += even + odd


@routine
def add_transposed_one(
    cells: Cells,
    rows: tuple[int, int],
    block: Floats,
    slopes: Floats,
    is_squared: bool,
    out: Floats,
) -> None:
    """`out += block.T @ slopes`. The slopes are 0 past the block's last row."""
    (start, count), gap = rows, block.shape[1]
    for column in range(0, len(cells.origin), WORD_LANES):
        even = odd = repeat(0.0, WORD_LANES)
        for i in range(0, count, 2):
            even += slopes.flat[i] * load(block, i * gap + column, WORD_LANES)
            odd += slopes.flat[i + 1] * load(block, (i + 1) * gap + column, WORD_LANES)
        add_to(out, column, even + odd)
    for i in range(count if len(cells.starts) else 0):
        slope = slopes.flat[i]
        for at in range(cells.starts[start + i], cells.starts[start + i + 1]):
            column, value = _entry(cells, at, is_squared)
            out[unsigned(column)] += value * slope


@routine
def multiply_many(
    cells: Cells,
    rows: tuple[int, int],
    block: Floats,
    coefs: Floats,
    n_outputs: int,
    is_squared: bool,
    out: Floats,  # (rows in a block, padded outputs); the padding is left with rubbish
) -> None:
    (start, count), gap, zeros = rows, block.shape[1], new_tile(repeat(0.0, WORD_LANES), TILE)
    for output in range(0, n_outputs, WORD_LANES):
        for i in range(0, count, TILE):
            numbers, vectors = (block, i * gap, 1), (coefs, output, n_outputs)
            tile = add_products(zeros, numbers, gap, vectors, cells.first_sparse)
            for place in range(TILE):
                store(out, (i + place) * out.shape[1] + output, tile[place])
        for i in range(count if len(cells.starts) else 0):
            total = zeros[0]
            for at in range(cells.starts[start + i], cells.starts[start + i + 1]):
                column, value = _entry(cells, at, is_squared)
                total += value * load(coefs, column * n_outputs + output, WORD_LANES)
            add_to(out, i * out.shape[1] + output, total)


@routine
def add_transposed_many(
    cells: Cells,
    rows: tuple[int, int],
    block: Floats,
    slopes: Floats,  # (rows in a block, padded outputs), with 0 in the padding
    n_outputs: int,
    is_squared: bool,
    out: Floats,
) -> None:
    (start, count), gap, zeros = rows, block.shape[1], new_tile(repeat(0.0, WORD_LANES), TILE)
    for output in range(0, n_outputs, WORD_LANES):
        for column in range(0, len(cells.origin), TILE):
            numbers, vectors = (block, column, gap), (slopes, output, slopes.shape[1])
            tile = add_products(zeros, numbers, 1, vectors, count)
            for place in range(TILE):
                add_to(out, (column + place) * n_outputs + output, tile[place])
        for i in range(count if len(cells.starts) else 0):
            slope = load(slopes, i * slopes.shape[1] + output, WORD_LANES)
            for at in range(cells.starts[start + i], cells.starts[start + i + 1]):
                column, value = _entry(cells, at, is_squared)
                add_to(out, column * n_outputs + output, value * slope)
