"""From grown trees to the tree format."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import bound_at_first_call, inlined, short_loop_kernel
from hornbeam.runtime.lanes import bits_of, float_from_bits
from hornbeam.runtime.memory import stack_integers, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import LEAF, NODE, NUMERIC, Trees, as_cover
from hornbeam.tree.ranked.sapling import N_NODES, Sapling, Seeding, sapling_at

_DRAW_ROWS = 24
_GOLDEN = 0.6180339887498949  # its multiples spread evenly, so trees in a row draw unlike quantiles

Floats = NDArray[np.float64]
Rows = NDArray[np.uint32]


class Lesson(NamedTuple):
    """What the trees of one grower have in common."""

    targets: NDArray[np.float64]
    columns: NDArray[np.int64]  # of the features
    n_classes: int  # 0 for a number
    is_voter: bool


class Grown(NamedTuple):
    """Some trees. With classes, the first rows of values are left out: row k is all of class k."""

    starts: NDArray[np.int64]  # (n_trees + 1, 3): of each tree's nodes, values and level sets
    nodes: NDArray[np.void]
    values: NDArray[np.float64]
    level_sets: NDArray[np.int64]
    draws: NDArray[np.float64]  # for a number: a random quantile of each leaf's targets
    gains: NDArray[np.float64]  # (n_trees, n_features)
    leaf_of_row: NDArray[np.int32]  # (n_trees, n_rows): its row of values; 0 if idle and not kept

    def first(self, n_trees: int) -> "Grown":
        n_nodes, n_values, n_sets = self.starts[n_trees]
        return Grown(
            self.starts[: n_trees + 1],
            self.nodes[:n_nodes],
            self.values[:n_values],
            self.level_sets[:n_sets],
            self.draws[:n_values],
            self.gains[:n_trees],
            self.leaf_of_row[:n_trees],
        )

    def as_part(self) -> Trees:
        """For a grove that shares `pure_values`."""
        outputs = np.zeros(len(self.gains), np.int64)
        return Trees(self.nodes, self.starts[:, 0], outputs, self.values, self.level_sets)


def as_shares(gains: Floats) -> Floats:
    """Of their totals along the last axis."""
    totals = gains.sum(axis=-1, keepdims=True)
    return gains / np.where(totals, totals, 1)


def pure_values(n_classes: int) -> NDArray[np.float64]:
    """All the pure leaves of a class share one row of values."""
    return np.eye(n_classes, n_classes or 1)


@inlined
def _draw_target(targets: Floats, weights: Floats, own: Rows, seed: int) -> float:
    """The target at a quantile of the leaf, going by a few evenly spaced rows if it has many."""
    level, offset = (seed & 0xFFFFFFFF) * _GOLDEN % 1, int(uniform(seed, own[0]) * len(own))
    count, total = min(len(own), _DRAW_ROWS), 0.0
    few, their_weights = stack_integers(_DRAW_ROWS), stack_integers(_DRAW_ROWS)
    for i in range(count):
        row = own[(i * len(own) + offset) // count]
        few[i], their_weights[i] = bits_of(targets[row]), bits_of(weights[row])
        total += weights[row]
    drawn = -np.inf
    for i in range(count):
        target, below = float_from_bits(few[i]), 0.0
        for j in range(count):
            below += float_from_bits(their_weights[j]) * (float_from_bits(few[j]) < target)
        drawn = max(drawn, target if below <= level * total else -np.inf)
    return drawn


@inlined
def _write_shares(labels: Floats, weights: Floats, own: Rows, shares: Floats) -> None:
    total = 0.0
    for row in own:
        shares[unsigned(int(labels[row]))] += weights[row]
        total += weights[row]
    for label in range(len(shares)):
        shares[label] /= total


@inlined
def _has_values(node: Any, n_classes: int) -> bool:
    return (node["child"] == 0) & ((n_classes == 0) | (not node["is_pure"]))


@inlined
def _has_set(node: Any) -> bool:
    return (node["child"] != 0) & (node["level_set"] != NUMERIC)


@bound_at_first_call
@short_loop_kernel
def _measure(trees: Sapling, n_classes: int, starts: NDArray[np.int64]) -> None:
    n_nodes = n_values = n_sets = 0
    for index in range(len(starts) - 1):
        n_nodes += trees.counts[index, N_NODES]
        for node in trees.nodes[index, : trees.counts[index, N_NODES]]:
            n_values, n_sets = n_values + _has_values(node, n_classes), n_sets + _has_set(node)
        starts[index + 1, 0], starts[index + 1, 1], starts[index + 1, 2] = n_nodes, n_values, n_sets


@inlined
def _write_tree(tree: Sapling, lesson: Lesson, seeding: Seeding, index: int, out: Grown) -> None:
    """From the last node back, so that a split finds its children's covers."""
    targets, columns, n_classes, is_voter = lesson
    weights, leaf_of_row = seeding.weights[index], out.leaf_of_row[index]
    root, seed = out.starts[index, 0], ~(seeding.seed + index)
    n_values, n_sets = out.starts[index + 1, 1], out.starts[index + 1, 2]
    for place in range(tree.counts[N_NODES] - 1, -1, -1):
        node, written = tree.nodes[unsigned(place)], out.nodes[unsigned(root + place)]
        written["level_set"] = NUMERIC
        if node["child"]:
            feature, left = unsigned(node["feature"]), root + node["child"]
            written["column"], written["child"] = columns[feature], left
            written["threshold"], written["missing_left"] = node["threshold"], node["missing_left"]
            written["cover"] = out.nodes[left]["cover"] + out.nodes[left + 1]["cover"]
            out.gains[index, feature] += node["gain"]
            if _has_set(node):
                written["level_set"] = n_sets = n_sets - 1
                for word in range(SET_WORDS):
                    out.level_sets[n_sets, word] = tree.level_sets[node["level_set"], word]
            continue

        own, leaf = tree.rows[node["rows"][0] : node["rows"][2]], int(node["value"])
        if _has_values(node, n_classes):
            n_values -= 1
            leaf = n_classes + n_values
            if n_classes:
                _write_shares(targets, weights, own, out.values[n_values])
            else:
                out.values[n_values, 0] = out.draws[n_values] = node["value"]
                if not node["is_pure"]:
                    out.draws[n_values] = _draw_target(targets, weights, own, seed)
        written["column"], written["child"] = LEAF, leaf
        written["cover"] = len(own) if is_voter else as_cover(node["weight"])
        for row in own:
            leaf_of_row[row] = leaf
        for row in tree.rows[node["idle"][0] : node["idle"][2]]:
            leaf_of_row[row] = leaf


@bound_at_first_call
@short_loop_kernel
def _write(trees: Sapling, lesson: Lesson, seeding: Seeding, out: Grown) -> None:
    for index in range(len(seeding.weights)):
        _write_tree(sapling_at(trees, index), lesson, seeding, index, out)


def finish(trees: Sapling, lesson: Lesson, seeding: Seeding) -> Grown:
    n_trees, n_classes = len(seeding.weights), lesson.n_classes
    starts = np.zeros((n_trees + 1, 3), np.int64)
    _measure(trees, n_classes, starts)
    n_nodes, n_values, n_sets = starts[-1].tolist()
    out = Grown(
        starts,
        np.zeros(n_nodes, NODE),
        np.zeros((n_values, n_classes or 1)),
        np.zeros((n_sets, SET_WORDS), np.int64),
        np.zeros(0 if n_classes else n_values),
        np.zeros((n_trees, len(lesson.columns))),
        np.zeros(seeding.weights.shape, np.int32),
    )
    _write(trees, lesson, seeding, out)
    return out
