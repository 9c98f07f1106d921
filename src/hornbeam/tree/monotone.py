"""Keeping a tree monotone when its leaves are given new values after it has grown."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.tree.format import LEAF, Trees


def clip_to_monotone(tree: Trees, values: NDArray[np.float64], signs: NDArray[np.int8]) -> None:
    """Clip one tree's leaf `values`, in place, so that it obeys the sign of each column.

    As in growth, the two sides of a constrained split are parted at the middle of their means.
    """
    columns, children, covers = (tree.nodes[name].tolist() for name in ("column", "child", "cover"))
    means = [0.0] * len(columns)
    for node in reversed(range(len(columns))):
        left = children[node]
        if columns[node] == LEAF:
            means[node] = values[left]
        else:
            share = covers[left] / (covers[left] + covers[left + 1])
            means[node] = share * means[left] + (1 - share) * means[left + 1]

    bounds = [(-np.inf, np.inf)] * len(columns)
    for node, (column, left) in enumerate(zip(columns, children, strict=True)):
        lower, upper = bounds[node]
        if column == LEAF:
            values[left] = min(max(values[left], lower), upper)
        elif signs[column]:
            middle = min(max((means[left] + means[left + 1]) / 2, lower), upper)
            bounds[left : left + 2] = [(lower, middle), (middle, upper)][:: signs[column]]
        else:
            bounds[left : left + 2] = [(lower, upper)] * 2
