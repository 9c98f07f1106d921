"""Sending a node's rows down its chosen split, and writing that split in the user's units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.edges import midway
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.tree.bin_sets import BinSet, contains, include, set_to_range
from hornbeam.tree.partition import partition_rows
from hornbeam.tree.ranked.levels import ABSENT
from hornbeam.tree.ranked.ranks import MISSING, Ranks, cursor_for, rank_at
from hornbeam.tree.ranked.search import ANY_KEY

Rows = NDArray[np.uint32]
_HIGHEST_LEFT, _LOWEST_RIGHT, _LEFT_WEIGHT = range(3)


@inlined
def _note(seen: NDArray[np.int64], key: int, goes_left: bool, word: int) -> int:
    seen[_HIGHEST_LEFT] = max(seen[_HIGHEST_LEFT], key * goes_left)
    is_right = (key != MISSING) & (not goes_left)
    seen[_LOWEST_RIGHT] = min(seen[_LOWEST_RIGHT], key | (ANY_KEY & (is_right - 1)))
    seen[_LEFT_WEIGHT] += word * goes_left
    return signed(goes_left)


@inlined
def _is_larger(left: int, size: tuple[int, int]) -> bool:
    """`size` is the sum of the node's second words, and a mask for the bits that matter."""
    total, mask = size
    return left & mask >= (total - left) & mask


@inlined
def _rank_goes_left(split: Any, i: int, row: int) -> int:
    packed, cursor, lowest, bound, seconds, seen = split
    rank = rank_at(packed, cursor, row)
    return _note(seen, rank, (lowest <= rank) & (rank <= bound), seconds[i])


@inlined
def _value_goes_left(split: Any, i: int, row: int) -> int:
    """As at prediction. Only a rank between the node's two sides needs its value looked up."""
    packed, cursor, lowest, gap, values, threshold = split
    rank = rank_at(packed, cursor, row)
    is_in_gap = (gap[0] < rank) & (rank < gap[1])
    is_low = values[unsigned(rank * is_in_gap)] <= threshold  # rank 0 has the value NaN
    return signed(((lowest <= rank) & (rank <= gap[0])) | is_low)


@inlined
def route_numbers(
    ranks: Ranks,
    feature: Any,
    proposal: Any,
    lists: tuple[Rows, Rows, Rows],  # the node's rows, its idle rows, and scratch
    seconds: NDArray[np.int64],
    size: tuple[int, int],
    node: Any,
) -> tuple[int, int]:
    """Set the node's threshold, and return how many of its rows and idle rows go left."""
    rows, idle, spare = lists
    cursor, seen = cursor_for(ranks, feature, len(rows)), stack_integers(3)
    seen[_HIGHEST_LEFT], seen[_LOWEST_RIGHT], seen[_LEFT_WEIGHT] = 0, ANY_KEY, 0
    split = ranks.packed, cursor, 1 - proposal["missing_left"], proposal["bound"], seconds, seen
    n_left = partition_rows(rows, spare, _rank_goes_left, split)

    values, gap = ranks.values[feature["first_value"] :], (seen[_HIGHEST_LEFT], seen[_LOWEST_RIGHT])
    threshold = proposal["threshold"]
    if gap[1] == ANY_KEY:  # only missing values go right
        threshold = np.inf
    elif threshold != threshold:
        threshold = midway(values[unsigned(gap[0])], values[unsigned(gap[1])])
    is_left_larger = _is_larger(seen[_LEFT_WEIGHT], size)
    missing_left = proposal["missing_left"] if proposal["has_missing"] else is_left_larger
    node["threshold"], node["missing_left"] = threshold, missing_left
    settled = ranks.packed, cursor, 1 - missing_left, gap, values, threshold
    return n_left, partition_rows(idle, spare, _value_goes_left, settled)


@inlined
def _place_goes_left(split: Any, i: int, row: int) -> int:
    packed, cursor, places, bound, seconds, seen = split
    place = signed(places[unsigned(rank_at(packed, cursor, row))])
    return _note(seen, place, place <= bound, seconds[i])


@inlined
def _level_goes_left(split: Any, i: int, row: int) -> int:
    packed, cursor, levels = split
    return contains(levels, rank_at(packed, cursor, row))


@routine
def route_levels(
    ranks: Ranks,
    feature: Any,
    bound: int,
    places: NDArray[np.int16],
    lists: tuple[Rows, Rows, Rows],
    seconds: NDArray[np.int64],
    size: tuple[int, int],
    levels: BinSet,  # overwritten with those that go left
) -> tuple[int, int]:
    """As `route_numbers`. A level without a place takes the larger branch."""
    rows, idle, spare = lists
    cursor, seen = cursor_for(ranks, feature, len(rows)), stack_integers(3)
    seen[_HIGHEST_LEFT], seen[_LOWEST_RIGHT], seen[_LEFT_WEIGHT] = 0, ANY_KEY, 0
    split = ranks.packed, cursor, places, bound, seconds, seen
    n_left = partition_rows(rows, spare, _place_goes_left, split)

    middle = (seen[_HIGHEST_LEFT] + seen[_LOWEST_RIGHT]) // 2
    is_left_larger = _is_larger(seen[_LEFT_WEIGHT], size)
    set_to_range(levels, feature["n_ranks"], 256 if is_left_larger else 0)
    for level in range(feature["n_ranks"]):
        if is_left_larger if places[level] == ABSENT else places[level] <= middle:
            include(levels, level)
    return n_left, partition_rows(idle, spare, _level_goes_left, (ranks.packed, cursor, levels))
