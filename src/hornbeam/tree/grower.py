"""The engine's door: give each row a gradient and a hessian, and get a tree."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError
from hornbeam.runtime.blocks import block_bounds, count_blocks
from hornbeam.runtime.calls import Call, prepare
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import require_memory, unsigned
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import Board, in_parallel
from hornbeam.tree.bands import is_wide, rows_to_keep
from hornbeam.tree.cells import WORDS
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.finishing import copy_tree, room_for_tree, set_covers, write_tree
from hornbeam.tree.format import Trees
from hornbeam.tree.growth import NO_LIMIT
from hornbeam.tree.settings import Rules, TreeSettings, choose_terms
from hornbeam.tree.shards import (
    Draw,
    RowLists,
    label_rows,
    measure_blocks,
    start_tree,
    weigh_leaves,
)
from hornbeam.tree.summing import ROWS, grow_on, plant
from hornbeam.tree.workshop import Workshop, histogram_bytes, new_shards, new_workshop

NOT_FINITE = "The loss gave a gradient or a hessian that is not finite."
HISTOGRAM_BYTES = 256 * 2**20  # past this, a node's histogram is not kept for its children


class _PerRow(NamedTuple):
    held_out: NDArray[np.bool_]  # this and `weights` may be empty
    weights: NDArray[np.float64]
    leaf_of_row: NDArray[np.uint32]


class _Sums(NamedTuple):
    block_sizes: NDArray[np.float64]  # (n_blocks, WORDS)
    root: NDArray[np.int64]  # (n_shards, WORDS)
    weights: NDArray[np.int64]  # (n_shards, max_nodes)


@inlined
def _weigh(
    board: Board,
    lists: RowLists,
    nodes: NDArray[np.void],
    weights: NDArray[np.float64],
    with_idle: bool,
    sums: NDArray[np.int64],  # each leaf's weight is left in the first shard's
) -> None:
    in_parallel(board, weigh_leaves, (lists, nodes, weights, bool(with_idle), sums))
    for shard in range(1, len(board)):
        for node in range(len(nodes)):
            sums[0, node] += sums[shard, node]


@kernel
def _grow(
    workshop: Workshop,
    per_row: _PerRow,
    sums: _Sums,
    rules: Rules,
    edges: NDArray[np.float64],
    out: Trees,
    gains: NDArray[np.float64],
    seed: int,
) -> tuple[int, int]:
    """Return the numbers of nodes (0 if a derivative is not finite) and of level sets."""
    board, shards, search, tree, _ = workshop
    in_parallel(board, measure_blocks, (len(board), shards.cells, sums.block_sizes))
    gradients = hessians = 0.0
    for block in range(len(sums.block_sizes)):
        gradients += sums.block_sizes[block, 0]
        hessians += sums.block_sizes[block, 1]
    if not math.isfinite(gradients + hessians):
        return 0, 0
    units, criterion, by_size = choose_terms(rules, gradients, hessians, len(per_row.leaf_of_row))

    rows = Draw(per_row.held_out, rules.row_share, by_size, draw(seed, ROWS), 0)
    in_parallel(board, start_tree, (shards.lists, shards.cells, units, rows, sums.root))
    gradient = hessian = 0
    for shard in range(len(board)):
        gradient, hessian = gradient + sums.root[shard, 0], hessian + sums.root[shard, 1]
    plant(workshop, criterion, seed, rules.has_random_cuts, (gradient, hessian))
    n_nodes = grow_on(workshop, criterion, seed, 1, NO_LIMIT)

    nodes, splits, weights = tree.nodes[:n_nodes], tree.splits, sums.weights[0]
    _weigh(board, shards.lists, nodes, per_row.weights, False, sums.weights)
    features = search.features
    n_sets = write_tree(nodes, splits, weights, features, edges, units, criterion, out, gains)
    in_parallel(board, label_rows, (shards.lists, nodes, splits, per_row.leaf_of_row))
    if rules.focus:  # rows drawn by size are no fair sample of where rows go
        _weigh(board, shards.lists, nodes, per_row.weights, True, sums.weights)
        set_covers(out.nodes[:n_nodes], weights)
    return n_nodes, n_sets


@routine
def _add_in_blocks(
    seat: int,
    n_seats: int,
    values: NDArray[np.float64],
    leaf_of_row: NDArray[np.uint32],
    scores: NDArray[np.float64],
) -> None:
    for block in range(seat, count_blocks(len(scores)), n_seats):
        start, stop = block_bounds(block, len(scores))
        for row in range(unsigned(start), unsigned(stop)):
            scores[row] += values[leaf_of_row[row]]


@kernel
def add_leaf_values(
    board: Board,
    values: NDArray[np.float64],
    leaf_of_row: NDArray[np.uint32],
    scores: NDArray[np.float64],
) -> None:
    in_parallel(board, _add_in_blocks, (len(board), values, leaf_of_row, scores))


class Grower:
    """Grows trees on one dataset, one at a time, with a shard for each seat of `board`.

    Fill `derivatives`, which holds a (gradient, hessian) pair for each row, before each `grow`.
    To fit a target by weighted least squares, the pair is (−weight × target, weight).
    """

    def __init__(
        self,
        data: Dataset,
        settings: TreeSettings,
        board: Board,
        *,
        weights: NDArray[np.float64] | None = None,  # of mean 1; used only for the nodes' cover
        held_out: NDArray[np.bool_] | None = None,
    ) -> None:
        n_shards, n_rows, limits = len(board), data.n_rows, settings.limits(data)
        max_leaves = limits.most_leaves(n_rows, settings.min_rows)
        max_nodes = 2 * max_leaves - 1
        n_slots = max(2, min(max_leaves + 1, HISTOGRAM_BYTES // histogram_bytes(data)))
        n_bytes = (n_slots + n_shards) * histogram_bytes(data)
        require_memory(n_bytes, f"{len(data.features):,} columns")

        shards = new_shards(data, n_shards, max_nodes, n_tallies=n_shards)
        to_keep = rows_to_keep(data, limits) if is_wide(data, n_shards) else None
        workshop = new_workshop(data, board, shards, limits, max_leaves, n_slots, to_keep)
        self.derivatives = shards.cells[: WORDS * n_rows].view(np.float64)
        self.leaf_of_row = np.empty(n_rows, np.uint32)
        self.board = board
        self.steps = np.zeros(max_leaves)
        self._out, self._gains = room_for_tree(max_leaves), np.zeros(max_nodes)
        self._arguments = (
            workshop,
            _PerRow(
                np.zeros(0, np.bool_) if held_out is None else held_out,
                np.zeros(0) if weights is None else weights,
                self.leaf_of_row,
            ),
            _Sums(
                np.zeros((count_blocks(n_rows), WORDS)),
                np.zeros((n_shards, WORDS), np.int64),
                np.zeros((n_shards, max_nodes), np.int64),
            ),
            settings.rules(data),
            data.edges,
        )

    def grow(self, seed: int, output: int = 0) -> tuple[Trees, NDArray[np.float64]]:
        """A tree whose leaves hold Newton steps, and each node's gain. It fills `leaf_of_row`."""
        n_nodes, n_sets = _grow(*self._arguments, self._out, self._gains, seed)
        if n_nodes == 0:
            raise InputError(NOT_FINITE)
        return copy_tree(self._out, n_nodes, n_sets, output), self._gains[:n_nodes].copy()

    def add_to(self, scores: NDArray[np.float64], leaf_values: NDArray[np.float64]) -> None:
        """Add to each row's score the value of its leaf in the last tree grown."""
        add_leaf_values(self.board, leaf_values, self.leaf_of_row, scores)

    def as_calls(self) -> tuple[Call, Call]:
        """For a kernel: `grow`, to be given a tree, gains and a seed; and `add_to` of `steps`."""
        grow = prepare(_grow, self._arguments, (self._out, self._gains, 0), (0, 0))
        to_add = self.board, self.steps, self.leaf_of_row
        return grow, prepare(add_leaf_values, to_add, (self.steps,), None)
