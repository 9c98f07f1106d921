"""The first look at a node: its weight, its value, and its rows as integer words.

Sums are kept in *planes*. A number takes two, the words of `cells`: the weighted target, and the
weight above the row count. Their units are chosen afresh for each node, so that it keeps its full
resolution whatever the targets elsewhere. Classes take a plane each, of that second word, but only
those that the node holds, which deep in a tree are few.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.elementary import whole
from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import (
    WORD_LANES,
    bits_of,
    float_from_bits,
    lane_numbers,
    load,
    repeat,
    store,
    sum_lanes,
    where,
)
from hornbeam.runtime.memory import aligned_zeros, unsigned
from hornbeam.tree.cells import SUM_BITS

SQUARED_ERROR, ABSOLUTE_ERROR, GINI, ENTROPY = range(4)
FEW = 32  # rows, up to which it is quickest to compare every pair
TINY = 16  # and up to which that is done for several features at once
NO_PLANE = -1
_PARTS = 4  # of a class's total, so that one row's addition need not wait for the last


class Sample(NamedTuple):
    """What a tree learns from."""

    pairs: NDArray[np.int64]  # each row's class and word, or the bits of its target and weight
    criterion: int
    min_rows: int  # in a leaf
    count_bits: int
    is_voter: bool  # see `RankedSettings`
    min_weight_share: float  # in a leaf
    weight: NDArray[np.float64]  # one number: that of all the rows


class Words(NamedTuple):
    """The rows of the node in hand, in the node's order."""

    firsts: NDArray[np.int64]  # the weighted target, or the class's plane
    seconds: NDArray[np.int64]  # the weight, above a count of 1
    few: NDArray[np.int64]  # (planes, FEW): each row's word in each plane, for a small node
    totals: NDArray[np.int64]  # of each plane
    parts: NDArray[np.int64]  # of the totals
    plane_of_class: NDArray[np.int64]  # NO_PLANE between nodes
    class_of_plane: NDArray[np.int64]


class Survey(NamedTuple):
    n_rows: int
    n_planes: int
    total: int  # of the second words
    criterion: int
    min_rows: int
    count_bits: int
    min_word: int  # the least weight of a leaf, as a second word
    steps: float  # that make a weight of 1
    target_span: float


def new_words(n_rows: int, n_classes: int) -> Words:
    return Words(
        np.zeros(n_rows + WORD_LANES, np.int64),
        np.zeros(n_rows + WORD_LANES, np.int64),
        aligned_zeros((FEW + 2, FEW), np.int64),
        np.zeros(max(n_classes, 2), np.int64),
        np.zeros(_PARTS * n_classes, np.int64),
        np.full(n_classes, NO_PLANE),
        np.zeros(n_classes, np.int64),
    )


@inlined
def has_classes(criterion: int) -> bool:
    return criterion >= GINI


@inlined
def steps_per_weight(weight: float, count_bits: int) -> float:
    """The largest power of two that lets a node's weight fit in a word."""
    exponent = max(bits_of(weight) >> 52, 100)
    return float_from_bits((2045 + min(SUM_BITS, 62 - count_bits) - exponent) << 52)


@inlined
def second_word(steps: float, count_bits: int) -> int:
    """For a weight of at least one step. It takes vectors too."""
    return (whole(steps) << count_bits) | 1


@inlined
def _survey(
    sample: Sample, n_rows: int, n_planes: int, total: int, steps: float, span: float
) -> Survey:
    least = sample.min_weight_share * sample.weight[0] * steps * (1 - 1e-9)
    min_word = int(min(least, float(total >> sample.count_bits))) << sample.count_bits
    rules = sample.criterion, sample.min_rows, sample.count_bits, min_word
    return Survey(n_rows, n_planes, total, *rules, steps, span)


@inlined
def _median(words: Words, n_rows: int, weight: float) -> float:
    """Under this criterion a node's rows are in order of their targets."""
    below, half, i = float_from_bits(words.seconds[0]), weight / 2, 0
    while below < half * (1 - 1e-12):
        i += 1
        below += float_from_bits(words.seconds[i])
    lower = float_from_bits(words.firsts[i])
    is_even = below < half * (1 + 1e-12) and i + 1 < n_rows
    return (lower + float_from_bits(words.firsts[i + 1])) / 2 if is_even else lower


@inlined
def _pair_of(pairs: NDArray[np.int64], row: int) -> tuple[int, int]:
    return pairs[unsigned(2 * row)], pairs[unsigned(2 * row + 1)]


@inlined
def _weigh(pairs: NDArray[np.int64], rows: NDArray[np.uint32], words: Words, node: Any) -> Any:
    """Copy a node's rows, set its weight and mean, and return the range of its targets."""
    low = high = first = float_from_bits(pairs[2 * rows[0]])
    weight = excess = 0.0
    for i in range(len(rows)):
        target_bits, weight_bits = _pair_of(pairs, rows[i])
        words.firsts[i], words.seconds[i] = target_bits, weight_bits
        target, row_weight = float_from_bits(target_bits), float_from_bits(weight_bits)
        low, high = target if target < low else low, target if target > high else high
        weight += row_weight
        excess += row_weight * (target - first)
    node["weight"], node["is_pure"], node["value"] = weight, low == high, first + excess / weight
    return low, high


