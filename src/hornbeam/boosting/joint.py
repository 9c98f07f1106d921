"""One tree for all the classes, with a step for each class in every leaf.

The tree is grown for the loss along one random direction among the classes' scores, so it costs
no more than a tree for a single class. Over many rounds every direction gets its turn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import load, store
from hornbeam.runtime.memory import require_memory, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.grower import Grower

_ABREAST = 8  # classes summed in one pass over the rows


class Joint(NamedTuple):
    scores: Floats  # (n_outputs, n_rows)
    derivatives: Floats  # (n_outputs, 2 * n_rows): a gradient and a hessian for each
    projected: Floats  # (2 * n_rows,): the grower's
    leaf_of_row: NDArray[np.uint32]  # the grower's
    training_rows: NDArray[np.uint32]
    sums: Floats  # (max_leaves, n_outputs, 2): scratch
    penalty: float
    max_step: float
    rate: float


def new_joint(objective: Objective, scores: Floats, grower: Grower, *rules: float) -> Joint:
    n_outputs, n_rows = scores.shape
    require_memory(2 * scores.nbytes, f"The gradients of {n_outputs:,} classes")
    return Joint(
        scores,
        np.empty((n_outputs, 2 * n_rows)),
        grower.derivatives,
        grower.leaf_of_row,
        np.flatnonzero(objective.training_weights()).astype(np.uint32),
        np.empty((len(grower.out.values), n_outputs, 2)),
        *map(float, rules),
    )


@kernel
def project(joint: Joint, seed: int) -> None:
    """The derivatives along a new direction, whose parts have mean 0 and mean square ¼."""
    n_outputs, out, seed = len(joint.scores), joint.projected, ~seed  # the tree has the other seed
    mean = square = 0.0
    for output in range(n_outputs):
        mean += uniform(seed, output) / n_outputs
    for output in range(n_outputs):
        square += (uniform(seed, output) - mean) ** 2 / n_outputs
    out[:] = 0.0
    for output in range(n_outputs):
        part, pairs = (
            (uniform(seed, output) - mean) / (2 * np.sqrt(square)),
            joint.derivatives[output],
        )
        for row in range(len(out) // 2):
            out[2 * row] += part * pairs[2 * row]
            out[2 * row + 1] += part * part * pairs[2 * row + 1]


@inlined
def _sum_leaves(joint: Joint, sums: Floats) -> None:
    n_outputs, n_words = joint.derivatives.shape
    sums[:] = 0.0
    for first in range(0, n_outputs, _ABREAST):
        for i in range(len(joint.training_rows)):
            row = joint.training_rows[i]
            at = 2 * n_outputs * joint.leaf_of_row[row]
            for output in range(first, min(first + _ABREAST, n_outputs)):
                pair = load(joint.derivatives, output * n_words + 2 * row, 2)
                store(sums, at + 2 * output, load(sums, at + 2 * output, 2) + pair)


@kernel
def take_joint_steps(joint: Joint, steps: Floats) -> None:
    """Write each class's Newton step in each leaf of the last tree, and add them to the scores."""
    sums, scores, leaf_of_row = joint.sums[: len(steps)], joint.scores, joint.leaf_of_row
    _sum_leaves(joint, sums)
    for output in range(len(scores)):
        for leaf in range(len(steps)):
            step = -sums[leaf, output, 0] / (sums[leaf, output, 1] + joint.penalty)
            steps[leaf, output] = joint.rate * min(max(step, -joint.max_step), joint.max_step)
        for row in range(unsigned(len(leaf_of_row))):
            scores[output, row] += steps[leaf_of_row[row], output]
