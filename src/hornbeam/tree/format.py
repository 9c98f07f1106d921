"""The one tree format: plain arrays, in the user's units, for every model made of trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, kernel

MAX_NODES = 2**31 - 1
_LEAST_COVER = 1e-30  # still a float32
LEAF = -1  # in place of a column
NUMERIC = -1  # in place of a level set

NODE = np.dtype(
    [
        ("threshold", np.float64),  # a value goes left if it is at most this
        ("column", np.int32),
        ("child", np.int32),  # the left child, with the right one after it; a leaf's row of values
        ("level_set", np.int32),  # the levels that go left: level i is bit i + 1
        ("cover", np.float32),  # the weight of the training rows that came here
        ("missing_left", np.bool_),
    ],
    align=True,
)


class Trees(NamedTuple):
    """Any number of trees. Parents come before their children."""

    nodes: NDArray[np.void]
    starts: NDArray[np.int64]  # (n_trees + 1,): tree t is nodes[starts[t] : starts[t + 1]]
    outputs: NDArray[np.int64]  # (n_trees,): the first output that each tree adds to
    values: NDArray[np.float64]  # (n_leaves, outputs of one tree)
    level_sets: NDArray[np.int64]  # (n_category_splits, SET_WORDS)

    @property
    def n_trees(self) -> int:
        return len(self.outputs)

    def part(self, start: int, stop: int) -> "Trees":
        """A copy of one or more consecutive trees, which stands on its own."""
        nodes = copy_nodes(self.nodes[self.starts[start] : self.starts[stop]])
        is_leaf, has_set = nodes["column"] == LEAF, nodes["level_set"] != NUMERIC
        values = self.values[nodes["child"][is_leaf]]
        level_sets = self.level_sets[nodes["level_set"][has_set]]
        nodes["child"] -= self.starts[start]
        nodes["child"][is_leaf] = np.arange(len(values))
        nodes["level_set"][has_set] = np.arange(len(level_sets))
        starts = self.starts[start : stop + 1] - self.starts[start]
        return Trees(nodes, starts, self.outputs[start:stop], values, level_sets)


def copy_nodes(*runs: NDArray[np.void]) -> NDArray[np.void]:
    """Runs of nodes, end to end. As bytes, because NumPy copies records field by field."""
    return np.frombuffer(bytearray().join([run.view(np.uint8).data for run in runs]), NODE)


@inlined
def as_cover(weight: float) -> float:
    return max(weight, _LEAST_COVER)


@inlined
def add_up_covers(nodes: NDArray[np.void]) -> None:
    """Set each split's cover from its leaves', which are all that a file keeps."""
    for index in range(len(nodes) - 1, -1, -1):
        node, left = nodes[index], nodes[index]["child"]
        if node["column"] != LEAF:
            node["cover"] = nodes[left]["cover"] + nodes[left + 1]["cover"]


@kernel
def shift_nodes(nodes: NDArray[np.void], shifts: tuple[int, int, int], n_shared: int) -> None:
    """For nodes that now follow so many others, rows of values past the shared ones, and sets."""
    node_shift, leaf_shift, set_shift = shifts
    for node in nodes:
        is_leaf = node["column"] == LEAF
        node["child"] += node_shift * (not is_leaf) + leaf_shift * (
            is_leaf & (node["child"] >= n_shared)
        )
        node["level_set"] += set_shift * (node["level_set"] != NUMERIC)


def join(parts: Sequence[Trees]) -> Trees:
    """All the trees of `parts`, in order."""
    sizes = np.array([[len(each.nodes), len(each.values), len(each.level_sets)] for each in parts])
    nodes, shifts = copy_nodes(*(each.nodes for each in parts)), np.cumsum(sizes, axis=0) - sizes
    for part, shift in zip(parts, shifts.tolist(), strict=True):
        shift_nodes(nodes[shift[0] : shift[0] + len(part.nodes)], tuple(shift), 0)
    starts = np.concatenate([each.starts[:-1] for each in parts])
    starts += np.repeat(shifts[:, 0], [each.n_trees for each in parts])
    return Trees(
        nodes,
        np.append(starts, len(nodes)),
        np.concatenate([each.outputs for each in parts]),
        np.concatenate([each.values for each in parts]),
        np.concatenate([each.level_sets for each in parts]),
    )
