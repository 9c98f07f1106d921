"""The best split of a node, from its running histogram."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.binning import MISSING_BIN
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, bits_of, count_true, load
from hornbeam.tree.bin_sets import SET_WORDS, contains, include, set_to_range
from hornbeam.tree.cells import count_in, hessian_in
from hornbeam.tree.gain import NO_CUT, Criterion, best_cut, position_of, score_of
from hornbeam.tree.histogram import Running

SPLIT = np.dtype(
    [
        ("cut", np.int64),  # its score, and its position in the scan
        ("feature", np.int32),
        ("last_left_bin", np.int16),  # of a numeric feature
        ("missing_left", np.bool_),
        ("left_gradient", np.int64),
        ("left_hessian", np.int64),
        # A bin that the node has no rows in may be in neither set, until the tree is finished.
        ("left", np.int64, SET_WORDS),
        ("right", np.int64, SET_WORDS),
        ("padding", np.int64, 4),  # threads write neighbouring splits: keep them a line apart
    ],
    align=True,
)

# Scratch space for ordering levels. Its first two rows become a running histogram.
LevelTable = NDArray[np.int64]
GRADIENTS, HESSIANS, BINS, KEYS, RANKS = range(5)
LEVEL_TABLE_SHAPE = (5, 256 + 8)
RARE_LEVELS = 256  # stands for all the levels with too few rows to place one by one
_LAST_KEY = np.iinfo(np.int64).max


@inlined
def _bin_sums(running: Running, first: int, index: int) -> tuple[int, int]:
    gradient, hessian = running[0, first + index], running[1, first + index]
    if index == 0:
        return gradient, hessian
    return gradient - running[0, first + index - 1], hessian - running[1, first + index - 1]


@inlined
def _rare_rows(criterion: Criterion) -> int:
    return criterion.min_rows // 2


@routine
def _order_levels(
    running: Running, feature: Any, node: Any, criterion: Criterion, table: LevelTable
) -> int:
    """Rewrite a category's histogram in order of mean gradient, and return its length.

    The best split of the levels into two sets is then a cut of that order (Fisher, 1958).
    A level's mean is shrunk toward the node's, so that small levels do not reach the ends.
    """
    count_bits, first = criterion.count_bits, feature["first_cell"]
    n_levels = rare_gradient = rare_hessian = 0
    for index in range(feature["n_bins"]):
        gradient, hessian = _bin_sums(running, first, index)
        is_common = count_in(hessian, count_bits) >= max(_rare_rows(criterion), 1)
        table[GRADIENTS, n_levels], table[HESSIANS, n_levels] = gradient, hessian
        table[BINS, n_levels] = index
        n_levels += is_common
        rare_gradient += gradient * (not is_common)
        rare_hessian += hessian * (not is_common)
    if rare_hessian:
        table[GRADIENTS, n_levels], table[HESSIANS, n_levels] = rare_gradient, rare_hessian
        table[BINS, n_levels] = RARE_LEVELS
        n_levels += 1

    node_hessian = hessian_in(node["hessian"], count_bits)
    node_mean = node["gradient"] / node_hessian
    prior = _rare_rows(criterion) * node_hessian / count_in(node["hessian"], count_bits)
    for level in range(n_levels):
        weight = hessian_in(table[HESSIANS, level], count_bits) + prior
        bits = bits_of((table[GRADIENTS, level] + prior * node_mean) / weight)
        in_order = bits ^ ((bits >> 63) & _LAST_KEY)  # integers that sort as the floats do
        table[KEYS, level] = score_of(in_order) | level
    for level in range(n_levels, n_levels + WORD_LANES):
        table[KEYS, level] = _LAST_KEY

    # A rank is the count of smaller keys. For so few keys that beats a sort, which branches.
    for level in range(n_levels):
        rank = 0
        for other in range(0, n_levels, WORD_LANES):
            rank += count_true(load(table[KEYS], other, WORD_LANES) < table[KEYS, level])
        table[RANKS, rank] = table[BINS, level]

    gradient = hessian = 0
    for rank in range(n_levels + WORD_LANES):
        if rank < n_levels:
            index = table[RANKS, rank]
            rare = rare_gradient, rare_hessian
            more = rare if index == RARE_LEVELS else _bin_sums(running, first, index)
            gradient, hessian = gradient + more[0], hessian + more[1]
        table[GRADIENTS, rank], table[HESSIANS, rank] = gradient, hessian
    return n_levels


@routine
def _divide_levels(
    running: Running, feature: Any, criterion: Criterion, table: LevelTable, best: Any
) -> None:
    """Fill in a split whose levels `table` holds in order."""
    position, first = position_of(best["cut"]), feature["first_cell"]
    best["left_gradient"] = table[GRADIENTS, position]
    best["left_hessian"] = table[HESSIANS, position]
    left, right = best["left"], best["right"]
    set_to_range(left, 0, 0)
    set_to_range(right, 0, 0)
    rare_go_left = False
    for rank in range(position + 1):
        if table[RANKS, rank] == RARE_LEVELS:
            rare_go_left = True
        else:
            include(left, table[RANKS, rank])
    for index in range(feature["n_bins"]):
        n_rows = count_in(_bin_sums(running, first, index)[1], criterion.count_bits)
        if n_rows and not contains(left, index):
            include(left if rare_go_left and n_rows < _rare_rows(criterion) else right, index)


@routine
def divide_numbers(running: Running, feature: Any, best: Any) -> None:
    """Fill in a numeric split, of which the search recorded only the cut."""
    first, position = feature["first_cell"], position_of(best["cut"])
    missing = _bin_sums(running, first, MISSING_BIN)
    moved = not best["missing_left"]
    best["left_gradient"] = running[0, first + position] - moved * missing[0]
    best["left_hessian"] = running[1, first + position] - moved * missing[1]

    # Cut in the middle of any empty bins: new rows that fall there go to the nearer side.
    beyond = position + 1
    while beyond < feature["n_bins"] and running[1, first + beyond] == running[1, first + position]:
        beyond += 1
    last = beyond - 1 if beyond == feature["n_bins"] else (position + beyond - 1) // 2
    best["last_left_bin"] = last
    set_to_range(best["left"], 1, last + 1)
    set_to_range(best["right"], last + 1, 256)
    if missing[1]:
        include(best["right"] if moved else best["left"], MISSING_BIN)


@inlined
def search_feature(
    running: Running,
    features: NDArray[np.void],
    index: int,
    node: Any,
    criterion: Criterion,
    table: LevelTable,
    best: Any,
) -> bool:
    """Let one feature improve on `best`. False means it can split no descendant of the node."""
    feature = features[index]
    scanned, cells, missing = (
        running,
        (np.int64(feature["first_cell"]), np.int64(feature["n_bins"])),
        (0, 0),
    )
    if feature["is_category"]:
        scanned, cells = table, (0, _order_levels(running, feature, node, criterion, table))
    else:
        missing = _bin_sums(running, cells[0], MISSING_BIN)

    is_alive = feature["is_category"]
    # Missing values are in the first bin, and so on the left, unless moved. Try both.
    for missing_left in range(missing[1] == 0, 2):
        moved = (0, 0) if missing_left else missing
        cut = best_cut(scanned, cells, moved, node, feature["monotone"], criterion)
        is_alive |= cut != NO_CUT
        if score_of(cut) > score_of(best["cut"]):
            is_only_missing = missing[1] != 0 and missing_left and position_of(cut) == MISSING_BIN
            if is_only_missing:  # no threshold can say that; its mirror image came first
                continue
            best["cut"], best["feature"], best["missing_left"] = cut, index, missing_left
            if feature["is_category"]:
                _divide_levels(running, feature, criterion, table, best)
    return is_alive
