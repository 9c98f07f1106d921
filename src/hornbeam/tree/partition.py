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
from hornbeam.runtime.lanes import (
    HAS_COMPRESS,
    WORD_LANES,
    compress,
    count_true,
    lane_numbers,
    load,
    store,
)
from hornbeam.runtime.memory import signed, unsigned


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


@inlined
def _key_goes_left(split: Any, i: int, row: int) -> int:
    keys, lowest, bound = split
    return signed(unsigned(keys[i] - lowest) <= unsigned(bound - lowest))


@inlined
def partition_by_keys(
    rows: NDArray[np.uint32],  # this and the next two have a vector's room after `count`
    count: int,
    spare: NDArray[np.uint32],
    keys: NDArray[np.int32],  # of each place
    lowest: int,
    bound: int,
) -> int:
    """As `partition_rows`, with the keys from `lowest` to `bound` on the left."""
    if not HAS_COMPRESS:
        return partition_rows(rows[:count], spare, _key_goes_left, (keys, lowest, bound))
    n_left, following = 0, load(rows, count, WORD_LANES)  # which whole vectors will overrun
    for at in range(0, count, WORD_LANES):
        lanes, own = load(rows, at, WORD_LANES), load(keys, at, WORD_LANES)
        is_left = (own >= lowest) & (own <= bound) & (lane_numbers(own) < count - at)
        store(rows, n_left, compress(lanes, is_left))
        store(spare, at - n_left, compress(lanes, (own < lowest) | (own > bound)))
        n_left += count_true(is_left)
    for at in range(0, count - n_left, WORD_LANES):
        store(rows, n_left + at, load(spare, at, WORD_LANES))
    store(rows, count, following)
    return n_left
