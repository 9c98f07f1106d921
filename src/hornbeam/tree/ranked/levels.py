"""Putting a category's levels in order, so that it can be cut like a number.

For a number or two classes the best division of the levels is a cut of their order by mean
(Fisher, 1958). With more classes, the order is by the class that differs most between levels.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, bits_of, count_true, load
from hornbeam.runtime.memory import stack_integers
from hornbeam.runtime.registers import stay_apart
from hornbeam.tree.cells import hessian_in
from hornbeam.tree.gain import POSITION_MASK, score_of
from hornbeam.tree.ranked.criteria import Sums
from hornbeam.tree.ranked.sorting import Keys
from hornbeam.tree.ranked.sums import tally
from hornbeam.tree.ranked.survey import Survey, Words, has_classes

MAX_LEVELS = 256  # the missing one included
ABSENT = 0  # the place of a level that had no rows; the others count from 1
_ROOM = MAX_LEVELS + WORD_LANES
_LAST_KEY = np.iinfo(np.int64).max


@inlined
def _most_telling_plane(
    sums: Sums, weights: NDArray[np.int64], words: Words, survey: Survey
) -> int:
    best, best_plane, bits = -1.0, 0, survey.count_bits
    for plane in range(survey.n_planes if survey.n_planes > 2 else 0):
        spread = -(hessian_in(words.totals[plane], bits) ** 2) / hessian_in(survey.total, bits)
        for level in range(len(weights)):
            spread += hessian_in(sums[plane, level], bits) ** 2 / max(weights[level], 1)
        if spread > best:
            best, best_plane = spread, plane
    return best_plane


@routine
def order_levels(
    keys: Keys, words: Words, survey: Survey, sums: Sums, places: NDArray[np.int16]
) -> None:
    """Write each level's place, given each row's level as its key."""
    stay_apart()
    n_levels, is_class = len(places), has_classes(survey.criterion)
    tally(keys, (0, 0, n_levels), words, survey, sums)
    weights, means = stack_integers(_ROOM)[:n_levels], stack_integers(_ROOM)
    weights[:] = 0
    for plane in range(0 if is_class else 1, survey.n_planes):
        for level in range(n_levels):
            weights[level] += sums[plane, level] >> survey.count_bits

    plane, n_present = _most_telling_plane(sums, weights, words, survey), 0
    for level in range(n_levels):
        total = sums[plane, level] >> (survey.count_bits if is_class else 0)
        means[n_present] = score_of(bits_of(total / max(weights[level], 1))) | level
        n_present += weights[level] > 0
    means[n_present : n_present + WORD_LANES] = _LAST_KEY

    places[:] = ABSENT
    for mean in means[:n_present]:
        n_lower = 0
        for other in range(0, n_present, WORD_LANES):
            n_lower += count_true(load(means, other, WORD_LANES) < mean)
        places[mean & POSITION_MASK] = n_lower + 1
