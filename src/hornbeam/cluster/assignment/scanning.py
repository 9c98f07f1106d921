"""Every distance of a panel of rows, with the two least of each row kept in registers.

‖x‖² − 2x·c + ‖c‖² takes one instruction for each column, and differences take two. But it loses
digits where clusters are small beside their distance from the origin, and then gives way.
"""

from typing import Any

from hornbeam.cluster.assignment.floors import keep_floors
from hornbeam.cluster.assignment.rows import settle, shifted
from hornbeam.cluster.assignment.state import (
    FAR,
    INFINITY,
    ONE,
    PANEL_ROWS,
    ZERO,
    Bounds,
    Centres,
    Desk,
    Rows,
)
from hornbeam.runtime.float_lanes import (
    SINGLE_LANES,
    greater,
    lesser,
    square_root,
    width,
    zeros_for,
)
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import Lanes, count_true, load, repeat, store, where
from hornbeam.runtime.memory import CACHE_LINE, prefetch, signed, unsigned
from hornbeam.runtime.tiles import (
    add_products,
    add_squared_differences,
    new_tile,
    store_transposed,
    tile_of,
)

_TILE_CENTRES = 4
_TWO_COLUMNS = 2 * PANEL_ROWS  # at a time, so that sums do not wait for each other
_MOST_UNDECIDED = PANEL_ROWS // 4  # each costs about as much as four rows of a scan


@inlined
def _doubtful_cells(place: int, rows: Rows, doubtful: Any, column: int) -> Lanes:
    return shifted(rows, signed(doubtful[place]), column)


@inlined
def _fill_panel(rows: Rows, desk: Desk, first: int) -> None:
    for lane in range(0, PANEL_ROWS, SINGLE_LANES):
        doubtful = desk.doubtful[first + lane :]
        for column in range(0, rows.table.shape[1], SINGLE_LANES):
            square = tile_of(_doubtful_cells, SINGLE_LANES, (rows, doubtful, column))
            store_transposed(desk.panel, column * PANEL_ROWS + lane, PANEL_ROWS, square)


@inlined
def _panel_norms(desk: Desk) -> Lanes:
    totals = repeat(ZERO, _TWO_COLUMNS)
    for column in range(0, len(desk.panel), 2):
        cells = load(desk.panel, column * PANEL_ROWS, _TWO_COLUMNS)
        totals += cells * cells
    store(desk.found, 0, totals)
    return load(desk.found, 0, PANEL_ROWS) + load(desk.found, PANEL_ROWS, PANEL_ROWS)


@inlined
def _scan_panel(
    table: Any, centres: Centres, desk: Desk, coming: Any, by_products: bool, keep_squares: bool
) -> int:
    """Fill `desk.found`, and count the rows whose nearest centre is still in doubt.

    Meanwhile fetch the `coming` rows, a few lines at a time: all at once would stall.
    """
    label, best, second = repeat(ZERO, PANEL_ROWS), repeat(FAR, PANEL_ROWS), repeat(FAR, PANEL_ROWS)
    norms = _panel_norms(desk) * (ONE - centres.error) if by_products else label
    (k, n_columns), gap = centres.exact.shape, centres.single.shape[1]
    per_line, share = width(zeros_for(table, CACHE_LINE)), PANEL_ROWS * _TILE_CENTRES // k + 1
    for first in range(0, k, _TILE_CENTRES):
        tile, fetched, coming = new_tile(norms, _TILE_CENTRES), coming[:share], coming[share:]
        for start in range(0, n_columns + per_line - 1, per_line):
            for place in range(len(fetched)):
                prefetch(table, signed(fetched[place]) * n_columns + min(start, n_columns - 1))
            cells = desk.panel, start * PANEL_ROWS, PANEL_ROWS
            at, n_steps = first * gap + start, min(per_line, n_columns - start)
            if by_products:
                tile = add_products(tile, (centres.factors, at, 1), gap, cells, n_steps)
            else:
                tile = add_squared_differences(tile, (centres.single, at, 1), gap, cells, n_steps)
        for place in range(_TILE_CENTRES):
            centre = first + place
            squares = tile[place] + (centres.norms[unsigned(centre)] if by_products else ZERO)
            label = where(squares < best, centre, label)
            second, best = lesser(second, greater(best, squares)), lesser(squares, best)
            if keep_squares:
                store(desk.squares, centre * PANEL_ROWS, squares)
    # Products were rounded down by up to 2 × error × (‖x‖² + ‖c‖²), and ‖c‖² ≤ 2‖x‖² + 2 × best.
    ceiling = square_root(best + norms * (7 * centres.error)) * (1 + 3 * centres.error)
    lead = square_root(greater(second, ZERO)) * (ONE - centres.error) - ceiling
    store(desk.found, 0, label)
    store(desk.found, PANEL_ROWS, where(best < FAR, ceiling, INFINITY))
    store(desk.found, 2 * PANEL_ROWS, lead)
    return count_true(lead <= ZERO)


@routine
def scan(rows: Rows, centres: Centres, bounds: Bounds, desk: Desk, n_doubtful: int) -> None:
    by_products, keeps_floors = rows.table.shape[1] > 4, len(bounds.floors) > 0
    for spare in range(n_doubtful, n_doubtful + PANEL_ROWS):  # lanes of the last panel
        desk.doubtful[spare] = desk.doubtful[max(n_doubtful - 1, 0)]
    for first in range(0, n_doubtful, PANEL_ROWS):
        _fill_panel(rows, desk, first)
        coming = desk.doubtful[first + PANEL_ROWS : min(first + 2 * PANEL_ROWS, n_doubtful)]
        while True:
            n_undecided = _scan_panel(rows.table, centres, desk, coming, by_products, keeps_floors)
            if n_undecided <= _MOST_UNDECIDED or not by_products:
                break
            by_products = False
        count = min(PANEL_ROWS, n_doubtful - first)
        for lane in range(count):
            row, label = signed(desk.doubtful[unsigned(first + lane)]), signed(desk.found[0, lane])
            settle(rows, row, label, desk.found[2, lane], centres, bounds, desk)
        if keeps_floors:
            keep_floors(centres, bounds, desk, first, count)
