"""A table as ranks: each cell becomes its place among its column's distinct values.

Nothing is lost, so every threshold can still be tried. Rank 0 is for missing values, and a
category's level i has rank i + 1. A rank takes one, two or four bytes, as its column needs.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import WORD_LANES, bits_of
from hornbeam.runtime.memory import require_memory, signed, unsigned
from hornbeam.runtime.packed import SLACK_BYTES, read_four
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import Team
from hornbeam.tree.ranked.uncommon import list_uncommon

MISSING = 0
NOT_CATEGORY = -1

FEATURE = np.dtype(
    [
        ("column", np.int64),  # in the matrix
        ("category", np.int64),  # its place among the categories, or NOT_CATEGORY
        ("n_ranks", np.int64),  # the missing one included
        ("first_value", np.int64),  # in `Ranks.values`
        ("is_narrow", np.bool_),  # a number with none missing, whose ranks fit in a byte
        ("width", np.int64),  # in bytes
        ("by_column", np.int64),  # where its first rank is in `Ranks.packed`
        ("by_row", np.int64),
        ("common", np.int64),  # the rank that `Ranks.uncommon` leaves out
        ("first_listed", np.int64),
        ("n_listed", np.int64),  # or NOT_LISTED
    ],
    align=True,
)

# A small node's rows lie far apart. In a table too large for the cache, and narrow enough that
# its features share cache lines, it is cheaper to fetch them from a second copy, kept by row.
_CACHE_BYTES = 2**20
_MAX_ROW_BYTES = 512
_SCATTERED = 64  # rows of the table for each row of such a node
_ROWS_WORTH_A_THREAD = 4_000
_PIECE_ROWS = 4_096


class Ranks(NamedTuple):
    features: NDArray[np.void]  # FEATURE
    packed: NDArray[np.uint8]
    values: NDArray[np.float64]  # for each feature, the value of each rank
    uncommon: NDArray[np.int64]
    n_rows: int
    row_bytes: int  # 0 if there is no copy by row


Cursor = tuple[int, int, int]  # where a feature's ranks start, how far apart they are, their mask


@inlined
def cursor_for(ranks: Ranks, feature: Any, n_node_rows: int) -> Cursor:
    mask = (1 << (8 * feature["width"])) - 1
    if ranks.row_bytes > 0 and n_node_rows * _SCATTERED < ranks.n_rows:
        return feature["by_row"], ranks.row_bytes, mask
    return feature["by_column"], feature["width"], mask


@inlined
def rank_at(packed: NDArray[np.uint8], cursor: Cursor, row: int) -> int:
    return read_four(packed, cursor[0] + cursor[1] * signed(row)) & cursor[2]


@kernel
def _number_distinct(
    column: NDArray[np.float64],
    slots: NDArray[np.uint32],  # a hash table of zeros, a power of two long
    numbers: NDArray[np.uint32],
    values: NDArray[np.float64],
) -> int:
    """Number the values from 1 as they first appear, so that only distinct ones need sorting."""
    count, mask = 0, unsigned(len(slots) - 1)
    for row in range(len(column)):
        value = column[row] + 0.0  # which makes −0 into 0
        if value != value:
            numbers[row] = MISSING
            continue
        slot = unsigned(draw(0, bits_of(value))) & mask
        while slots[slot] and values[slots[slot]] != value:
            slot = (slot + unsigned(1)) & mask
        if not slots[slot]:
            count += 1
            slots[slot], values[count] = count, value
        numbers[row] = slots[slot]
    return count


@kernel
def _renumber(
    numbers: NDArray[np.uint32], order: NDArray[np.intp], ranks: NDArray[np.uint32]
) -> None:
    ranks[MISSING] = MISSING
    for rank in range(len(order)):
        ranks[unsigned(order[rank] + 1)] = rank + 1
    for row in range(len(numbers)):
        numbers[row] = ranks[numbers[row]]


def rank_column(column: NDArray[np.floating]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Each cell's rank, and each rank's value.

    >>> rank_column(np.array([7.5, np.nan, -1, 7.5]))
    (array([2, 0, 1, 2], dtype=uint8), array([ nan, -1. ,  7.5]))
    """
    slots = np.zeros(1 << (3 * len(column) // 2).bit_length(), np.uint32)
    ranks, values = np.empty(len(column), np.uint32), np.empty(len(column) + 1)
    count = _number_distinct(column.astype(np.float64), slots, ranks, values)
    distinct = values[1 : count + 1]
    order = distinct.argsort()
    _renumber(ranks, order, slots)
    values[MISSING], distinct[:] = np.nan, distinct[order]
    return ranks.astype(np.min_scalar_type(count), copy=False), values[: count + 1].copy()


def _rank_feature(matrix: Matrix, column: int, n_levels: int) -> tuple[NDArray[Any], NDArray[Any]]:
    if n_levels:
        return np.fmax(matrix.loose[column] + 1, 0).astype(np.uint8), np.zeros(n_levels + 1)
    if column in matrix.loose:
        return rank_column(matrix.loose[column])
    if not matrix.is_sparse:
        return rank_column(matrix.base[:, column])
    stored = slice(*matrix.base.indptr[column : column + 2])
    entries, values = rank_column(np.append(matrix.base.data[stored], 0.0))
    ranks = np.full(matrix.n_rows, entries[-1])
    ranks[matrix.base.indices[stored]] = entries[:-1]
    return ranks, values


@kernel
def _copy_by_row(ranks: Ranks, span: tuple[int, int]) -> None:
    packed = ranks.packed
    for feature in ranks.features:
        width = feature["width"]
        for byte in range(width):
            source, target = feature["by_column"] + byte, feature["by_row"] + byte
            for row in range(span[0], span[1]):
                value = packed[unsigned(source + row * width)]
                packed[unsigned(target + row * ranks.row_bytes)] = value


def build_ranks(matrix: Matrix, n_levels: Mapping[int, int], team: Team) -> Ranks:
    """`n_levels` has the columns to use, with 0 for a numeric one."""
    n_rows, columns = matrix.n_rows, list(n_levels.items())
    what = f"The ranks of {n_rows:,} rows by {len(columns):,} columns"
    if matrix.is_sparse:
        most_ranks = np.diff(matrix.base.indptr) + 2
        require_memory(2 * n_rows * int((1 + (most_ranks > 256)).sum()), what)
    else:
        require_memory(20 * n_rows * len(columns), what)  # if every value is distinct
    ranker = team if n_rows >= _ROWS_WORTH_A_THREAD else Team(1)
    ranked = ranker.map(lambda job, _: _rank_feature(matrix, *job), columns)

    features = np.zeros(len(columns), FEATURE)
    features["column"] = list(n_levels)
    is_category = np.array(list(n_levels.values())) > 0
    features["category"] = np.where(is_category, np.cumsum(is_category) - 1, NOT_CATEGORY)
    features["n_ranks"] = counts = np.array([len(values) for _, values in ranked])
    features["first_value"] = np.cumsum(counts) - counts
    features["width"] = widths = np.array([each.itemsize for each, _ in ranked])
    features["is_narrow"] = ~is_category & (widths == 1) & [each.all() for each, _ in ranked]
    places, row_bytes = np.cumsum(widths) - widths, int(widths.sum())
    size = n_rows * row_bytes
    features["by_column"], features["by_row"] = n_rows * places, size + places
    has_copy = size > _CACHE_BYTES and row_bytes <= _MAX_ROW_BYTES

    packed = np.zeros(size * (1 + has_copy) + SLACK_BYTES, np.uint8)
    np.concatenate([each.view(np.uint8) for each, _ in ranked], out=packed[:size])
    values = np.concatenate(
        [*(values for _, values in ranked), np.zeros(WORD_LANES)]
    )  # vectors overrun
    uncommon = list_uncommon(features, packed, n_rows)
    ranks = Ranks(features, packed, values, uncommon, n_rows, row_bytes * has_copy)
    if has_copy:
        team.map(lambda span, _: _copy_by_row(ranks, span), spans(n_rows, _PIECE_ROWS))
    return ranks
