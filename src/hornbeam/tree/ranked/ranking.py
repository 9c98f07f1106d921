"""From a matrix to its `Ranks`. Threads take blocks of columns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.runtime.memory import require_memory, signed, unsigned
from hornbeam.runtime.packed import SLACK_BYTES, read_four
from hornbeam.runtime.team import Team
from hornbeam.tree.ranked.distinct import Runs, rank_runs
from hornbeam.tree.ranked.ranks import (
    FEATURE,
    MISSING,
    NOT_CATEGORY,
    NOT_LISTED,
    THIN,
    Ranks,
    put_rank,
)
from hornbeam.tree.ranked.sorting import entry_of

# A small node's rows lie far apart. In a table too large for the cache, and narrow enough that
# its features share cache lines, it is cheaper to fetch them from a second copy, kept by row.
_CACHE_BYTES = 2**20
_MAX_ROW_BYTES = 512
_PIECE_ROWS = 4_096
_BLOCK_CELLS = 2**15
_ROWS_PER_LISTED_CELL = 10  # at least
_ROWS_PER_THIN_CELL = 32

Bytes = NDArray[np.uint8]
Features = NDArray[np.void]
Places = NDArray[np.intp]  # of some of the features


class _Block(NamedTuple):
    """Some features' ranks and values, end to end."""

    places: Places
    packed: Bytes
    values: NDArray[np.float64]


@kernel
def _pack(runs: Runs, features: Features, places: Places, packed: Bytes) -> int:
    """Describe each run's feature, and put its ranks after the last one's. Returns their bytes."""
    at = 0
    for run in range(len(places)):
        feature, n_ranks = features[places[run]], runs.firsts[run + 1] - runs.firsts[run]
        width, has_missing = 1 if n_ranks <= 2**8 else 2 if n_ranks <= 2**16 else 4, False
        for rank in runs.ranks[runs.starts[run] : runs.starts[run + 1]]:
            put_rank(packed, at, rank)
            at, has_missing = at + width, has_missing | (rank == MISSING)
        feature["n_ranks"], feature["width"], feature["has_missing"] = n_ranks, width, has_missing
        feature["is_narrow"] = (width == 1) & (not has_missing)
    return at


def _rank_numbers(matrix: Matrix, features: Features, places: Places) -> _Block:
    columns = features["column"][places].tolist()
    cells = np.concatenate([matrix.column(each) for each in columns], dtype=np.float64)
    runs = rank_runs(cells, matrix.n_rows * np.arange(len(places) + 1))
    packed = np.empty(4 * len(cells), np.uint8)
    return _Block(places, packed[: _pack(runs, features, places, packed)].copy(), runs.values)


def _rank_levels(matrix: Matrix, features: Features, place: int) -> _Block:
    ranks = np.fmax(matrix.loose[features["column"][place]] + 1, MISSING).astype(np.uint8)
    return _Block(np.array([place]), ranks, np.zeros(features["n_ranks"][place]))


def _are_thin(matrix: Matrix, columns: NDArray[np.int64]) -> NDArray[np.bool_]:
    are_thin = np.zeros(matrix.n_columns, np.bool_)
    if matrix.is_sparse:
        counts = np.diff(matrix.base.indptr)
        are_thin[: len(counts)] = counts <= matrix.n_rows // _ROWS_PER_THIN_CELL
        are_thin[list(matrix.loose)] = False
    return are_thin[columns]


def _rank_thin(
    matrix: Matrix, features: Features, places: Places
) -> tuple[_Block, NDArray[np.int64]]:
    """Also gives their listed cells. A zero follows each column's entries, to be ranked too."""
    stored = matrix.base[:, features["column"][places]]
    starts = stored.indptr + np.arange(len(places) + 1)
    runs, zeros = rank_runs(np.insert(stored.data, stored.indptr[1:], 0), starts), starts[1:] - 1
    features["n_ranks"][places], features["width"][places] = np.diff(runs.firsts), THIN
    features["has_missing"][places] = np.minimum.reduceat(runs.ranks, starts[:-1]) == MISSING
    features["common"][places] = runs.ranks[zeros]
    features["first_listed"][places] = stored.indptr[:-1]
    features["n_listed"][places] = np.diff(stored.indptr)
    cells = entry_of(np.delete(runs.ranks, zeros).astype(np.int64), stored.indices)
    return _Block(places, np.zeros(0, np.uint8), runs.values), cells


