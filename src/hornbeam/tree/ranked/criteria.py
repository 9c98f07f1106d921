"""How much each cut lowers a node's impurity, from the sums on its left.

Times its weight W, a node's Gini impurity is W − Σw²/W and its entropy is W·log W − Σw·log w,
where w is each class's weight. Squared error is boosting's gain with the weights as hessians.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.elementary import as_float, log
from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import (
    WORD_LANES,
    Lanes,
    float_from_bits,
    lane_numbers,
    largest_lane,
    load,
    repeat,
    where,
)
from hornbeam.tree.cells import count_in, hessian_in
from hornbeam.tree.gain import NO_CUT, better_cuts, contrast
from hornbeam.tree.ranked.survey import ENTROPY, FEW, GINI, SQUARED_ERROR, Survey

Sums = NDArray[np.int64]  # (planes, positions): the left side of the cut at each position


@inlined
def _times_log(weights: Lanes) -> Lanes:
    return weights * log(where(weights < 1.0, 1.0, weights))


@inlined
def _class_scores(sums: Sums, at: int, totals: NDArray[np.int64], survey: Survey) -> Any:
    """Σw²/W or Σw·log w − W·log W over both sides, and the left side's second words."""
    seconds = repeat(0, WORD_LANES)
    lefts = rights = repeat(0.0, WORD_LANES)
    for plane in range(survey.n_planes):
        words = load(sums, plane * sums.shape[1] + at, WORD_LANES)
        seconds += words
        left = hessian_in(words, survey.count_bits)
        right = hessian_in(totals[plane], survey.count_bits) - left
        if survey.criterion == GINI:
            lefts, rights = lefts + left * left, rights + right * right
        else:
            lefts, rights = lefts + _times_log(left), rights + _times_log(right)
    left = hessian_in(seconds, survey.count_bits)
    right = hessian_in(survey.total, survey.count_bits) - left
    if survey.criterion == GINI:
        return (lefts * right + rights * left) / (left * right), seconds
    return (lefts - _times_log(left)) + (rights - _times_log(right)), seconds


@inlined
def unsplit_score(totals: NDArray[np.int64], survey: Survey) -> float:
    """What `_class_scores` would give for no cut at all."""
    weight, total = hessian_in(survey.total, survey.count_bits), 0.0
    if survey.criterion < GINI:
        return 0.0
    for plane in range(survey.n_planes):
        share = hessian_in(totals[plane], survey.count_bits)
        total += share * (share if survey.criterion == GINI else log(share))
    return total / weight if survey.criterion == GINI else total - weight * log(weight)


@inlined
def scan_cuts(
    best: Lanes,
    sums: Sums,
    positions: tuple[int, int, int],  # the first in `sums`, how many, and the first one's number
    totals: NDArray[np.int64],
    survey: Survey,
    unsplit: float,
    is_pairwise: bool,  # positions are in no order, so count the rows on the left into them
) -> Lanes:
    """`best`, improved by some cuts, as in `gain`. One that gains nothing counts: the next may."""
    first, count, number = positions
    for at in range(first, first + count, WORD_LANES):
        if survey.criterion == SQUARED_ERROR:
            seconds = load(sums, sums.shape[1] + at, WORD_LANES)
            left = as_float(load(sums, at, WORD_LANES))
            weight = hessian_in(seconds, survey.count_bits)
            other_weight = hessian_in(survey.total, survey.count_bits) - weight
            scores = contrast(left, weight, float(totals[0]) - left, other_weight)
        else:
            scores, seconds = _class_scores(sums, at, totals, survey)
            scores = where(scores > unsplit, scores - unsplit, 0.0)
        n_left = count_in(seconds, survey.count_bits)
        allowed = (n_left >= survey.min_rows) & (n_left <= survey.n_rows - survey.min_rows)
        if survey.min_word:
            allowed &= (seconds >= survey.min_word) & (seconds <= survey.total - survey.min_word)
        numbers = lane_numbers(best) + (number + at - first)
        if is_pairwise:
            numbers += n_left * FEW
        best = better_cuts(best, scores, numbers, allowed)
    return best


@inlined
def best_cut(
    sums: Sums,
    first: int,
    count: int,
    totals: NDArray[np.int64],
    survey: Survey,
    unsplit: float,
    is_pairwise: bool,
) -> int:
    """The best of `count` cuts, numbered from the first."""
    none, positions = repeat(NO_CUT, WORD_LANES), (first, count, 0)
    return largest_lane(scan_cuts(none, sums, positions, totals, survey, unsplit, is_pairwise))


@inlined
def gain_of(score: int, survey: Survey) -> float:
    """A cut's score as the drop in weight × impurity, in the user's units, or bits for entropy."""
    gain = float_from_bits(score) / survey.steps * survey.target_span
    if survey.criterion == SQUARED_ERROR:
        return gain / hessian_in(survey.total, survey.count_bits) * survey.target_span
    return gain / math.log(2) if survey.criterion == ENTROPY else gain
