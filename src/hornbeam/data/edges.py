"""Where to cut each column into bins."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.radix import sorted_numbers
from hornbeam.runtime.random import uniforms
from hornbeam.runtime.team import Team

MAX_BINS = 255  # for values; bin 0 is for missing ones, and a bin is a byte
SAMPLE_ROWS = 200_000
FEW_EDGES = 2  # with fewer, a sample may have missed a rare flag
_BATCH_CELLS = 2**17  # of a sparse matrix: one job for a thread
_SHORT_COLUMN = 500  # entries
_SLACK = 1 - 1e-9  # rounding in the weights must not move an edge


@inlined
def midway(low: float, high: float) -> float:
    """Next to an infinity, or between neighbouring floats, there is no middle: then it is `low`."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@routine
def _cut_sorted(
    values: NDArray[np.float64],  # ascending with NaN last; overwritten
    weights: NDArray[np.float64],  # overwritten
    edges: NDArray[np.float64],  # room for max_bins - 1
) -> int:
    """Place edges so that bins weigh about the same, and return how many there are."""
    n_distinct, weight_left = 0, 0.0
    for i in range(len(values)):
        value, weight = values[i], weights[i]
        if value != value:
            break
        weight_left += weight
        if n_distinct and value == values[n_distinct - 1]:
            weights[n_distinct - 1] += weight
        else:
            values[n_distinct], weights[n_distinct] = value, weight
            n_distinct += 1

    # A value that would fill a bin gets one to itself, and the others share the rest.
    bins_left = len(edges) + 1
    heavy = _SLACK * weight_left / bins_left
    for i in range(n_distinct):
        if weights[i] >= heavy:
            bins_left -= 1
            weight_left -= weights[i]

    n_edges, filled = 0, 0.0
    for i in range(n_distinct - 1):
        is_light = weights[i] < heavy
        filled += weights[i] if is_light else 0.0
        is_full = filled * bins_left >= _SLACK * weight_left
        room_for_all = n_distinct - 1 - i <= len(edges) - n_edges
        if is_full or room_for_all or not is_light or weights[i + 1] >= heavy:
            if n_edges == len(edges):
                break
            edges[n_edges] = midway(values[i], values[i + 1])
            n_edges += 1
            bins_left -= is_light
            weight_left -= filled
            filled = 0.0
    return n_edges


@kernel
def _cut_columns(
    values: NDArray[np.float64],  # one sorted column after another
    weights: NDArray[np.float64],
    starts: NDArray[np.int64],  # (n_columns + 1,)
    edges: NDArray[np.float64],  # (n_columns, max_bins - 1)
    counts: NDArray[np.int64],  # of each column's edges
) -> None:
    for column in range(len(edges)):
        own = slice(starts[column], starts[column + 1])
        counts[column] = _cut_sorted(values[own], weights[own], edges[column])


def _edges_of_sorted(
    values: NDArray[Any], weights: NDArray[np.float64], starts: list[int], max_bins: int
) -> list[NDArray[np.float64]]:
    edges, counts = np.empty((len(starts) - 1, max_bins - 1)), np.empty(len(starts) - 1, np.int64)
    _cut_columns(values.astype(np.float64, copy=False), weights, np.array(starts), edges, counts)
    return [row[:count].copy() for row, count in zip(edges, counts.tolist(), strict=True)]


def column_edges(
    values: NDArray[Any], weights: NDArray[np.float64] | None, max_bins: int
) -> NDArray[np.float64]:
    """Edges between distinct values; a value belongs below an edge that it equals.

    >>> column_edges(np.array([3.0, 1.0, np.nan, 1.0, 7.0]), None, 255)
    array([2., 5.])
    """
    if weights is None:
        ordered = sorted_numbers(values)
        weights = np.ones(len(ordered))
    else:
        order = np.argsort(values)
        ordered, weights = values[order], weights[order]
    return _edges_of_sorted(ordered, weights, [0, len(ordered)], max_bins)[0]


def _sparse_edges(
    csc: Any, weights: NDArray[np.float64] | None, max_bins: int
) -> list[NDArray[np.float64]]:
    """The edges of every column. In each, one zero stands for all the absent entries."""
    n_rows, lengths = csc.shape[0], np.diff(csc.indptr)
    has_zero = lengths < n_rows
    firsts, starts = csc.indptr[:-1][has_zero], np.append(0, np.cumsum(lengths + has_zero))
    values = np.insert(csc.data, firsts, 0.0)
    shares = np.insert(np.ones(csc.nnz) if weights is None else weights[csc.indices], firsts, 0.0)
    absent = (n_rows if weights is None else weights.sum()) - np.add.reduceat(shares, starts[:-1])
    shares[starts[:-1][has_zero]] = absent[has_zero]
    bounds = starts.tolist()
    order = np.concatenate([values[start:stop].argsort() for start, stop in pairwise(bounds)])
    order += np.repeat(starts[:-1], lengths + has_zero)
    return _edges_of_sorted(values[order], shares[order], bounds, max_bins)


def sample_rows(n_rows: int, size: int) -> NDArray[np.intp]:
    """One row at random from each of `size` equal stretches, or every row if they are no more."""
    if n_rows <= size:
        return np.arange(n_rows)
    steps = np.arange(size) + uniforms(0, "bin edges", size)
    return np.minimum((steps * (n_rows / size)).astype(np.intp), n_rows - 1)


def find_edges(
    matrix: Matrix,
    columns: list[int],
    weights: NDArray[np.float64] | None,
    max_bins: int,
    team: Team,
) -> list[NDArray[np.float64]]:
    """The edges of each of `columns`, from a sample where the table is long."""
    sample: Any = slice(None)
    sample_weights = weights
    is_sampled = matrix.n_rows > SAMPLE_ROWS
    if is_sampled:
        sample = sample_rows(matrix.n_rows, SAMPLE_ROWS)
        sample_weights = None if weights is None else weights[sample]

    def of_dense(column: int) -> NDArray[np.float64]:
        values = matrix.column(column)
        edges = column_edges(values[sample], sample_weights, max_bins)
        if is_sampled and len(edges) < FEW_EDGES:
            return column_edges(values, weights, max_bins)
        return edges

    def of_batch(batch: list[int], seat: int) -> dict[int, NDArray[np.float64]]:
        stored = [each for each in batch if each not in matrix.loose] if matrix.is_sparse else []
        edges = _sparse_edges(matrix.base[:, stored], weights, max_bins) if stored else []
        found = dict(zip(stored, edges, strict=True))
        return found | {each: of_dense(each) for each in batch if each not in found}

    size = -(-len(columns) // team.size)
    if matrix.is_sparse:
        size = min(size, _BATCH_CELLS // (matrix.base.nnz // matrix.n_columns + max_bins))
    batches = [columns[slice(*span)] for span in spans(len(columns), size or 1)]
    # Short columns hold the interpreter for most of their time, so threads would only queue.
    is_short = matrix.is_sparse and matrix.base.nnz < _SHORT_COLUMN * matrix.n_columns
    found = (Team(1) if is_short else team).map(of_batch, batches)
    return [edges[each] for batch, edges in zip(batches, found, strict=True) for each in batch]
