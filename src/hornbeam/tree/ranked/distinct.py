"""Ranking many runs of numbers in one call. Only the distinct values of each are sorted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import bits_of
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.radix import bit_length, count_passes, sort_by_bits
from hornbeam.runtime.random import draw
from hornbeam.tree.ranked.ranks import MISSING
from hornbeam.tree.ranked.sorting import HALF_BITS, entry_of, place_in

Floats = NDArray[np.float64]
Numbers = NDArray[np.uint32]
Entries = NDArray[np.int64]  # (2, any): row 0 has the values' numbers as places; row 1 is scratch

_SIGN = np.iinfo(np.int64).min
_MOVES_PER_VALUE = 8  # past which insertion gives up


class Runs(NamedTuple):
    starts: NDArray[np.int64]  # (n_runs + 1,): of each run's cells
    ranks: Numbers  # of the cells
    firsts: NDArray[np.int64]  # (n_runs + 1,): of each run's values
    values: Floats  # of the ranks, from the missing one


@inlined
def _number(cells: Floats, slots: Numbers, numbers: Numbers, found: Floats) -> int:
    """Number the values from 1 as they first appear, with `slots` as a hash table; count them."""
    n_slots, count = 1 << bit_length(2 * len(cells)), 0
    slots[:n_slots], mask = 0, unsigned(n_slots - 1)
    for cell in range(len(cells)):
        value = cells[cell] + 0.0  # which makes −0 into 0
        if value != value:
            numbers[cell] = MISSING
            continue
        slot = unsigned(draw(0, bits_of(value))) & mask
        while slots[slot] and found[slots[slot]] != value:
            slot = (slot + unsigned(1)) & mask
        if not slots[slot]:
            count += 1
            slots[slot], found[unsigned(count)] = count, value
        numbers[cell] = slots[slot]
    return count


@routine
def _sort_by_half(found: Floats, entries: Entries, shift: int, ordered: Floats) -> None:
    """Order the numbers by half of their values' bits, keeping ties in order."""
    unsorted = entries[count_passes(len(ordered), HALF_BITS) & 1]
    for i in range(len(ordered)):
        number = place_in(entries[0, i])
        bits = bits_of(found[unsigned(number)])
        unsorted[i] = entry_of((bits ^ (bits >> 63 | _SIGN)) >> shift, number)
    sort_by_bits(entries, len(ordered), HALF_BITS, HALF_BITS)
    for i in range(len(ordered)):
        ordered[i] = found[unsigned(place_in(entries[0, i]))]


@inlined
def _finish_by_insertion(ordered: Floats, numbers: NDArray[np.int64]) -> bool:
    """Whether the values were so nearly in order that they now are."""
    moves_left = _MOVES_PER_VALUE * len(ordered)
    for stop in range(1, len(ordered)):
        i = stop
        while i and ordered[i] < ordered[i - 1]:
            ordered[i], ordered[i - 1] = ordered[i - 1], ordered[i]
            numbers[i], numbers[i - 1] = numbers[i - 1], numbers[i]
            i, moves_left = i - 1, moves_left - 1
        if moves_left < 0:
            return False
    return True


@kernel
def _rank(cells: Floats, runs: Runs, slots: Numbers, found: Floats, entries: Entries) -> None:
    for run in range(len(runs.starts) - 1):
        start, stop, first = runs.starts[run], runs.starts[run + 1], runs.firsts[run]
        ranks = runs.ranks[start:stop]
        count = _number(cells[start:stop], slots, ranks, found)
        runs.values[first], runs.firsts[run + 1] = np.nan, first + 1 + count

        ordered = runs.values[first + 1 :][:count]
        for i in range(count):
            entries[0, i] = i + 1
        _sort_by_half(found, entries, signed(HALF_BITS), ordered)
        if not _finish_by_insertion(ordered, entries[0]):  # many differ only in the low half
            _sort_by_half(found, entries, signed(0), ordered)
            _sort_by_half(found, entries, signed(HALF_BITS), ordered)

        rank_of = slots
        rank_of[MISSING] = MISSING
        for i in range(count):
            rank_of[unsigned(place_in(entries[0, i]))] = i + 1
        for cell in range(len(ranks)):
            ranks[cell] = rank_of[ranks[cell]]


def rank_runs(cells: Floats, starts: NDArray[np.int64]) -> Runs:
    """Rank each `cells[starts[i] : starts[i + 1]]` by itself.

    >>> runs = rank_runs(np.array([7.5, np.nan, -1, 7.5, 3]), np.array([0, 4, 5]))
    >>> runs.ranks.tolist(), runs.values.tolist()
    ([2, 0, 1, 2, 1], [nan, -1.0, 7.5, nan, 3.0])
    """
    values, firsts = np.empty(len(cells) + len(starts)), np.zeros(len(starts), np.int64)
    runs = Runs(starts, np.empty(len(cells), np.uint32), firsts, values)
    longest = np.diff(starts).max()
    slots, entries = np.empty(4 * longest, np.uint32), np.empty((2, longest), np.int64)
    _rank(cells, runs, slots, np.empty(longest + 1), entries)
    return runs._replace(values=values[: firsts[-1]].copy())
