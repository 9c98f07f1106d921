"""Cost-complexity pruning (Breiman and others, 1984)."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import kernel

_CUT_OFF = -1
_ROUNDING = 1e-8  # at exactly its own price, a branch is cut


@kernel
def _prune(
    nodes: NDArray[np.void], alpha: float, savings: NDArray[np.float64], places: NDArray[np.int64]
) -> int:
    for index in range(len(nodes) - 1, -1, -1):
        node, left = nodes[index], nodes[index]["child"]
        saving = node["gain"] / nodes[0]["weight"] - alpha + savings[left] + savings[left + 1]
        if left and saving > _ROUNDING * alpha:
            savings[index] = saving
        else:
            node["child"] = 0

    places[0] = n_kept = 0
    for index in range(len(nodes)):
        if places[index] != _CUT_OFF:
            places[index], left = n_kept, nodes[index]["child"]
            n_kept += 1
            if left:
                places[left] = places[left + 1] = 0
    for index in range(len(nodes)):
        if places[index] != _CUT_OFF:
            nodes[index]["child"] = places[nodes[index]["child"]]
            nodes[places[index]] = nodes[index]
    return n_kept


def prune(nodes: NDArray[np.void], alpha: float) -> int:
    """Move to the front the subtree with the least impurity + alpha × leaves; count its nodes."""
    return _prune(nodes, alpha, np.zeros(len(nodes) + 1), np.full(len(nodes), _CUT_OFF))
