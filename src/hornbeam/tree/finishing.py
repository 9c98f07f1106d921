"""From a grown tree, in bins and integers, to the tree format."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.binning import MISSING_BIN
from hornbeam.runtime.jit import inlined, routine
from hornbeam.tree.bin_sets import SET_WORDS, contains
from hornbeam.tree.cells import Units
from hornbeam.tree.format import LEAF, NODE, NUMERIC, Trees, add_up_covers, copy_nodes
from hornbeam.tree.gain import Criterion, leaf_value
from hornbeam.tree.shards import WEIGHT_STEPS


def room_for_tree(max_leaves: int) -> Trees:
    return Trees(
        np.zeros(2 * max_leaves - 1, NODE),
        np.zeros(2, np.int64),
        np.zeros(1, np.int64),
        np.zeros((max_leaves, 1)),
        np.zeros((max_leaves, SET_WORDS), np.int64),
    )


def copy_tree(room: Trees, n_nodes: int, n_sets: int, output: int) -> Trees:
    return Trees(
        copy_nodes(room.nodes[:n_nodes]),
        np.array([0, n_nodes]),
        np.array([output]),
        room.values[: n_nodes // 2 + 1].copy(),
        room.level_sets[:n_sets].copy(),
    )


@inlined
def set_covers(nodes: NDArray[np.void], weights: NDArray[np.int64]) -> None:
    """Of written nodes, from the weights of those that are leaves."""
    for index in range(len(nodes)):
        nodes[index]["cover"] = weights[index] / WEIGHT_STEPS
    add_up_covers(nodes)


@routine
def write_tree(
    nodes: NDArray[np.void],
    splits: NDArray[np.void],  # their sets of left bins are completed here
    weights: NDArray[np.int64],  # each leaf's, in WEIGHT_STEPS; filled in for the other nodes
    features: NDArray[np.void],
    edges: NDArray[np.float64],
    units: Units,
    criterion: Criterion,
    out: Trees,
    gains: NDArray[np.float64],  # of each node, overwritten
) -> int:
    """Write the tree to `out`, and return its number of level sets."""
    for index in range(len(nodes) - 1, -1, -1):
        left = nodes[index]["child"]
        if left:
            weights[index] = weights[left] + weights[left + 1]

    n_leaves = n_sets = 0
    for index in range(len(nodes)):
        node, written, left = nodes[index], out.nodes[index], nodes[index]["child"]
        written["threshold"], written["level_set"] = 0.0, NUMERIC
        if not left:
            written["column"], written["child"] = LEAF, n_leaves
            written["missing_left"], gains[index] = False, 0.0
            out.values[n_leaves, 0] = leaf_value(node, criterion) * units.hessian / units.gradient
            n_leaves += 1
            continue

        split = splits[index]
        feature, left_bins, right_bins = features[split["feature"]], split["left"], split["right"]
        if weights[left] >= weights[left + 1]:  # what the node never saw takes the larger branch
            for word in range(SET_WORDS):
                left_bins[word] = ~right_bins[word]
        written["column"], written["child"] = feature["column"], left
        gains[index] = node["gain"] / units.gradient * units.hessian / units.gradient
        written["missing_left"] = contains(left_bins, MISSING_BIN)
        if feature["is_category"]:
            for word in range(SET_WORDS):
                out.level_sets[n_sets, word] = left_bins[word]
            written["level_set"] = n_sets
            n_sets += 1
        else:
            written["threshold"] = edges[feature["first_edge"] + split["last_left_bin"] - 1]
    set_covers(out.nodes[: len(nodes)], weights)
    return n_sets