@inlined
def _majority(column: Bytes) -> int:
    """The rank of most of some rows spread over the column, if one has most (Boyer and Moore)."""
    leader, lead = 0, 0
    for row in range(0, len(column), len(column) // 32 + 1):
        leader = leader if lead else signed(column[row])
        lead += 1 if column[row] == leader else -1
    return leader


@kernel
def _list_narrow(
    features: Features, packed: Bytes, n_rows: int, first: int, cells: NDArray[np.int64]
) -> int:
    count, most = 0, n_rows // _ROWS_PER_LISTED_CELL
    for feature in features:
        if not feature["is_narrow"]:
            continue
        column, row, stop = packed[feature["by_column"] :], 0, count
        common = feature["common"] = _majority(column[:n_rows])
        while row < n_rows and stop - count <= most:
            if read_four(column, row) == common * 0x01010101:
                row += 4
                continue
            cells[unsigned(stop)] = entry_of(signed(column[row]), row)
            stop, row = stop + (column[row] != common), row + 1
        if stop - count <= most:
            feature["first_listed"], feature["n_listed"] = first + count, stop - count
            count = stop
    return count


def list_narrow(features: Features, packed: Bytes, n_rows: int, first: int) -> NDArray[np.int64]:
    """The uncommon cells of the narrow features that have few, to be kept from place `first`."""
    room = int(features["is_narrow"].sum()) * (n_rows // _ROWS_PER_LISTED_CELL + 1)
    cells = np.empty(room, np.int64)  # only the pages that are written take memory
    return cells[: _list_narrow(features, packed, n_rows, first, cells)]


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


def _new_features(n_levels: Mapping[int, int]) -> Features:
    """Described in full if they are categories."""
    features, counts = np.zeros(len(n_levels), FEATURE), np.array(list(n_levels.values()))
    features["column"], features["n_ranks"] = list(n_levels), counts + 1
    features["category"] = np.where(counts, np.cumsum(counts > 0) - 1, NOT_CATEGORY)
    features["width"], features["n_listed"] = 1, NOT_LISTED
    return features


def _join(
    features: Features, blocks: list[_Block], thin_cells: NDArray[np.int64], n_rows: int
) -> Ranks:
    """With room for the copy by row, if that is wanted."""
    order = np.concatenate([block.places for block in blocks])
    counts, widths = features["n_ranks"][order], features["width"][order]
    offsets, row_bytes = np.cumsum(widths) - widths, int(widths.sum())
    size = n_rows * row_bytes
    features["first_value"][order] = np.cumsum(counts) - counts
    features["by_column"][order], features["by_row"][order] = n_rows * offsets, size + offsets
    has_copy = size > _CACHE_BYTES and row_bytes <= _MAX_ROW_BYTES

    packed = np.zeros(size * (1 + has_copy) + SLACK_BYTES, np.uint8)
    np.concatenate([block.packed for block in blocks], out=packed[:size])
    overrun = np.zeros(WORD_LANES)  # for vectors
    values = np.concatenate([*(block.values for block in blocks), overrun])
    uncommon = np.append(thin_cells, list_narrow(features, packed, n_rows, len(thin_cells)))
    return Ranks(features, packed, values, uncommon, n_rows, row_bytes * has_copy)


def build_ranks(matrix: Matrix, n_levels: Mapping[int, int], team: Team) -> Ranks:
    """`n_levels` has the columns to use, with 0 for a numeric one."""
    n_rows, features = matrix.n_rows, _new_features(n_levels)
    are_levels = features["category"] != NOT_CATEGORY
    are_thin = _are_thin(matrix, features["column"])
    numbers = np.flatnonzero(~(are_levels | are_thin))
    what = f"The ranks of {n_rows:,} rows by {len(numbers):,} columns"
    n_cells = n_rows * len(numbers)
    require_memory(4 * n_cells + 16 * (matrix.base.nnz if matrix.is_sparse else n_cells), what)

    jobs = [numbers[slice(*span)] for span in spans(len(numbers), _BLOCK_CELLS // n_rows + 1)]
    blocks = team.map(lambda places, _: _rank_numbers(matrix, features, places), jobs)
    blocks += [_rank_levels(matrix, features, each) for each in np.flatnonzero(are_levels).tolist()]
    thin_cells = np.zeros(0, np.int64)
    if are_thin.any():
        block, thin_cells = _rank_thin(matrix, features, np.flatnonzero(are_thin))
        blocks.append(block)
    ranks = _join(features, blocks, thin_cells, n_rows)
    if ranks.row_bytes:
        team.map(lambda span, _: _copy_by_row(ranks, span), spans(n_rows, _PIECE_ROWS))
    return ranks
