"""Lloyd's algorithm on a miniature, with no Python between its steps.

A miniature stays in cache, so to take every distance costs less than to keep bounds. No result
depends on the number of threads: sums are integers, and the inertia is added up in fixed lots.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.drafting.miniature import PANEL_ROWS, Miniature, Reals
from hornbeam.data.design import Floats
from hornbeam.runtime.elementary import as_float, whole
from hornbeam.runtime.float_lanes import converted, greater, lesser, lowest_bit, padded, true_bits
from hornbeam.runtime.fused import multiply_add
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import WORD_LANES, Lanes, load, repeat, store, sum_lanes, where
from hornbeam.runtime.memory import aligned_zeros, signed, unsigned
from hornbeam.runtime.team import Board, in_parallel
from hornbeam.runtime.tiles import Tile, add_products, add_squared_differences, new_tile

TILE_CENTRES = 4
LABELS, ERRORS, SECONDS = range(3)  # `Slate.nearest` has a row of each

_LOTS = 48
_MOMENTUM = 0.5
_HOPE = 10  # all the steps to come seldom gain more than so many times the last


class Slate(NamedTuple):
    nearest: Reals  # each row's centre, its square from that, and its square from the next best
    sums: NDArray[np.int64]  # (n_seats, most centres, width): weight × row, as `nearest` has them
    ticks: float  # of those to 1
    inertias: Floats  # of each lot
    means: Floats  # (2, most centres, width): now, and a step ago
    norms: Reals  # ‖centre‖² if distances are by products, else 0; infinite past the last centre


def new_slate(small: Miniature, most_centres: int, n_seats: int) -> Slate:
    n_rows, width = small.rows.shape
    nearest = aligned_zeros((3, n_rows), small.rows.dtype)
    nearest[LABELS] = -1
    sums = aligned_zeros((n_seats, most_centres, width), np.int64)
    ticks = 2.0**50 / n_rows  # with a spread of 1 and a mean weight of 1, no sum passes n_rows
    means, norms = np.zeros((2, most_centres, width)), np.zeros(most_centres, nearest.dtype)
    return Slate(nearest, sums, ticks, np.zeros(_LOTS), means, norms)


@inlined
def squares_to(small: Miniature, panel: int, centres: Reals, first: int) -> Tile:
    """From each row of a panel to a tile of centres."""
    n_columns, width = small.panels.shape[1], centres.shape[1]
    tile = new_tile(repeat(centres.dtype.type(0), PANEL_ROWS), TILE_CENTRES)
    cells = small.panels, panel * n_columns * PANEL_ROWS, PANEL_ROWS
    return add_squared_differences(tile, (centres, first * width, 1), width, cells, n_columns)


@inlined
def _products_with(small: Miniature, panel: int, centres: Reals, first: int) -> Tile:
    """x·c − ‖x‖²/2, which takes one instruction for each column where differences take two."""
    n_columns, width = small.panels.shape[1], centres.shape[1]
    tile = new_tile(load(small.norms, panel * PANEL_ROWS, PANEL_ROWS) * -0.5, TILE_CENTRES)
    cells = small.panels, panel * n_columns * PANEL_ROWS, PANEL_ROWS
    return add_products(tile, (centres, first * width, 1), width, cells, n_columns)


@inlined
def _move_row(
    small: Miniature, row: int, slate: Slate, seat: int, source: int, target: int
) -> None:
    like, width = repeat(0.0, WORD_LANES), small.rows.shape[1]
    sums, weight = slate.sums[seat], small.weights[unsigned(row)] * slate.ticks
    for column in range(0, width, WORD_LANES):
        term = whole(converted(load(small.rows, row * width + column, WORD_LANES), like) * weight)
        at = target * width + column
        store(sums, at, load(sums, at, WORD_LANES) + term)
        if source >= 0:
            at = source * width + column
            store(sums, at, load(sums, at, WORD_LANES) - term)


@inlined
def _nearest_two(
    small: Miniature, panel: int, centres: Reals, norms: Reals, by_products: bool
) -> tuple[Lanes, Lanes, Lanes]:
    label = zero = repeat(centres.dtype.type(0), PANEL_ROWS)
    best = second = zero + np.inf
    for first in range(0, len(norms), TILE_CENTRES):
        if by_products:
            tile, factor = _products_with(small, panel, centres, first), zero - 2
        else:
            tile, factor = squares_to(small, panel, centres, first), zero + 1
        for place in range(TILE_CENTRES):
            squares = multiply_add(tile[place], factor, norms[unsigned(first + place)])
            label = where(squares < best, first + place, label)
            second, best = lesser(second, greater(best, squares)), lesser(squares, best)
    return label, greater(best, zero), second


@inlined
def _relabel(small: Miniature, start: int, label: Lanes, slate: Slate, seat: int) -> None:
    nearest = slate.nearest
    earlier = load(nearest, start, PANEL_ROWS)
    moved = true_bits(earlier < label) | true_bits(earlier > label)
    store(nearest[ERRORS], start, earlier)  # for a moment, to be read lane by lane
    store(nearest[LABELS], start, label)
    while moved:
        row = unsigned(start + lowest_bit(moved))
        moved &= moved - 1
        source, target = signed(nearest[ERRORS, row]), signed(nearest[LABELS, row])
        _move_row(small, signed(row), slate, seat, source, target)


@inlined
def share_of(seat: int, n_seats: int, count: int) -> range:
    return range(seat * count // n_seats, (seat + 1) * count // n_seats)


@routine
def _assign(
    seat: int, small: Miniature, slate: Slate, centres: Reals, k: int, by_products: bool
) -> None:
    nearest, norms = slate.nearest, slate.norms[: padded(k, TILE_CENTRES)]
    for lot in share_of(seat, len(slate.sums), _LOTS):
        errors = repeat(centres.dtype.type(0), PANEL_ROWS)
        for panel in share_of(lot, _LOTS, len(small.panels)):
            label, best, second = _nearest_two(small, panel, centres, norms, by_products)
            start = panel * PANEL_ROWS
            _relabel(small, start, label, slate, seat)
            store(nearest[ERRORS], start, best)
            store(nearest[SECONDS], start, second)
            errors += best * load(small.weights, start, PANEL_ROWS)
        slate.inertias[lot] = sum_lanes(errors)


@routine
def _find_norms(slate: Slate, centres: Reals, k: int, n_columns: int) -> None:
    for centre in range(len(slate.norms)):
        norm = 0.0
        for column in range(n_columns):
            norm += centres[centre, column] ** 2
        slate.norms[centre] = norm if centre < k else np.inf


@routine
def _find_means(slate: Slate, centres: Reals, k: int, n_columns: int) -> float:
    """Returns what the inertia would lose if each centre went to its mean."""
    width, gains = centres.shape[1], repeat(0.0, WORD_LANES)
    for centre in range(k):
        weight = 0
        for seat in range(len(slate.sums)):
            weight += slate.sums[seat, centre, n_columns]
        for at in range(centre * width, (centre + 1) * width, WORD_LANES):
            sums = repeat(0, WORD_LANES)
            for seat in range(len(slate.sums)):
                sums += load(slate.sums[seat], at, WORD_LANES)
            now = converted(load(centres, at, WORD_LANES), gains)
            mean = as_float(sums) / weight if weight else now
            gains += (mean - now) * (mean - now) * weight
            store(slate.means[1], at, load(slate.means[0], at, WORD_LANES))
            store(slate.means[0], at, mean)
    return sum_lanes(gains) / slate.ticks


@routine
def _move_centres(slate: Slate, centres: Reals, k: int, momentum: float) -> None:
    for at in range(0, k * centres.shape[1], WORD_LANES):
        mean, earlier = load(slate.means[0], at, WORD_LANES), load(slate.means[1], at, WORD_LANES)
        place = mean + (mean - earlier) * momentum
        store(centres, at, converted(place, load(centres, at, WORD_LANES)))


@kernel
def settle(
    board: Board,
    small: Miniature,
    slate: Slate,
    centres: Reals,  # the first k are moved
    k: int,
    by_products: bool,
    most_steps: int,
    tolerance: float,
    to_beat: float,
) -> tuple[float, int]:
    """Returns the inertia, and the steps taken.

    It ends when a step gains under `tolerance` of the inertia, or too little to reach `to_beat`.
    Centres drift the same way for many steps, so until then they are sent on past their means.
    """
    inertia, n_columns = np.inf, small.panels.shape[1]
    for step in range(1, most_steps + 1):
        _find_norms(slate, centres, k, n_columns * by_products)
        in_parallel(board, _assign, (small, slate, centres, k, by_products))
        earlier, inertia = inertia, -_find_means(slate, centres, k, n_columns)
        for lot in range(_LOTS):
            inertia += slate.inertias[lot]
        gain = earlier - inertia
        is_done = step == most_steps or not abs(gain) > tolerance * abs(inertia)
        is_done |= step > 2 and 0 <= _HOPE * gain < inertia - to_beat
        is_drifting = step > 1 and gain > 0 and not is_done
        _move_centres(slate, centres, k, _MOMENTUM * is_drifting)
        if is_done:
            break
    return max(inertia, 0.0), step
