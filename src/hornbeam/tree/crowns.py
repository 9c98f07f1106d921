"""The crown of a deep tree: its first splits, which nearly every row meets.

Sweeping those costs less than marching through them, so a march starts where the crown ends.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import kernel
from hornbeam.tree.format import LEAF, NODE, NUMERIC, Trees

_MAX_NODES = 255
_LEAST_SHARE = 1 / 80  # of the rows, that a split must see to be worth applying to all


@kernel
def _cut(
    trees: Trees, nodes: NDArray[np.void], starts: NDArray[np.int64], origins: NDArray[np.int64]
) -> None:
    count = 0
    for tree in range(len(trees.outputs)):
        root = origins[count] = trees.starts[tree]
        index, count = count, count + 1
        while index < count:  # breadth first, with `origins` as the queue
            nodes[index] = trees.nodes[origins[index]]
            node, has_room = nodes[index], count - starts[tree] < _MAX_NODES
            is_busy = node["cover"] >= _LEAST_SHARE * trees.nodes[root]["cover"]
            if node["column"] != LEAF and is_busy and has_room:
                origins[count], origins[count + 1] = node["child"], node["child"] + 1
                node["child"], count = count, count + 2
            else:
                node["column"], node["child"], node["level_set"] = LEAF, index, NUMERIC
            index += 1
        starts[tree + 1] = count


def crowns_of(trees: Trees) -> Trees:
    """Small trees, whose leaves' values are the nodes of `trees` at which they stop."""
    nodes, starts = np.zeros(_MAX_NODES * trees.n_trees, NODE), np.zeros_like(trees.starts)
    origins = np.zeros(len(nodes), np.int64)
    _cut(trees, nodes, starts, origins)
    return trees._replace(
        nodes=nodes[: starts[-1]], starts=starts, values=origins[:, None].astype(np.float64)
    )
