"""Sending a node's rows down its chosen split, and writing that split in the user's units.

The rows that go left are those whose keys lie between a `lowest` and a bound. The lowest is 0 if
missing values go left, and otherwise 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.edges import midway
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import (
    WORD_LANES,
    lane_numbers,
    largest_lane,
    load,
    repeat,
    sum_lanes,
    where,
)
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.registers import stay_apart
from hornbeam.tree.bin_sets import BinSet, include, set_to_range
from hornbeam.tree.partition import partition_by_keys
from hornbeam.tree.ranked.levels import ABSENT
from hornbeam.tree.ranked.ranks import Ranks, last_rank_within
from hornbeam.tree.ranked.search import ANY_KEY, gather, look_up
from hornbeam.tree.ranked.sorting import Keys
from hornbeam.tree.ranked.survey import FEW
from hornbeam.tree.ranked.uncommon import cursor_over


class Lists(NamedTuple):
    """What routing reorders, and its scratch."""

    rows: NDArray[np.uint32]  # the tree's
    spare: NDArray[np.uint32]
    keys: Keys
    column: NDArray[np.uint8]
    seconds: NDArray[np.int64]  # the node's words
    size_mask: int  # the bits of a word that say which branch is larger


@inlined
def _read(ranks: Ranks, feature: Any, span: NDArray[np.uint32], lists: Lists) -> int:
    """Fill the keys with the ranks of a node's rows, or of its idle ones, and count them."""
    rows = lists.rows[span[0] : span[2]]
    gather(cursor_over(ranks, feature, rows, lists.column), rows, lists.keys)
    return len(rows)


@inlined
def _part(span: NDArray[np.uint32], lowest: int, bound: int, lists: Lists) -> None:
    rows, count = lists.rows[span[0] :], signed(span[2]) - signed(span[0])
    span[1] = span[0] + partition_by_keys(rows, count, lists.spare, lists.keys, lowest, bound)


@inlined
def _look_across(count: int, lowest: int, bound: int, lists: Lists) -> tuple[int, int, bool]:
    """The nearest keys on either side of the bound, and whether the left side is the larger."""
    below, above = repeat(np.int32(0), WORD_LANES), repeat(np.int32(ANY_KEY), WORD_LANES)
    excess = repeat(0, WORD_LANES)
    for at in range(0, count, WORD_LANES):
        keys, is_row = load(lists.keys, at, WORD_LANES), lane_numbers(below) < count - at
        is_left = is_row & (keys >= lowest) & (keys <= bound)
        below = where(is_left & (keys > below), keys, below)
        above = where(is_row & (keys > bound) & (keys < above), keys, above)
        sizes = where(is_row, load(lists.seconds, at, WORD_LANES) & lists.size_mask, 0)
        excess += where(is_left, sizes, 0 - sizes)
    return signed(largest_lane(below)), -signed(largest_lane(0 - above)), sum_lanes(excess) >= 0


@inlined
def route_numbers(ranks: Ranks, feature: Any, proposal: Any, lists: Lists, node: Any) -> None:
    lowest, bound = 1 - proposal["missing_left"], proposal["bound"]
    count = _read(ranks, feature, node["rows"], lists)
    below, above, is_left_larger = _look_across(count, lowest, bound, lists)
    _part(node["rows"], lowest, bound, lists)

    values, threshold = ranks.values[unsigned(feature["first_value"]) :], proposal["threshold"]
    if above == ANY_KEY:  # only missing values go right
        above, threshold = feature["n_ranks"], np.inf
    elif threshold != threshold:
        threshold = midway(values[unsigned(below)], values[unsigned(above)])
    missing_left = proposal["missing_left"] if proposal["has_missing"] else is_left_larger
    node["threshold"], node["missing_left"] = threshold, missing_left

    # An idle row's rank may lie between the sides. For a few, it is quicker to compare values.
    count, bound = _read(ranks, feature, node["idle"], lists), 1
    if count > FEW:
        bound = last_rank_within(values, below, above, threshold)
    for i in range(0 if count > FEW else count):
        value = values[unsigned(lists.keys[i])]
        lists.keys[i] = (value <= threshold) + 2 * (value > threshold)
    _part(node["idle"], 1 - missing_left, bound, lists)


@routine
def route_levels(
    ranks: Ranks,
    feature: Any,
    bound: int,
    places: NDArray[np.int16],
    lists: Lists,
    node: Any,
    levels: BinSet,  # overwritten with those that go left
) -> None:
    """A level without a place takes the larger branch."""
    stay_apart()
    count = _read(ranks, feature, node["rows"], lists)
    look_up(lists.keys[:count], places)
    below, above, is_left_larger = _look_across(count, ABSENT + 1, bound, lists)
    lowest, middle = ABSENT + (not is_left_larger), (below + above) // 2
    _part(node["rows"], lowest, middle, lists)
    look_up(lists.keys[: _read(ranks, feature, node["idle"], lists)], places)
    _part(node["idle"], lowest, middle, lists)

    set_to_range(levels, feature["n_ranks"], 256 if is_left_larger else 0)
    for level in range(feature["n_ranks"]):
        if lowest <= places[level] <= middle:
            include(levels, level)
