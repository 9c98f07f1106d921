"""Trees rewritten as byte operations, for `sweeping`. Derived when first needed, and never saved.

Each column is binned at the trees' own thresholds, into one or more *planes* of a byte per row.
A category also gets a plane for every 8 levels, with one bit for each. Any split is then a *step*:

    goes right  ⇔  ((byte − shift) & mask) > limit

Leaves are numbered from left to right, and a row's *position* is the first leaf below the node
that it has reached. Going left keeps the position. Going right moves it from `source` to `target`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.binning import Binner, level_edges
from hornbeam.data.edges import MAX_BINS
from hornbeam.runtime.jit import kernel
from hornbeam.tree.format import LEAF, NUMERIC, Trees

MAX_LEAVES = 256  # a position is a byte
_EDGES_PER_PLANE = MAX_BINS - 1

STEP = np.dtype(
    [("plane", np.uint32)]
    + [(name, np.uint8) for name in ("shift", "mask", "limit", "source", "target")],
    align=True,
)


class Program(NamedTuple):
    steps: NDArray[np.void]  # parents before their children
    step_starts: NDArray[np.int64]  # (n_trees + 1,)
    values: NDArray[np.float64]  # (outputs of one tree, n_leaves), left to right
    leaf_starts: NDArray[np.int64]  # (n_trees + 1,)
    outputs: NDArray[np.int64]
    order: NDArray[np.int64]  # of the trees: by output, and otherwise as they are
    bit_planes: NDArray[np.int64]  # (n, 2): the binned plane that each comes from, and which 8 bins


class SweepPlan(NamedTuple):
    binner: Binner
    n_binned_planes: int
    program: Program


@kernel
def _number_leaves(trees: Trees, sizes: NDArray[np.int64], firsts: NDArray[np.int64]) -> None:
    """For each node, the number of leaves below it and the position of the first."""
    nodes = trees.nodes
    for index in range(len(nodes) - 1, -1, -1):
        left = nodes[index]["child"]
        sizes[index] = 1 if nodes[index]["column"] == LEAF else sizes[left] + sizes[left + 1]
    for index in range(len(nodes)):
        if nodes[index]["column"] != LEAF:
            left = nodes[index]["child"]
            firsts[left], firsts[left + 1] = firsts[index], firsts[index] + sizes[left]


def can_sweep(trees: Trees) -> bool:
    return np.diff(trees.starts).max(initial=0) < 2 * MAX_LEAVES


def plan_sweep(trees: Trees, n_levels: dict[int, int]) -> SweepPlan:
    """`n_levels` has the number of levels of each category column."""
    nodes = trees.nodes
    sizes, firsts = np.zeros((2, len(nodes)), np.int64)
    _number_leaves(trees, sizes, firsts)

    splits = np.flatnonzero(nodes["column"] != LEAF)
    split_nodes = nodes[splits]
    steps = np.zeros(len(splits), STEP)
    steps["source"], steps["target"] = firsts[splits], firsts[split_nodes["child"] + 1]

    columns: list[int] = []
    edges: list[NDArray[np.float64]] = []
    by_column = np.argsort(split_nodes["column"], kind="stable")
    used, first_use = np.unique(split_nodes["column"][by_column], return_index=True)
    for column, on_column in zip(used.tolist(), np.split(by_column, first_use[1:]), strict=False):
        if n_levels.get(column):
            steps["plane"][on_column] = len(columns)
            columns.append(column)
            edges.append(level_edges(n_levels[column]))
            continue
        thresholds = split_nodes["threshold"][on_column]
        distinct = np.unique(thresholds[thresholds < np.inf])
        planes, ranks = np.divmod(np.searchsorted(distinct, thresholds), _EDGES_PER_PLANE)
        # A threshold of infinity sends every value left, on any plane.
        planes[thresholds == np.inf], ranks[thresholds == np.inf] = 0, _EDGES_PER_PLANE
        # Subtracting 1 wraps the missing bin, 0, round to 255, which is past every limit.
        shifts = ~split_nodes["missing_left"][on_column]
        steps["plane"][on_column], steps["shift"][on_column] = len(columns) + planes, shifts
        steps["mask"][on_column], steps["limit"][on_column] = 255, ranks + 1 - shifts
        for start in range(0, max(len(distinct), 1), _EDGES_PER_PLANE):
            columns.append(column)
            edges.append(distinct[start : start + _EDGES_PER_PLANE])

    # A category split becomes one step for each 8 bins of which any go right.
    on_levels = split_nodes["level_set"] != NUMERIC
    level_sets = trees.level_sets[split_nodes["level_set"][on_levels]]
    masks = (~level_sets).astype("<i8").view(np.uint8)
    bin_counts = np.array([len(each) + 1 for each in edges], np.intp)[steps["plane"][on_levels]]
    masks[8 * np.arange(masks.shape[1]) >= bin_counts[:, None]] = 0
    repeats = np.ones(len(steps), np.intp)
    repeats[on_levels] = np.count_nonzero(masks, axis=1)
    steps, on_levels = np.repeat(steps, repeats), np.repeat(on_levels, repeats)
    origins = steps["plane"][on_levels].astype(np.int64) * masks.shape[1] + masks.nonzero()[1]
    origins, bit_plane_of_step = np.unique(origins, return_inverse=True)
    steps["plane"][on_levels] = len(columns) + bit_plane_of_step
    steps["mask"][on_levels] = masks[masks.nonzero()]

    leaves = np.flatnonzero(nodes["column"] == LEAF)
    leaf_starts = np.searchsorted(leaves, trees.starts)
    values = np.empty((trees.values.shape[1], len(leaves)))
    places = np.repeat(leaf_starts[:-1], np.diff(leaf_starts)) + firsts[leaves]
    values[:, places] = trees.values[nodes["child"][leaves]].T

    step_starts = np.searchsorted(np.repeat(splits, repeats), trees.starts)
    bit_planes = np.column_stack(np.divmod(origins, masks.shape[1]))
    order = np.argsort(trees.outputs, kind="stable")
    program = Program(steps, step_starts, values, leaf_starts, trees.outputs, order, bit_planes)
    binner = Binner(columns, edges, [bool(n_levels.get(column)) for column in columns])
    return SweepPlan(binner, len(columns), program)
