"""A bound under each row's distance to each centre. With many of both, few distances are left."""

from typing import Any

import numpy as np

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
    load_like,
    lowest_bit,
    square_root,
    true_bits,
    width,
    zeros_for,
)
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import Lanes, count_true, largest_lane, load, repeat, store, sum_lanes
from hornbeam.runtime.memory import CACHE_LINE, prefetch, signed
from hornbeam.runtime.tiles import store_transposed, tile_of

_PREFETCH_LINES = 16  # of a row; the processor sees for itself that the rest will follow


@inlined
def _fetch_row(table: Any, row: int) -> None:
    per_line = width(zeros_for(table, CACHE_LINE))
    for column in range(0, min(table.shape[1], _PREFETCH_LINES * per_line), per_line):
        prefetch(table, row * table.shape[1] + column)


@inlined
def _keep_ceiling(centres: Centres, bounds: Bounds, row: int, seeming: int, ceiling: Any) -> None:
    label = bounds.labels[row]  # no farther than the centre that seemed nearest
    bounds.ceilings[row] = ceiling + centres.slack[seeming] - centres.travelled_least[label]
    bounds.floors[row, label] = INFINITY  # so that it is no rival to itself


@inlined
def _squares_to(place: int, squares: Any, centre: int, lane: int) -> Lanes:
    return load(squares, (centre + place) * PANEL_ROWS + lane, SINGLE_LANES)


@routine
def keep_floors(centres: Centres, bounds: Bounds, desk: Desk, first: int, count: int) -> None:
    """From the panel that has just been scanned."""
    k_padded = len(desk.squares)
    for centre in range(0, k_padded, SINGLE_LANES):
        for lane in range(0, PANEL_ROWS, SINGLE_LANES):
            square = tile_of(_squares_to, SINGLE_LANES, (desk.squares, centre, lane))
            store_transposed(desk.by_row, lane * k_padded + centre, k_padded, square)
    for lane in range(count):
        row = signed(desk.doubtful[first + lane])
        for centre in range(0, k_padded, SINGLE_LANES):
            squares = load(desk.by_row, lane * k_padded + centre, SINGLE_LANES)
            floors = square_root(lesser(greater(squares, ZERO), FAR)) * (ONE - centres.error)
            floors += load_like(centres.travelled_least, centre, floors)
            store(bounds.floors, row * k_padded + centre, floors)
        _keep_ceiling(centres, bounds, row, signed(desk.found[0, lane]), desk.found[1, lane])


@inlined
def _floors_now(centres: Centres, bounds: Bounds, row: int, centre: int) -> Lanes:
    floors = load(bounds.floors, row * bounds.floors.shape[1] + centre, SINGLE_LANES)
    return floors - load_like(centres.travelled, centre, floors)


@inlined
def _least_floor(centres: Centres, bounds: Bounds, row: int) -> Any:
    least = repeat(INFINITY, SINGLE_LANES)
    for centre in range(0, bounds.floors.shape[1], SINGLE_LANES):
        least = lesser(least, _floors_now(centres, bounds, row, centre))
    return -largest_lane(ZERO - least)


@routine
def clear_by_floors(centres: Centres, bounds: Bounds, desk: Desk, n_doubtful: int) -> int:
    """Keep only the rows with a floor under their ceiling, and count them."""
    n_left = 0
    for at in range(n_doubtful):
        _fetch_row(bounds.floors, signed(desk.doubtful[min(at + 8, n_doubtful - 1)]))
        row = signed(desk.doubtful[at])
        label = bounds.labels[row]
        ceiling = bounds.ceilings[row] + centres.travelled[label]
        lead = _least_floor(centres, bounds, row) - ceiling
        bounds.leads[row] = lead + centres.worn_least[label]
        desk.doubtful[n_left] = row
        n_left += not lead > 0
    return n_left


@inlined
def _distance_to_staged(centres: Centres, centre: int, desk: Desk) -> Any:
    n_padded = len(desk.staged)
    first, total = centre * n_padded, repeat(ZERO, PANEL_ROWS)
    for column in range(0, n_padded, PANEL_ROWS):
        step = load_like(centres.single, first + column, total)
        step -= load_like(desk.staged, column, total)
        total += step * step
    return np.sqrt(min(sum_lanes(total), FAR))


@routine
def try_rivals(rows: Rows, centres: Centres, bounds: Bounds, desk: Desk, n_doubtful: int) -> int:
    """Settle the rows that have few rivals, one distance at a time. Keep and count the others."""
    n_left, k_padded = 0, bounds.floors.shape[1]
    above, below = ONE + centres.error, ONE - centres.error
    for at in range(n_doubtful):
        _fetch_row(rows.table, signed(desk.doubtful[min(at + 2, n_doubtful - 1)]))
        row = signed(desk.doubtful[at])
        label = signed(bounds.labels[row])
        for column in range(0, rows.table.shape[1], SINGLE_LANES):
            store(desk.staged, column, shifted(rows, row, column))
        best = _distance_to_staged(centres, label, desk)
        ceiling, n_rivals = best * above + centres.slack[label], 0
        for first in range(0, k_padded, SINGLE_LANES):
            n_rivals += count_true(_floors_now(centres, bounds, row, first) <= ceiling)
        if 3 * n_rivals > len(centres.exact):  # a scan is about three times as fast for each
            desk.doubtful[n_left] = row
            n_left += 1
            continue

        own, own_floor = label, best * below + centres.travelled_least[label]
        for first in range(0, k_padded, SINGLE_LANES):
            rivals = true_bits(_floors_now(centres, bounds, row, first) <= ceiling)
            while rivals:
                rival = first + lowest_bit(rivals)
                rivals &= rivals - 1
                distance = _distance_to_staged(centres, rival, desk)
                bounds.floors[row, rival] = distance * below + centres.travelled_least[rival]
                if distance < best:
                    best, label = distance, rival
        bounds.floors[row, own], bounds.floors[row, label] = own_floor, INFINITY
        lead = _least_floor(centres, bounds, row) - best * above
        settle(rows, row, label, lead, centres, bounds, desk)
        bounds.floors[row, label] = best * below + centres.travelled_least[label]
        _keep_ceiling(centres, bounds, row, label, best * above)
    return n_left
