"""Tallies of a wide table, whose histogram is large beside its rows, or beside a core's cache.

Seats then share the features, and each reads all of a node's rows. It tallies a *band* of dense
features at a time, always into the same cells, and searches them while they are in its cache.
Its sparse features are tallied in one go and counted, so that one with no rows costs nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import CACHE_LINE, prefetch, prefetch_far, stack_integers, unsigned
from hornbeam.tree.cells import WORDS
from hornbeam.tree.dataset import NOT_SPARSE, TALLY_STRIDE, Dataset
from hornbeam.tree.growth import NO_LIMIT, Limits
from hornbeam.tree.histogram import add_dense, add_words, clear, four_rows, with_words
from hornbeam.tree.shards import ACTIVE, range_of
from hornbeam.tree.workshop import GRAIN, Bands, Search, Shards

BAND = 48  # features
# A seat needs enough cells to repay reading every row, and on a short table, being called on.
_SEAT_CELLS, _ROWS_PER_SEAT_CELL = (1_500, 12_000), 8
_CACHE_CELLS = 48_000  # a lone seat is as quick without bands up to here
_PREFETCH_ROWS = 12
# In units of one row added to one dense feature:
_KEEPING_COST = 1.5  # of a cell that goes out to memory, and perhaps comes back
_ENTRY_COST = 5.0  # of a listed bin, whose node is likely to shed a few rows many times
_SMALLER_SHARE = 0.3  # of a node's rows, which are tallied even if its histogram is kept


def most_seats(data: Dataset) -> int:
    """How many can share the features. None if the work is mostly to read lists, as all would."""
    dense, _, listed, _ = data.by_row
    is_mostly_lists = listed.size > dense.size // 8 + 16 * data.n_cells
    seat_cells = min(max(data.n_rows // _ROWS_PER_SEAT_CELL, _SEAT_CELLS[0]), _SEAT_CELLS[1])
    return 0 if is_mostly_lists else data.n_cells // seat_cells


def is_wide(data: Dataset, n_seats: int) -> bool:
    return most_seats(data) >= n_seats and (n_seats > 1 or data.n_cells > _CACHE_CELLS)


def rows_to_keep(data: Dataset, limits: Limits) -> int:
    """The fewest rows for which keeping a node's histogram beats tallying both its children.

    Without one, only the features that each child draws are tallied.
    """
    share = limits.features_per_node / len(data.features)
    dense, _, listed, _ = data.by_row
    saved = dense.size * (share - _SMALLER_SHARE) + listed.size * _ENTRY_COST
    return min(math.ceil(data.n_rows * data.n_cells * _KEEPING_COST / max(saved, 1)), NO_LIMIT)


@inlined
def is_in_use(bands: Bands) -> bool:
    return len(bands.feature_at) > 0


@inlined
def _fetch_band(shards: Shards, rows: NDArray[np.uint32], i: int, first: int, last: int) -> None:
    dense, ahead = shards.by_row.dense, rows[unsigned(min(i + _PREFETCH_ROWS, len(rows) - 1))]
    prefetch_far(shards.cells, WORDS * ahead)
    for place in range(first, last + CACHE_LINE, CACHE_LINE):
        prefetch_far(dense, ahead * dense.shape[1] + place)


@routine
def tally_band(
    shards: Shards,
    node: int,
    features: NDArray[np.void],
    wanted: NDArray[np.intp],
    tally: NDArray[np.int64],
) -> None:
    """Tally the first BAND dense features of `wanted`, as if the table had no others."""
    lists, dense, cells = shards.lists, shards.by_row.dense, shards.cells
    places, width = stack_integers(BAND), 0
    for i in range(len(wanted)):
        feature = features[wanted[i]]
        if feature["common_bin"] == NOT_SPARSE:
            clear(tally, TALLY_STRIDE * width, feature["n_bins"])
            places[width] = feature["first_tally"] // TALLY_STRIDE
            width += 1
            if width == BAND:
                break
    first, last = places[0], places[width - 1]
    for shard in range(len(lists.rows)):
        rows = lists.rows[shard, range_of(lists, shard, node, ACTIVE)]
        n_abreast = len(rows) & -4 if last - first < width else 0  # if the features are adjacent
        for i in range(0, n_abreast, 4):
            for ahead in range(4):
                _fetch_band(shards, rows, i + ahead, first, last)
            add_dense(tally, dense, first, width, four_rows(cells, rows, i))
        for i in range(n_abreast, len(rows)):
            _fetch_band(shards, rows, i, first, last)
            row, words = with_words(cells, rows[i])
            for j in range(width):
                add_words(tally, TALLY_STRIDE * j + dense[row, unsigned(places[j])], words)


@routine
def tally_sparse(
    seat: int, search: Search, shards: Shards, node: int, tally: NDArray[np.int64]
) -> None:
    """Tally a seat's sparse features where the last node's were, and count the rows of each."""
    feature_at, n_uncommon = search.bands.feature_at, search.bands.n_uncommon[seat]
    lists, (_, starts, listed, _), cells, _ = shards
    first, stop = len(tally), 0
    for index in range(search.feature_starts[seat], search.feature_starts[seat + 1]):
        feature = search.features[index]
        if feature["common_bin"] != NOT_SPARSE:
            first = min(first, feature["first_tally"])
            stop = feature["first_tally"] + feature["n_bins"]
            if n_uncommon[index]:
                clear(tally, feature["first_tally"], feature["n_bins"])
                n_uncommon[index] = 0
    for shard in range(len(lists.rows) if stop else 0):
        rows = lists.rows[shard, range_of(lists, shard, node, ACTIVE)]
        for i in range(len(rows)):
            prefetch(listed, starts[rows[unsigned(min(i + _PREFETCH_ROWS, len(rows) - 1))]])
            row, words = with_words(cells, rows[i])
            for entry in range(unsigned(starts[row]), unsigned(starts[row + unsigned(1)])):
                cell = listed[entry]  # ascending
                if cell >= stop:
                    break
                if cell >= first:
                    add_words(tally, cell, words)
                    n_uncommon[feature_at[unsigned(cell // GRAIN)]] += 1
