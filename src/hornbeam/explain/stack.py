"""What `quadrature` keeps while it goes through a tree, depth first, with a block of rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.explain.survey import Floats, Integers, Survey
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.runtime.memory import aligned_zeros

LANES = 2 * WORD_LANES
MAX_OUTPUTS = 63  # at once: each has a bit in a word
MAX_POINTS = 16  # at once, so that a very deep tree's stack stays small
NONE = -1
LEFT, RIGHT, DONE = range(3)

_SPLIT = np.dtype(
    [
        ("node", np.int64),
        ("step", np.int64),  # the branch to take next
        ("earlier", np.int64),  # the depth of the last split above on the same column, or NONE
        ("passed", np.float64),  # q
        ("left", np.float64),  # r
        ("right", np.float64),
    ]
)


class Stack(NamedTuple):
    """One thread's scratch for a block of rows. Most of it has an entry for each depth."""

    splits: NDArray[np.void]
    latest: Integers  # (n_columns,): the depth of the path's last split on each, or NONE
    known: Floats  # (depth, n_points)
    slopes: Floats  # (depth, n_points): known′
    leans: Floats  # (depth, n_rows)
    reach: Floats  # (depth, n_points × n_rows), times the rule's weights
    means: Floats  # (2 + depth × n_outputs, n_points × n_rows): two leaves, then finished branches
    outputs: Integers  # by finished branch: a bit for each output that is not 0 all through it


def new_stack(survey: Survey, n_columns: int, n_outputs: int, n_rows: int) -> Stack:
    depth, n_points = survey.depth + 1, min(int(survey.n_points.max(initial=1)), MAX_POINTS)
    return Stack(
        np.zeros(depth, _SPLIT),
        np.full(n_columns, NONE, np.int64),
        aligned_zeros((depth, padded(n_points, WORD_LANES)), np.float64),
        aligned_zeros((depth, padded(n_points, WORD_LANES)), np.float64),
        aligned_zeros((depth, n_rows), np.float64),
        aligned_zeros((depth, n_points * n_rows), np.float64),
        aligned_zeros((2 + depth * n_outputs, n_points * n_rows), np.float64),
        np.empty(depth, np.int64),
    )
