"""The first look at a node: its weight, its value, and its rows as integer words.

Sums are kept in *planes*. A number takes two, the words of `cells`: the weighted target, and the
weight above the row count. Classes take a plane each, of that second word, but only those that
the node holds, which deep in a tree are few. Units are chosen afresh for each node, so a node
keeps its full resolution whatever the targets and weights elsewhere.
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


class Sample(NamedTuple):
    """What a tree learns from."""

    pairs: NDArray[np.float64]  # (n_rows, 2): the target or class number, and the weight
    criterion: int
    min_rows: int  # in a leaf
    count_bits: int
    by_count: bool  # a branch's size is its number of rows, not their weight


class Words(NamedTuple):
    """The rows of the node in hand, in the node's order."""

    firsts: NDArray[np.int64]  # the weighted target, or the class's plane
    seconds: NDArray[np.int64]  # the weight, above a count of 1
    few: NDArray[np.int64]  # (planes, FEW): each row's word in each plane, for a small node
    totals: NDArray[np.int64]  # of each plane
    plane_of_class: NDArray[np.int64]  # NO_PLANE between nodes


class Survey(NamedTuple):
    n_rows: int
    n_planes: int
    total: int  # of the second words
    criterion: int
    min_rows: int
    count_bits: int


def new_words(n_rows: int, n_classes: int) -> Words:
    return Words(
        np.empty(n_rows, np.int64),
        np.empty(n_rows, np.int64),
        aligned_zeros((FEW + 2, FEW), np.int64),
        np.zeros(max(n_classes, 2), np.int64),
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
def weigh(sample: Sample, rows: NDArray[np.uint32], words: Words, node: Any) -> tuple[float, float]:
    """Copy a node's rows, set its weight and value, and return the range of its targets."""
    pairs = sample.pairs
    low = high = first = pairs[rows[0], 0] if len(rows) else 0.0
    weight = excess = 0.0
    for i in range(len(rows)):
        target, row_weight = pairs[rows[i], 0], pairs[rows[i], 1]
        words.firsts[i], words.seconds[i] = bits_of(target), bits_of(row_weight)
        low, high = target if target < low else low, target if target > high else high
        weight += row_weight
        excess += row_weight * (target - first)
    node["weight"], node["is_pure"], node["value"] = weight, low == high, first + excess / weight
    if sample.criterion == ABSOLUTE_ERROR:
        node["value"] = _median(words, len(rows), weight)
    return low, high


@inlined
def _second_word(weight: float, count_bits: int) -> int:
    return (max(whole(weight), 1) << count_bits) | 1


@inlined
def _quantise_numbers(
    words: Words, n_rows: int, steps: float, targets: tuple[float, float], count_bits: int
) -> int:
    low, span = targets[0], targets[1] - targets[0]
    first = second = 0
    for i in range(n_rows):
        weight = float_from_bits(words.seconds[i]) * steps
        word = whole((float_from_bits(words.firsts[i]) - low) / span * weight)
        other = _second_word(weight, count_bits)
        words.firsts[i], words.seconds[i] = word, other
        first, second = first + word, second + other
        if n_rows <= FEW:
            words.few[0, i], words.few[1, i] = word, other
    words.totals[0], words.totals[1] = first, second
    return second


@inlined
def _quantise_classes(
    words: Words, rows: NDArray[np.uint32], steps: float, sample: Sample
) -> tuple[int, int]:
    firsts, seconds, few, totals, plane_of_class = words
    n_planes = total = 0
    for i in range(len(rows)):
        label = unsigned(int(float_from_bits(firsts[i])))
        plane = plane_of_class[label]
        if plane == NO_PLANE:
            plane = plane_of_class[label] = n_planes
            n_planes += 1
            totals[plane] = 0
            if len(rows) <= FEW:
                for at in range(0, FEW, WORD_LANES):
                    store(few, FEW * plane + at, repeat(0, WORD_LANES))
        word = _second_word(float_from_bits(seconds[i]) * steps, sample.count_bits)
        firsts[i], seconds[i] = plane, word
        totals[unsigned(plane)] += word
        total += word
        if len(rows) <= FEW:
            few[unsigned(plane), i] = word
    plane_of_class[:] = NO_PLANE
    return n_planes, total


@inlined
def quantise(
    sample: Sample,
    rows: NDArray[np.uint32],
    words: Words,
    steps: float,
    targets: tuple[float, float],
) -> Survey:
    """Turn what `weigh` copied into words. Targets are mapped from their range to 0…1."""
    if has_classes(sample.criterion):
        n_planes, total = _quantise_classes(words, rows, steps, sample)
    else:
        n_planes, total = 2, _quantise_numbers(words, len(rows), steps, targets, sample.count_bits)
    return Survey(len(rows), n_planes, total, sample.criterion, sample.min_rows, sample.count_bits)
