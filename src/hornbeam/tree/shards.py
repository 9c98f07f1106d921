"""All that training does with rows. Each shard owns some rows, and reports only sums.

A shard keeps its rows in one list, in which every node is a range. Idle rows, those held out or
not drawn for this tree, have ranges of their own. They add to no sum, and follow the finished
tree to its leaves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.blocks import block_bounds, block_rows, count_blocks
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import (
    HAS_COMPRESS,
    bits_of,
    compress,
    count_true,
    float_from_bits,
    lane_numbers,
    load,
    repeat,
    store,
    sum_lanes,
    unzip,
)
from hornbeam.runtime.memory import aligned_zeros, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.bin_sets import contains
from hornbeam.tree.cells import WORDS, Units, quantise
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.partition import partition_rows

ACTIVE, IDLE = 0, 1
WEIGHT_STEPS = 2.0**30  # weights have mean 1, and are summed as integers
_SUM_WORDS = 16  # fixed, because the order of a float sum must not depend on the processor
_ROW_LANES = 16
_WITHOUT_SIGN = np.iinfo(np.int64).max


class RowLists(NamedTuple):
    by_column: NDArray[np.uint8]  # (n_features, n_rows)
    rows: NDArray[np.uint32]  # (n_shards, capacity)
    spare: NDArray[np.uint32]  # (n_shards, capacity)
    ranges: NDArray[np.int32]  # (n_shards, max_nodes, ACTIVE or IDLE, start or stop)
    goes_left: NDArray[np.uint8]  # (n_shards, 256), scratch


def new_row_lists(data: Dataset, n_shards: int, max_nodes: int) -> RowLists:
    capacity = -(-count_blocks(data.n_rows) // n_shards) * block_rows(data.n_rows)
    rows, spare = (aligned_zeros((n_shards, capacity), np.uint32) for _ in range(2))
    ranges = aligned_zeros((n_shards, max_nodes + 16, 2, 2), np.int32)
    return RowLists(data.by_column, rows, spare, ranges, aligned_zeros((n_shards, 256), np.uint8))


@inlined
def range_of(lists: RowLists, shard: int, node: int, kind: int) -> slice:
    return slice(lists.ranges[shard, node, kind, 0], lists.ranges[shard, node, kind, 1])


@inlined
def _set_range(lists: RowLists, shard: int, node: int, kind: int, start: int, stop: int) -> None:
    lists.ranges[shard, node, kind, 0], lists.ranges[shard, node, kind, 1] = start, stop


@routine
def measure_blocks(
    shard: int,
    n_shards: int,
    cells: NDArray[np.int64],  # still floats, and padded with zeros to a whole block
    sizes: NDArray[np.float64],  # (n_blocks, WORDS), overwritten
) -> None:
    """Sum the size of the gradients and of the hessians in each of a shard's blocks."""
    n_words = len(cells) // len(sizes)
    for block in range(shard, len(sizes), n_shards):
        sums = repeat(0.0, _SUM_WORDS)
        for word in range(n_words * block, n_words * (block + 1), _SUM_WORDS):
            sums += float_from_bits(load(cells, word, _SUM_WORDS) & _WITHOUT_SIGN)
        gradients, hessians = unzip(sums)
        sizes[block, 0], sizes[block, 1] = sum_lanes(gradients), sum_lanes(hessians)


class Draw(NamedTuple):
    """Which rows one tree learns from."""

    held_out: NDArray[np.bool_]  # (n_rows,), or empty if no row is
    share: float
    by_size: tuple[float, float]  # a row's chance for each unit of gradient and hessian, or zeros
    seed: int
    first_row: int  # the place of these rows in the whole table


@routine
def _draw_rows(
    cells: NDArray[np.int64], first: int, draw: Draw, is_drawn: NDArray[np.uint32]
) -> None:
    """Mark the rows of a block that are drawn, and weigh up those that were unlikely to be."""
    place = draw.first_row + first
    for i in range(len(is_drawn)):
        is_drawn[i] = uniform(draw.seed, place + i) < draw.share
    if draw.by_size[0]:
        for i in range(len(is_drawn)):
            gradient, hessian = float_from_bits(cells[2 * i]), float_from_bits(cells[2 * i + 1])
            chance = min(abs(gradient) * draw.by_size[0] + hessian * draw.by_size[1], 1.0)
            is_lucky = uniform(draw.seed, place + i) < draw.share * chance
            weight = 1 / chance if is_lucky else 0.0
            cells[2 * i], cells[2 * i + 1] = bits_of(gradient * weight), bits_of(hessian * weight)
            is_drawn[i] = is_lucky
    held_out = draw.held_out[first : first + len(is_drawn)]
    for i in range(len(held_out)):
        is_drawn[i] &= not held_out[i]


