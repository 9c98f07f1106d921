"""Prediction for many rows: every split is applied to a whole block at once, with no branch.

That visits each node for each row, but a vector instruction handles up to 64 rows, and nothing is
mispredicted. `sweep_plan` explains planes, steps and positions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import REGISTER_BYTES, Lanes, load, repeat, store, where
from hornbeam.runtime.memory import aligned_zeros, unsigned
from hornbeam.tree.sweep_plan import Program, SweepPlan

_LANES = REGISTER_BYTES
BLOCK = 4 * _LANES  # rows whose positions stay in registers
_GROUP = 4  # trees


@inlined
def _take_step(step: Any, planes: NDArray[np.uint8], at: int, positions: Lanes) -> Lanes:
    tested = (load(planes, at, _LANES) - step["shift"]) & step["mask"]
    return where(
        (positions == step["source"]) & (tested > step["limit"]), step["target"], positions
    )


@inlined
def _fill_planes(
    program: Program, binned: NDArray[np.uint8], start: int, planes: NDArray[np.uint8]
) -> None:
    for plane in range(len(binned)):
        for at in range(0, BLOCK, _LANES):
            store(planes[plane], at, load(binned[plane], start + at, _LANES))
    for plane in range(len(program.bit_planes)):
        source, eighth = program.bit_planes[plane, 0], program.bit_planes[plane, 1]
        bins, bits = planes[source], planes[len(binned) + plane]
        for at in range(0, BLOCK, _LANES):
            bit = load(bins, at, _LANES) - 8 * eighth
            store(bits, at, where(bit < 8, 1 << (bit & 7), 0))


@inlined
def _find_leaves(
    program: Program, tree: int, planes: NDArray[np.uint8], positions: NDArray[np.uint8]
) -> None:
    steps, starts = program.steps, program.step_starts
    a = b = c = d = repeat(np.uint8(0), _LANES)
    for index in range(unsigned(starts[tree]), unsigned(starts[tree + 1])):
        step = steps[index]
        at = step["plane"] * BLOCK
        a = _take_step(step, planes, at, a)
        b = _take_step(step, planes, at + _LANES, b)
        c = _take_step(step, planes, at + 2 * _LANES, c)
        d = _take_step(step, planes, at + 3 * _LANES, d)
    for quarter, lanes in enumerate((a, b, c, d)):
        store(positions, quarter * _LANES, lanes)


@inlined
def _add_leaves(
    program: Program, trees: NDArray[np.int64], at: NDArray[np.uint8], sums: NDArray[np.float64]
) -> None:
    """Add trees in order, given their positions. Four of one output share a pass over its sums."""
    outputs, starts = program.outputs, program.leaf_starts
    for output in range(len(program.values)):
        values = program.values[output]
        if len(trees) == _GROUP and outputs[trees[0]] == outputs[trees[-1]]:
            a, b = values[starts[trees[0]] :], values[starts[trees[1]] :]
            c, d = values[starts[trees[2]] :], values[starts[trees[3]] :]
            totals = sums[outputs[trees[0]] + output]
            for row in range(BLOCK):
                total = totals[row] + a[at[row]] + b[at[BLOCK + row]]
                totals[row] = total + c[at[2 * BLOCK + row]] + d[at[3 * BLOCK + row]]
            continue
        for i, tree in enumerate(trees):
            leaves, totals = values[starts[tree] :], sums[outputs[tree] + output]
            for row in range(BLOCK):
                totals[row] += leaves[at[unsigned(i * BLOCK + row)]]


@kernel
def _sweep(
    program: Program,
    binned: NDArray[np.uint8],  # (n_binned_planes, rows padded to whole blocks)
    planes: NDArray[np.uint8],  # (n_planes, BLOCK): scratch
    positions: NDArray[np.uint8],  # (_GROUP * BLOCK,): scratch
    sums: NDArray[np.float64],  # (n_outputs, BLOCK): scratch
    scores: NDArray[np.float64],  # (n_rows, n_outputs), added to
    reached: NDArray[np.uint8],  # (n_trees, padded rows) to note positions instead, or empty
) -> None:
    for start in range(0, len(scores), BLOCK):
        _fill_planes(program, binned, start, planes)
        block = scores[start : start + BLOCK]
        for row in range(len(block)):
            for output in range(len(sums)):
                sums[output, row] = block[row, output]

        for first in range(0, len(program.order), _GROUP):
            trees = program.order[first : first + _GROUP]
            for i, tree in enumerate(trees):
                out = reached[tree, start:] if len(reached) else positions[i * BLOCK :]
                _find_leaves(program, tree, planes, out)
            if not len(reached):
                _add_leaves(program, trees, positions, sums)

        for row in range(len(block)):
            for output in range(len(sums)):
                block[row, output] = sums[output, row]


def _run(
    plan: SweepPlan,
    matrix: Matrix,
    span: tuple[int, int],
    scores: NDArray[np.float64],
    n_noted: int,
) -> NDArray[np.uint8]:
    n_rows = padded(len(scores), BLOCK)
    binned = np.zeros((plan.n_binned_planes, n_rows), np.uint8)
    plan.binner.fill(matrix, span, binned, 0)
    n_planes = plan.n_binned_planes + len(plan.program.bit_planes)
    planes = aligned_zeros((n_planes, BLOCK), np.uint8)
    positions = aligned_zeros((_GROUP * BLOCK,), np.uint8)
    sums = aligned_zeros((scores.shape[1], BLOCK), np.float64)
    reached = np.empty((n_noted, n_rows), np.uint8)
    _sweep(plan.program, binned, planes, positions, sums, scores, reached)
    return reached


def sweep(
    plan: SweepPlan, matrix: Matrix, span: tuple[int, int], scores: NDArray[np.float64]
) -> None:
    """Add the trees' leaves to the scores of a span of rows. An unseen level counts as missing."""
    _run(plan, matrix, span, scores, 0)


def sweep_to_leaves(plan: SweepPlan, matrix: Matrix, span: tuple[int, int]) -> NDArray[np.uint8]:
    """For each tree, the position of each row's leaf."""
    return _run(plan, matrix, span, np.empty((span[1] - span[0], 0)), len(plan.program.outputs))
