"""Three ways from a node's keys to the sums on the left of each cut.

A key is a row's rank in the feature in hand, and a cut sends left the keys up to its *bound*.
"""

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
from hornbeam.runtime.memory import unsigned
from hornbeam.tree.ranked.criteria import Sums
from hornbeam.tree.ranked.sorting import Keys, key_in, place_in
from hornbeam.tree.ranked.survey import FEW, Survey, Words, has_classes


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
def _clear(sums: Sums, n_planes: int, n_buckets: int) -> None:
    for plane in range(n_planes):
        for at in range(0, n_buckets, WORD_LANES):
            store(sums, plane * sums.shape[1] + at, repeat(0, WORD_LANES))


@inlined
def _add_row(sums: Sums, bucket: int, words: Words, i: int, is_class: bool) -> None:
    if is_class:
        sums[unsigned(words.firsts[i]), unsigned(bucket)] += words.seconds[i]
    else:
        sums[0, unsigned(bucket)] += words.firsts[i]
        sums[1, unsigned(bucket)] += words.seconds[i]


@inlined
def accumulate(sums: Sums, n_planes: int, n_buckets: int) -> None:
    """Add to each bucket all those before it."""
    for plane in range(n_planes):
        before = repeat(0, WORD_LANES)
        for at in range(plane * sums.shape[1], plane * sums.shape[1] + n_buckets, WORD_LANES):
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
            _add_row(sums, (keys[i] - low) >> shift, words, i, True)
    else:
        for i in range(survey.n_rows):
            _add_row(sums, (keys[i] - low) >> shift, words, i, False)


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
        _add_row(sums, bucket, words, unsigned(place_in(entry)), has_classes(survey.criterion))
    return survey.n_rows, bucket + 1
