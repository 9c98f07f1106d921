"""Prediction for many rows and deep trees: a batch of rows marches down one tree, level by level.

No row's step waits for another's, so the processor overlaps their cache misses. To have fewer of
those, a node is squeezed into 8 bytes and a value into a 4-byte *key*: its float32, as an integer
of the same order. Where a key equals the threshold's, rounding may hide the answer, and the full
node and value decide. So the result is exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.tree.crowns import crowns_of
from hornbeam.tree.format import LEAF, NUMERIC, Trees
from hornbeam.tree.sweep_plan import Program, SweepPlan, plan_sweep
from hornbeam.tree.sweeping import sweep_to_leaves
from hornbeam.tree.walking import goes_right

# A link is the distance to the left child, a plane of keys, and two flags. A leaf leads to itself.
_ON_LEVELS, _MISSING_RIGHT, _FLAG_BITS = 1, 2, 2
STEP = np.dtype([("link", np.uint32), ("key", np.int32)])  # a leaf's key is its row of values

_LOWEST, _HIGHEST = -(2**31), 2**31 - 1
_LEAF_PLANE, _TIE_PLANE, _FIXED_PLANES = 0, 1, 2  # below every key, and equal to a key of 0
_INLINE_LEVELS = 31  # up to which a level set fits in a key
_KEY_BYTES, _KEYS_PER_TREE = 2**19, 8
_BATCH = 256
_STEPS_PER_PASS = 3


class MarchPlan(NamedTuple):
    steps: NDArray[np.void]
    columns: NDArray[np.int64]  # of each plane after the fixed ones
    centres: NDArray[np.float64]  # taken off before rounding; NaN for a category
    plane_bits: int
    n_pure: int  # rows of values at the start that are all of one output, in order


@inlined
def _key_of(value: float, centre: float) -> int:
    bits = signed(np.float32(np.float32(value - centre) + np.float32(0)).view(np.int32))
    return bits ^ ((bits >> 31) & _HIGHEST)


@kernel
def _squeeze(
    trees: Trees, n_levels: NDArray[np.int64], planes: NDArray[np.int64], plan: MarchPlan
) -> int:
    """Fill in the plan, and return the number of columns in use."""
    n_used = 0
    for index in range(len(trees.nodes)):
        node, step = trees.nodes[index], plan.steps[index]
        column, is_numeric = node["column"], node["level_set"] == NUMERIC
        if column == LEAF:
            step["link"], step["key"] = _LEAF_PLANE << _FLAG_BITS, node["child"]
            continue
        if n_levels[column] > _INLINE_LEVELS:
            link, step["key"] = _TIE_PLANE << _FLAG_BITS, 0
        else:
            if not planes[column]:
                centre = node["threshold"] if np.isfinite(node["threshold"]) else 0.0
                plan.columns[n_used] = column
                plan.centres[n_used] = centre if is_numeric else np.nan
                planes[column] = _FIXED_PLANES + n_used
                n_used += 1
            link = planes[column] << _FLAG_BITS
            if is_numeric:
                link |= _MISSING_RIGHT * (not node["missing_left"])
                centre = plan.centres[planes[column] - _FIXED_PLANES]
                step["key"] = _key_of(node["threshold"], centre)
            else:
                link, step["key"] = link | _ON_LEVELS, ~trees.level_sets[node["level_set"], 0]
        step["link"] = link | (node["child"] - index) << (plan.plane_bits + _FLAG_BITS)
    return n_used


class Route(NamedTuple):
    crowns: SweepPlan
    march: MarchPlan


def plan_march(trees: Trees, n_levels: dict[int, int]) -> Route | None:
    """None if the trees are too large, over too many columns, for a link to hold."""
    levels = np.zeros(max(n_levels, default=0) + 1, np.int64)
    levels[list(n_levels)] = list(n_levels.values())
    plane_bits, n_outputs = (len(levels) + _FIXED_PLANES).bit_length(), trees.values.shape[1]
    if int(np.diff(trees.starts).max()).bit_length() + plane_bits + _FLAG_BITS > 32:
        return None
    has_pure = n_outputs > 2 and np.array_equal(trees.values[:n_outputs], np.eye(n_outputs))
    steps, columns = np.empty(len(trees.nodes), STEP), np.zeros_like(levels)
    plan = MarchPlan(steps, columns, np.zeros(len(levels)), plane_bits, n_outputs * has_pure)
    n_used = _squeeze(trees, levels, np.zeros_like(levels), plan)
    return Route(plan_sweep(crowns_of(trees), n_levels), plan._replace(columns=columns[:n_used]))


@inlined
def _fill_keys(plan: MarchPlan, rows: NDArray[np.float64], keys: NDArray[np.int32]) -> bool:
    """Return whether any number is missing."""
    has_missing = False
    for row in range(len(rows)):
        keys[row, _LEAF_PLANE], keys[row, _TIE_PLANE] = _LOWEST, 0
        for used in range(len(plan.columns)):
            value, centre = rows[row, unsigned(plan.columns[used])], plan.centres[used]
            if centre != centre:
                key = 1 << (int(value) + 1 if value == value else 0)
            else:
                key = _key_of(value, centre)
                key += (_LOWEST - key) * (value != value)  # a branch would be mispredicted
                has_missing |= value != value
            keys[row, _FIXED_PLANES + used] = key
    return has_missing


@inlined
def _step(batch: Any, row: int, at: int, is_plain: bool) -> int:
    trees, plan, rows, keys = batch
    step = plan.steps[unsigned(at)]
    link, bound = signed(step["link"]), signed(step["key"])
    plane = (link >> _FLAG_BITS) & ((1 << plan.plane_bits) - 1)
    key = signed(keys[unsigned(row), unsigned(plane)])
    is_right = key > bound
    if not is_plain:
        on_levels = link & _ON_LEVELS != 0
        is_right |= (key == _LOWEST) & (link & _MISSING_RIGHT != 0)
        is_right = (on_levels & (key & bound != 0)) | (is_right & (not on_levels))
    if key == bound:
        node = trees.nodes[unsigned(at)]
        is_right = goes_right(node, rows[unsigned(row), unsigned(node["column"])], trees.level_sets)
    return at + (link >> (plan.plane_bits + _FLAG_BITS)) + is_right


@inlined
def _march_batch(batch: Any, count: int, leaves: NDArray[np.int64], is_plain: bool) -> None:
    """Turn each row's first node into its row of values. Every few steps, arrivals fall out."""
    moving, reached, steps = stack_integers(_BATCH), stack_integers(_BATCH), batch[1].steps
    for row in range(count):
        moving[row], reached[row] = row, leaves[row]
    while count:
        for _ in range(_STEPS_PER_PASS):
            for i in range(count):
                reached[i] = _step(batch, moving[i], reached[i], is_plain)
        n_stepped, count = count, 0
        for i in range(n_stepped):
            row, at = moving[i], reached[i]
            leaves[unsigned(row)] = steps[unsigned(at)]["key"]
            moving[unsigned(count)], reached[unsigned(count)] = row, at
            count += steps[unsigned(at)]["link"] != _LEAF_PLANE


