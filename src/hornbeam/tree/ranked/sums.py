"""Five ways from a node's keys to the sums on the left of each cut.

A key is a row's rank in the feature in hand, and a cut sends left the keys up to its *bound*.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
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
from hornbeam.tree.ranked.criteria import Sums
from hornbeam.tree.ranked.ranks import Ranks, cursor_for
from hornbeam.tree.ranked.sorting import Keys, key_in, place_in
from hornbeam.tree.ranked.survey import FEW, Survey, Words, has_classes

TOGETHER, NARROW = 4, 256 + WORD_LANES
Starts = tuple[int, int, int, int]


@inlined
def sum_pairwise(keys: Keys, words: Words, survey: Survey, sums: Sums) -> None:
    """For a few rows: position i is the cut at row i's key. Nothing is sorted or mispredicted."""
    few = words.few
    for at in range(0, survey.n_rows, WORD_LANES):
        bounds = load(keys, at, WORD_LANES)
        for plane in range(0, survey.n_planes, 2):
            first = second = repeat(0, WORD_LANES)
            for i in range(survey.n_rows):
                is_left = bounds >= keys[i]
                first = where(is_left, first + few[plane, i], first)
                second = where(is_left, second + few[plane + 1, i], second)
            store(sums, plane * sums.shape[1] + at, first)
            store(sums, (plane + 1) * sums.shape[1] + at, second)


@inlined
def _clear(sums: Sums, n_planes: int, n_buckets: int, first: int = 0) -> None:
    for plane in range(n_planes):
        for at in range(first, first + n_buckets, WORD_LANES):
            store(sums, plane * sums.shape[1] + at, repeat(0, WORD_LANES))


@inlined
def _add_row(sums: Sums, bucket: int, first: int, second: int, is_class: bool) -> None:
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


@inlined
def tally(
    keys: Keys, low: int, shift: int, n_buckets: int, words: Words, survey: Survey, sums: Sums
) -> None:
    """For keys in a short range: a bucket for each 2**shift of them, from `low`."""
    _clear(sums, survey.n_planes, n_buckets)
    if has_classes(survey.criterion):
        for i in range(survey.n_rows):
            _add_row(sums, (keys[i] - low) >> shift, words.firsts[i], words.seconds[i], True)
    else:
        for i in range(survey.n_rows):
            _add_row(sums, (keys[i] - low) >> shift, words.firsts[i], words.seconds[i], False)


@inlined
def _tally_together(
    packed: NDArray[np.uint8],
    starts: Starts,
    stride: int,
    count: int,
    rows: NDArray[np.uint32],
    words: tuple[NDArray[np.int64], NDArray[np.int64]],
    sums: Sums,
    is_class: bool,
) -> None:
    for i in range(len(rows)):
        at, first, second = stride * signed(rows[i]), words[0][i], words[1][i]
        _add_row(sums, packed[unsigned(starts[0] + at)], first, second, is_class)
        if count > 1:
            _add_row(sums, NARROW + packed[unsigned(starts[1] + at)], first, second, is_class)
        if count > 2:
            _add_row(sums, 2 * NARROW + packed[unsigned(starts[2] + at)], first, second, is_class)
        if count > 3:
            _add_row(sums, 3 * NARROW + packed[unsigned(starts[3] + at)], first, second, is_class)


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
        starts[k], stride, _ = cursor_for(ranks, feature, len(rows))
        _clear(sums, survey.n_planes * (k < len(chosen)), feature["n_ranks"], k * NARROW)
    firsts, both = (starts[0], starts[1], starts[2], starts[3]), (words.firsts, words.seconds)
    if has_classes(survey.criterion):
        _tally_together(ranks.packed, firsts, stride, len(chosen), rows, both, sums, True)
    else:
        _tally_together(ranks.packed, firsts, stride, len(chosen), rows, both, sums, False)


@inlined
def tally_listed(
    ranks: Ranks,
    feature: Any,
    rows: NDArray[np.uint32],
    place_of_row: NDArray[np.uint32],
    words: Words,
    survey: Survey,
    sums: Sums,
    first: int,
) -> None:
    """For a feature that lists its uncommon cells: a bucket for each rank, from `first`."""
    _clear(sums, survey.n_planes, feature["n_ranks"], first)
    is_class = has_classes(survey.criterion)
    for cell in ranks.uncommon[feature["first_listed"] :][: feature["n_listed"]]:
        i = min(unsigned(place_of_row[unsigned(cell >> 8)]), unsigned(len(rows) - 1))
        is_here = rows[i] == cell >> 8
        word = words.firsts[i] if is_class else words.firsts[i] * is_here
        _add_row(sums, first + (cell & 255), word, words.seconds[i] * is_here, is_class)
    for plane in range(survey.n_planes):
        rest = words.totals[plane]
        for bucket in range(first, first + feature["n_ranks"]):
            rest -= sums[plane, unsigned(bucket)]
        sums[plane, first + feature["common"]] = rest


@inlined
def tally_sorted(
    entries: NDArray[np.int64], start: int, words: Words, survey: Survey, sums: Sums, bounds: Keys
) -> tuple[int, int]:
    """For any keys: a bucket for each distinct one, from `entries[start]` until `sums` is full.

    Bucket 0 takes over the running sums of the call before. Returns the next start, and the
    number of buckets, whose keys are written to `bounds`.
    """
    room = sums.shape[1] - FEW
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
        _add_row(sums, bucket, words.firsts[i], words.seconds[i], has_classes(survey.criterion))
    return survey.n_rows, bucket + 1
