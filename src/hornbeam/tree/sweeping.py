"""Prediction for many rows: every split is applied to a whole block at once, with no branch.

That visits each node for each row, but a vector instruction handles up to 64 rows, and nothing is
mispredicted. `sweep_plan` explains planes, steps and positions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import REGISTER_BYTES, Lanes, load, repeat, store, where
from hornbeam.runtime.memory import aligned_zeros, unsigned
from hornbeam.tree.sweep_plan import Program, SweepPlan

_LANES = REGISTER_BYTES
BLOCK = 4 * _LANES  # rows whose positions stay in registers


@inlined
def _take_step(step: Any, planes: NDArray[np.uint8], at: int, positions: Lanes) -> Lanes:
    tested = (load(planes, at, _LANES) - step["shift"]) & step["mask"]
    return where(
        (positions == step["source"]) & (tested > step["limit"]), step["target"], positions
    )


@kernel
def _sweep(
    program: Program,
    binned: NDArray[np.uint8],  # (n_binned_planes, rows padded to whole blocks)
    planes: NDArray[np.uint8],  # (n_planes + 1, BLOCK): scratch, with positions last
    sums: NDArray[np.float64],  # (n_outputs, BLOCK): scratch
    scores: NDArray[np.float64],  # (n_rows, n_outputs), added to
    reached: NDArray[
        np.uint8
    ],  # (n_trees, padded rows) to note positions and add nothing, or empty
) -> None:
    steps, step_starts, values, leaf_starts, outputs, bit_planes = program
    positions = planes[len(planes) - 1]
    for start in range(0, len(scores), BLOCK):
        block = scores[start : start + BLOCK]
        for plane in range(len(binned)):
            for at in range(0, BLOCK, _LANES):
                store(planes[plane], at, load(binned[plane], start + at, _LANES))
        for plane in range(len(bit_planes)):
            bins, bits = planes[bit_planes[plane, 0]], planes[len(binned) + plane]
            for at in range(0, BLOCK, _LANES):
                bit = load(bins, at, _LANES) - 8 * bit_planes[plane, 1]
                store(bits, at, where(bit < 8, 1 << (bit & 7), 0))
        for row in range(len(block)):
            for output in range(len(sums)):
                sums[output, row] = block[row, output]

        for tree in range(len(outputs)):
            a = b = c = d = repeat(np.uint8(0), _LANES)
            for index in range(unsigned(step_starts[tree]), unsigned(step_starts[tree + 1])):
                step = steps[index]
                at = step["plane"] * BLOCK
                a = _take_step(step, planes, at, a)
                b = _take_step(step, planes, at + _LANES, b)
                c = _take_step(step, planes, at + 2 * _LANES, c)
                d = _take_step(step, planes, at + 3 * _LANES, d)
            for quarter, lanes in enumerate((a, b, c, d)):
                store(positions, quarter * _LANES, lanes)
                if len(reached):
                    store(reached[tree], start + quarter * _LANES, lanes)
            for output in range(0 if len(reached) else len(values)):
                leaf_values, totals = (
                    values[output, leaf_starts[tree] :],
                    sums[outputs[tree] + output],
                )
                for row in range(BLOCK):
                    totals[row] += leaf_values[positions[row]]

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
    n_planes, n_rows = (
        plan.n_binned_planes + len(plan.program.bit_planes),
        -(-len(scores) // BLOCK) * BLOCK,
    )
    binned, reached = (
        np.zeros((plan.n_binned_planes, n_rows), np.uint8),
        np.empty((n_noted, n_rows), np.uint8),
    )
    plan.binner.fill(matrix, span, binned, 0)
    planes = aligned_zeros((n_planes + 1, BLOCK), np.uint8)
    sums = aligned_zeros((scores.shape[1], BLOCK), np.float64)
    _sweep(plan.program, binned, planes, sums, scores, reached)
    return reached


def sweep(
    plan: SweepPlan, matrix: Matrix, span: tuple[int, int], scores: NDArray[np.float64]
) -> None:
    """Add the trees' leaves to the scores of a span of rows. An unseen level counts as missing."""
    _run(plan, matrix, span, scores, 0)


def sweep_to_leaves(plan: SweepPlan, matrix: Matrix, span: tuple[int, int]) -> NDArray[np.uint8]:
    """For each tree, the position of each row's leaf."""
    return _run(plan, matrix, span, np.empty((span[1] - span[0], 0)), len(plan.program.outputs))
