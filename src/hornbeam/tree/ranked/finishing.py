"""From a grown tree to the tree format, pruned on the way."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import bound_at_first_call, inlined, short_loop_kernel
from hornbeam.runtime.lanes import bits_of, float_from_bits
from hornbeam.runtime.memory import stack_integers, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import LEAF, NUMERIC, add_up_covers, as_cover

_CUT_OFF = -1
_ROUNDING = 1e-8  # at exactly its own price, a branch is cut
_DRAW_ROWS = 24
_GOLDEN = 0.6180339887498949  # its multiples spread evenly, so trees in a row draw unlike quantiles


class Rows(NamedTuple):
    listed: NDArray[np.uint32]  # every node is a range of it
    targets: NDArray[np.float64]
    weights: NDArray[np.float64]
    is_voter: bool


class Grown(NamedTuple):
    """One tree. With classes, the first rows of values are left out: row k is all of class k."""

    nodes: NDArray[np.void]
    values: NDArray[np.float64]
    level_sets: NDArray[np.int64]
    draws: NDArray[np.float64]  # for a number: a random quantile of each leaf's targets
    gains: NDArray[np.float64]  # by feature
    leaf_of_row: NDArray[np.int32]  # its row of values; unset for an idle row that was not kept


@short_loop_kernel
def prune(
    nodes: NDArray[np.void], alpha: float, n_classes: int, savings: NDArray[np.float64]
) -> tuple[int, int, int]:
    """Keep the subtree with the least impurity + alpha × leaves (Breiman and others, 1984).

    Returns how many nodes, rows of values and level sets it needs.
    """
    for index in range(len(nodes) - 1, -1 if alpha else len(nodes), -1):
        node, left = nodes[index], nodes[index]["child"]
        saving = node["gain"] / nodes[0]["weight"] - alpha + savings[left] + savings[left + 1]
        savings[index] = saving if left and saving > _ROUNDING * alpha else 0.0
        if savings[index] == 0:
            node["child"] = 0

    for node in nodes[1:]:
        node["place"] = _CUT_OFF
    nodes[0]["place"] = n_nodes = n_values = n_sets = 0
    for node in nodes:
        if node["place"] != _CUT_OFF:
            left, node["place"] = node["child"], n_nodes
            n_nodes += 1
            n_values += left == 0 and not (n_classes > 0 and node["is_pure"])
            if left:
                nodes[left]["place"] = nodes[left + 1]["place"] = 0
                n_sets += node["level_set"] != NUMERIC
    return n_nodes, n_values, n_sets


@inlined
def _draw_target(rows: Rows, own: NDArray[np.uint32], level: float, offset: float) -> float:
    """The target at a quantile of the leaf, going by a few evenly spaced rows if it has many."""
    count, total = min(len(own), _DRAW_ROWS), 0.0
    targets, weights = stack_integers(_DRAW_ROWS), stack_integers(_DRAW_ROWS)
    for i in range(count):
        row = own[(i * len(own) + int(offset * len(own))) // count]
        targets[i], weights[i] = bits_of(rows.targets[row]), bits_of(rows.weights[row])
        total += rows.weights[row]
    drawn = -np.inf
    for i in range(count):
        target, below = float_from_bits(targets[i]), 0.0
        for j in range(count):
            below += float_from_bits(weights[j]) * (float_from_bits(targets[j]) < target)
        drawn = max(drawn, target if below <= level * total else -np.inf)
    return drawn


@inlined
def _write_leaf(
    node: Any, rows: Rows, own: NDArray[np.uint32], out: Grown, at: int, seed: int
) -> None:
    if len(out.draws):
        out.values[at, 0] = out.draws[at] = node["value"]
        if not node["is_pure"]:
            out.draws[at] = _draw_target(
                rows, own, (seed & 0xFFFFFFFF) * _GOLDEN % 1, uniform(seed, at)
            )
        return
    shares, total = out.values[at], 0.0
    for row in own:
        shares[unsigned(int(rows.targets[row]))] += rows.weights[row]
        total += rows.weights[row]
    for label in range(len(shares)):
        shares[label] /= total


@bound_at_first_call
@short_loop_kernel
def write_tree(
    nodes: NDArray[np.void],
    level_sets: NDArray[np.int64],
    rows: Rows,
    features: NDArray[np.void],
    n_classes: int,
    seed: int,
    out: Grown,  # zeros
) -> None:
    n_values = n_sets = 0
    for node in nodes:
        if node["place"] == _CUT_OFF:
            continue
        written = out.nodes[unsigned(node["place"])]
        written["level_set"] = NUMERIC
        if node["child"]:
            written["column"] = features[node["feature"]]["column"]
            written["child"] = nodes[unsigned(node["child"])]["place"]
            written["threshold"], written["missing_left"] = node["threshold"], node["missing_left"]
            out.gains[node["feature"]] += node["gain"]
            if node["level_set"] != NUMERIC:
                for word in range(SET_WORDS):
                    out.level_sets[n_sets, word] = level_sets[node["level_set"], word]
                written["level_set"] = n_sets
                n_sets += 1
            continue

        own = rows.listed[node["rows"][0] : node["rows"][2]]
        idle = rows.listed[node["idle"][0] : node["idle"][2]]
        if n_classes > 0 and node["is_pure"]:
            leaf = int(node["value"])
        else:
            leaf = n_classes + n_values
            _write_leaf(node, rows, own, out, n_values, seed)
            n_values += 1
        written["column"], written["child"] = LEAF, leaf
        written["cover"] = len(own) if rows.is_voter else as_cover(node["weight"])
        for row in own:
            out.leaf_of_row[row] = leaf
        for row in idle:
            out.leaf_of_row[row] = leaf
    add_up_covers(out.nodes)
