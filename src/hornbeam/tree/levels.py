"""Splitting a category: its levels are put in order, and the order is cut like a number's bins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.elementary import whole
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, bits_of, count_true, load
from hornbeam.tree.bin_sets import contains, include, set_to_range
from hornbeam.tree.cells import count_in, hessian_in
from hornbeam.tree.gain import Criterion, position_of, score_of
from hornbeam.tree.histogram import Running, bin_sums

# Scratch space. Its first two rows become a running histogram of the levels in order.
LevelTable = NDArray[np.int64]
_RUNNING_GRADIENTS, _RUNNING_HESSIANS, _GRADIENTS, _HESSIANS, _BINS, _KEYS, _ORDER = range(7)
LEVEL_TABLE_SHAPE = (7, 256 + 8)
_RARE = 256  # stands for all the levels with too few rows to place one by one
_LAST_KEY = np.iinfo(np.int64).max


@inlined
def _is_rare(second_word: int, criterion: Criterion) -> bool:
    return count_in(second_word, criterion.count_bits) < max(criterion.min_rows // 2, 1)


@inlined
def _list_levels(running: Running, feature: Any, criterion: Criterion, table: LevelTable) -> int:
    n_levels = rare_gradient = rare_hessian = 0
    for index in range(feature["n_bins"]):
        gradient, hessian = bin_sums(running, feature["first_cell"], index)
        is_rare = _is_rare(hessian, criterion)
        table[_GRADIENTS, n_levels], table[_HESSIANS, n_levels] = gradient, hessian
        table[_BINS, n_levels] = index
        n_levels += not is_rare
        rare_gradient += gradient * is_rare
        rare_hessian += hessian * is_rare
    table[_GRADIENTS, n_levels], table[_HESSIANS, n_levels] = rare_gradient, rare_hessian
    table[_BINS, n_levels] = _RARE
    return n_levels + (rare_hessian != 0)


@inlined
def _shrink_levels(n_levels: int, criterion: Criterion, table: LevelTable) -> None:
    """Pull each level's mean gradient toward their common mean, keeping the total.

    Many small levels can be ordered so that noise looks like a good split. Shrunk, they cannot.
    """
    prior, gradients, hessians = criterion.level_prior, 0.0, 0.0
    for level in range(n_levels):
        hessian = hessian_in(table[_HESSIANS, level], criterion.count_bits)
        share = 1 / (hessian + prior)
        gradients += table[_GRADIENTS, level] * share
        hessians += hessian * share
    pull = prior * gradients / hessians
    for level in range(n_levels):
        hessian = hessian_in(table[_HESSIANS, level], criterion.count_bits)
        mean = (table[_GRADIENTS, level] + pull) / (hessian + prior)
        table[_GRADIENTS, level] = whole(mean * hessian)
        bits = bits_of(mean)
        sorts_as_mean = bits ^ ((bits >> 63) & _LAST_KEY)
        table[_KEYS, level] = score_of(sorts_as_mean) | level


@routine
def order_levels(running: Running, feature: Any, criterion: Criterion, table: LevelTable) -> int:
    """Rewrite a category's histogram in order of mean gradient, and return its length.

    The best division of the levels into two sets is then a cut of that order (Fisher, 1958).
    """
    n_levels = _list_levels(running, feature, criterion, table)
    if n_levels < 2:
        return 0
    _shrink_levels(n_levels, criterion, table)

    # A rank is the count of smaller keys. For so few keys that beats a sort, which branches.
    table[_KEYS, n_levels : n_levels + WORD_LANES] = _LAST_KEY
    for level in range(n_levels):
        rank = 0
        for other in range(0, n_levels, WORD_LANES):
            rank += count_true(load(table[_KEYS], other, WORD_LANES) < table[_KEYS, level])
        table[_ORDER, rank] = level

    gradient = hessian = 0
    for rank in range(n_levels):
        gradient += table[_GRADIENTS, table[_ORDER, rank]]
        hessian += table[_HESSIANS, table[_ORDER, rank]]
        table[_RUNNING_GRADIENTS, rank], table[_RUNNING_HESSIANS, rank] = gradient, hessian
    table[_RUNNING_HESSIANS, n_levels : n_levels + WORD_LANES] = hessian  # no cut past the end
    return n_levels


@routine
def divide_levels(
    running: Running, feature: Any, criterion: Criterion, table: LevelTable, split: Any
) -> None:
    """Fill in a split of a category, of which the search recorded only the cut."""
    order_levels(running, feature, criterion, table)
    left, right, rare_go_left = split["left"], split["right"], False
    set_to_range(left, 0, 0)
    set_to_range(right, 0, 0)
    for rank in range(position_of(split["cut"]) + 1):
        index = table[_BINS, table[_ORDER, rank]]
        if index == _RARE:
            rare_go_left = True
        else:
            include(left, index)

    split["left_gradient"] = split["left_hessian"] = 0
    for index in range(feature["n_bins"]):
        gradient, hessian = bin_sums(running, feature["first_cell"], index)
        goes_left = rare_go_left if _is_rare(hessian, criterion) else contains(left, index) > 0
        if hessian and goes_left:
            include(left, index)
            split["left_gradient"] += gradient
            split["left_hessian"] += hessian
        elif hessian:
            include(right, index)
