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
from hornbeam.runtime.lanes import WORD_LANES, bits_of, float_from_bits, repeat, store
from hornbeam.runtime.memory import aligned_zeros, unsigned
from hornbeam.tree.cells import SUM_BITS

SQUARED_ERROR, ABSOLUTE_ERROR, GINI, ENTROPY = range(4)
FEW = 32  # rows, up to which it is quickest to compare every pair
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
    return (max(whole(steps), 1) << count_bits) | 1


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
def _weigh(pairs: NDArray[np.int64], rows: NDArray[np.uint32], words: Words, node: Any) -> Any:
    """Copy a node's rows, set its weight and mean, and return the range of its targets."""
    low = high = first = float_from_bits(pairs[2 * rows[0]])
    weight = excess = 0.0
    for i in range(len(rows)):
        words.firsts[i] = target_bits = pairs[unsigned(2 * rows[i])]
        words.seconds[i] = weight_bits = pairs[unsigned(2 * rows[i] + 1)]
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
    steps, first, second = steps_per_weight(node["weight"], sample.count_bits), 0, 0
    for i in range(len(rows) if may_split & (low < high) else 0):
        weight = float_from_bits(words.seconds[i]) * steps
        word = whole((float_from_bits(words.firsts[i]) - low) / (high - low) * weight)
        other = second_word(weight, sample.count_bits)
        words.firsts[i], words.seconds[i] = word, other
        first, second = first + word, second + other
        if len(rows) <= FEW:
            words.few[0, i], words.few[1, i] = word, other
    words.totals[0], words.totals[1] = first, second
    return _survey(sample, len(rows), 2, second, steps, high - low)


@inlined
def survey_classes(sample: Sample, rows: NDArray[np.uint32], words: Words, node: Any) -> Survey:
    steps = steps_per_weight(sample.weight[0], sample.count_bits)
    firsts, seconds, few, totals, parts, plane_of_class = words
    n_planes = 0
    for i in range(len(rows)):
        label, word = sample.pairs[unsigned(2 * rows[i])], sample.pairs[unsigned(2 * rows[i] + 1)]
        plane = plane_of_class[unsigned(label)]
        if plane == NO_PLANE:
            plane = plane_of_class[unsigned(label)] = n_planes
            totals[unsigned(plane)] = label  # for now
            store(parts, _PARTS * plane, repeat(0, _PARTS))
            n_planes += 1
        firsts[i], seconds[i] = plane, word
        parts[unsigned(_PARTS * plane + i % _PARTS)] += word

    total, heaviest = 0, (0, 0)
    for plane in range(n_planes):
        label, at = totals[plane], _PARTS * plane
        plane_of_class[unsigned(label)] = NO_PLANE
        totals[plane] = parts[at] + parts[at + 1] + parts[at + 2] + parts[at + 3]
        total += totals[plane]
        if plane == 0 or (
            sample.is_voter and (totals[plane] >> sample.count_bits, -label) > heaviest
        ):
            heaviest = totals[plane] >> sample.count_bits, -label
    if (len(rows) <= FEW) & (n_planes > 1):
        for plane in range(n_planes):
            for at in range(0, FEW, WORD_LANES):
                store(few, FEW * plane + at, repeat(0, WORD_LANES))
        for i in range(len(rows)):
            few[unsigned(firsts[i]), i] = seconds[i]
    node["weight"] = (total >> sample.count_bits) / steps
    node["is_pure"], node["value"] = n_planes == 1, -heaviest[1]
    return _survey(sample, len(rows), n_planes, total, steps, 1.0)
