"""A balanced tree of boxes around the rows: a k-d tree whose leaves fill a panel exactly.

Node 1 is the root, and node i has children 2i and 2i + 1, which take half its leaves each.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.embed.neighbours.sketch import Singles
from hornbeam.runtime.float_lanes import SINGLE_LANES
from hornbeam.runtime.jit import kernel, routine

LEAF_ROWS = 2 * SINGLE_LANES
_SAMPLE_ROWS = 32


class Boxes(NamedTuple):
    leaves: NDArray[np.int64]  # (n_nodes, 2): each node's first leaf, and the one past its last
    lows: Singles  # (n_nodes, n_columns)
    highs: Singles


@routine
def _widest_column(points: Singles, rows: NDArray[np.intp], n_columns: int) -> int:
    """By the mean gap between a few pairs of rows, which one outlier cannot decide."""
    widest, greatest, half = 0, -1.0, len(rows) // 2
    for column in range(n_columns):
        total = 0.0
        for at in range(0, half, half // _SAMPLE_ROWS + 1):
            total += abs(points[rows[at], column] - points[rows[at + half], column])
        if total > greatest:
            widest, greatest = column, total
    return widest


@routine
def _move_down(keys: Singles, rows: NDArray[np.intp], start: int, stop: int, limit: float) -> int:
    """Put the keys under `limit` first, without a branch, and return where they end."""
    end = start
    for at in range(start, stop):
        key, row = keys[at], rows[at]
        keys[at], rows[at] = keys[end], rows[end]
        keys[end], rows[end] = key, row
        end += key < limit
    return end


@routine
def _select(keys: Singles, rows: NDArray[np.intp], count: int) -> None:
    """Put the `count` least keys first."""
    start, stop = 0, len(keys)
    while start < count < stop:
        quarter = (stop - start) // 4
        a, b, c = keys[start + quarter], keys[(start + stop) // 2], keys[stop - 1 - quarter]
        pivot = max(min(a, b), min(max(a, b), c))
        end = _move_down(keys, rows, start, stop, pivot)
        if end > count:
            stop = end
        elif end > start:
            start = end
        else:  # the pivot is the least, so step over all that equal it
            start = _move_down(keys, rows, start, stop, np.nextafter(pivot, np.float32(np.inf)))


@kernel
def _build(points: Singles, order: NDArray[np.intp], keys: Singles, boxes: Boxes) -> None:
    n_columns = boxes.lows.shape[1]
    for node in range(1, len(boxes.leaves)):
        first, last = boxes.leaves[node]
        rows = order[first * LEAF_ROWS : last * LEAF_ROWS]
        if last - first > 1:
            middle, column = (first + last) // 2, _widest_column(points, rows, n_columns)
            for at in range(len(rows)):
                keys[at] = points[rows[at], column]
            _select(keys[: len(rows)], rows, (middle - first) * LEAF_ROWS)
            boxes.leaves[2 * node, 0], boxes.leaves[2 * node, 1] = first, middle
            boxes.leaves[2 * node + 1, 0], boxes.leaves[2 * node + 1, 1] = middle, last
            continue
        for row in rows:
            for column in range(n_columns):
                boxes.lows[node, column] = min(boxes.lows[node, column], points[row, column])
                boxes.highs[node, column] = max(boxes.highs[node, column], points[row, column])
    for node in range(len(boxes.leaves) - 1, 1, -1):
        for column in range(n_columns):
            parent = node // 2, column
            boxes.lows[parent] = min(boxes.lows[parent], boxes.lows[node, column])
            boxes.highs[parent] = max(boxes.highs[parent], boxes.highs[node, column])


def sort_into_boxes(points: Singles, n_columns: int) -> tuple[NDArray[np.intp], Boxes]:
    """An order of the rows in which near ones are together, and boxes on their first columns."""
    n_leaves = -(-len(points) // LEAF_ROWS)
    n_nodes = 2 << (n_leaves - 1).bit_length()
    lows = np.full((n_nodes, n_columns), np.inf, np.float32)
    boxes, order = Boxes(np.zeros((n_nodes, 2), np.int64), lows, -lows), np.arange(len(points))
    boxes.leaves[1, 1] = n_leaves
    _build(points, order, np.empty(len(points), np.float32), boxes)
    return order, boxes
