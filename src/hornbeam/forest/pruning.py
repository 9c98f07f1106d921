"""The prices of a leaf at which cost-complexity pruning cuts a tree back."""

import heapq

import numpy as np
from numpy.typing import NDArray

from hornbeam.estimator.examples import Examples
from hornbeam.forest.problem import Floats


def root_impurity(examples: Examples, criterion: str, value: float) -> float:
    """`value` is the mean or median of a numeric target."""
    weights = examples.weights_or_ones()
    if examples.classes is None:
        errors = np.abs(examples.targets - value)
        return float(np.average(errors ** (1 + (criterion == "squared_error")), weights=weights))
    shares = np.bincount(examples.targets.astype(np.intp), weights) / weights.sum()
    return float(1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))


def pruning_path(nodes: NDArray[np.void], impurity: float) -> tuple[Floats, Floats]:
    """The prices from 0 up, and the tree's impurity at each. `impurity` is the root's.

    Splits fall in groups, each at its mean gain. A split cannot fall before those below it, so it
    takes into its own group any of theirs that would outlast it.
    """
    gains, children = (nodes["gain"] / nodes[0]["weight"]).tolist(), nodes["child"].tolist()
    below = [list[tuple[float, float, int]]() for _ in gains]  # heaps of (−mean, sum, count)
    for index in range(len(gains) - 1, -1, -1):
        if left := children[index]:
            fewer, groups = sorted(below[left : left + 2], key=len)
            for group in fewer:
                heapq.heappush(groups, group)
            gain, count = gains[index], 1
            while groups and -groups[0][0] >= gain / count:
                _, more_gain, more = heapq.heappop(groups)
                gain, count = gain + more_gain, count + more
            heapq.heappush(groups, (-gain / count, gain, count))
            below[index] = groups
    means, sums, _ = np.array([(0.0, 0.0, 0), *sorted(below[0], reverse=True)]).T
    return np.abs(means), np.maximum(impurity - (sums.sum() - np.cumsum(sums)), 0)
