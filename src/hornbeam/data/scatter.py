"""The scatter matrix Σ w(x − mean)(x − mean)ᵀ of a tall table, in one pass.

A block of rows is shifted into panels that stay in cache, and multiplied by itself in the table's
own precision, while the next block is fetched. Blocks are added up in float64.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.moments import NO_WEIGHTS, Moments, rough_mean
from hornbeam.data.weaving import rows_per_block
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import converted, load_cells, load_like, padded, width, zeros_for
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import REGISTER_BYTES, Lanes, store
from hornbeam.runtime.memory import aligned_zeros, prefetch, require_memory
from hornbeam.runtime.team import Team
from hornbeam.runtime.tiles import add_products, new_tile

Reals = NDArray[np.floating]

_BLOCK_ROWS = 128
_RUN_ROWS = 16  # between two rounds of prefetching
_HEIGHT = REGISTER_BYTES // 8  # of a tile: as many as a panel of float64 has columns
_SPAN_PRODUCTS = 1 << 31  # between two chances to hear Ctrl-C


@inlined
def _add_to(totals: Floats, index: int, lanes: Lanes) -> None:
    earlier = load_like(totals, index, lanes)
    store(totals, index, earlier + converted(lanes, earlier))


@inlined
def _fill_panels(block: Reals, roots: Reals, origin: Reals, panels: Reals, sums: Floats) -> None:
    zero = zeros_for(block, REGISTER_BYTES)
    for column in range(0, block.shape[1], width(zero)):
        centre, total = load_like(origin, column, zero), zero
        for row in range(len(block)):
            step = load_cells(block, row, column, zero) - centre
            if len(roots):
                step *= roots[row]
                total += step * roots[row]
            else:
                total += step
            store(panels, column * _BLOCK_ROWS + row * width(zero), step)
        _add_to(sums, column, total)


@kernel
def _add_scatter(
    table: Reals,
    roots: Reals,  # of the weights, or empty
    origin: Reals,  # padded to whole panels
    panels: Reals,  # (n_panels, _BLOCK_ROWS, lanes), scratch
    sums: Floats,
    products: Floats,  # (n_panels, n_padded, lanes); only the upper triangle is completed
) -> None:
    zero = zeros_for(table, REGISTER_BYTES)
    lanes, n_columns = width(zero), table.shape[1]
    n_tiles = 0
    for column in range(0, n_columns, lanes):
        n_tiles += len(range(0, min(column + lanes, n_columns), _HEIGHT))
    fetched_per_run = _RUN_ROWS * n_columns // max(n_tiles, 1) + 1

    for start in range(0, len(table), _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, len(table))
        _fill_panels(table[start:stop], roots[start:stop], origin, panels, sums)
        fetched = due = stop * n_columns
        for column in range(0, n_columns, lanes):
            for other in range(0, min(column + lanes, n_columns), _HEIGHT):
                tile = new_tile(zero, _HEIGHT)
                first = (other - other % lanes) * _BLOCK_ROWS + other % lanes
                for row in range(0, stop - start, _RUN_ROWS):
                    due += fetched_per_run
                    while fetched < due:
                        prefetch(table, fetched)
                        fetched += lanes
                    numbers = panels, first + row * lanes, lanes
                    vectors = panels, column * _BLOCK_ROWS + row * lanes, lanes
                    n_steps = min(_RUN_ROWS, stop - start - row)
                    tile = add_products(tile, numbers, 1, vectors, n_steps)
                for place in range(_HEIGHT):
                    _add_to(products, column * len(origin) + (other + place) * lanes, tile[place])


@kernel
def _unpack(products: Floats, out: Floats) -> None:
    """Add up the threads' panels, and mirror the triangle."""
    lanes = products.shape[3]
    for seat in range(len(products)):
        for panel in range(products.shape[1]):
            for other in range(min((panel + 1) * lanes, len(out))):
                for column in range(max(panel * lanes, other), min((panel + 1) * lanes, len(out))):
                    out[other, column] += products[seat, panel, other, column - panel * lanes]
                    out[column, other] = out[other, column]


def _dense_products(
    design: Design, weights: Floats | None, shift: Reals, team: Team
) -> tuple[Floats, Floats]:
    n_rows, n_columns = design.n_rows, design.n_dense
    lanes = REGISTER_BYTES // design.dtype.itemsize
    origin = np.zeros(padded(n_columns, lanes), design.dtype)
    origin[:n_columns] = shift
    n_panels = len(origin) // lanes
    roots = np.sqrt(NO_WEIGHTS if weights is None else weights).astype(design.dtype)
    panels = aligned_zeros((team.size, n_panels, _BLOCK_ROWS, lanes), design.dtype)
    sums = np.zeros((team.size, len(origin) + 16))  # apart, or threads would share a cache line
    products = aligned_zeros((team.size, n_panels, len(origin), lanes), np.float64)

    def add(span: tuple[int, int], seat: int) -> None:
        rows = slice(*span)
        table = design.take(rows).dense
        _add_scatter(table, roots[rows], origin, panels[seat], sums[seat], products[seat])

    size = min(n_rows // (4 * team.size - 3), _SPAN_PRODUCTS // max(n_columns, 1) ** 2)
    size = size if design.is_in_rows else min(size, 2 * rows_per_block(n_columns))
    team.map(add, spans(n_rows, padded(size + 1, _BLOCK_ROWS)))
    whole = np.zeros((n_columns, n_columns))
    _unpack(products, whole)
    return sums.sum(axis=0)[:n_columns], whole


def require_room_for_scatter(n_columns: int, team: Team) -> None:
    require_memory(8 * (team.size + 6) * n_columns**2, f"The covariances of {n_columns:,} columns")


def scatter_moments(design: Design, weights: Floats | None, team: Team) -> Moments:
    """The means, and the whole scatter matrix."""
    require_room_for_scatter(design.n_columns, team)
    origin = rough_mean(design, weights)
    sums, products = _dense_products(design, weights, origin, team)
    if design.sparse is not None:
        shares = np.ones(design.n_rows) if weights is None else weights
        weighted = design.sparse.multiply(shares[:, None]).T.tocsr()
        across = weighted @ (design.dense - origin)
        products = np.block([[products, across.T], [across, (weighted @ design.sparse).toarray()]])
        sums = np.append(sums, shares @ design.sparse)
        origin = np.append(origin, np.zeros(design.sparse.shape[1]))
    return Moments.about(origin, sums, products, design.n_rows, weights)
