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
from hornbeam.runtime.team import Board

_ABREAST = 8  # classes summed in one pass over the rows


class Joint(NamedTuple):
    scores: Floats  # (n_outputs, n_rows)
    derivatives: Floats  # (n_outputs, 2 * n_rows): a gradient and a hessian for each
    projected: Floats  # (2 * n_rows,): the grower's
    leaf_of_row: NDArray[np.uint32]  # the grower's
    training_rows: NDArray[np.uint32]
    sums: Floats  # (max_leaves, n_outputs, 2): scratch


class StepRules(NamedTuple):
    penalty: float
    max_step: float
    rate: float


@inlined
def limited(step: float, rules: StepRules) -> float:
    """The part of a Newton step that is taken."""
    return rules.rate * min(max(step, -rules.max_step), rules.max_step)


def new_joint(
    objective: Objective,
    scores: Floats,
    projected: Floats,
    leaf_of_row: NDArray[np.uint32],
    max_leaves: int,
) -> Joint:
    n_outputs, n_rows = scores.shape
    require_memory(2 * scores.nbytes, f"The gradients of {n_outputs:,} classes")
    return Joint(
        scores,
        np.empty((n_outputs, 2 * n_rows)),
        projected,
        leaf_of_row,
        np.flatnonzero(objective.training_weights()).astype(np.uint32),
        np.empty((max_leaves, n_outputs, 2)),
    )


def derive_jointly(objective: Objective, board: Board, joint: Joint, seed: int) -> None:
    for output, pairs in enumerate(joint.derivatives):
        objective.derive(board, joint.scores, output, pairs)
    project(joint, seed)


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
        part = (uniform(seed, output) - mean) / (2 * np.sqrt(square))
        pairs = joint.derivatives[output]
        for row in range(len(out) // 2):
            out[2 * row] += part * pairs[2 * row]
            out[2 * row + 1] += part * part * pairs[2 * row + 1]


@inlined
def sum_leaves(joint: Joint, sums: Floats) -> None:
    n_outputs, n_words = joint.derivatives.shape
    sums[:] = 0.0
    for first in range(0, n_outputs, _ABREAST):
        for i in range(len(joint.training_rows)):
            row = joint.training_rows[i]
            at = 2 * n_outputs * joint.leaf_of_row[row]
            for output in range(first, min(first + _ABREAST, n_outputs)):
                pair = load(joint.derivatives, output * n_words + 2 * row, 2)
                store(sums, at + 2 * output, load(sums, at + 2 * output, 2) + pair)


@inlined
def write_steps(sums: Floats, rules: StepRules, steps: Floats) -> None:
    """Each class's Newton step in each leaf."""
    for leaf in range(len(steps)):
        for output in range(steps.shape[1]):
            step = -sums[leaf, output, 0] / (sums[leaf, output, 1] + rules.penalty)
            steps[leaf, output] = limited(step, rules)


@kernel
def take_joint_steps(joint: Joint, rules: StepRules, steps: Floats) -> None:
    """Write the steps of the last tree's leaves, and add them to the scores."""
    sums, scores, leaf_of_row = joint.sums[: len(steps)], joint.scores, joint.leaf_of_row
    sum_leaves(joint, sums)
    write_steps(sums, rules, steps)
    for output in range(len(scores)):
        for row in range(unsigned(len(leaf_of_row))):
            scores[output, row] += steps[leaf_of_row[row], output]
