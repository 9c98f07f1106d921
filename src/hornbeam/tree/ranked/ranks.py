"""A table as ranks: each cell becomes its place among its column's distinct values.

Nothing is lost, so every threshold can still be tried. Rank 0 is for missing values, and a
category's level i has rank i + 1. A rank takes one, two or four bytes, as its column needs.
A feature that is mostly one rank lists its other cells (`uncommon`), and a *thin* one, which is a
nearly empty column of a sparse matrix, has only that list.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import WORD_LANES, count_true, lane_numbers, load, repeat
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.packed import read_four

MISSING = 0
NOT_CATEGORY = NOT_LISTED = -1
THIN = 0  # in place of a width

FEATURE = np.dtype(
    [
        ("column", np.int64),  # in the matrix
        ("category", np.int64),  # its place among the categories, or NOT_CATEGORY
        ("n_ranks", np.int64),  # the missing one included
        ("first_value", np.int64),  # in `Ranks.values`
        ("has_missing", np.bool_),
        ("is_narrow", np.bool_),  # a number with none missing, whose ranks are packed in a byte
        ("width", np.int64),  # in bytes
        ("by_column", np.int64),  # where its first rank is in `Ranks.packed`
        ("by_row", np.int64),
        ("common", np.int64),  # the rank that `Ranks.uncommon` leaves out
        ("first_listed", np.int64),
        ("n_listed", np.int64),  # or NOT_LISTED
    ],
    align=True,
)

_SCATTERED = 64  # rows of the table for each row of a node that is best read from the copy by row


class Ranks(NamedTuple):
    features: NDArray[np.void]  # FEATURE
    packed: NDArray[np.uint8]
    values: NDArray[np.float64]  # for each feature, the value of each rank
    uncommon: NDArray[np.int64]  # for each feature, an `entry_of` rank and row, by row
    n_rows: int
    row_bytes: int  # 0 if there is no copy by row


# Some bytes, where a feature's ranks start in them, how far apart they are, and their mask.
Cursor = tuple[NDArray[np.uint8], int, int, int]


@inlined
def cursor_for(ranks: Ranks, feature: Any, n_node_rows: int) -> Cursor:
    """For any feature but a thin one."""
    mask = (1 << (8 * feature["width"])) - 1
    if ranks.row_bytes > 0 and n_node_rows * _SCATTERED < ranks.n_rows:
        return ranks.packed, feature["by_row"], ranks.row_bytes, mask
    return ranks.packed, feature["by_column"], feature["width"], mask


@inlined
def rank_at(cursor: Cursor, row: int) -> int:
    packed, start, stride, mask = cursor
    return read_four(packed, start + stride * signed(row)) & mask


@inlined
def put_rank(packed: NDArray[np.uint8], at: int, rank: int) -> None:
    """It writes four bytes, so narrower ranks must be put in order."""
    packed[unsigned(at)], packed[unsigned(at + 1)] = rank, rank >> 8
    packed[unsigned(at + 2)], packed[unsigned(at + 3)] = rank >> 16, rank >> 24


@inlined
def last_rank_within(values: NDArray[np.float64], low: int, high: int, threshold: float) -> int:
    """The highest rank under `high` whose value is at most `threshold`, as that of `low` is."""
    count = high - low
    while count > WORD_LANES:
        low += (count // 2) * (values[unsigned(low + count // 2)] <= threshold)
        count -= count // 2
    is_candidate = lane_numbers(repeat(0, WORD_LANES)) < count
    return low + count_true(is_candidate & (load(values, low, WORD_LANES) <= threshold)) - 1
