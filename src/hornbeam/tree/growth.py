"""Growing a tree: take the best leaf, give it two children, and examine them in turn.

Growth does not know what makes a split good, or how one is found. That is the `divide` function
that it is given: `summing` finds splits in histograms of all the features, which suits boosting's
small trees, and `ranked` finds them feature by feature, which suits deep or exact ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
from hornbeam.tree.frontier import Heap, pop, push

NO_LIMIT = 2**30

# What growth needs of a node. Each way of dividing adds fields of its own.
GROWTH_FIELDS = [
    ("gain", np.float64),  # of its best split
    ("depth", np.int32),
    ("child", np.int32),  # the left one, with the right one after it; 0 for a leaf
]


class Limits(NamedTuple):
    max_leaves: int
    max_depth: int
    min_rows_to_split: int
    features_per_node: int

    def most_leaves(self, n_rows: int, min_rows: int) -> int:
        return min(self.max_leaves, max(n_rows // min_rows, 1), 2 ** min(self.max_depth, 31))


def limit(value: int | None) -> int:
    return min(int(value or NO_LIMIT), NO_LIMIT)


@inlined
def has_room(n_nodes: int, limits: Limits) -> bool:
    return n_nodes < 2 * limits.max_leaves - 1


@inlined
def may_split(node: Any, n_rows: int, n_nodes: int, limits: Limits) -> bool:
    is_shallow = node["depth"] < limits.max_depth
    return has_room(n_nodes, limits) and is_shallow and n_rows >= limits.min_rows_to_split


@inlined
def queue(frontier: Heap, nodes: NDArray[np.void], index: int, limits: Limits) -> None:
    """Offer a leaf for splitting.

    With no limit on leaves the order cannot matter, so the frontier is a plain stack: going depth
    first keeps fewest histograms, and finds a node's rows still in the cache.
    """
    if limits.max_leaves == NO_LIMIT:
        frontier[0] += 1
        frontier[frontier[0]] = index
    else:
        push(frontier, nodes, index)


def next_in_line(frontier: Heap, limits: Limits) -> int:
    """The leaf that `grow` will split next."""
    return int(frontier[frontier[0] if limits.max_leaves == NO_LIMIT else 1])


@inlined
def _next_leaf(frontier: Heap, nodes: NDArray[np.void], limits: Limits) -> int:
    if limits.max_leaves != NO_LIMIT:
        return pop(frontier, nodes)
    frontier[0] -= 1
    return frontier[frontier[0] + 1]


@inlined
def grow(
    divide: Callable[[Any, int, int], int],
    context: Any,
    nodes: NDArray[np.void],
    frontier: Heap,
    limits: Limits,
    n_nodes: int,
    budget: int,
) -> int:
    """Split queued leaves, and return the new number of nodes.

    `divide(context, parent, left)` shares a node's rows between its new children, queues those
    that can be split, and returns the work that it took. Growth pauses once that passes `budget`.
    """
    while frontier[0] and has_room(n_nodes, limits) and budget > 0:
        parent = _next_leaf(frontier, nodes, limits)
        for child in range(n_nodes, n_nodes + 2):
            nodes[child]["depth"], nodes[child]["child"] = nodes[parent]["depth"] + 1, 0
        nodes[parent]["child"] = n_nodes
        budget -= divide(context, parent, n_nodes)
        n_nodes += 2
    return n_nodes
