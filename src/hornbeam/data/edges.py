"""Where to cut each column into bins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.random import uniforms
from hornbeam.runtime.team import Team

MAX_BINS = 255  # for values; bin 0 is for missing ones, and a bin is a byte
SAMPLE_ROWS = 200_000
FEW_EDGES = 2  # with fewer, a sample may have missed a rare flag
_SLACK = 1 - 1e-9  # rounding in the weights must not move an edge


@inlined
def midway(low: float, high: float) -> float:
    """Next to an infinity, or between neighbouring floats, there is no middle: then it is `low`."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@kernel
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


def column_edges(
    values: NDArray[Any], weights: NDArray[np.float64] | None, max_bins: int
) -> NDArray[np.float64]:
    """Edges between distinct values; a value belongs below an edge that it equals.

    >>> column_edges(np.array([3.0, 1.0, np.nan, 1.0, 7.0]), None, 255)
    array([2., 5.])
    """
    if weights is None:
        ordered, weights = np.sort(values), np.ones(len(values))
    else:
        order = np.argsort(values)
        ordered, weights = values[order], weights[order]
    edges = np.empty(max_bins - 1)
    return edges[: _cut_sorted(ordered.astype(np.float64, copy=False), weights, edges)].copy()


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
    total_weight = matrix.n_rows if weights is None else weights.sum()

    def of_dense(values: NDArray[Any]) -> NDArray[np.float64]:
        edges = column_edges(values[sample], sample_weights, max_bins)
        if is_sampled and len(edges) < FEW_EDGES:
            return column_edges(values, weights, max_bins)
        return edges

    def of_sparse(column: int) -> NDArray[np.float64]:
        stored = slice(*matrix.base.indptr[column : column + 2])
        values, rows = matrix.base.data[stored], matrix.base.indices[stored]
        value_weights = np.ones(len(rows)) if weights is None else weights[rows]
        if len(rows) < matrix.n_rows:  # one zero stands for all the absent entries
            values = np.append(values, 0.0)
            value_weights = np.append(value_weights, total_weight - value_weights.sum())
        return column_edges(values, value_weights, max_bins)

    def of_column(column: int) -> NDArray[np.float64]:
        if column in matrix.loose:
            return of_dense(matrix.loose[column])
        return of_sparse(column) if matrix.is_sparse else of_dense(matrix.base[:, column])

    def of_span(span: tuple[int, int], seat: int) -> list[NDArray[np.float64]]:
        return [of_column(column) for column in columns[slice(*span)]]

    batches = team.map(of_span, spans(len(columns), -(-len(columns) // team.size) or 1))
    return [edges for batch in batches for edges in batch]
