"""Histograms: the sums of a node's rows, by feature and bin.

Each shard first tallies its own rows. The tallies are then added up into a *running* histogram,
in which a bin's cell includes all the bins before it, so that it is the left side of a split.
A running histogram keeps each word in a plane of its own, ready for the vector scan.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import (
    WORD_LANES,
    Lanes,
    lane_numbers,
    load,
    repeat,
    repeat_last,
    running_sum,
    store,
    unzip,
    where,
)
from hornbeam.runtime.memory import prefetch, prefetch_far, unsigned
from hornbeam.runtime.packed import read_four
from hornbeam.tree.cells import WORDS
from hornbeam.tree.dataset import NOT_SPARSE, TALLY_STRIDE, RowBins

Tallies = NDArray[np.int64]  # (n_shards, WORDS * n_cells)
Running = NDArray[np.int64]  # (WORDS, n_cells)
RowWords = tuple[int, Lanes]  # a row, and what it adds to a cell

PREFETCH_ROWS = 32
_CACHE_BYTES = 2**20
_VECTOR_WORDS = WORDS * WORD_LANES


@inlined
def add_words(tally: NDArray[np.int64], cell: int, words: Lanes) -> None:
    store(tally, WORDS * cell, load(tally, WORDS * cell, WORDS) + words)


@inlined
def clear(tally: NDArray[np.int64], first: int, n_cells: int) -> None:
    for cell in range(first, first + n_cells, WORD_LANES):
        store(tally, WORDS * cell, repeat(0, _VECTOR_WORDS))


@inlined
def _fetch(bins: RowBins, cells: NDArray[np.int64], rows: NDArray[np.uint32], i: int) -> None:
    """The processor cannot guess which scattered rows we will read next, so tell it."""
    dense, starts, listed, _ = bins
    far, near, width = rows[unsigned(i + PREFETCH_ROWS)], rows[unsigned(i + 4)], dense.shape[1]
    prefetch_far(cells, WORDS * far)
    prefetch_far(dense, far * width)
    prefetch_far(dense, far * width + width - 1)
    prefetch(cells, WORDS * near)
    prefetch(dense, near * width)
    if len(starts):
        prefetch(starts, far)
        prefetch(listed, starts[rows[unsigned(i + PREFETCH_ROWS // 2)]])


@inlined
def with_words(cells: NDArray[np.int64], row: int) -> RowWords:
    return row, load(cells, WORDS * row, WORDS)


@inlined
def four_rows(cells: NDArray[np.int64], rows: NDArray[np.uint32], i: int) -> tuple[RowWords, ...]:
    a, b, c, d = (
        rows[unsigned(i)],
        rows[unsigned(i + 1)],
        rows[unsigned(i + 2)],
        rows[unsigned(i + 3)],
    )
    return with_words(cells, a), with_words(cells, b), with_words(cells, c), with_words(cells, d)


@inlined
def add_dense(
    tally: NDArray[np.int64],
    dense: NDArray[np.uint8],
    first: int,
    count: int,
    rows: tuple[RowWords, ...],
) -> None:
    """Add a few rows to `count` adjacent features. Four by four, there is little else to do."""
    for place in range(0, count & -4, 4):
        of_four = tally[unsigned(WORDS * TALLY_STRIDE * place) :]
        for row, words in rows:
            four_bins = read_four(dense, row * dense.shape[1] + first + place)
            for i in range(4):
                add_words(of_four, TALLY_STRIDE * i + ((four_bins >> 8 * i) & 255), words)
    for place in range(count & -4, count):
        for row, words in rows:
            add_words(tally, TALLY_STRIDE * place + dense[row, unsigned(first + place)], words)


@inlined
def _add_rows(tally: NDArray[np.int64], bins: RowBins, rows: tuple[RowWords, ...]) -> None:
    dense, starts, listed, _ = bins
    add_dense(tally, dense, 0, dense.shape[1], rows)
    if len(starts):
        for row, words in rows:
            for entry in range(unsigned(starts[row]), unsigned(starts[row + unsigned(1)])):
                add_words(tally, listed[entry], words)


@routine
def tally_rows(
    bins: RowBins,
    cells: NDArray[np.int64],  # (WORDS * n_rows,), quantised
    rows: NDArray[np.uint32],  # one shard's rows in the node
    tally: NDArray[np.int64],  # (WORDS * n_cells,), overwritten
) -> None:
    """Sum rows by feature and bin, leaving out the common bin of each sparse feature."""
    dense, _, _, runs = bins
    for run in range(len(runs)):
        clear(tally, runs[run, 0], runs[run, 1] - runs[run, 0])
    has_gaps = len(rows) > PREFETCH_ROWS and rows[PREFETCH_ROWS] - rows[0] > PREFETCH_ROWS
    is_scattered = has_gaps and dense.size + cells.nbytes > _CACHE_BYTES
    n_abreast = len(rows) & -4
    for i in range(0, n_abreast, 4):
        if is_scattered and i + PREFETCH_ROWS < n_abreast:
            for each in range(4):
                _fetch(bins, cells, rows, i + each)
        _add_rows(tally, bins, four_rows(cells, rows, i))
    for i in range(n_abreast, len(rows)):
        _add_rows(tally, bins, (with_words(cells, rows[i]),))


@inlined
def add_to_common_bin(running: Running, feature: Any, gradients: Any, hessians: Any) -> None:
    """Add words, each repeated in every lane, to a sparse feature's common bin."""
    first, plane = feature["first_cell"], running.shape[1]
    common = first + feature["common_bin"]
    for cell in range(first, first + feature["n_bins"], WORD_LANES):
        reached = lane_numbers(gradients) >= common - cell
        store(running, cell, load(running, cell, WORD_LANES) + where(reached, gradients, 0))
        at = plane + cell
        store(running, at, load(running, at, WORD_LANES) + where(reached, hessians, 0))