@kernel
def _march(
    trees: Trees,
    plan: MarchPlan,
    rows: NDArray[np.float64],
    keys: NDArray[np.int32],
    crowns: Program,
    positions: NDArray[np.uint8],  # (n_trees, any): in the crowns, from column `offset`
    offset: int,
    scores: NDArray[np.float64],
) -> None:
    is_plain = not _fill_keys(plan, rows, keys) and len(trees.level_sets) == 0
    leaves, values = stack_integers(_BATCH), trees.values
    for tree in range(len(trees.outputs)):
        first = unsigned(trees.outputs[tree])
        for start in range(0, len(rows), _BATCH):
            count, batch = min(_BATCH, len(rows) - start), (trees, plan, rows[start:], keys[start:])
            nodes = crowns.values[0, crowns.leaf_starts[tree] :]
            reached = positions[tree, offset + start :]
            for row in range(count):
                leaves[row] = int(nodes[reached[row]])
            if is_plain:  # two copies, so that the usual one is spared the flags
                _march_batch(batch, count, leaves, True)
            else:
                _march_batch(batch, count, leaves, False)
            totals = scores[start:]
            for row in range(count):
                leaf = unsigned(leaves[row])
                if values.shape[1] == 1:
                    totals[row, first] += values[leaf, 0]
                elif values.shape[1] == 2:
                    totals[row, first] += values[leaf, 0]
                    totals[row, first + unsigned(1)] += values[leaf, 1]
                elif leaf < plan.n_pure:
                    totals[row, first + leaf] += 1
                else:
                    for output in range(unsigned(values.shape[1])):
                        totals[row, first + output] += values[leaf, output]


def march(
    trees: Trees, route: Route, matrix: Matrix, span: tuple[int, int], scores: NDArray[np.float64]
) -> None:
    """Add the trees' leaves to the scores of a span of rows. An unseen level counts as missing."""
    (crowns, plan), rows = route, matrix.dense(slice(*span))
    positions = sweep_to_leaves(crowns, matrix, span)
    n_planes = _FIXED_PLANES + len(plan.columns)
    # Each tree reads all the keys, so they should stay in cache; unless fetching trees costs more.
    key_bytes = max(_KEY_BYTES, _KEYS_PER_TREE * plan.steps.nbytes // trees.n_trees)
    n_rows = key_bytes // (4 * n_planes) + 1
    keys = np.empty((min(n_rows, len(rows)), n_planes), np.int32)
    for start, stop in spans(len(rows), n_rows):
        own = slice(start, stop)
        _march(trees, plan, rows[own], keys, crowns.program, positions, start, scores[own])
