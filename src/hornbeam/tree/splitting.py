"""The best split of a node, from its running histogram."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.binning import MISSING_BIN
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, count_true, load, repeat, store
from hornbeam.runtime.random import uniform
from hornbeam.tree.bin_sets import SET_WORDS, include, set_to_range
from hornbeam.tree.cells import WORDS, count_in
from hornbeam.tree.gain import NO_CUT, Criterion, best_cut, position_of, score_of
from hornbeam.tree.histogram import Running, bin_sums
from hornbeam.tree.levels import LevelTable, divide_levels, order_levels

BEST_CUT = -1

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


@routine
def _divide_numbers(running: Running, feature: Any, best: Any) -> None:
    """Fill in a numeric split, of which the search recorded only the cut."""
    first, position = feature["first_cell"], position_of(best["cut"])
    missing = bin_sums(running, first, MISSING_BIN)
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


@routine
def _random_bin(running: Running, feature: Any, criterion: Criterion, seed: int) -> int:
    """Any bin after which a cut leaves enough values on each side, each as likely as another.

    Failing that it is the last bin with a value, whose cut parts the values from the missing.
    """
    first, n_bins, bits = feature["first_cell"], feature["n_bins"], criterion.count_bits
    n_missing = count_in(running[1, first], bits)
    n_rows = count_in(running[1, first + n_bins - 1], bits)
    start = stop = 0
    for cell in range(first, first + n_bins, WORD_LANES):
        counts = count_in(load(running, running.shape[1] + cell, WORD_LANES), bits)
        start += count_true(counts < min(n_missing + criterion.min_rows, n_rows))
        stop += count_true(counts <= n_rows - criterion.min_rows)
    return start + int(uniform(seed, 0) * max(stop - start + (n_missing > 0), 0))


@inlined
def search_feature(
    running: Running,
    features: Any,
    index: int,
    node: Any,
    criterion: Criterion,
    table: LevelTable,
    best: Any,
    seed: int,  # for the one cut of a number to try, or BEST_CUT to try all
) -> bool:
    """Let one feature improve on `best`. False means it can split no descendant of the node."""
    feature = features[index]
    scanned, missing, skipped = running, (0, 0), 0
    cells = feature["first_cell"], feature["n_bins"]
    if feature["is_category"]:
        scanned, cells = table, (0, order_levels(running, feature, criterion, table))
    else:
        missing = bin_sums(running, cells[0], MISSING_BIN)
        if seed != BEST_CUT:
            skipped = _random_bin(running, feature, criterion, seed)
            for word in range(WORDS):
                store(table[word], 0, repeat(running[word, cells[0] + skipped], WORD_LANES))
            scanned, cells = table, (0, 1)

    is_alive = (feature["is_category"] and cells[1] > 0) or skipped > 0
    # Missing values are in the first bin, and so on the left, unless moved. Try both.
    for missing_left in range(missing[1] == 0, 2):
        moved = (0, 0) if missing_left else missing
        cut = best_cut(scanned, cells, moved, node, feature["monotone"], criterion)
        is_alive |= cut != NO_CUT
        if score_of(cut) > score_of(best["cut"]):
            cut -= skipped  # positions count down
            is_only_missing = missing[1] != 0 and missing_left and position_of(cut) == MISSING_BIN
            if is_only_missing:  # no threshold can say that; its mirror image came first
                continue
            best["cut"], best["feature"], best["missing_left"] = cut, index, missing_left
    return is_alive


@routine
def complete_split(
    running: Running, features: NDArray[np.void], criterion: Criterion, table: LevelTable, best: Any
) -> None:
    """Work out the two sides of the cut that won."""
    feature = features[best["feature"]]
    if feature["is_category"]:
        divide_levels(running, feature, criterion, table, best)
    else:
        _divide_numbers(running, feature, best)
