"""What TreeSHAP needs to know of some trees, whatever the rows."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.tree.format import LEAF, Trees

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_SLACK = np.full((2, WORD_LANES), 0.5)  # so that the last rule can be read in whole vectors


class Survey(NamedTuple):
    expected: Floats  # (n_outputs,): the trees' sum for a row of which nothing is known
    depth: int  # of the deepest tree
    points: Floats  # of Gauss–Legendre rules on (0, 1), end to end
    weights: Floats
    first_points: Integers  # (n_trees,): where each tree's rule starts
    n_points: Integers


@inlined
def branch_shares(nodes: NDArray[np.void], node: Any) -> tuple[float, float]:
    """Of the training rows at a split, those that went left and right. Neither is ever 0."""
    left = np.float64(nodes[node["child"]]["cover"])
    right = np.float64(nodes[node["child"] + 1]["cover"])
    return left / (left + right), right / (left + right)


@kernel
def _measure(
    trees: Trees,
    expected: Floats,
    most_columns: Integers,  # (n_trees,): the most distinct columns on one path
    uses: Integers,  # (n_columns,) zeros: the splits on each along the current path
    path: Integers,  # scratch, as long as the largest tree: the node at each depth
    shares: Floats,  # likewise: the share of the rows that come to it
) -> int:
    """Visit every node, depth first, and return the greatest depth."""
    nodes, deepest = trees.nodes, 0
    for tree in range(len(trees.outputs)):
        path[0], shares[0], depth, n_columns = trees.starts[tree], 1.0, 0, 0
        while True:
            node = nodes[path[depth]]
            if node["column"] != LEAF:
                n_columns += uses[node["column"]] == 0
                uses[node["column"]] += 1
                depth += 1
                path[depth] = node["child"]
                shares[depth] = shares[depth - 1] * branch_shares(nodes, node)[0]
                continue
            deepest, most_columns[tree] = max(deepest, depth), max(most_columns[tree], n_columns)
            for output, value in enumerate(trees.values[node["child"]]):
                expected[trees.outputs[tree] + output] += shares[depth] * value
            while depth and path[depth] != nodes[path[depth - 1]]["child"]:
                depth -= 1
                uses[nodes[path[depth]]["column"]] -= 1
                n_columns -= uses[nodes[path[depth]]["column"]] == 0
            if not depth:
                break
            path[depth] += 1
            shares[depth] = shares[depth - 1] * branch_shares(nodes, nodes[path[depth - 1]])[1]
    return deepest


@cache
def _rule(n_points: int) -> Floats:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])


def survey_of(trees: Trees, n_columns: int, n_outputs: int) -> Survey:
    expected, most_columns = np.zeros(n_outputs), np.zeros(trees.n_trees, np.int64)
    size = np.diff(trees.starts).max(initial=1)
    scratch = np.zeros(n_columns, np.int64), np.empty(size, np.int64), np.empty(size)
    depth = _measure(trees, expected, most_columns, *scratch)
    # With d columns on a path the integrand has degree d − 1, and n points are exact to 2n − 1.
    n_points = np.maximum((most_columns + 1) // 2, 1)
    sizes = np.unique(n_points)
    points, weights = np.hstack([_rule(each) for each in sizes.tolist()] + [_SLACK])
    starts = (np.cumsum(sizes) - sizes)[np.searchsorted(sizes, n_points)]
    return Survey(expected, depth, points, weights, starts, n_points)
