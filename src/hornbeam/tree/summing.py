"""Dividing nodes by histograms that are summed over shards.

Every split takes the same three steps. The shards partition their rows and tally the smaller
child. The tallies are summed, and the larger child's histogram is its parent's less that sum.
Then both are searched for their own best split. A wide table is tallied in the search; see `bands`.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import in_parallel
from hornbeam.tree.bands import is_in_use
from hornbeam.tree.cells import count_in
from hornbeam.tree.gain import Criterion, gain_of, leaf_value, least_gain, score_of
from hornbeam.tree.growth import Limits, grow, may_split, queue
from hornbeam.tree.histogram import tally_rows
from hornbeam.tree.search import NO_NODE, draw_features, propose_splits
from hornbeam.tree.shards import ACTIVE, partition, range_of
from hornbeam.tree.workshop import Sapling, Shards, Workshop

NO_SLOT = -1
_ROWS_TO_SHARE = 4_000  # fewer are partitioned in the time that it takes to call on a helper
ROWS, FEATURES, CUTS = range(3)  # what a tree draws: each has a seed made from the tree's


@inlined
def _take_slot(free_slots: NDArray[np.int64]) -> int:
    free_slots[0] -= 1
    return free_slots[free_slots[0] + 1]


@inlined
def _free_slot(free_slots: NDArray[np.int64], node: np.void) -> None:
    if node["slot"] != NO_SLOT:
        free_slots[0] += 1
        free_slots[free_slots[0]], node["slot"] = node["slot"], NO_SLOT


@routine
def partition_and_tally(
    shard: int, shards: Shards, splits: NDArray[np.void], parent: int, left: int, tallied: int
) -> None:
    if parent != NO_NODE:
        partition(shards.lists, shard, ACTIVE, parent, left, splits[parent])
    if tallied != NO_NODE:
        rows = shards.lists.rows[shard, range_of(shards.lists, shard, tallied, ACTIVE)]
        tally_rows(shards.by_row, shards.cells, rows, shards.tallies[shard])


@inlined
def _adopt_best_proposal(
    tree: Sapling, index: int, proposals: NDArray[np.void], limits: Limits, criterion: Criterion
) -> None:
    """Queue a node to be split, if any seat found a split that gains something."""
    node, winner = tree.nodes[index], 0
    for seat in range(1, len(proposals)):
        if score_of(proposals[seat]["cut"]) > score_of(proposals[winner]["cut"]):
            winner = seat
    cut = proposals[winner]["cut"]
    node["gain"] = gain_of(cut, node, criterion) if cut else 0.0
    is_useful = node["gain"] > least_gain(node, criterion)
    if is_useful:
        tree.splits[index] = proposals[winner]
        queue(tree.frontier, tree.nodes, index, limits)
    if not (is_useful and node["is_kept"]):
        _free_slot(tree.free_slots, node)


@routine
def _share_sums(
    nodes: NDArray[np.void],
    parent: int,
    left: int,
    split: np.void,
    monotone: int,
    criterion: Criterion,
) -> None:
    node, first, second = nodes[parent], nodes[left], nodes[left + 1]
    first["lower"] = second["lower"] = node["lower"]
    first["upper"] = second["upper"] = node["upper"]
    first["slot"] = second["slot"] = NO_SLOT
    first["gradient"], first["hessian"] = split["left_gradient"], split["left_hessian"]
    second["gradient"] = node["gradient"] - first["gradient"]
    second["hessian"] = node["hessian"] - first["hessian"]
    if monotone:  # every leaf below one child must stay on its side of every leaf below the other
        middle = (leaf_value(first, criterion) + leaf_value(second, criterion)) / 2
        lower, higher = (first, second) if monotone > 0 else (second, first)
        lower["upper"] = higher["lower"] = middle


@routine
def _examine(
    workshop: Workshop,
    criterion: Criterion,
    seed: int,
    parent: int,  # whose rows are still to be shared between the two newest nodes, or NO_NODE
    pair: tuple[int, int],  # a node to tally, and NO_NODE or a sibling with its parent's histogram
    n_nodes: int,
) -> None:
    """Find the best split of new nodes, and queue those that have one."""
    board, shards, search, tree, limits = workshop
    nodes, n_sides, is_wanted = tree.nodes, 1 + (pair[1] != NO_NODE), False
    for side in range(n_sides):
        node = nodes[pair[side]]
        n_rows = count_in(node["hessian"], criterion.count_bits)
        node["can_split"] = may_split(node, n_rows, n_nodes, limits)
        is_worth_keeping = n_rows >= search.bands.rows_to_keep and tree.free_slots[0] > 1
        node["is_kept"] = node["can_split"] and (side > 0 or is_worth_keeping)
        is_wanted |= node["can_split"]
        if limits.features_per_node < len(search.features):
            draw_features(search.is_drawn[side], limits.features_per_node, draw(seed, pair[side]))

    tallied = pair[0] if is_wanted and not is_in_use(search.bands) else NO_NODE
    n_moved = 0 if parent == NO_NODE else count_in(nodes[parent]["hessian"], criterion.count_bits)
    job = shards, tree.splits, parent, n_nodes - 2, tallied
    if tallied == NO_NODE and n_moved < _ROWS_TO_SHARE:
        for shard in range(len(board)):
            partition_and_tally(shard, *job)
    else:
        in_parallel(board, partition_and_tally, job)
    if not is_wanted:
        _free_slot(tree.free_slots, nodes[pair[n_sides - 1]])
        return
    nodes[pair[0]]["slot"] = _take_slot(tree.free_slots)
    in_parallel(board, propose_splits, (search, shards, nodes, pair, criterion))
    for side in range(n_sides):
        _adopt_best_proposal(tree, pair[side], search.proposals[:, side], limits, criterion)


@inlined
def is_left_larger(node: np.void, split: np.void, count_bits: int) -> bool:
    return 2 * count_in(split["left_hessian"], count_bits) > count_in(node["hessian"], count_bits)


@inlined
def _divide(context: tuple[Workshop, Criterion, int], parent: int, left: int) -> int:
    workshop, criterion, seed = context
    nodes, splits, n_nodes = workshop.tree.nodes, workshop.tree.splits, left + 2
    monotone = workshop.search.features[splits[parent]["feature"]]["monotone"]
    _share_sums(nodes, parent, left, splits[parent], monotone, criterion)
    left_is_larger = is_left_larger(nodes[parent], splits[parent], criterion.count_bits)
    smaller, larger = left + left_is_larger, left + 1 - left_is_larger
    if nodes[parent]["slot"] != NO_SLOT:
        nodes[larger]["slot"] = nodes[parent]["slot"]
        _examine(workshop, criterion, seed, parent, (smaller, larger), n_nodes)
    else:  # the parent's histogram was not kept, so tally both
        _examine(workshop, criterion, seed, parent, (smaller, NO_NODE), n_nodes)
        _examine(workshop, criterion, seed, NO_NODE, (larger, NO_NODE), n_nodes)
    return 1


@inlined
def plant(
    workshop: Workshop,
    criterion: Criterion,
    seed: int,
    has_random_cuts: bool,
    sums: tuple[int, int],  # of the root, whose rows the shards have listed
) -> None:
    """Start a tree, and find its root's best split."""
    nodes, _, frontier, free_slots = workshop.tree
    frontier[0], free_slots[0] = 0, len(free_slots) - 1
    for slot in range(free_slots[0]):
        free_slots[slot + 1] = free_slots[0] - 1 - slot
    if has_random_cuts:
        workshop.search.cut_seed[0] = draw(seed, CUTS)
    root = nodes[0]
    root["gradient"], root["hessian"] = sums
    root["depth"], root["child"], root["slot"] = 0, 0, NO_SLOT
    root["lower"], root["upper"] = -np.inf, np.inf
    _examine(workshop, criterion, draw(seed, FEATURES), NO_NODE, (0, NO_NODE), 1)


@inlined
def grow_on(
    workshop: Workshop, criterion: Criterion, seed: int, n_nodes: int, n_splits: int
) -> int:
    """Make up to `n_splits` more splits, and return the new number of nodes."""
    tree, context = workshop.tree, (workshop, criterion, draw(seed, FEATURES))
    return grow(_divide, context, tree.nodes, tree.frontier, workshop.limits, n_nodes, n_splits)
