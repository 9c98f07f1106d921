"""How much a split lowers the loss, to second order.

A leaf whose rows sum to gradient G and hessian H takes the value v = −G / (H + λ), which lowers
the loss by G² / (H + λ), up to a factor of ½. With unit hessians this is least squares.
"""

from typing import Any, NamedTuple

from hornbeam.runtime.elementary import as_float
from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import (
    WORD_LANES,
    Lanes,
    bits_of,
    float_from_bits,
    lane_numbers,
    largest_lane,
    load,
    repeat,
    where,
)
from hornbeam.tree.cells import count_in, hessian_in
from hornbeam.tree.histogram import Running

# A cut is one integer: the bits of its score, with its position in place of the lowest ones.
# So one `max` finds the best cut, and scores that differ only by rounding tie on the first.
POSITION_MASK = (1 << 20) - 1
NO_CUT = -1


class Criterion(NamedTuple):
    """What makes a split good, in one tree's integer units."""

    count_bits: int
    min_rows: int
    min_hessian: float
    min_gain: float
    l2: float
    level_prior: float  # a hessian, with which each level of a category is pulled to the mean
    is_bounded: bool  # some feature is monotone, so leaf values have bounds


@inlined
def position_of(cut: int) -> int:
    return POSITION_MASK - (cut & POSITION_MASK)


@inlined
def score_of(cut: int) -> int:
    """An integer that orders cuts by score alone."""
    return cut & ~POSITION_MASK


@inlined
def leaf_value(node: Any, criterion: Criterion) -> float:
    hessian = hessian_in(node["hessian"], criterion.count_bits) + criterion.l2
    value = -node["gradient"] / max(hessian, 1.0)  # a tiny table's draw may have no rows
    return min(max(value, node["lower"]), node["upper"])


@inlined
def gain_of(cut: int, node: Any, criterion: Criterion) -> float:
    """The drop in loss that a cut's score stands for."""
    score, gradient = float_from_bits(score_of(cut)), float(node["gradient"])
    hessian = hessian_in(node["hessian"], criterion.count_bits) + criterion.l2
    if criterion.is_bounded:
        return score
    return (score - gradient * gradient * criterion.l2 / hessian) / (hessian + criterion.l2)


@inlined
def least_gain(node: Any, criterion: Criterion) -> float:
    """Any gain will do, unless the node's rows are already fitted so well that the loss is flat."""
    n_rows = count_in(node["hessian"], criterion.count_bits)
    is_flat = hessian_in(node["hessian"], criterion.count_bits) < n_rows * criterion.min_hessian
    return criterion.min_gain if is_flat else 0.0


@inlined
def contrast(left_g: Lanes, left_h: Lanes, right_g: Lanes, right_h: Lanes) -> Lanes:
    """The gain, scaled and shifted so that it takes one division; see `gain_of`."""
    difference = left_g * right_h - right_g * left_h
    return difference * difference / (left_h * right_h)


@inlined
def better_cuts(best: Lanes, scores: Lanes, positions: Lanes, allowed: Lanes) -> Lanes:
    cuts = (bits_of(scores) & ~POSITION_MASK) | (POSITION_MASK - positions)
    return where(allowed & (cuts > best), cuts, best)


@inlined
def _bounded_drop(gradient: Lanes, hessian: Lanes, node: Any, unsplit: float) -> Any:
    """The best value within the node's bounds, and how far it lowers the loss from `unsplit`."""
    value = (0.0 - gradient) / hessian
    value = where(value < node["lower"], node["lower"], value)
    value = where(value > node["upper"], node["upper"], value)
    return value, (unsplit - value) * (2.0 * gradient + hessian * (value + unsplit))


@inlined
def best_cut(
    running: Running,
    cells: tuple[int, int],  # the first cell to scan, and how many
    moved: tuple[int, int],  # words to move from the left side of every cut to the right
    node: Any,
    monotone: int,
    criterion: Criterion,
) -> int:
    """The best place to cut a running histogram, or NO_CUT if no place leaves enough each side."""
    first, count = cells
    count_bits, min_rows, min_hessian, _, l2, _, is_bounded = criterion
    gradient, hessian = float(node["gradient"]), hessian_in(node["hessian"], count_bits) + 2 * l2
    max_rows = count_in(node["hessian"], count_bits) - min_rows
    unsplit = leaf_value(node, criterion) if is_bounded else 0.0

    best = repeat(NO_CUT, WORD_LANES)
    positions = lane_numbers(best)
    for cell in range(first, first + count, WORD_LANES):
        second_words = load(running, running.shape[1] + cell, WORD_LANES) - moved[1]
        left_rows = count_in(second_words, count_bits)
        left_g = as_float(load(running, cell, WORD_LANES) - moved[0])
        left_h = hessian_in(second_words, count_bits) + l2
        right_g, right_h = gradient - left_g, hessian - left_h
        if is_bounded:
            left_value, left_drop = _bounded_drop(left_g, left_h, node, unsplit)
            right_value, right_drop = _bounded_drop(right_g, right_h, node, unsplit)
            score = left_drop + right_drop - l2 * unsplit * unsplit
            score = where((score > 0.0) & ((right_value - left_value) * monotone >= 0.0), score, 0)
        else:
            score = contrast(left_g, left_h, right_g, right_h)
        allowed = (left_rows >= min_rows) & (left_rows <= max_rows)
        allowed &= (left_h >= min_hessian + l2) & (right_h >= min_hessian + l2)
        best = better_cuts(best, score, positions, allowed)
        positions += WORD_LANES
    return largest_lane(best)
