"""The best split of one node on one feature."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import Lanes, largest_lane, repeat, where
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.radix import bit_length
from hornbeam.runtime.registers import stay_apart
from hornbeam.tree.gain import NO_CUT, position_of, score_of
from hornbeam.tree.ranked.criteria import Sums, best_cut
from hornbeam.tree.ranked.medians import Fenwick, best_median_cut
from hornbeam.tree.ranked.ranks import MISSING, Cursor, rank_at
from hornbeam.tree.ranked.sorting import Keys, key_in, sort_keys
from hornbeam.tree.ranked.sums import accumulate, sum_pairwise, tally, tally_listed, tally_sorted
from hornbeam.tree.ranked.survey import ABSOLUTE_ERROR, FEW, Survey, Words

ANY_KEY = 2**31 - 1
EXACT = 0  # in place of a number of buckets
EVERY_ROW = -1
_SUMS_PER_ROW = 12  # past which sorting is cheaper than scanning mostly empty buckets


class Bench(NamedTuple):
    """One thread's scratch space."""

    keys: Keys  # (n_rows + FEW,)
    sums: Sums  # (planes, most buckets + FEW)
    entries: NDArray[np.int64]  # (2, n_rows), for sorting, or listed cells
    fenwick: Fenwick


class Question(NamedTuple):
    """What is asked of each feature about one node."""

    words: Words
    survey: Survey
    unsplit: float
    max_buckets: int  # or EXACT


class Reading(NamedTuple):
    """One feature's keys in a node."""

    low: int  # of those that are present
    high: int
    has_missing: bool
    n_found: int  # as entries, with the other rows at the common key; or EVERY_ROW, as keys
    common: int


@inlined
def _no_keys() -> tuple[Lanes, Lanes]:
    return repeat(np.int32(ANY_KEY), 4), repeat(np.int32(0), 4)


@inlined
def _widen(extremes: tuple[Lanes, Lanes], key: int) -> tuple[Lanes, Lanes]:
    """In lanes, because the compiler would turn a plain `min` and `max` into branches."""
    (low, high), keys = extremes, repeat(np.int32(key), 4)
    return where(keys < low, keys, low), where(keys > high, keys, high)


@inlined
def _ends(extremes: tuple[Lanes, Lanes]) -> tuple[int, int]:
    return signed(largest_lane(extremes[0])), signed(largest_lane(extremes[1]))


@inlined
def gather(cursor: Cursor, rows: NDArray[np.uint32], keys: Keys) -> tuple[int, int]:
    """Copy the rows' ranks to `keys`, and return the lowest and the highest."""
    extremes = _no_keys()
    for i in range(len(rows)):
        keys[i] = key = rank_at(cursor, rows[i])
        extremes = _widen(extremes, key)
    return _ends(extremes)


@inlined
def look_up(keys: Keys, places: NDArray[np.int16]) -> tuple[int, int]:
    """Replace levels by their places, and return the lowest and the highest."""
    extremes = _no_keys()
    for i in range(len(keys)):
        keys[i] = key = signed(places[unsigned(keys[i])])
        extremes = _widen(extremes, key)
    return _ends(extremes)


@inlined
def range_of(entries: NDArray[np.int64], key: int) -> tuple[int, int]:
    """The lowest and the highest of the entries' keys and one more."""
    extremes = _widen(_no_keys(), key)
    for entry in entries:
        extremes = _widen(extremes, key_in(entry))
    return _ends(extremes)


@inlined
def lowest_present(keys: Keys) -> int:
    low = np.int32(ANY_KEY)
    for i in range(len(keys)):
        low = min(low, np.int32(ANY_KEY) if keys[i] == MISSING else keys[i])
    return signed(low)


@routine
def best_sorted_cut(bench: Bench, question: Question, low: int, high: int) -> tuple[int, int]:
    stay_apart()
    keys, sums, entries, fenwick = bench
    words, survey, unsplit, _ = question
    sort_keys(keys[: survey.n_rows], low, high, entries)
    if survey.criterion == ABSOLUTE_ERROR:
        return best_median_cut(entries, words, survey, fenwick)
    best, bound, start, bounds = NO_CUT, 0, 0, entries[1]
    while start < survey.n_rows:
        start, n_buckets = tally_sorted(entries[0], start, words, survey, sums, bounds)
        accumulate(sums, survey.n_planes, n_buckets)
        cut = best_cut(sums, 0, n_buckets, words.totals, survey, unsplit, False)
        if cut != NO_CUT and score_of(cut) > best:
            best, bound = score_of(cut), bounds[position_of(cut)]
    return best, bound


@inlined
def _best_bound(
    bench: Bench, question: Question, reading: Reading, stand_in: int, shift: int
) -> Any:
    """The best score, or NO_CUT, and its bound."""
    keys, sums, entries, _ = bench
    words, survey, unsplit, max_buckets = question
    low, high = min(reading.low, stand_in), max(reading.high, stand_in)
    n_rows, n_buckets = survey.n_rows, ((high - low) >> shift) + 1
    is_listed = reading.n_found != EVERY_ROW
    is_pairwise = not is_listed and n_rows <= FEW and (n_buckets > 8 or n_rows <= 8)
    is_spread = n_buckets * survey.n_planes > _SUMS_PER_ROW * n_rows
    is_spread |= n_buckets > sums.shape[1] - FEW
    must_sort = max_buckets == EXACT and is_spread and not (is_pairwise or is_listed)
    if must_sort or survey.criterion == ABSOLUTE_ERROR:
        score, bound = best_sorted_cut(bench, question, low, high)
        return score, low + bound

    if is_pairwise:
        sum_pairwise(keys, signed(0), words, survey, sums)
    else:
        buckets = low, shift, n_buckets
        if is_listed:
            found = entries[0, : reading.n_found]
            tally_listed(found, reading.common, buckets, words, survey, sums)
        else:
            tally(keys, buckets, words, survey, sums)
        accumulate(sums, survey.n_planes, n_buckets)
    n_positions = n_rows if is_pairwise else n_buckets
    cut = best_cut(sums, 0, n_positions, words.totals, survey, unsplit, is_pairwise)
    if cut == NO_CUT:
        return NO_CUT, 0
    if is_pairwise:
        return score_of(cut), signed(keys[unsigned(position_of(cut) % FEW)])
    return score_of(cut), low + ((position_of(cut) + 1) << shift) - 1


@inlined
def _coarseness(question: Question, span: int) -> int:
    """How many low bits of the keys to ignore. Buckets narrow with the node, to single ranks."""
    n_rows = question.survey.n_rows
    if question.max_buckets == EXACT or n_rows <= FEW:
        return 0
    return bit_length(span // min(question.max_buckets, 2 * n_rows))


@inlined
def best_split(bench: Bench, question: Question, reading: Reading) -> tuple[int, int, bool]:
    """The score, the bound and whether missing values go left.

    Missing values are tried as a key above all the others, then as one below.
    """
    low, high, has_missing, _, _ = reading
    keys, shift = bench.keys, _coarseness(question, high - low)
    best, best_bound, missing_left = NO_CUT, 0, False
    for side in range(1 + has_missing):
        stand_in = high
        if has_missing:
            stand_in = low - (1 << shift) if side else high + (1 << shift)
            for i in range(question.survey.n_rows):
                keys[i] = keys[i] if (low <= keys[i]) & (keys[i] <= high) else stand_in
        score, bound = _best_bound(bench, question, reading, stand_in, shift)
        if score > best and bound >= low:  # no threshold sends left only what is missing
            best, best_bound, missing_left = score, bound, side == 1
    return best, best_bound, missing_left
