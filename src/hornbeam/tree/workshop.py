"""The arrays that a boosted tree is grown in."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.blocks import block_rows, count_blocks
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.team import Board
from hornbeam.tree.cells import WORDS
from hornbeam.tree.dataset import CELL_ALIGNMENT, NOT_SPARSE, TALLY_STRIDE, Dataset, RowBins
from hornbeam.tree.frontier import Heap
from hornbeam.tree.growth import GROWTH_FIELDS, NO_LIMIT, Limits
from hornbeam.tree.histogram import Tallies
from hornbeam.tree.levels import LEVEL_TABLE_SHAPE
from hornbeam.tree.shards import RowLists, new_row_lists
from hornbeam.tree.splitting import BEST_CUT, SPLIT

GRAIN = math.gcd(CELL_ALIGNMENT, TALLY_STRIDE)  # every feature starts at a multiple, in a tally
_CATEGORY_COST = 8  # per bin, against a numeric feature's
_APART = 32  # unused items, so that no two seats write to one pair of cache lines

GROWING_NODE = np.dtype(
    [
        ("gradient", np.int64),  # the two words of a cell, summed over the node's rows
        ("hessian", np.int64),
        ("lower", np.float64),  # bounds on its value, from monotone constraints
        ("upper", np.float64),
        *GROWTH_FIELDS,
        ("slot", np.int32),  # where its histogram is kept
        ("can_split", np.bool_),
        ("is_kept", np.bool_),  # its histogram, for its children
    ],
    align=True,
)


class Sapling(NamedTuple):
    """A tree while it grows."""

    nodes: NDArray[np.void]  # GROWING_NODE; siblings are adjacent
    splits: NDArray[np.void]  # each node's best SPLIT
    frontier: Heap
    free_slots: NDArray[np.int64]  # a stack, with its count first


class Shards(NamedTuple):
    lists: RowLists
    by_row: RowBins
    cells: NDArray[np.int64]
    tallies: Tallies  # one for each shard, then any from other machines. All are summed


class Bands(NamedTuple):
    """For a wide table, whose seats tally their own features; see `bands`."""

    rows_to_keep: int  # a node with fewer keeps no histogram
    feature_at: NDArray[np.uint32]  # of each GRAIN cells in a tally; empty if not wide
    # For each seat: rows outside each feature's common bin, or NO_LIMIT if unknown
    n_uncommon: NDArray[np.int32]


class Search(NamedTuple):
    features: NDArray[np.void]
    # The features again, by a node's `is_kept`. If not, all of one seat's take turns in its cells.
    layouts: NDArray[np.void]
    feature_starts: NDArray[np.intp]  # (n_seats + 1,): which features each seat searches
    wanted: NDArray[np.intp]  # scratch for each seat
    histograms: NDArray[np.int64]  # (n_slots, WORDS, n_cells), running
    is_alive: NDArray[np.bool_]  # (n_seats, n_slots, n_features): could it split the slot's node?
    is_drawn: NDArray[np.bool_]  # (2, n_features): may it split each of the two nodes in hand?
    proposals: NDArray[np.void]  # (n_seats, 2): each seat's best SPLIT for each of them
    level_tables: NDArray[np.int64]  # scratch for each seat
    cut_seed: NDArray[np.int64]  # (1,): the tree's seed for random cuts, or BEST_CUT
    bands: Bands


class Workshop(NamedTuple):
    """All that growth works with. It is allocated once, and serves for tree after tree."""

    board: Board
    shards: Shards
    search: Search
    tree: Sapling
    limits: Limits


def histogram_bytes(data: Dataset) -> int:
    return 8 * WORDS * data.n_cells


def new_tallies(by_row: RowBins, count: int) -> Tallies:
    return aligned_zeros((count, WORDS * by_row.tally_runs[-1, 1]), np.int64)


def new_shards(data: Dataset, n_shards: int, max_nodes: int, n_tallies: int) -> Shards:
    return Shards(
        new_row_lists(data, n_shards, max_nodes),
        data.by_row,
        aligned_zeros((WORDS * block_rows(data.n_rows) * count_blocks(data.n_rows),), np.int64),
        new_tallies(data.by_row, n_tallies),
    )


def _new_bands(data: Dataset, n_seats: int, rows_to_keep: int | None) -> Bands:
    n_uncommon = np.full((n_seats, len(data.features) + _APART), NO_LIMIT, np.int32)
    if rows_to_keep is None:
        return Bands(0, np.zeros(0, np.uint32), n_uncommon)
    listed = np.flatnonzero(data.features["common_bin"] != NOT_SPARSE)
    feature_at = np.zeros(data.by_row.tally_runs[-1, 1] // GRAIN, np.uint32)
    feature_at[data.features["first_tally"][listed] // GRAIN] = listed
    return Bands(rows_to_keep, np.maximum.accumulate(feature_at), n_uncommon)


def _new_search(data: Dataset, n_seats: int, n_slots: int, rows_to_keep: int | None) -> Search:
    features, layouts = data.features, np.empty((2, len(data.features)), data.features.dtype)
    cost = features["n_bins"] * np.where(features["is_category"], _CATEGORY_COST, 1) + 32
    if rows_to_keep is not None:  # a seat also tallies, and the mean node has few of the rows
        cost += (features["common_bin"] == NOT_SPARSE) * (data.n_rows // 16)
    starts = np.searchsorted(np.cumsum(cost) - cost / 2, np.linspace(0, cost.sum(), n_seats + 1))
    layouts[:] = features
    layouts[0]["first_cell"] = features["first_cell"][np.repeat(starts[:-1], np.diff(starts))]
    return Search(
        features,
        layouts,
        starts,
        np.zeros((n_seats, np.diff(starts).max() + _APART), np.intp),
        aligned_zeros((n_slots, WORDS, data.n_cells), np.int64),
        np.ones((n_seats, n_slots, len(features)), np.bool_),
        np.ones((2, len(features)), np.bool_),
        aligned_zeros((n_seats, 2), SPLIT),
        aligned_zeros((n_seats, *LEVEL_TABLE_SHAPE), np.int64),
        np.full(1, BEST_CUT),
        _new_bands(data, n_seats, rows_to_keep),
    )


def new_workshop(
    data: Dataset,
    board: Board,
    shards: Shards,
    limits: Limits,
    max_leaves: int,
    n_slots: int,
    rows_to_keep: int | None = None,  # to tally in bands; see `Bands`
) -> Workshop:
    sapling = Sapling(
        aligned_zeros((2 * max_leaves - 1,), GROWING_NODE),
        aligned_zeros((2 * max_leaves - 1,), SPLIT),
        np.zeros(max_leaves + 1, np.int64),
        np.zeros(n_slots + 1, np.int64),
    )
    search = _new_search(data, len(board), n_slots, rows_to_keep)
    return Workshop(board, shards, search, sapling, limits)
