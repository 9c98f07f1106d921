"""Growing a tree on the driver, from the workers' tallies.

The driver's workshop has no rows, and one more tally, for the workers' sum. With that, growth and
the search for splits are those of one machine. A round trip is slow, so each also asks for the
tallies of other leaves that are likely to be split. A wrong guess costs time and changes nothing.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.dask.boosting.share import Integers, words_in_use
from hornbeam.dask.holders import Holders
from hornbeam.dask.keeper import Command, in_order
from hornbeam.errors import InputError
from hornbeam.losses.evaluation import Floats
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import new_board
from hornbeam.tree.cells import WORDS, Units, count_in
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.finishing import copy_tree, room_for_tree, set_covers, write_tree
from hornbeam.tree.format import Trees
from hornbeam.tree.gain import Criterion
from hornbeam.tree.grower import NOT_FINITE
from hornbeam.tree.growth import NO_LIMIT, has_room, may_split, next_in_line
from hornbeam.tree.search import NO_NODE
from hornbeam.tree.settings import TreeSettings, choose_terms
from hornbeam.tree.shards import WEIGHT_STEPS
from hornbeam.tree.summing import ROWS, grow_on, is_left_larger, plant
from hornbeam.tree.workshop import Workshop, histogram_bytes, new_shards, new_workshop

_MESSAGE_BYTES = 32 * 2**20  # of tallies from one worker


@kernel
def _advance(
    workshop: Workshop,
    criterion: Criterion,
    seed: int,
    n_nodes: int,
    has_random_cuts: bool,
    root: tuple[int, int],
) -> int:
    """Take the step for which the tally is in place: examine the root, or make one split."""
    if n_nodes:
        return grow_on(workshop, criterion, seed, n_nodes, 1)
    plant(workshop, criterion, seed, has_random_cuts, root)
    return 1


@kernel
def _write(
    workshop: Workshop,
    weights: Integers,
    edges: Floats,
    units: Units,
    criterion: Criterion,
    out: Trees,
    gains: Floats,
) -> int:
    nodes, splits = workshop.tree.nodes[: len(weights)], workshop.tree.splits
    features = workshop.search.features
    return write_tree(nodes, splits, weights, features, edges, units, criterion, out, gains)


@kernel
def _set_covers(nodes: NDArray[np.void], weights: Integers) -> None:
    set_covers(nodes, weights)


def most_leaves(data: Dataset, settings: TreeSettings) -> int:
    return settings.limits(data).most_leaves(data.n_rows, settings.min_rows)


class ClusterGrower:
    """`data` has the table's number of rows, and perhaps only some of `layout`'s features.

    The workers cannot know a node's number before the driver has split its parent. So until the
    tree is finished they call the children of node i by the *places* 2i + 1 and 2i + 2.
    """

    def __init__(
        self,
        holders: Holders,
        layout: Dataset,
        data: Dataset,
        settings: TreeSettings,
        is_weighted: bool,
    ) -> None:
        max_leaves, self._limits = most_leaves(data, settings), settings.limits(data)
        require_memory(
            2 * max_leaves * histogram_bytes(data),
            f"On a cluster, a tree of up to {max_leaves:,} leaves (see max_leaf_nodes)",
        )
        first_cells = layout.features["first_cell"]
        self._feature_there = first_cells.searchsorted(data.features["first_cell"])
        rowless = replace(layout, features=layout.features[self._feature_there])
        shards = new_shards(rowless, 1, 2 * max_leaves, n_tallies=2)
        self._workshop = new_workshop(
            rowless, new_board(1), shards, self._limits, max_leaves, n_slots=max_leaves + 1
        )
        self._holders, self._data, self._rules = holders, data, settings.rules(data)
        self._is_weighted, self._words = is_weighted, words_in_use(layout.by_row)
        self._out, self._gains = room_for_tree(max_leaves), np.zeros(2 * max_leaves)
        self._places = np.zeros(2 * max_leaves, np.int64)
        self._least_gain = 0.0  # of the last tree's splits
        self.replay: Command = ()  # that leads a new share's rows to the last tree's leaves
        self.leaf_shares = np.zeros(0)  # of the rows that the last tree drew

    def grow(self, sizes: dict[int, Floats], seed: int, output: int) -> tuple[Trees, Floats]:
        """As `Grower.grow`, from each partition's summed sizes of the derivatives."""
        gradients, hessians = np.sum(in_order(sizes), axis=0).tolist()
        if not math.isfinite(gradients + hessians):
            raise InputError(NOT_FINITE)
        n_rows = self._data.n_rows
        units, criterion, by_size = choose_terms(self._rules, gradients, hessians, n_rows)
        self._gain_unit = units.gradient / units.hessian * units.gradient
        row_seed = int(draw(seed, np.array([ROWS]))[0])
        root = self._holders.change("start", units, self._rules.row_share, by_size, row_seed)
        return self._finish(self._grow_nodes(root, criterion, seed), units, criterion, output)

    def _grow_nodes(self, root: Integers, criterion: Criterion, seed: int) -> int:
        workshop, rest = self._workshop, (self._rules.has_random_cuts, tuple(root[:WORDS].tolist()))
        frontier, summed = workshop.tree.frontier, workshop.shards.tallies[1]
        summed[self._words] = root[WORDS:]
        n_nodes = _advance(workshop, criterion, seed, 0, *rest)
        received: dict[int, Integers | None] = {}
        while frontier[0] and has_room(n_nodes, self._limits):
            leaf = next_in_line(frontier, self._limits)
            if leaf not in received:
                received |= self._order(leaf, received, n_nodes, criterion.count_bits)
            if (tally := received.pop(leaf)) is not None:
                summed[self._words] = tally
            self._places[n_nodes : n_nodes + 2] = 2 * leaf + 1, 2 * leaf + 2
            n_nodes = _advance(workshop, criterion, seed, n_nodes, *rest)
        return n_nodes

    def _guesses(self, n_nodes: int) -> list[int]:
        """The leaves, best first, that gain enough for the last tree to have split them."""
        nodes, _, frontier, _ = self._workshop.tree
        leaves = frontier[1 : frontier[0] + 1]
        if self._limits.max_leaves == NO_LIMIT:
            return leaves[::-1].tolist()
        gains = nodes["gain"][leaves]
        best = np.argsort(-gains)[: self._limits.max_leaves - (n_nodes + 1) // 2]
        return leaves[best[gains[best] >= self._least_gain * self._gain_unit]].tolist()

    def _order(
        self, leaf: int, received: dict[int, Integers | None], n_nodes: int, count_bits: int
    ) -> dict[int, Integers | None]:
        """Have the workers split a leaf and others, and tally each smaller child that matters."""
        nodes, splits, _, _ = self._workshop.tree
        others = [each for each in self._guesses(n_nodes) if each != leaf and each not in received]
        leaves = [leaf, *others[: _MESSAGE_BYTES // (8 * len(self._words))]]
        orders, tallied = [], []
        for each in leaves:
            node, split, left = nodes[each], splits[each], 2 * each + 1
            n_left = count_in(split["left_hessian"], count_bits)
            n_rows = count_in(node["hessian"], count_bits)
            larger = {"depth": node["depth"] + 1}, max(n_left, n_rows - n_left)
            is_wanted = may_split(*larger, n_nodes + 2, self._limits)
            smaller = left + is_left_larger(node, split, count_bits)
            orders.append((self._places[each], left, smaller if is_wanted else NO_NODE))
            tallied += [each] * bool(is_wanted)
        command = "divide", np.array(orders, np.int64), self._splits_there(leaves)
        if not tallied:
            self._holders.tell(*command)
            return dict.fromkeys(leaves)
        tallies = self._holders.change(*command)
        return dict.fromkeys(leaves) | dict(zip(tallied, tallies, strict=True))

    def _splits_there(self, chosen: list[int] | range) -> NDArray[np.void]:
        splits = self._workshop.tree.splits.take(chosen)
        splits["feature"] = self._feature_there[splits["feature"]]
        return splits

    def _finish(
        self, n_nodes: int, units: Units, criterion: Criterion, output: int
    ) -> tuple[Trees, Floats]:
        holders, nodes = self._holders, self._workshop.tree.nodes[:n_nodes].copy()
        holders.tell("renumber", self._places[:n_nodes].copy())
        counts = count_in(nodes["hessian"], criterion.count_bits)
        weights = counts * int(WEIGHT_STEPS)
        if self._is_weighted:
            weights = holders.ask("weigh", nodes, False)
        job = self._data.edges, units, criterion, self._out, self._gains
        n_sets = _write(self._workshop, weights, *job)
        splits = self._splits_there(range(n_nodes))
        holders.tell("label", nodes, splits)
        if self._rules.focus:  # rows drawn by size are no fair sample of where rows go
            _set_covers(self._out.nodes[:n_nodes], holders.ask("weigh", nodes, True))

        self.replay = "follow", nodes, splits
        self.leaf_shares = counts[nodes["child"] == 0] / max(counts[0], 1)
        gains = self._gains[:n_nodes].copy()
        is_full = not has_room(n_nodes, self._limits)
        self._least_gain = gains[nodes["child"] > 0].min() if is_full else 0.0
        return copy_tree(self._out, n_nodes, n_sets, output), gains
