"""Prediction one row at a time, from the root to a leaf: for a few rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.memory import prefetch, stack_integers, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.format import LEAF, NUMERIC, Trees

_ABREAST = 128


@inlined
def goes_right(node: Any, value: float, level_sets: NDArray[np.int64]) -> bool:
    if value != value:
        return not node["missing_left"]
    if node["level_set"] == NUMERIC:
        return value > node["threshold"]
    bit = int(value) + 1
    return (level_sets[unsigned(node["level_set"]), unsigned(bit >> 6)] >> (bit & 63)) & 1 == 0


@kernel
def walk(
    nodes: NDArray[np.void],  # the fields of `Trees`: unpacked, they cost less to pass
    starts: NDArray[np.int64],
    outputs: NDArray[np.int64],
    values: NDArray[np.float64],
    level_sets: NDArray[np.int64],
    rows: NDArray[np.float64],  # (n_rows, n_columns)
    scores: NDArray[np.float64],  # (n_rows, n_outputs), added to
) -> None:
    """Add up the leaves that each row reaches. An unseen level counts as missing here.

    A row steps through many trees abreast, so that no step waits for the one before it.
    """
    reached = stack_integers(_ABREAST)  # each tree's node
    moving, at = stack_integers(_ABREAST), stack_integers(_ABREAST)  # some trees, and their nodes
    for first in range(0, len(outputs), _ABREAST):
        count = min(_ABREAST, len(outputs) - first)
        for row in range(len(rows)):
            cells, n_moving = rows[row], count
            for tree in range(count):
                moving[tree], at[tree] = tree, starts[unsigned(first + tree)]
            while n_moving:
                n_stepped, n_moving = n_moving, 0
                for i in range(n_stepped):  # drop the trees that are at a leaf
                    tree, index = moving[i], at[i]
                    reached[unsigned(tree)] = at[unsigned(n_moving)] = index
                    moving[unsigned(n_moving)] = tree
                    n_moving += nodes[unsigned(index)]["column"] != LEAF
                for i in range(n_moving):
                    node = nodes[unsigned(at[i])]
                    value = cells[unsigned(node["column"])]
                    at[i] = child = node["child"] + goes_right(node, value, level_sets)
                    prefetch(nodes, child)
            for tree in range(count):
                leaf = unsigned(nodes[unsigned(reached[tree])]["child"])
                column = unsigned(outputs[unsigned(first + tree)])
                if values.shape[1] == 1:
                    scores[row, column] += values[leaf, 0]
                    continue
                for output in range(unsigned(values.shape[1])):
                    scores[row, column + output] += values[leaf, output]


@kernel
def _blend(
    trees: Trees,
    rows: NDArray[np.float64],
    marks: NDArray[np.float64],
    scores: NDArray[np.float64],
    pending: NDArray[np.int64],  # a stack of branches yet to follow
    shares: NDArray[np.float64],
    draws_branches: bool,
) -> None:
    nodes, starts, outputs, values, level_sets = trees
    for tree in range(len(outputs)):
        for row in range(len(rows)):
            pending[0], shares[0], n_pending = starts[tree], 1.0, 1
            while n_pending:
                n_pending -= 1
                node, share = nodes[pending[n_pending]], shares[n_pending]
                while node["column"] != LEAF:
                    value, left = rows[row, node["column"]], node["child"]
                    if value != marks[node["column"]]:
                        node = nodes[left + goes_right(node, value, level_sets)]
                        continue
                    right_cover = np.float64(nodes[left + 1]["cover"])
                    to_right = right_cover / (nodes[left]["cover"] + right_cover)
                    if draws_branches:
                        node = nodes[left + (uniform(0, left) < to_right)]
                        continue
                    pending[n_pending], shares[n_pending] = left + 1, share * to_right
                    node, share = nodes[left], share - shares[n_pending]
                    n_pending += 1
                for output in range(values.shape[1]):
                    scores[row, outputs[tree] + output] += share * values[node["child"], output]


def blend(
    trees: Trees,
    rows: NDArray[np.float64],
    unknown_marks: dict[int, float],
    scores: NDArray[np.float64],
    draws_branches: bool = False,
) -> None:
    """As `walk`, but an unknown value takes both branches, in the shares that training rows did.

    So an unseen level predicts the average of the known ones, not whichever is commonest.
    Where the spread of the trees matters, `draws_branches` takes one branch, at those odds.
    """
    most_nodes = np.diff(trees.starts).max(initial=1)
    marks = np.full(rows.shape[1], np.nan)
    marks[list(unknown_marks)] = list(unknown_marks.values())
    pending, shares = np.empty(most_nodes, np.int64), np.empty(most_nodes)
    _blend(trees, rows, marks, scores, pending, shares, draws_branches)
