"""One partition's part in growing a tree. It runs the kernels of `tree/shards.py`, as one shard."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.blocks import count_blocks
from hornbeam.runtime.jit import kernel
from hornbeam.tree.cells import WORDS, Units
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.histogram import Tallies
from hornbeam.tree.shards import (
    IDLE,
    Draw,
    RowLists,
    label_rows,
    measure_blocks,
    start_tree,
    weigh_leaves,
)
from hornbeam.tree.summing import partition_and_tally
from hornbeam.tree.workshop import Shards, new_shards

Orders = NDArray[np.int64]  # (n, 3): a node to split, its left child, and a node to tally


@kernel
def _measure(cells: NDArray[np.int64], sizes: NDArray[np.float64]) -> None:
    measure_blocks(0, 1, cells, sizes)


@kernel
def _start(
    lists: RowLists, cells: NDArray[np.int64], units: Units, draw: Draw, sums: NDArray[np.int64]
) -> None:
    start_tree(0, lists, cells, units, draw, sums)


@kernel
def _divide(shards: Shards, orders: Orders, splits: NDArray[np.void], tallies: Tallies) -> None:
    for index in range(len(orders)):
        own = Shards(shards.lists, shards.by_row, shards.cells, tallies[index : index + 1])
        partition_and_tally(0, own, splits, orders[index, 0], orders[index, 1], orders[index, 2])


@kernel
def _weigh(
    lists: RowLists,
    nodes: NDArray[np.void],
    weights: NDArray[np.float64],
    with_idle: bool,
    sums: NDArray[np.int64],
) -> None:
    weigh_leaves(0, lists, nodes, weights, with_idle, sums)


@kernel
def _label(
    lists: RowLists, nodes: NDArray[np.void], splits: NDArray[np.void], leaves: NDArray[np.uint32]
) -> None:
    label_rows(0, lists, nodes, splits, leaves)


class PartitionShard:
    def __init__(self, data: Dataset, max_nodes: int) -> None:
        # With no runs to clear, its rows are added to what a tally holds of other partitions.
        adding = data.by_row._replace(tally_runs=data.by_row.tally_runs[:0])
        self._shards = new_shards(data, 1, max_nodes, n_tallies=0)._replace(by_row=adding)
        self._lists, self._n_rows = self._shards.lists, data.n_rows
        self.derivatives = self._shards.cells[: WORDS * data.n_rows].view(np.float64)
        self.leaf_of_row = np.empty(data.n_rows, np.uint32)

    def measure(self) -> NDArray[np.float64]:
        """The summed sizes of the gradients and of the hessians."""
        sizes = np.empty((count_blocks(self._n_rows), WORDS))
        _measure(self._shards.cells, sizes)
        return sizes.sum(axis=0)

    def start(self, units: Units, draw: Draw) -> NDArray[np.int64]:
        """Put the rows in the root, and return its sums."""
        sums = np.empty((1, WORDS), np.int64)
        _start(self._lists, self._shards.cells, units, draw, sums)
        return sums[0]

    def divide(self, orders: Orders, splits: NDArray[np.void], tallies: Tallies) -> None:
        _divide(self._shards, orders, splits, tallies)

    def renumber(self, places: NDArray[np.int64]) -> None:
        """Call each node by its number in the finished tree, where it had one of `places`."""
        self._lists.ranges[0, : len(places)] = self._lists.ranges[0, places]

    def weigh(
        self, nodes: NDArray[np.void], weights: NDArray[np.float64], with_idle: bool
    ) -> NDArray[np.int64]:
        sums = np.zeros((1, len(nodes)), np.int64)
        _weigh(self._lists, nodes, weights, with_idle, sums)
        return sums[0]

    def label(self, nodes: NDArray[np.void], splits: NDArray[np.void]) -> None:
        _label(self._lists, nodes, splits, self.leaf_of_row)

    def rest(self) -> None:
        """Make every row idle, so that `label` can lead them through a tree grown without them."""
        self._lists.rows[0, : self._n_rows] = np.arange(self._n_rows, dtype=np.uint32)
        self._lists.ranges[:] = 0
        self._lists.ranges[0, 0, IDLE] = 0, self._n_rows
