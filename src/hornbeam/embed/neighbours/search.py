"""The search itself. A panel of near queries, one in each lane, goes down the tree together.

Boxes and sketches only dismiss rows, and see only the dense columns. Any row that is left is
measured in float64 from the table itself.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import squared_distance
from hornbeam.data.design import Entries, Floats
from hornbeam.embed.neighbours.boxes import LEAF_ROWS, Boxes
from hornbeam.embed.neighbours.sketch import Singles
from hornbeam.runtime.float_lanes import (
    converted,
    greater,
    lesser,
    lowest_bit,
    square_root,
    true_bits,
)
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import Lanes, count_true, load, repeat, store, sum_lanes
from hornbeam.runtime.memory import aligned_zeros, stack_integers, unsigned
from hornbeam.runtime.tiles import add_products, new_tile

TILE_ROWS = 4
_DEEPEST = 40
_ZERO = np.float32(0)
_TURNING_ERROR = 2e-6  # how far turning a row in float32 moves it, as a share of its length
_STEPS_PER_CELL = 1 / 24  # measuring a pair costs so many of a tile's steps for each column


class Rows(NamedTuple):
    table: NDArray[np.floating]
    sketch: Singles  # of `table`; padded to whole leaves with rows at infinity
    entries: Entries
    numbers: NDArray[np.intp]  # by which each row is reported


class Found(NamedTuple):
    """For each query, nearest first; among equals, the lower number first."""

    rows: NDArray[np.int32]
    squares: Floats


class Panel(NamedTuple):
    """Scratch, with a lane for each query."""

    places: Singles  # (n_box_columns, LEAF_ROWS)
    factors: Singles  # (n_sketch_columns, LEAF_ROWS), by which to multiply a row's sketch
    terms: Singles  # (n_stages, LEAF_ROWS): the query's own part of the bound, up to each stage
    slack: Floats
    worst: Floats  # the squared distance to beat
    pending: Singles  # (_DEEPEST, LEAF_ROWS): squared distances to the boxes yet to be opened
    left: NDArray[np.int64]  # for each row of a tile, a bit for each query that it may yet serve


def new_panel(boxes: Boxes, ends: NDArray[np.intp]) -> Panel:
    def singles(height: int) -> Singles:
        return aligned_zeros((height, LEAF_ROWS), np.float32)

    slack, worst = aligned_zeros((2, LEAF_ROWS), np.float64)
    places, factors, terms = singles(boxes.lows.shape[1]), singles(ends[-1]), singles(len(ends))
    left = aligned_zeros((TILE_ROWS,), np.int64)
    return Panel(places, factors, terms, slack, worst, singles(_DEEPEST), left)


@routine
def _fill(panel: Panel, queries: Rows, first: int, ends: NDArray[np.intp]) -> None:
    for lane in range(LEAF_ROWS):
        row, start, total = min(first + lane, len(queries.table) - 1), 0, 0.0
        for column in range(len(panel.places)):
            panel.places[column, lane] = queries.sketch[row, column]
        for stage in range(len(ends)):
            for column in range(start, ends[stage] - 1):
                panel.factors[column, lane] = -2 * queries.sketch[row, column]
            start = ends[stage]
            total += queries.sketch[row, start - 1]
            panel.factors[start - 1, lane], panel.terms[stage, lane] = 1, total
        panel.slack[lane] = _TURNING_ERROR * np.sqrt(abs(total)) + 1e-18
        panel.worst[lane] = np.inf if row == first + lane else np.nan  # which nothing beats


@inlined
def _limits(panel: Panel, unit: float) -> Lanes:
    """The squared distances to beat, as the sketch might see them."""
    reach = square_root(load(panel.worst, 0, LEAF_ROWS)) * ((1 + 1e-5) / unit)
    reach += load(panel.slack, 0, LEAF_ROWS)
    return converted(reach * reach, repeat(_ZERO, LEAF_ROWS))


@inlined
def _to_box(panel: Panel, boxes: Boxes, node: int) -> Lanes:
    total = repeat(_ZERO, LEAF_ROWS)
    for column in range(unsigned(len(panel.places))):
        places = load(panel.places, column * unsigned(LEAF_ROWS), LEAF_ROWS)
        low, high = boxes.lows[unsigned(node), column], boxes.highs[unsigned(node), column]
        step = places - lesser(greater(places, low), high)
        total += step * step
    return total


@inlined
def _offer(found: Found, query: int, row: int, square: float) -> None:
    rows, squares = found.rows[unsigned(query)], found.squares[unsigned(query)]
    at, one = unsigned(len(rows) - 1), unsigned(1)
    if square < squares[at] or (square == squares[at] and row < rows[at]):
        while at and (
            square < squares[at - one] or (square == squares[at - one] and row < rows[at - one])
        ):
            rows[at], squares[at] = rows[at - one], squares[at - one]
            at -= one
        rows[at], squares[at] = row, square


@kernel
def keep_nearest(squares: Floats, first: int, worst: Floats, found: Found) -> None:
    """`squares` has a column for each query from the `first`, and `worst` starts at infinity."""
    for row in range(len(squares)):
        for query in range(len(worst)):
            if squares[row, query] <= worst[query]:
                _offer(found, first + query, row, squares[row, query])
                worst[query] = found.squares[first + query, -1]


@routine
def _sparse_squared_distance(rows: Entries, row: int, others: Entries, other: int) -> float:
    total, at, stop = 0.0, others.starts[other], others.starts[other + 1]
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        step = rows.cells[entry]
        while at < stop and others.columns[at] <= rows.columns[entry]:
            if others.columns[at] == rows.columns[entry]:
                step -= others.cells[at]
            else:
                total += others.cells[at] ** 2
            at += 1
        total += step**2
    for entry in range(at, stop):
        total += others.cells[entry] ** 2
    return total


@inlined
def _measure(
    panel: Panel, rows: Rows, row: int, queries: Rows, first: int, lanes: int, found: Found
) -> None:
    while lanes and row < len(rows.table):
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        square = squared_distance(rows.table, row, queries.table, first + lane)
        if len(rows.entries.starts):
            square += _sparse_squared_distance(rows.entries, row, queries.entries, first + lane)
        _offer(found, first + lane, rows.numbers[row], square)
        panel.worst[unsigned(lane)] = found.squares[unsigned(first + lane), -1]


@inlined
def _sift(
    panel: Panel,
    sketch: Singles,
    first_row: int,
    ends: NDArray[np.intp],
    limits: Lanes,
    per_pair: float,
) -> bool:
    """Whether any pair of a tile is left. If so, `panel.left` says which.

    It stops at the stage where measuring those left costs less than going on.
    """
    tile, start, gap = new_tile(repeat(_ZERO, LEAF_ROWS), TILE_ROWS), 0, sketch.shape[1]
    for stage in range(len(ends)):
        cells = sketch, first_row * gap + start, 1
        factors = panel.factors, start * LEAF_ROWS, LEAF_ROWS
        tile = add_products(tile, cells, gap, factors, ends[stage] - start)
        terms, start = load(panel.terms, stage * LEAF_ROWS, LEAF_ROWS), ends[stage]
        room = limits - terms
        if not true_bits(lesser(lesser(tile[0], tile[1]), lesser(tile[2], tile[3])) <= room):
            return False
        n_left = 0
        for place in range(TILE_ROWS):
            n_left += count_true(tile[place] <= room)
        if stage == len(ends) - 1 or n_left * per_pair < ends[stage + 1] - start:
            for place in range(TILE_ROWS):
                panel.left[place] = true_bits(tile[place] <= room)
            break
    return True


@kernel
def search(
    rows: Rows,
    boxes: Boxes,
    ends: NDArray[np.intp],
    unit: float,
    queries: Rows,
    span: tuple[int, int],
    panel: Panel,
    found: Found,
) -> None:
    """Fill `found`, which starts at infinity, for the queries of `span`."""
    nodes, per_pair = stack_integers(_DEEPEST), 2 + _STEPS_PER_CELL * rows.table.shape[1]
    for first in range(span[0], span[1], LEAF_ROWS):
        _fill(panel, queries, first, ends)
        limits, n_pending, nodes[0] = _limits(panel, unit), 1, 1
        store(panel.pending, 0, repeat(_ZERO, LEAF_ROWS))
        while n_pending:
            n_pending -= 1
            node = nodes[n_pending]
            if not true_bits(load(panel.pending, n_pending * LEAF_ROWS, LEAF_ROWS) <= limits):
                continue
            leaf = boxes.leaves[node, 0]
            if boxes.leaves[node, 1] - leaf > 1:
                left, right = _to_box(panel, boxes, 2 * node), _to_box(panel, boxes, 2 * node + 1)
                left_is_next = np.intp(sum_lanes(left - right) < 0)
                store(panel.pending, (n_pending + left_is_next) * LEAF_ROWS, left)
                store(panel.pending, (n_pending + 1 - left_is_next) * LEAF_ROWS, right)
                nodes[n_pending + left_is_next] = 2 * node
                nodes[n_pending + 1 - left_is_next] = 2 * node + 1
                n_pending += 2
                continue
            for row in range(leaf * LEAF_ROWS, (leaf + 1) * LEAF_ROWS, TILE_ROWS):
                if _sift(panel, rows.sketch, row, ends, limits, per_pair):
                    for place in range(TILE_ROWS):
                        _measure(panel, rows, row + place, queries, first, panel.left[place], found)
                    limits = _limits(panel, unit)
