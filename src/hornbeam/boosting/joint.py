"""One tree for all the classes, with a step for each class in every leaf.

The tree is grown for the loss along one random direction among the classes' scores, so it costs
no more than a tree for a single class. Over many rounds every direction gets its turn.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.lanes import load, store
from hornbeam.runtime.memory import require_memory, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.grower import Grower


@kernel
def _project(derivatives: Floats, seed: int, direction: Floats, out: Floats) -> None:
    """The gradient and hessian along a new direction, of mean 0 and mean square ¼."""
    mean = square = 0.0
    for output in range(len(direction)):
        direction[output] = uniform(seed, output)
        mean += direction[output] / len(direction)
    for output in range(len(direction)):
        square += (direction[output] - mean) ** 2 / len(direction)
    out[:] = 0.0
    for output in range(len(direction)):
        share, pairs = (direction[output] - mean) / (2 * np.sqrt(square)), derivatives[output]
        for row in range(len(out) // 2):
            out[2 * row] += share * pairs[2 * row]
            out[2 * row + 1] += share * share * pairs[2 * row + 1]


@kernel
def _sum_leaves(
    derivatives: Floats,  # (n_outputs, 2 * n_rows)
    leaf_of_row: NDArray[np.uint32],
    rows: NDArray[np.uint32],
    sums: Floats,  # (n_leaves, n_outputs, 2), added to
) -> None:
    n_outputs, n_words = derivatives.shape
    for first in range(0, n_outputs, _ABREAST):
        for row in rows:
            at = 2 * n_outputs * leaf_of_row[row]
            for output in range(first, min(first + _ABREAST, n_outputs)):
                pair = load(derivatives, output * n_words + 2 * row, 2)
                store(sums, at + 2 * output, load(sums, at + 2 * output, 2) + pair)


@kernel
def _add_steps(steps: Floats, leaf_of_row: NDArray[np.uint32], scores: Floats) -> None:
    for output in range(len(scores)):
        for row in range(unsigned(len(leaf_of_row))):
            scores[output, row] += steps[leaf_of_row[row], output]


_ABREAST = 8  # classes summed in one pass over the rows


class JointLeaves:
    def __init__(self, objective: Objective, scores: Floats, grower: Grower) -> None:
        self.objective, self.scores, self.grower = objective, scores, grower
        n_outputs, n_rows = scores.shape
        require_memory(2 * scores.nbytes, f"The gradients of {n_outputs:,} classes")
        self._derivatives, self._direction = np.empty((n_outputs, 2 * n_rows)), np.empty(n_outputs)
        self._rows = np.flatnonzero(objective.training_weights()).astype(np.uint32)

    def derive(self, seed: int) -> None:
        """Give the grower its derivatives."""
        for output, pairs in enumerate(self._derivatives):
            self.objective.derive(self.grower.board, self.scores, output, pairs)
        _project(self._derivatives, seed, self._direction, self.grower.derivatives)

    def steps(self, n_leaves: int, penalty: float) -> Floats:
        """Each class's Newton step in each leaf of the last tree, from all the training rows."""
        sums = np.zeros((n_leaves, len(self.scores), 2))
        _sum_leaves(self._derivatives, self.grower.leaf_of_row, self._rows, sums)
        return -sums[..., 0] / (sums[..., 1] + penalty)

    def add(self, steps: Floats) -> None:
        _add_steps(steps, self.grower.leaf_of_row, self.scores)
