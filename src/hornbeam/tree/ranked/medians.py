"""The best cut under absolute error, which needs the median of every left and right side.

A node's rows are in order of their targets, so a row's place is its target's rank. Rows are added
in order of their keys to a Fenwick tree over those places, which finds a median, and the sums
below it, in log(n) steps.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import bits_of, float_from_bits
from hornbeam.runtime.memory import unsigned
from hornbeam.runtime.radix import bit_length
from hornbeam.tree.gain import NO_CUT, score_of
from hornbeam.tree.ranked.sorting import key_in, place_in
from hornbeam.tree.ranked.survey import Survey, Words

Fenwick = NDArray[np.int64]  # (n_rows + 1, 2): weighted targets and weights, from index 1


@inlined
def _add(tree: Fenwick, place: int, target: int, weight: int) -> None:
    index = place + 1
    while index < len(tree):
        tree[unsigned(index), 0] += target
        tree[unsigned(index), 1] += weight
        index += index & -index


@inlined
def _deviation(tree: Fenwick, target: int, weight: int, words: Words, count_bits: int) -> float:
    """Σ weight × |target − median| over the rows so far, whose sums are `target` and `weight`."""
    place = target_below = weight_below = 0
    step = 1 << (bit_length(len(tree) - 1) - 1)
    while step:
        index = unsigned(min(place + step, len(tree) - 1))
        is_below = (place + step < len(tree)) & (2 * (weight_below + tree[index, 1]) < weight)
        target_below += tree[index, 0] * is_below
        weight_below += tree[index, 1] * is_below
        place += step * is_below
        step >>= 1
    median = words.firsts[place] / (words.seconds[place] >> count_bits)
    return (target - 2 * target_below) - median * (weight - 2 * weight_below)


@routine
def _deviations(
    entries: NDArray[np.int64],
    backward: bool,
    words: Words,
    count_bits: int,
    tree: Fenwick,
    costs: NDArray[np.int64],
) -> float:
    """Add one side's deviation to the cost of each cut, and return that of all the rows."""
    n_rows, target, weight = len(entries), 0, 0
    tree[:] = 0
    for count in range(n_rows):
        i = n_rows - 1 - count if backward else count
        place, cut = place_in(entries[i]), i - backward
        row_target, row_weight = words.firsts[place], words.seconds[place] >> count_bits
        _add(tree, place, row_target, row_weight)
        target, weight = target + row_target, weight + row_weight
        if count + 1 < n_rows and key_in(entries[cut]) != key_in(entries[cut + 1]):
            other_side = float_from_bits(costs[cut]) if backward else 0.0
            costs[cut] = bits_of(other_side + _deviation(tree, target, weight, words, count_bits))
    return _deviation(tree, target, weight, words, count_bits)


@routine
def best_median_cut(
    entries: NDArray[np.int64], words: Words, survey: Survey, tree: Fenwick
) -> tuple[int, int]:
    """The best score and its key, given the sorted `entries[0]`. `entries[1]` is scratch."""
    n_rows, best, bound, unsplit = survey.n_rows, NO_CUT, 0, 0.0
    ordered, costs = entries[0, :n_rows], entries[1]
    for side in range(2):
        unsplit = _deviations(
            ordered, side == 1, words, survey.count_bits, tree[: n_rows + 1], costs
        )
    left = 0
    for cut in range(n_rows - survey.min_rows):
        left += words.seconds[place_in(ordered[cut])]
        is_allowed = (
            cut + 1 >= survey.min_rows and min(left, survey.total - left) >= survey.min_word
        )
        if is_allowed and key_in(ordered[cut]) != key_in(ordered[cut + 1]):
            score = score_of(bits_of(max(unsplit - float_from_bits(costs[cut]), 0.0)))
            if score > best:
                best, bound = score, key_in(ordered[cut])
    return best, bound
