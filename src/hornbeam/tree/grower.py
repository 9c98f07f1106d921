"""The engine's door: give each row a gradient and a hessian, and get a tree."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError
from hornbeam.runtime.blocks import block_bounds, block_rows, count_blocks
from hornbeam.runtime.calls import Call, prepare
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import aligned_zeros, require_memory, unsigned
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import Board, in_parallel
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.cells import WORDS, choose_units
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.finishing import write_tree
from hornbeam.tree.format import NODE, Trees, add_up_covers, copy_nodes
from hornbeam.tree.gain import Criterion
from hornbeam.tree.growth import Limits, limit
from hornbeam.tree.search import new_search
from hornbeam.tree.shards import (
    WEIGHT_STEPS,
    Draw,
    RowLists,
    label_rows,
    measure_blocks,
    new_row_lists,
    start_tree,
    weigh_leaves,
)
from hornbeam.tree.splitting import SPLIT
from hornbeam.tree.summing import (
    GROWING_NODE,
    Sapling,
    Shards,
    Workshop,
    grow_from_root,
)

NOT_FINITE = "The loss gave a gradient or a hessian that is not finite."
HISTOGRAM_BYTES = 256 * 2**20  # past this, a node's histogram is not kept for its children


@dataclass(frozen=True)
class TreeSettings:
    max_leaves: int | None = 31
    max_depth: int | None = None
    min_rows: int = 20  # in a leaf
    min_hessian: float = 0.0  # in a leaf
    min_gain: float = 0.0  # where the mean hessian of a row is under `min_hessian`
    l2: float = 0.0
    level_prior: float = 0.0  # a hessian; see `levels`
    row_share: float = 1.0  # drawn for each tree
    feature_share: float = 1.0  # drawn for each node
    has_random_cuts: bool = False  # a node tries one cut of each number, not all
    focus: float = 0.0  # if not 0, rows are drawn by the size of their derivatives; see `shards`


class _Rules(NamedTuple):
    min_rows: int
    min_hessian: float
    min_gain: float
    l2: float
    level_prior: float
    row_share: float
    is_bounded: bool
    has_random_cuts: bool
    focus: float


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
    rules: _Rules,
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
    n_rows = len(per_row.leaf_of_row)
    room = 1 + 2 / rules.focus if rules.focus else 1.0  # for the weights of rows drawn by size
    units = choose_units(room * gradients, room * hessians, n_rows)
    criterion = Criterion(
        units.count_bits,
        rules.min_rows,
        rules.min_hessian * units.hessian,
        rules.min_gain * units.gradient / units.hessian * units.gradient,
        np.rint(rules.l2 * units.hessian),
        rules.level_prior * units.hessian,
        rules.is_bounded,
    )

    pull = rules.focus * n_rows / 2
    by_size = pull / max(gradients, 1e-200), pull / max(hessians, 1e-200)
    rows = Draw(per_row.held_out, rules.row_share, by_size, draw(seed, 0))
    if rules.has_random_cuts:
        search.cut_seed[0] = draw(seed, 2)
    in_parallel(board, start_tree, (shards.lists, shards.cells, units, rows, sums.root))
    root = tree.nodes[0]
    root["gradient"] = root["hessian"] = root["depth"] = root["child"] = 0
    root["lower"], root["upper"] = -np.inf, np.inf
    for shard in range(len(board)):
        root["gradient"] += sums.root[shard, 0]
        root["hessian"] += sums.root[shard, 1]

    n_nodes = grow_from_root(workshop, criterion, draw(seed, 1))

    nodes, splits, weights = tree.nodes[:n_nodes], tree.splits, sums.weights[0]
    _weigh(board, shards.lists, nodes, per_row.weights, False, sums.weights)
    features = search.features
    n_sets = write_tree(nodes, splits, weights, features, edges, units, criterion, out, gains)
    in_parallel(board, label_rows, (shards.lists, nodes, splits, per_row.leaf_of_row))
    if rules.focus:  # rows drawn by size are no fair sample of where rows go
        _weigh(board, shards.lists, nodes, per_row.weights, True, sums.weights)
        for node in range(n_nodes):
            out.nodes[node]["cover"] = weights[node] / WEIGHT_STEPS
        add_up_covers(out.nodes[:n_nodes])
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
def _add_leaf_values(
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
        n_shards, n_rows, n_features = len(board), data.n_rows, len(data.features)
        limits = Limits(
            limit(settings.max_leaves),
            limit(settings.max_depth),
            2 * limit(settings.min_rows),
            max(1, math.ceil(settings.feature_share * n_features - 1e-9)),
        )
        max_leaves = limits.most_leaves(n_rows, settings.min_rows)
        max_nodes = 2 * max_leaves - 1
        histogram_bytes = 8 * WORDS * data.n_cells
        n_slots = max(2, min(max_leaves + 1, HISTOGRAM_BYTES // histogram_bytes))
        require_memory((n_slots + n_shards) * histogram_bytes, f"{n_features:,} columns")

        cells = aligned_zeros((WORDS * block_rows(n_rows) * count_blocks(n_rows),), np.int64)
        self.derivatives = cells[: WORDS * n_rows].view(np.float64)
        self.leaf_of_row = np.empty(n_rows, np.uint32)
        self.board = board
        self.out = Trees(
            np.zeros(max_nodes, NODE),
            np.zeros(2, np.int64),
            np.zeros(1, np.int64),
            np.zeros((max_leaves, 1)),
            np.zeros((max_leaves, SET_WORDS), np.int64),
        )
        self._gains = np.zeros(max_nodes)
        workshop = Workshop(
            board,
            Shards(
                new_row_lists(data, n_shards, max_nodes),
                data.by_row,
                cells,
                aligned_zeros((n_shards, WORDS * data.by_row.tally_runs[-1, 1]), np.int64),
            ),
            new_search(data, n_shards, n_slots),
            Sapling(
                aligned_zeros((max_nodes,), GROWING_NODE),
                aligned_zeros((max_nodes,), SPLIT),
                np.zeros(max_leaves + 1, np.int64),
                np.zeros(n_slots + 1, np.int64),
            ),
            limits,
        )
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
            _Rules(
                limit(settings.min_rows),
                float(settings.min_hessian),
                float(settings.min_gain),
                float(settings.l2),
                float(settings.level_prior),
                float(settings.row_share),
                bool(data.features["monotone"].any()),
                settings.has_random_cuts,
                float(settings.focus),
            ),
            data.edges,
        )

    def grow(self, seed: int, output: int = 0) -> tuple[Trees, NDArray[np.float64]]:
        """A tree whose leaves hold Newton steps, and each node's gain. It fills `leaf_of_row`."""
        n_nodes, n_sets = _grow(*self._arguments, self.out, self._gains, seed)
        if n_nodes == 0:
            raise InputError(NOT_FINITE)
        tree = Trees(
            copy_nodes(self.out.nodes[:n_nodes]),
            np.array([0, n_nodes]),
            np.array([output]),
            self.out.values[: n_nodes // 2 + 1].copy(),
            self.out.level_sets[:n_sets].copy(),
        )
        return tree, self._gains[:n_nodes].copy()

    def add_to(self, scores: NDArray[np.float64], leaf_values: NDArray[np.float64]) -> None:
        """Add to each row's score the value of its leaf in the last tree grown."""
        _add_leaf_values(self.board, leaf_values, self.leaf_of_row, scores)

    def as_calls(self, scores: NDArray[np.float64]) -> tuple[Call, Call]:
        """For a kernel: `grow`, yet to be given a tree, gains and a seed; and `add_to` of `out`."""
        to_add = self.board, self.out.values.ravel(), self.leaf_of_row, scores
        grow = prepare(_grow, self._arguments, (self.out, self._gains, 0), (0, 0))
        return grow, prepare(_add_leaf_values, to_add, (), None)
