"""The one tree format: plain arrays, in the user's units, for every model made of trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def join(parts: Sequence[Trees]) -> Trees:
    """All the trees of `parts`, in order."""
    sizes = np.array([[len(each.nodes), len(each.values), len(each.level_sets)] for each in parts])
    node_shift, leaf_shift, set_shift = (np.cumsum(sizes, axis=0) - sizes).T
    nodes = copy_nodes(*(each.nodes for each in parts))
    part = np.repeat(np.arange(len(parts)), sizes[:, 0])
    nodes["child"] += np.where(nodes["column"] == LEAF, leaf_shift[part], node_shift[part])
    nodes["level_set"] += np.where(nodes["level_set"] == NUMERIC, 0, set_shift[part])
    starts = np.concatenate([each.starts[:-1] for each in parts])
    starts += np.repeat(node_shift, [each.n_trees for each in parts])
    return Trees(
        nodes,
        np.append(starts, len(nodes)),
        np.concatenate([each.outputs for each in parts]),
        np.concatenate([each.values for each in parts]),
        np.concatenate([each.level_sets for each in parts]),
    )