@inlined
def accumulate(tallies: Tallies, first_tally: int, feature: Any, node: Any, out: Running) -> None:
    """Add up the shards' tallies of one feature, as running sums."""
    first, plane = feature["first_cell"], out.shape[1]
    gradients = hessians = repeat(0, WORD_LANES)
    for cell in range(first, first + feature["n_bins"], WORD_LANES):
        at = WORDS * (cell - first + first_tally)
        words = load(tallies, at, _VECTOR_WORDS)
        for shard in range(1, len(tallies)):
            words += load(tallies, shard * tallies.shape[1] + at, _VECTOR_WORDS)
        more_gradients, more_hessians = unzip(words)
        more_gradients, more_hessians = running_sum(more_gradients), running_sum(more_hessians)
        store(out, cell, gradients + more_gradients)
        store(out, plane + cell, hessians + more_hessians)
        gradients += repeat_last(more_gradients)
        hessians += repeat_last(more_hessians)

    if feature["common_bin"] != NOT_SPARSE:  # the rows that were not tallied are in this bin
        add_to_common_bin(out, feature, node["gradient"] - gradients, node["hessian"] - hessians)


@inlined
def subtract(parent: Running, feature: Any, child: Running, first_in_child: int) -> None:
    """Turn one feature of the parent's histogram into that of the child's sibling."""
    first, plane = feature["first_cell"], parent.shape[1]
    shift = first_in_child - first
    for cell in range(first, first + feature["n_bins"], WORD_LANES):
        store(parent, cell, load(parent, cell, WORD_LANES) - load(child, cell + shift, WORD_LANES))
        at = plane + cell
        store(parent, at, load(parent, at, WORD_LANES) - load(child, at + shift, WORD_LANES))


@inlined
def bin_sums(running: Running, first: int, index: int) -> tuple[int, int]:
    """The two words of one bin alone, in the feature that starts at cell `first`."""
    gradient, hessian = running[0, first + index], running[1, first + index]
    if index == 0:
        return gradient, hessian
    return gradient - running[0, first + index - 1], hessian - running[1, first + index - 1]
