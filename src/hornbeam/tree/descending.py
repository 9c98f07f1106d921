"""Prediction for one tree and many rows, which descend it side by side.

A path reads only a few cells of a row, so the table is neither copied nor binned.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import bound, inlined, kernel
from hornbeam.runtime.memory import stack_integers, unsigned
from hornbeam.tree.format import LEAF, NODE, NUMERIC, Trees
from hornbeam.tree.walking import goes_right

_ABREAST = 64


@inlined
def _step(node: Any, value: float, level_sets: NDArray[np.int64]) -> int:
    if node["level_set"] != NUMERIC:
        return node["child"] + goes_right(node, value, level_sets)
    is_missing_right = (value != value) & (not node["missing_left"])  # with no branch to mispredict
    return node["child"] + ((value > node["threshold"]) | is_missing_right)


@kernel
def _descend(
    nodes: NDArray[np.void],
    values: NDArray[np.float64],
    level_sets: NDArray[np.int64],
    first_output: int,
    rows: NDArray[np.floating],  # with any strides
    scores: NDArray[np.float64],
) -> None:
    reached, moving = stack_integers(_ABREAST), stack_integers(_ABREAST)
    for start in range(0, len(rows), _ABREAST):
        count = min(_ABREAST, len(rows) - start)
        for i in range(count):
            reached[i], moving[i] = 0, i
        n_moving = count * (nodes[0]["column"] != LEAF)
        while n_moving:
            n_stepped, n_moving = n_moving, 0
            for i in moving[:n_stepped]:
                node = nodes[unsigned(reached[unsigned(i)])]
                value = rows[unsigned(start + i), unsigned(node["column"])]
                reached[unsigned(i)] = child = _step(node, value, level_sets)
                moving[unsigned(n_moving)] = i
                n_moving += nodes[unsigned(child)]["column"] != LEAF
        for i in range(count):
            leaf, row = unsigned(nodes[unsigned(reached[i])]["child"]), unsigned(start + i)
            for output in range(unsigned(values.shape[1])):
                scores[row, unsigned(first_output) + output] += values[leaf, output]


@cache
def _descender(dtype: np.dtype[Any]) -> Callable[..., None]:
    """One compilation for each float type, whatever the layout, and read-only or not."""
    floats, strided = np.zeros((1, 1)), np.broadcast_to(np.zeros(1, dtype), (2, 2))
    return bound(
        _descend, np.zeros(1, NODE), floats, np.zeros((1, 1), np.int64), 0, strided, floats
    )


def descend(tree: Trees, rows: NDArray[np.floating], scores: NDArray[np.float64]) -> None:
    """Add the tree's leaves to `scores`, in C order. An unseen level counts as missing."""
    arrays = tree.nodes, tree.values, tree.level_sets
    _descender(rows.dtype)(*arrays, int(tree.outputs[0]), rows, scores)
