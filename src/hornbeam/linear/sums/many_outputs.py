"""A block of rows times a matrix, and its transpose times one. Lanes run along the outputs.

The block's dense cells are first centred into scratch. With `is_squared` the sparse cells are
squared, to match a block that has been.
"""

from hornbeam.data.design import Floats
from hornbeam.linear.sums.cells import TILE, Cells, Reals, Span, add_to, centred, fetch, stored
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, load, repeat, store
from hornbeam.runtime.tiles import add_products, new_tile


@inlined
def _centre(table: Reals, rows: Span, origin: Floats, block: Floats) -> None:
    for column in range(0, len(origin), WORD_LANES):
        for i in range(rows[1]):
            store(block, i * block.shape[1] + column, centred(table, rows[0] + i, column, origin))


@routine
def fill_block(cells: Cells, rows: Span, block: Floats) -> None:
    if len(cells.single):
        _centre(cells.single, rows, cells.origin, block)
    else:
        _centre(cells.double, rows, cells.origin, block)


@routine
def square_block(cells: Cells, count: int, block: Floats) -> None:
    for column in range(0, len(cells.origin), WORD_LANES):
        for at in range(column, count * block.shape[1], block.shape[1]):
            store(block, at, load(block, at, WORD_LANES) * load(block, at, WORD_LANES))


@routine
def multiply(
    cells: Cells,
    rows: Span,
    block: Floats,
    by: Floats,
    n_outputs: int,
    is_squared: bool,
    out: Floats,
) -> None:
    """`out = X[rows] @ by`. Rows of `out` are padded to vectors, and the padding gets rubbish."""
    (start, count), gap, zeros = rows, block.shape[1], new_tile(repeat(0.0, WORD_LANES), TILE)
    for output in range(0, n_outputs, WORD_LANES):
        for i in range(0, count, TILE):
            numbers, vectors = (block, i * gap, 1), (by, output, n_outputs)
            tile = add_products(zeros, numbers, gap, vectors, cells.first_sparse)
            for place in range(TILE):
                store(out, (i + place) * out.shape[1] + output, tile[place])
        of_sparse = by[cells.first_sparse * n_outputs + output :]
        for i in range(count if len(cells.starts) else 0):
            total = zeros[0]
            for at in stored(cells, start + i):
                value = cells.entries[at] ** 2 if is_squared else cells.entries[at]
                total += value * load(of_sparse, cells.columns[at] * n_outputs, WORD_LANES)
            add_to(out, i * out.shape[1] + output, total)


@routine
def add_transposed(
    cells: Cells,
    rows: Span,
    block: Floats,
    by: Floats,
    n_outputs: int,
    is_squared: bool,
    out: Floats,
) -> None:
    """`out += X[rows].T @ by`. Rows of `by` are padded to vectors, with zeros."""
    (start, count), gap, zeros = rows, block.shape[1], new_tile(repeat(0.0, WORD_LANES), TILE)
    ahead = (start + count) * (cells.first_sparse - 1)
    for output in range(0, n_outputs, WORD_LANES):
        for column in range(0, len(cells.origin), TILE):
            if output == 0 and len(cells.double):
                ahead = fetch(cells.double, ahead, count * TILE // WORD_LANES)
            tile = add_products(zeros, (block, column, gap), 1, (by, output, by.shape[1]), count)
            for place in range(TILE):
                add_to(out, (column + place) * n_outputs + output, tile[place])
        of_sparse = out[cells.first_sparse * n_outputs + output :]
        for i in range(count if len(cells.starts) else 0):
            factors = load(by, i * by.shape[1] + output, WORD_LANES)
            for at in stored(cells, start + i):
                value = cells.entries[at] ** 2 if is_squared else cells.entries[at]
                add_to(of_sparse, cells.columns[at] * n_outputs, value * factors)
