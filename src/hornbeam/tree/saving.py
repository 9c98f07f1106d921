"""Trees to named arrays, and back with every index checked."""

import numpy as np

from hornbeam.store.arrays import Arrays, require, take_array
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import LEAF, NODE, NUMERIC, Trees

_NODE_FIELDS = NODE.names or ()


def trees_to_arrays(trees: Trees) -> Arrays:
    arrays = trees._asdict()
    nodes = arrays.pop("nodes")
    return arrays | {name: nodes[name] for name in _NODE_FIELDS}


def trees_from_arrays(arrays: Arrays, n_levels: dict[int, int], n_outputs: int) -> Trees:
    """`n_levels` has each column that a tree may split, with 0 for a numeric one."""
    nodes = np.zeros(len(arrays["column"]), NODE)
    for name in _NODE_FIELDS:
        nodes[name] = take_array(arrays, name, NODE[name], len(nodes))
    outputs = take_array(arrays, "outputs", np.int64, None)
    starts = take_array(arrays, "starts", np.int64, len(outputs) + 1)
    values = take_array(arrays, "values", np.float64, None, None)
    level_sets = take_array(arrays, "level_sets", np.int64, None, SET_WORDS)

    require(starts[0] == 0 and starts[-1] == len(nodes), "tree starts")
    require(starts[1:] > starts[:-1], "tree starts")
    require((outputs >= 0) & (outputs <= n_outputs - values.shape[1]), "tree outputs")
    require(np.isfinite(values).all() and values.shape[1] > 0, "leaf values")

    is_leaf = nodes["column"] == LEAF
    leaves, splits, places = nodes[is_leaf], nodes[~is_leaf], np.flatnonzero(~is_leaf)
    require((leaves["child"] >= 0) & (leaves["child"] < len(values)), "leaves")
    require(leaves["level_set"] == NUMERIC, "leaves")

    # Children follow their parent within its tree, and each node but a root has one parent.
    left = splits["child"].astype(np.int64)
    require(
        (left > places) & (left + 1 < np.repeat(starts[1:], np.diff(starts))[places]), "children"
    )
    reached = np.bincount(np.concatenate([starts[:-1], left, left + 1]), minlength=len(nodes))
    require(reached == 1, "children")
    covers = nodes["cover"][[left, left + 1]]
    require((covers > 0) & (covers < np.inf), "covers")

    require(np.isin(splits["column"], list(n_levels)), "split columns")
    on_levels = np.isin(splits["column"], [column for column, count in n_levels.items() if count])
    has_set = (splits["level_set"] >= 0) & (splits["level_set"] < len(level_sets))
    require(np.where(on_levels, has_set, splits["level_set"] == NUMERIC), "level sets")
    require(~np.isnan(splits["threshold"]), "thresholds")
    return Trees(nodes, starts, outputs, values, level_sets)
