"""From a block's scores to each row's loss, slope and bend: the loss's first two derivatives."""

from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.losses import formulas
from hornbeam.runtime.elementary import exp, log
from hornbeam.runtime.float_lanes import greater
from hornbeam.runtime.jit import routine
from hornbeam.runtime.lanes import (
    WORD_LANES,
    lane_numbers,
    largest_lane,
    load,
    repeat,
    store,
    sum_lanes,
    where,
)

# A smaller loss is taken from its series, as log(1 + x) loses the digits of x. With a weak
# penalty and classes that can be separated, the objective is made of nothing else.
_SURE = 1e-6


class Terms(NamedTuple):
    """One block's worth. With several outputs, a row of the last three is padded to vectors."""

    weights: Floats
    losses: Floats
    excesses: Floats  # over 1, of the sum of a row's exponentials
    scores: Floats  # for softmax, they end as the probabilities
    slopes: Floats  # weighted, as are the bends
    bends: Floats


@routine
def squared_terms(targets: Floats, count: int, n_outputs: int, terms: Terms) -> None:
    """Half the squared error. Without targets they are 0, so the gradient is XᵀX @ coefs."""
    weights, losses, _, scores, slopes, bends = terms
    if n_outputs == 1:
        for i in range(count):
            target = targets[i] if len(targets) else 0.0
            loss, slope, bend = formulas.squared(target, scores.flat[i], 0.0)
            losses[i] = loss / 2
            slopes.flat[i], bends.flat[i] = weights[i] * slope, weights[i] * bend
        return
    for i in range(count):
        losses[i] = 0.0
        for output in range(n_outputs):
            target = targets[i * n_outputs + output] if len(targets) else 0.0
            loss, slope, bend = formulas.squared(target, scores[i, output], 0.0)
            losses[i] += loss / 2
            slopes[i, output], bends[i, output] = weights[i] * slope, weights[i] * bend


@routine
def logistic_terms(targets: Floats, terms: Terms) -> None:
    weights, losses, _, scores, slopes, bends = terms
    for i in range(len(targets)):
        loss, slope, bend = formulas.logistic(targets[i], scores.flat[i], 0.0)
        losses[i] = loss if loss > _SURE else abs(slope) + slope * slope / 2
        slopes.flat[i], bends.flat[i] = weights[i] * slope, weights[i] * bend


@routine
def softmax_terms(targets: Floats, n_classes: int, terms: Terms) -> None:
    """A row's own class is kept apart from the 1 in its total, so that a sure row keeps digits."""
    weights, losses, excesses, scores, slopes, bends = terms
    gap, zero = scores.shape[1], repeat(0.0, WORD_LANES)
    classes = lane_numbers(zero)
    for i in range(len(targets)):
        largest = zero - np.inf
        for first in range(0, gap, WORD_LANES):
            of_row = load(scores, i * gap + first, WORD_LANES)
            largest = greater(largest, where(classes < n_classes - first, of_row, -np.inf))
        shift = largest_lane(largest)
        losses[i] = shift - scores[i, int(targets[i])]
        for at in range(i * gap, (i + 1) * gap, WORD_LANES):
            store(scores, at, load(scores, at, WORD_LANES) - shift)
    for at in range(len(targets) * gap):
        scores.flat[at] = exp(scores.flat[at])
    for i in range(len(targets)):
        total = zero
        for first in range(0, gap, WORD_LANES):
            odds = where(classes < n_classes - first, load(scores, i * gap + first, WORD_LANES), 0)
            store(scores, i * gap + first, odds)
            total += where(classes == targets[i] - first, odds - 1, odds)
        excesses[i] = sum_lanes(total)
    for i in range(len(targets)):
        excess = excesses[i]
        losses[i] += log(1 + excess) if abs(excess) > _SURE else excess - excess * excess / 2
    for i in range(len(targets)):
        scale = 1 / (1 + excesses[i])
        for first in range(0, gap, WORD_LANES):
            odds = load(scores, i * gap + first, WORD_LANES)
            p, rest = scale * odds, scale * (1 - odds + excesses[i])
            slope = where(classes == targets[i] - first, 0 - rest, p)
            store(scores, i * gap + first, p)
            store(slopes, i * gap + first, weights[i] * slope)
            store(bends, i * gap + first, weights[i] * p * rest)
