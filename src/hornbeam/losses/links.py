"""From raw scores to means and probabilities."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.elementary import exp
from hornbeam.runtime.jit import kernel


class Link(StrEnum):
    IDENTITY = "identity"
    LOG = "log"
    LOGIT = "logit"
    SOFTMAX = "softmax"
    SHARES = "shares"  # the scores are the probabilities of the classes


@kernel
def _fill_probabilities(scores: NDArray[np.float64], out: NDArray[np.float64]) -> None:
    if scores.shape[1] == 1:
        for row in range(len(scores)):
            odds = exp(scores[row, 0])
            out[row, 0], out[row, 1] = 1 / (1 + odds), odds / (1 + odds)
        return
    for row in range(len(scores)):
        largest, total = -np.inf, 0.0
        for output in range(scores.shape[1]):
            largest = max(largest, scores[row, output])
        for output in range(scores.shape[1]):
            out[row, output] = exp(scores[row, output] - largest)
        for output in range(scores.shape[1]):
            total += out[row, output]
        for output in range(scores.shape[1]):
            out[row, output] /= total


def probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """A column for each class, from a score for each, or from the log-odds of the second of two.

    >>> probabilities(np.log([[3.0]]))
    array([[0.25, 0.75]])
    """
    out = np.empty((len(scores), max(scores.shape[1], 2)))
    _fill_probabilities(np.ascontiguousarray(scores), out)
    return out
