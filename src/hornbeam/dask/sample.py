"""The only rows that the driver sees: a sample of bounded size, spread evenly over the table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.table import SpreadTable
from hornbeam.dask.waiting import compute
from hornbeam.data.edges import FEW_EDGES, MAX_BINS, SAMPLE_ROWS, column_edges, sample_rows
from hornbeam.runtime.memory import require_memory

MAX_ROWS, MAX_CELLS, LEAST_MAX_ROWS = SAMPLE_ROWS, 20_000_000, 1_000
MAX_WHOLE_ROWS = 1_000_000  # of a table within `MAX_CELLS`, where having all of it saves much time

Summary = tuple[Floats, Floats]  # some values of a column, and the weight that each stands for


@dataclass(frozen=True)
class Sample:
    slab: Slab
    is_whole: bool
    # Of columns that look like flags in the sample: values that it may have missed.
    summaries: dict[int, Summary]

    def known_edges(self, max_bins: int) -> dict[int, Floats]:
        return {index: column_edges(*each, max_bins) for index, each in self.summaries.items()}


def _looks_like_flag(values: NDArray[np.floating]) -> bool:
    return len(column_edges(values, None, FEW_EDGES + 1)) < FEW_EDGES


def _summarise(values: NDArray[np.floating], weights: Floats | None) -> Summary:
    """The least value in each of the bins that this partition alone would have."""
    is_known = ~np.isnan(values)
    values, weights = values[is_known], None if weights is None else weights[is_known]
    if not len(values):
        return np.zeros(0), np.zeros(0)
    edges = column_edges(values, weights, MAX_BINS)
    bins, least = np.searchsorted(edges, values), np.full(len(edges) + 1, np.inf, values.dtype)
    np.minimum.at(least, bins, values)
    return least.astype(np.float64), np.bincount(bins, weights).astype(np.float64)


def places_in(slab: Slab, rows: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where in a partition those of the ascending `rows` are that it holds."""
    start, stop = np.searchsorted(rows, [slab.first_row, slab.first_row + len(slab.rows)])
    return rows[start:stop] - slab.first_row


def _sample(
    slab: Slab, rows: NDArray[np.int64], numeric: list[int]
) -> tuple[Slab, dict[int, Summary]]:
    taken = slab.take(places_in(slab, rows))
    flags = [index for index in numeric if _looks_like_flag(taken.matrix.column(index))]
    return taken, {index: _summarise(slab.matrix.column(index), slab.weights) for index in flags}


def sample_size(n_columns: int) -> int:
    return min(max(MAX_CELLS // n_columns, LEAST_MAX_ROWS), MAX_ROWS)


def take_sample(table: SpreadTable, prefers_whole: bool = False) -> Sample:
    """The very rows from which one machine takes its bin edges, unless the table is wide."""
    n_columns = len(table.schema.fields)
    size = sample_size(n_columns)
    if prefers_whole and table.n_rows <= min(MAX_WHOLE_ROWS, MAX_CELLS // n_columns):
        size = table.n_rows
    rows, is_whole = table.first_row + sample_rows(table.n_rows, size), table.n_rows <= size
    require_memory(16 * len(rows) * n_columns, f"A sample of {n_columns:,} columns")
    numeric = [] if is_whole else sorted(set(range(n_columns)) - set(table.schema.categories))
    slabs, found = zip(*compute(table.client, table.tasks(_sample, rows, numeric)), strict=True)
    slab, summaries = Slab.joined(slabs), {}
    for index in found[0]:
        if _looks_like_flag(slab.matrix.column(index)):  # then it did in every partition
            values, weights = zip(*(each[index] for each in found), strict=True)
            summaries[index] = np.concatenate(values), np.concatenate(weights)
    return Sample(slab, is_whole, summaries)
