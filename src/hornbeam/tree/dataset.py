"""A table in the form that trees are grown from: bins, kept by column and by row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.binning import Binner, level_edges
from hornbeam.data.edges import MAX_BINS, find_edges
from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.memory import require_memory, unsigned
from hornbeam.runtime.team import Team

if TYPE_CHECKING:
    from hornbeam.data.table import Table

CELL_ALIGNMENT = 8  # a feature's cells fill whole vectors
# Dense features are a fixed distance apart in a tally, which spares looking it up for every bin.
# One cache line more than 256 cells, so that features with few bins do not evict each other.
TALLY_STRIDE = 256 + 4
NOT_SPARSE = -1

FEATURE = np.dtype(
    [
        ("column", np.int64),  # in the matrix
        ("n_bins", np.int64),  # the missing one included
        ("first_cell", np.int64),  # in a histogram
        ("first_tally", np.int64),  # its first cell in a tally
        ("first_edge", np.int64),  # in `Dataset.edges`
        ("common_bin", np.int16),  # of a sparse feature, else NOT_SPARSE
        ("is_category", np.bool_),
        ("monotone", np.int8),  # +1, -1 or 0
    ],
    align=True,
)

# Listing a row's uncommon bins costs about as much as 12 dense ones, plus 1.5 for each listed.
_LIST_COST, _ENTRY_COST = 12, 1.5
_MAX_SPARSE_SHARE = 0.4
_PIECE_ROWS, _PIECE_CELLS = 16_384, 500_000  # the most rows in a thread's job, and enough cells
_TILE_ROWS = 1_024  # stays in cache while it is transposed


class RowBins(NamedTuple):
    """Bins by row, for histograms. Sparse features list only the rows outside their common bin."""

    dense: NDArray[np.uint8]  # (n_rows, n_dense)
    sparse_starts: NDArray[np.int64]  # (n_rows + 1,), or empty where no feature is sparse
    sparse_cells: NDArray[np.uint32]
    tally_runs: NDArray[np.int64]  # (n, 2): the stretches of a tally's cells that are in use


@dataclass(frozen=True)
class Dataset:
    features: NDArray[np.void]  # FEATURE
    edges: NDArray[np.float64]  # for each feature, the upper edge of every bin but the missing one
    by_column: NDArray[np.uint8]  # (n_features, n_rows), for partitioning
    by_row: RowBins
    n_cells: int

    @property
    def n_rows(self) -> int:
        return self.by_column.shape[1]


@kernel
def _count_bins(bins: NDArray[np.uint8], stride: int, counts: NDArray[np.int64]) -> None:
    for feature in range(len(bins)):
        for row in range(0, bins.shape[1], stride):
            counts[feature, bins[feature, row]] += 1


@kernel
def _transpose(
    by_column: NDArray[np.uint8],
    chosen: NDArray[np.intp],
    span: tuple[int, int],
    by_row: NDArray[np.uint8],
) -> None:
    for start in range(span[0], span[1], _TILE_ROWS):
        for place in range(len(chosen)):
            bins = by_column[chosen[place]]
            for row in range(unsigned(start), unsigned(min(start + _TILE_ROWS, span[1]))):
                by_row[row, place] = bins[row]


@kernel
def _list_uncommon(
    by_column: NDArray[np.uint8],
    features: NDArray[np.void],
    span: tuple[int, int],
    cursors: NDArray[np.int64],  # (n_rows,): advanced once for each uncommon bin
    cells: NDArray[np.uint32],  # empty, to count and no more
) -> None:
    for index in range(len(features)):
        feature, bins = features[index], by_column[index]
        if feature["common_bin"] == NOT_SPARSE:
            continue
        common, rows = feature["common_bin"], range(unsigned(span[0]), unsigned(span[1]))
        if len(cells) == 0:
            for row in rows:
                cursors[row] += bins[row] != common
            continue
        for row in rows:
            if bins[row] != common:
                cells[cursors[row]] = feature["first_tally"] + bins[row]
                cursors[row] += 1


def _common_bins(by_column: NDArray[np.uint8]) -> NDArray[np.intp]:
    """The usual bin of each feature that is worth keeping sparse. Only speed depends on this."""
    counts = np.zeros((len(by_column), MAX_BINS + 1), np.int64)
    _count_bins(by_column, by_column.shape[1] // 1000 | 1, counts)
    uncommon = 1 - counts.max(axis=1) / counts.sum(axis=1)
    is_sparse = uncommon < _MAX_SPARSE_SHARE
    is_sparse &= (1 - _ENTRY_COST * uncommon[is_sparse]).sum() > _LIST_COST
    return np.where(is_sparse, counts.argmax(axis=1), NOT_SPARSE)


def _arrange_by_row(
    by_column: NDArray[np.uint8], features: NDArray[np.void], team: Team
) -> RowBins:
    n_rows = by_column.shape[1]
    pieces = _pieces(n_rows, len(features), team)
    chosen = np.flatnonzero(features["common_bin"] == NOT_SPARSE)
    dense = np.empty((n_rows, len(chosen)), np.uint8)
    sizes = _padded(features["n_bins"])
    listed = np.flatnonzero(features["common_bin"] != NOT_SPARSE)
    features["first_tally"][chosen] = firsts = TALLY_STRIDE * np.arange(len(chosen))
    ends = TALLY_STRIDE * len(chosen) + np.cumsum(np.append(0, sizes[listed]))
    features["first_tally"][listed] = ends[:-1]
    runs = np.vstack([np.column_stack([firsts, firsts + sizes[chosen]]), ends[[0, -1]]])
    team.map(lambda span, _: _transpose(by_column, chosen, span, dense), pieces)
    starts, cells = np.zeros(0, np.int64), np.zeros(0, np.uint32)
    if len(listed):
        starts = np.zeros(n_rows + 1, np.int64)
        team.map(
            lambda span, _: _list_uncommon(by_column, features, span, starts[1:], cells), pieces
        )
        np.cumsum(starts, out=starts)
        cells, cursors = np.empty(starts[-1], np.uint32), starts.copy()
        team.map(lambda span, _: _list_uncommon(by_column, features, span, cursors, cells), pieces)
    return RowBins(dense, starts, cells, np.ascontiguousarray(runs))


def _padded(n_bins: NDArray[np.int64]) -> NDArray[np.int64]:
    return -(-n_bins // CELL_ALIGNMENT) * CELL_ALIGNMENT


def _pieces(n_rows: int, n_columns: int, team: Team) -> list[tuple[int, int]]:
    """Of equal length. A short table that is wide enough has one for each thread."""
    count = max(-(-n_rows // _PIECE_ROWS), min(team.size, n_rows * n_columns // _PIECE_CELLS), 1)
    return spans(n_rows, -(-n_rows // count) or 1)


def require_room_for_bins(table: "Table") -> None:
    """A byte for each cell by column, and again by row, where a sparse entry takes four."""
    n_cells = table.n_rows * table.n_columns
    by_row = 4 * table.numbers.nnz if hasattr(table.numbers, "nnz") else n_cells
    require_memory(
        n_cells + by_row, f"The bins of {table.n_rows:,} rows by {table.n_columns:,} columns"
    )


def build_dataset(
    matrix: Matrix,
    n_levels: Mapping[int, int],  # the columns to use, with 0 for a numeric one
    team: Team,
    *,
    weights: NDArray[np.float64] | None = None,
    max_bins: int = MAX_BINS,
    monotone: NDArray[np.int8] | None = None,  # for each column of the matrix
    more_rows: Sequence[Matrix] = (),  # to follow the others, with no say in the edges
    known_edges: Mapping[int, NDArray[np.float64]] | None = None,  # of some numeric columns
) -> Dataset:
    columns, found = list(n_levels), dict(known_edges or {})
    numeric = [column for column in columns if not n_levels[column] and column not in found]
    found |= zip(numeric, find_edges(matrix, numeric, weights, max_bins, team), strict=True)
    edges = [found[each] if each in found else level_edges(n_levels[each]) for each in columns]

    features = np.zeros(len(columns), FEATURE)
    features["column"] = columns
    features["is_category"] = [n_levels[column] > 0 for column in columns]
    features["monotone"] = 0 if monotone is None else monotone[columns]
    n_edges = np.array([len(each) for each in edges], np.intp)
    features["n_bins"] = n_edges + 2 - features["is_category"]
    features["first_edge"] = np.cumsum(n_edges + 1) - (n_edges + 1)

    parts = [matrix, *more_rows]
    starts = np.cumsum([0, *(part.n_rows for part in parts)]).tolist()
    by_column = np.empty((len(columns), starts.pop()), np.uint8)
    binner = Binner(columns, edges, features["is_category"])
    jobs = [
        (part, span, by_column, start + span[0])
        for part, start in zip(parts, starts, strict=True)
        for span in _pieces(part.n_rows, part.n_columns - len(part.loose), team)
    ]
    team.map(lambda job, _: binner.fill(*job), jobs)
    upper_edges = np.insert(np.concatenate([[], *edges]), np.cumsum(n_edges), np.inf)
    return _lay_out(features, upper_edges, by_column, team)


def bin_like(data: Dataset, matrix: Matrix) -> NDArray[np.uint8]:
    """Other rows' bins by column, at the same edges."""
    features, by_column = data.features, np.empty((len(data.features), matrix.n_rows), np.uint8)
    stops = features["first_edge"] + features["n_bins"] - 2 + features["is_category"]
    edges = [data.edges[each] for each in map(slice, features["first_edge"], stops)]
    binner = Binner(features["column"].tolist(), edges, features["is_category"])
    binner.fill(matrix, (0, matrix.n_rows), by_column, 0)
    return by_column


def with_bins(data: Dataset, by_column: NDArray[np.uint8]) -> Dataset:
    """Other rows, laid out alike, so that the tallies of both can be added."""
    features = data.features.copy()
    by_row = _arrange_by_row(by_column, features, Team(1))
    return replace(data, features=features, by_column=by_column, by_row=by_row)


def without_columns(data: Dataset, columns: Sequence[int], team: Team) -> Dataset:
    is_kept = ~np.isin(data.features["column"], columns)
    return _lay_out(data.features[is_kept], data.edges, data.by_column[is_kept], team)


def _lay_out(
    features: NDArray[np.void], edges: NDArray[np.float64], by_column: NDArray[np.uint8], team: Team
) -> Dataset:
    n_cells = _padded(features["n_bins"])
    features["first_cell"] = np.cumsum(n_cells) - n_cells
    features["common_bin"] = _common_bins(by_column)
    by_row = _arrange_by_row(by_column, features, team)
    return Dataset(features, edges, by_column, by_row, int(n_cells.sum()))
