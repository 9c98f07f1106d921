"""Every node's rows are a range of one list, which a split reorders in place.

Each side keeps its order, so that memory is read forward:

    [ 0 2 3 5 7 8 9 ]   →   [ 2 5 9 | 0 3 7 8 ]
        the node              left     right
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.memory import unsigned


@inlined
def partition_rows(
    rows: NDArray[np.uint32],
    spare: NDArray[np.uint32],
    goes_left: Callable[[Any, int, int], int],
    split: Any,
) -> int:
    """Put first the rows for which `goes_left(split, place, row)` is 1, and count them."""
    n_left = 0
    for i in range(len(rows)):  # write to both sides, because a branch here would be a coin toss
        row = rows[i]
        rows[unsigned(n_left)] = spare[unsigned(i - n_left)] = row
        n_left += goes_left(split, i, row)
    for i in range(len(rows) - n_left):
        rows[unsigned(n_left + i)] = spare[i]
    return n_left
