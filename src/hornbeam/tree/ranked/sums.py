"""Five ways from a node's keys to the sums on the left of each cut.

A key is a row's rank in the feature in hand, and a cut sends left the keys up to its *bound*.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import (
    WORD_LANES,
    load,
    repeat,
    repeat_last,
    running_sum,
    store,
    where,
)
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.runtime.registers import stay_apart
from hornbeam.tree.ranked.criteria import Sums
from hornbeam.tree.ranked.ranks import Ranks, cursor_for
from hornbeam.tree.ranked.sorting import Keys, key_in, place_in
from hornbeam.tree.ranked.survey import Survey, Words, has_classes

TOGETHER, NARROW = 4, 256 + WORD_LANES
SORTED_BUCKETS = TOGETHER * NARROW  # that `tally_sorted` fills at a time
Pair = tuple[NDArray[np.int64], NDArray[np.int64]]  # the rows' first and second words
Row = tuple[int, int, bool]  # its two words, and whether they are a class's
Starts = tuple[int, int, int, int]
Buckets = tuple[int, int, int]  # the lowest key, the low bits that are ignored, and how many


@inlined
def sum_pairwise(keys: Keys, first: int, words: Words, survey: Survey, sums: Sums) -> None:
    """For a few rows, whose keys and sums start at `first`: position i is the cut at row i's key.

    Nothing is sorted or mispredicted.
    """
    few = words.few
    for at in range(first, first + survey.n_rows, WORD_LANES):
        bounds = load(keys, at, WORD_LANES)
        for plane in range(0, survey.n_planes, 2):
            one = other = repeat(0, WORD_LANES)
            for i in range(survey.n_rows):
                is_left = bounds >= keys[unsigned(first + i)]
                one = where(is_left, one + few[plane, i], one)
                other = where(is_left, other + few[plane + 1, i], other)
            store(sums, plane * sums.shape[1] + at, one)
            store(sums, (plane + 1) * sums.shape[1] + at, other)


@inlined
def _clear(sums: Sums, n_planes: int, n_buckets: int, first: int = 0) -> None:
    for plane in range(n_planes):
        for at in range(first, first + n_buckets, WORD_LANES):
            store(sums, plane * sums.shape[1] + at, repeat(0, WORD_LANES))


@inlined
def add_row(sums: Sums, bucket: int, first: int, second: int, is_class: bool) -> None:
    if is_class:
        sums[unsigned(first), unsigned(bucket)] += second
    else:
        sums[0, unsigned(bucket)] += first
        sums[1, unsigned(bucket)] += second


@inlined
def accumulate(sums: Sums, n_planes: int, n_buckets: int, first: int = 0) -> None:
    """Add to each bucket all those before it."""
    for plane in range(n_planes):
        before = repeat(0, WORD_LANES)
        start = plane * sums.shape[1] + first
        for at in range(start, start + n_buckets, WORD_LANES):
            within = running_sum(load(sums, at, WORD_LANES))
            store(sums, at, before + within)
            before += repeat_last(within)


@routine
def _tally_rows(keys: Keys, buckets: Buckets, words: Pair, sums: Sums, is_class: bool) -> None:
    stay_apart()
    (low, shift, _), (firsts, seconds) = buckets, words
    if is_class:
        for i in range(len(keys)):
            add_row(sums, (keys[i] - low) >> shift, firsts[i], seconds[i], True)
    else:
        for i in range(len(keys)):
            add_row(sums, (keys[i] - low) >> shift, firsts[i], seconds[i], False)


@inlined
def tally(keys: Keys, buckets: Buckets, words: Words, survey: Survey, sums: Sums) -> None:
    """For keys in a short range: a bucket for each few of them."""
    _clear(sums, survey.n_planes, buckets[2])
    both = words.firsts, words.seconds
    _tally_rows(keys[: survey.n_rows], buckets, both, sums, has_classes(survey.criterion))


@inlined
def _add_together(
    packed: NDArray[np.uint8], starts: Starts, count: int, at: int, row: Row, sums: Sums
) -> None:
    add_row(sums, packed[unsigned(starts[0] + at)], *row)
    if count > 1:
        add_row(sums, NARROW + packed[unsigned(starts[1] + at)], *row)
    if count > 2:
        add_row(sums, 2 * NARROW + packed[unsigned(starts[2] + at)], *row)
    if count > 3:
        add_row(sums, 3 * NARROW + packed[unsigned(starts[3] + at)], *row)


@routine
def _tally_together(
    packed: NDArray[np.uint8],
    starts: Starts,
    stride: int,
    count: int,
    rows: NDArray[np.uint32],
    words: Pair,
    sums: Sums,
    is_class: bool,
) -> None:
    stay_apart()
    if is_class:
        for i in range(len(rows)):
            row = words[0][i], words[1][i], True
            _add_together(packed, starts, count, stride * signed(rows[i]), row, sums)
    else:
        for i in range(len(rows)):
            row = words[0][i], words[1][i], False
            _add_together(packed, starts, count, stride * signed(rows[i]), row, sums)


@inlined
def tally_narrow(
    ranks: Ranks,
    chosen: NDArray[np.int64],
    rows: NDArray[np.uint32],
    words: Words,
    survey: Survey,
    sums: Sums,
) -> None:
    """For up to TOGETHER narrow features: a bucket for each rank, with feature k's from k × NARROW.

    No keys are gathered, and an addition need not wait for the last, which was another feature's.
    """
    starts, stride = stack_integers(TOGETHER), 0
    for k in range(TOGETHER):
        feature = ranks.features[unsigned(chosen[min(k, len(chosen) - 1)])]
        _, starts[k], stride, _ = cursor_for(ranks, feature, len(rows))
        _clear(sums, survey.n_planes * (k < len(chosen)), feature["n_ranks"], k * NARROW)
    firsts, both = (starts[0], starts[1], starts[2], starts[3]), (words.firsts, words.seconds)
    is_class = has_classes(survey.criterion)
    _tally_together(ranks.packed, firsts, stride, len(chosen), rows, both, sums, is_class)


@inlined
def tally_listed(
    found: NDArray[np.int64],
    common: int,
    buckets: Buckets,
    words: Words,
    survey: Survey,
    sums: Sums,
) -> None:
    """As `tally`, where every row has the `common` key but for those whose entries were `found`."""
    low, shift, n_buckets = buckets
    _clear(sums, survey.n_planes, n_buckets)
    is_class, rest = has_classes(survey.criterion), (common - low) >> shift
    for plane in range(survey.n_planes if len(found) < survey.n_rows else 0):
        sums[plane, unsigned(rest)] = words.totals[plane]
    for entry in found:
        i = unsigned(place_in(entry))
        first, second = words.firsts[i], words.seconds[i]
        add_row(sums, (key_in(entry) - low) >> shift, first, second, is_class)
        if len(found) < survey.n_rows:
            add_row(sums, rest, first if is_class else -first, -second, is_class)


@inlined
def tally_sorted(
    entries: NDArray[np.int64], start: int, words: Words, survey: Survey, sums: Sums, bounds: Keys
) -> tuple[int, int]:
    """For any keys: a bucket for each distinct one, from `entries[start]` up to SORTED_BUCKETS.

    Bucket 0 takes over the running sums of the call before. Returns the next start, and the
    number of buckets, whose keys are written to `bounds`.
    """
    room = SORTED_BUCKETS
    for plane in range(survey.n_planes):
        carried = sums[plane, room - 1] if start else 0
        _clear(sums[plane:], 1, min(room, survey.n_rows - start))
        sums[plane, 0] = carried
    bucket, last = 0, key_in(entries[start])
    for place in range(start, survey.n_rows):
        entry = entries[unsigned(place)]
        bucket += key_in(entry) != last
        if bucket == room:
            return place, room
        bounds[unsigned(bucket)] = last = key_in(entry)
        i = unsigned(place_in(entry))
        add_row(sums, bucket, words.firsts[i], words.seconds[i], has_classes(survey.criterion))
    return survey.n_rows, bucket + 1