@routine
def start_tree(
    shard: int,
    lists: RowLists,
    cells: NDArray[np.int64],
    units: Units,
    draw: Draw,
    totals: NDArray[np.int64],  # (n_shards, WORDS), overwritten
) -> None:
    """Quantise a shard's rows, put them in the root, and sum the active ones."""
    rows, idle = lists.rows[shard], lists.spare[shard]
    n_rows, n_active, n_idle = lists.by_column.shape[1], 0, 0
    gradient = hessian = 0
    for block in range(shard, count_blocks(n_rows), len(totals)):
        start, stop = block_bounds(block, n_rows)
        words = cells[WORDS * start : WORDS * stop]
        is_drawn = rows[n_active : n_active + stop - start]
        takes_all = draw.share == 1 and len(draw.held_out) == 0 and not draw.by_size[0]
        if not takes_all:  # the list is written no faster than it is read
            _draw_rows(words, start, draw, is_drawn)
        sums = quantise(words, units)
        gradient, hessian, first_idle = gradient + sums[0], hessian + sums[1], n_idle
        if takes_all:
            for row in range(start, stop):
                rows[unsigned(n_active + row - start)] = row
            n_active += stop - start
        else:
            for i in range(len(is_drawn)):
                is_active = is_drawn[i] != 0
                rows[unsigned(n_active)] = idle[unsigned(n_idle)] = start + i
                n_active += is_active
                n_idle += not is_active
        for i in range(first_idle, n_idle):
            gradient -= cells[WORDS * idle[i]]
            hessian -= cells[WORDS * idle[i] + 1]
    for i in range(n_idle):
        rows[unsigned(n_active + i)] = idle[i]
    _set_range(lists, shard, 0, ACTIVE, 0, n_active)
    _set_range(lists, shard, 0, IDLE, n_active, n_active + n_idle)
    totals[shard, 0], totals[shard, 1] = gradient, hessian


@inlined
def _bin_goes_left(split: tuple[NDArray[np.uint8], NDArray[np.uint8]], place: int, row: int) -> int:
    goes_left, bins = split
    return goes_left[bins[row]]


@inlined
def _partition_in_lanes(rows: NDArray[np.uint32], spare: NDArray[np.uint32], split: Any) -> int:
    """As `partition_rows`, to which it leaves only the rows that do not fill a vector."""
    n_left, n_whole = 0, len(rows) & -_ROW_LANES
    for i in range(0, n_whole, _ROW_LANES):
        flags = 0
        for lane in range(_ROW_LANES - 1, -1, -1):
            flags = 2 * flags + _bin_goes_left(split, i + lane, rows[unsigned(i + lane)])
        lanes = load(rows, i, _ROW_LANES)
        is_left = (1 << lane_numbers(lanes)) & flags
        store(rows, n_left, compress(lanes, is_left > 0))
        store(spare, i - n_left, compress(lanes, is_left == 0))
        n_left += count_true(is_left > 0)
    n_right, rest = n_whole - n_left, rows[n_whole:]
    for i in range(partition_rows(rest, spare[n_right:], _bin_goes_left, split)):
        rows[unsigned(n_left)] = rest[i]
        n_left += 1
    for i in range(n_right):
        rows[unsigned(n_left + i)] = spare[i]
    return n_left


@routine
def partition(
    lists: RowLists, shard: int, kind: int, node: int, left_child: int, split: Any
) -> None:
    """Share a node's rows between its two children."""
    goes_left, left_bins = lists.goes_left[shard], split["left"]
    for index in range(256):
        goes_left[index] = contains(left_bins, index)
    rows, spare = lists.rows[shard, range_of(lists, shard, node, kind)], lists.spare[shard]
    test = goes_left, lists.by_column[split["feature"]]
    if HAS_COMPRESS:
        n_left = _partition_in_lanes(rows, spare, test)
    else:
        n_left = partition_rows(rows, spare, _bin_goes_left, test)
    start = lists.ranges[shard, node, kind, 0]
    _set_range(lists, shard, left_child, kind, start, start + n_left)
    _set_range(lists, shard, left_child + 1, kind, start + n_left, start + len(rows))


@inlined
def _has_idle_rows(lists: RowLists, shard: int) -> bool:
    return lists.ranges[shard, 0, IDLE, 1] > lists.ranges[shard, 0, IDLE, 0]


@routine
def weigh_leaves(
    shard: int,
    lists: RowLists,
    nodes: NDArray[np.void],
    weights: NDArray[np.float64],  # or empty
    with_idle: bool,
    sums: NDArray[np.int64],  # (n_shards, max_nodes), overwritten at the leaves
) -> None:
    for node in range(len(nodes)):
        if not nodes[node]["child"]:
            total = 0
            for kind in range(1 + (with_idle and _has_idle_rows(lists, shard))):
                rows = lists.rows[shard, range_of(lists, shard, node, kind)]
                if len(weights) == 0:
                    total += len(rows) * int(WEIGHT_STEPS)
                    continue
                for row in rows:
                    total += max(int(weights[row] * WEIGHT_STEPS + 0.5), 1)
            sums[shard, node] = total


@routine
def label_rows(
    shard: int,
    lists: RowLists,
    nodes: NDArray[np.void],  # parents before their children
    splits: NDArray[np.void],
    leaf_of_row: NDArray[np.uint32],
) -> None:
    """Note each row's leaf. Leaves are numbered in the order of their nodes."""
    has_idle_rows = _has_idle_rows(lists, shard)
    leaf = 0
    for node in range(len(nodes)):
        if not nodes[node]["child"]:
            for kind in range(1 + has_idle_rows):
                rows = lists.rows[shard, range_of(lists, shard, node, kind)]
                for i in range(len(rows)):
                    leaf_of_row[rows[i]] = leaf
            leaf += 1
        elif has_idle_rows:
            partition(lists, shard, IDLE, node, nodes[node]["child"], splits[node])