@inlined
def survey_numbers(
    sample: Sample, rows: NDArray[np.uint32], words: Words, node: Any, may_split: bool
) -> Survey:
    """Targets are mapped from their range to 0…1, so their shift and scale cannot matter."""
    low, high = _weigh(sample.pairs, rows, words, node)
    if sample.criterion == ABSOLUTE_ERROR:
        node["value"] = _median(words, len(rows), node["weight"])
    steps = steps_per_weight(node["weight"], sample.count_bits)
    firsts = seconds = repeat(0, WORD_LANES)
    for at in range(0, len(rows) if may_split & (low < high) else 0, WORD_LANES):
        is_row = lane_numbers(firsts) < len(rows) - at
        weights = float_from_bits(where(is_row, load(words.seconds, at, WORD_LANES), 0)) * steps
        shares = (float_from_bits(load(words.firsts, at, WORD_LANES)) - low) / (high - low)
        second = second_word(where(weights > 1.0, weights, 1.0), sample.count_bits)
        first, second = where(is_row, whole(shares * weights), 0), where(is_row, second, 0)
        store(words.firsts, at, first)
        store(words.seconds, at, second)
        store(words.few, at % FEW, first)  # of use only if there are few
        store(words.few, FEW + at % FEW, second)
        firsts, seconds = firsts + first, seconds + second
    words.totals[0], words.totals[1] = sum_lanes(firsts), sum_lanes(seconds)
    return _survey(sample, len(rows), 2, words.totals[1], steps, high - low)


@inlined
def _total_two_classes(pairs: NDArray[np.int64], rows: NDArray[np.uint32], words: Words) -> int:
    """As `_total_classes`, but a class is its own plane, so the sums can stay in registers."""
    total = second = 0
    for i in range(len(rows)):
        label, word = _pair_of(pairs, rows[i])
        words.firsts[i], words.seconds[i] = label, word
        total, second = total + word, second + label * word
    is_second = second == total
    words.totals[0], words.totals[1] = total if is_second else total - second, second
    words.class_of_plane[0], words.class_of_plane[1] = is_second, 1
    return 1 + ((second > 0) & (second < total))


@inlined
def _total_classes(pairs: NDArray[np.int64], rows: NDArray[np.uint32], words: Words) -> int:
    """Copy a node's rows, give a plane and its total to each class among them, and count those."""
    firsts, seconds, _, totals, parts, plane_of_class, class_of_plane = words
    n_planes = 0
    for i in range(len(rows)):
        label, word = _pair_of(pairs, rows[i])
        plane = plane_of_class[unsigned(label)]
        if plane == NO_PLANE:
            plane = plane_of_class[unsigned(label)] = n_planes
            class_of_plane[unsigned(plane)] = label
            store(parts, _PARTS * plane, repeat(0, _PARTS))
            n_planes += 1
        firsts[i], seconds[i] = plane, word
        parts[unsigned(_PARTS * plane + i % _PARTS)] += word
    for plane in range(n_planes):
        plane_of_class[unsigned(class_of_plane[plane])], at = NO_PLANE, _PARTS * plane
        totals[plane] = parts[at] + parts[at + 1] + parts[at + 2] + parts[at + 3]
    return n_planes


@inlined
def _heaviest_class(words: Words, n_planes: int, count_bits: int) -> int:
    heaviest = -1, 0
    for plane in range(n_planes):
        if (words.totals[plane] >> count_bits, -words.class_of_plane[plane]) > heaviest:
            heaviest = words.totals[plane] >> count_bits, -words.class_of_plane[plane]
    return -heaviest[1]


@inlined
def survey_classes(sample: Sample, rows: NDArray[np.uint32], words: Words, node: Any) -> Survey:
    if len(words.plane_of_class) == 2:
        n_planes = _total_two_classes(sample.pairs, rows, words)
    else:
        n_planes = _total_classes(sample.pairs, rows, words)
    total, steps = 0, steps_per_weight(sample.weight[0], sample.count_bits)
    for plane in range(n_planes):
        total += words.totals[plane]
    if (len(rows) <= FEW) & (n_planes > 1):
        for plane in range(n_planes):
            for at in range(0, FEW, WORD_LANES):
                store(words.few, FEW * plane + at, repeat(0, WORD_LANES))
        for i in range(len(rows)):
            words.few[unsigned(words.firsts[i]), i] = words.seconds[i]
    node["weight"], node["is_pure"] = (total >> sample.count_bits) / steps, n_planes == 1
    node["value"] = words.class_of_plane[0]
    if sample.is_voter:
        node["value"] = _heaviest_class(words, n_planes, sample.count_bits)
    return _survey(sample, len(rows), n_planes, total, steps, 1.0)
