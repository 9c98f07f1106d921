"""The arrays that a boosted tree is grown in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.blocks import block_rows, count_blocks
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.team import Board
from hornbeam.tree.cells import WORDS
from hornbeam.tree.dataset import Dataset, RowBins
from hornbeam.tree.frontier import Heap
from hornbeam.tree.growth import GROWTH_FIELDS, Limits
from hornbeam.tree.histogram import Tallies
from hornbeam.tree.search import Search, new_search
from hornbeam.tree.shards import RowLists, new_row_lists
from hornbeam.tree.splitting import SPLIT

GROWING_NODE = np.dtype(
    [
        ("gradient", np.int64),  # the two words of a cell, summed over the node's rows
        ("hessian", np.int64),
        ("lower", np.float64),  # bounds on its value, from monotone constraints
        ("upper", np.float64),
        *GROWTH_FIELDS,
        ("slot", np.int32),  # where its histogram is kept
        ("can_split", np.bool_),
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


def new_workshop(
    data: Dataset, board: Board, shards: Shards, limits: Limits, max_leaves: int, n_slots: int
) -> Workshop:
    sapling = Sapling(
        aligned_zeros((2 * max_leaves - 1,), GROWING_NODE),
        aligned_zeros((2 * max_leaves - 1,), SPLIT),
        np.zeros(max_leaves + 1, np.int64),
        np.zeros(n_slots + 1, np.int64),
    )
    return Workshop(board, shards, new_search(data, len(board), n_slots), sapling, limits)
