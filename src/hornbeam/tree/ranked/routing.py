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
from hornbeam.tree.ranked.ranks import Ranks, cursor_for, rank_at
from hornbeam.tree.ranked.search import ANY_KEY

Rows = NDArray[np.uint32]
_LEAST, _MOST, _LEFT_WORDS = range(3)


@inlined
def _start_notes(notes: NDArray[np.int64]) -> None:
    notes[_LEAST], notes[_MOST], notes[_LEFT_WORDS] = -1, 0, 0


@inlined
def _note(notes: NDArray[np.int64], beyond: int, goes_left: int, word: int) -> int:
    """`beyond` is a key less the first past the bound. As an unsigned number it is least for the
    lowest key on the right, and most for the highest on the left.
    """
    notes[_LEAST] = min(unsigned(notes[_LEAST]), unsigned(beyond))
    notes[_MOST] = max(unsigned(notes[_MOST]), unsigned(beyond))
    notes[_LEFT_WORDS] += word & -goes_left
    return goes_left


@inlined
def _is_larger(left: int, size: tuple[int, int]) -> bool:
    """`size` is the sum of the node's second words, and a mask for the bits that matter."""
    total, mask = size
    return left & mask >= (total - left) & mask


@inlined
def _is_within(rank: int, lowest: int, highest: int) -> int:
    return signed(unsigned(rank - lowest) <= unsigned(highest - lowest))


@inlined
def _rank_goes_left(split: Any, i: int, row: int) -> int:
    packed, cursor, lowest, bound, seconds, notes = split
    rank = rank_at(packed, cursor, row)
    return _note(notes, rank - bound - 1, _is_within(rank, lowest, bound), seconds[i])


@inlined
def _value_goes_left(split: Any, i: int, row: int) -> int:
    """As at prediction. Only a rank between the node's two sides needs its value looked up."""
    packed, cursor, lowest, gap, values, threshold = split
    rank = rank_at(packed, cursor, row)
    if unsigned(rank - gap[0] - 1) < unsigned(gap[1] - gap[0] - 1):
        return signed(values[unsigned(rank)] <= threshold)
    return _is_within(rank, lowest, gap[0])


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
    cursor, notes = cursor_for(ranks, feature, len(rows)), stack_integers(3)
    _start_notes(notes)
    split = ranks.packed, cursor, 1 - proposal["missing_left"], proposal["bound"], seconds, notes
    n_left = partition_rows(rows, spare, _rank_goes_left, split)

    values, threshold = ranks.values[feature["first_value"] :], proposal["threshold"]
    gap = proposal["bound"] + 1 + notes[_MOST], proposal["bound"] + 1 + notes[_LEAST]
    if notes[_LEAST] < 0:  # only missing values go right
        gap, threshold = (ANY_KEY, ANY_KEY + 1), np.inf
    elif threshold != threshold:
        threshold = midway(values[unsigned(gap[0])], values[unsigned(gap[1])])
    is_left_larger = _is_larger(notes[_LEFT_WORDS], size)
    missing_left = proposal["missing_left"] if proposal["has_missing"] else is_left_larger
    node["threshold"], node["missing_left"] = threshold, missing_left
    settled = ranks.packed, cursor, 1 - missing_left, gap, values, threshold
    return n_left, partition_rows(idle, spare, _value_goes_left, settled)


@inlined
def _place_goes_left(split: Any, i: int, row: int) -> int:
    packed, cursor, places, bound, seconds, notes = split
    place = signed(places[unsigned(rank_at(packed, cursor, row))])
    return _note(notes, place - bound - 1, signed(place <= bound), seconds[i])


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
    cursor, notes = cursor_for(ranks, feature, len(rows)), stack_integers(3)
    _start_notes(notes)
    split = ranks.packed, cursor, places, bound, seconds, notes
    n_left = partition_rows(rows, spare, _place_goes_left, split)

    middle = bound + 1 + (notes[_MOST] + notes[_LEAST]) // 2
    is_left_larger = _is_larger(notes[_LEFT_WORDS], size)
    set_to_range(levels, feature["n_ranks"], 256 if is_left_larger else 0)
    for level in range(feature["n_ranks"]):
        if is_left_larger if places[level] == ABSENT else places[level] <= middle:
            include(levels, level)
    return n_left, partition_rows(idle, spare, _level_goes_left, (ranks.packed, cursor, levels))
