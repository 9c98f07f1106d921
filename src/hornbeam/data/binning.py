"""Values to bins: one byte each, 0 for missing and 1 for the lowest."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.jit import bound, inlined, kernel
from hornbeam.runtime.lanes import count_true, load
from hornbeam.runtime.memory import aligned_zeros, unsigned

MISSING_BIN = 0
FAN = 16  # a search compares with every 16th edge, then with the 16 edges that this picks
_FEW = 8  # so few edges take one comparison
_TILE_ROWS = 256  # a tile of a row-major array stays in cache while each column is read


def level_edges(n_levels: int) -> NDArray[np.float64]:
    """Edges that put level i in bin i + 1. An unseen level goes with the missing ones."""
    return np.arange(-0.5, n_levels - 1, dtype=np.float64)


@inlined
def _bin_of(value: float, ruler: NDArray[np.float64], first_bin: int) -> int:
    group = count_true(load(ruler, 0, FAN) < value)
    below = FAN * group + count_true(load(ruler, FAN + FAN * group, FAN) < value)
    return first_bin + below if value == value else MISSING_BIN


@kernel
def _bin_dense(
    values: NDArray[np.floating],  # (n_rows, any), with any strides
    jobs: NDArray[np.intp],  # see `Binner`
    rulers: NDArray[np.float64],
    out: NDArray[np.uint8],
    at: int,
) -> None:
    for start in range(0, len(values), _TILE_ROWS):
        for job in range(len(jobs)):
            source, target, first_bin = unsigned(jobs[job, 0]), jobs[job, 1], jobs[job, 2]
            ruler, bins = rulers[target], out[target, at:]
            rows = range(unsigned(start), unsigned(min(start + _TILE_ROWS, len(values))))
            if ruler[FAN + _FEW] < np.inf:
                for row in rows:
                    bins[row] = _bin_of(values[row, source], ruler, first_bin)
                continue
            edges = load(ruler, FAN, _FEW)
            for row in rows:
                value = values[row, source]
                bins[row] = (first_bin + count_true(edges < value)) * (value == value)


@kernel
def _bin_sparse(
    csc: tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]],  # indptr, sorted indices, data
    span: tuple[int, int],
    jobs: NDArray[np.intp],
    rulers: NDArray[np.float64],
    out: NDArray[np.uint8],
    at: int,
) -> None:
    starts, rows, values = csc
    start, stop = span
    for job in range(len(jobs)):
        source, target, first_bin = jobs[job, 0], jobs[job, 1], jobs[job, 2]
        ruler, bins = rulers[target], out[target, at : at + stop - start]
        bins[:] = _bin_of(0.0, ruler, first_bin)
        entry, beyond = starts[source], starts[source + 1]
        while entry < beyond:  # bisect for the first entry in the span
            middle = (entry + beyond) // 2
            entry, beyond = (middle + 1, beyond) if rows[middle] < start else (entry, middle)
        while entry < starts[source + 1] and rows[entry] < stop:
            bins[rows[entry] - start] = _bin_of(values[entry], ruler, first_bin)
            entry += 1


@cache
def _dense_binner(dtype: np.dtype[Any]) -> Callable[..., None]:
    """One compilation for each float type, whatever the layout, and read-only or not."""
    strided = np.broadcast_to(np.zeros(1, dtype), (2, 2))
    others = (np.zeros((1, 1), each) for each in (np.intp, np.float64, np.uint8))
    return bound(_bin_dense, strided, *others, 0)


class Binner:
    """Cuts chosen columns of a matrix at given edges. A column may be chosen more than once."""

    def __init__(
        self,
        columns: Sequence[int],
        edges: Sequence[NDArray[np.float64]],
        is_category: Sequence[bool] | NDArray[np.bool_],
    ) -> None:
        # A job is a column to read, a row of the output, and the bin below the first edge.
        first_bins = np.where(is_category, MISSING_BIN, MISSING_BIN + 1)
        self._jobs = np.column_stack([columns, range(len(columns)), first_bins]).astype(np.intp)
        # A ruler is the last edge of each group of 16, then all the edges, padded with infinity.
        self._rulers = aligned_zeros((len(columns), FAN + FAN * FAN), np.float64)
        self._rulers[:] = np.inf
        for ruler, column_edges in zip(self._rulers, edges, strict=True):
            ruler[FAN : FAN + len(column_edges)] = column_edges
        self._rulers[:, :FAN] = self._rulers[:, 2 * FAN - 1 :: FAN]

    def fill(self, matrix: Matrix, span: tuple[int, int], out: NDArray[np.uint8], at: int) -> None:
        """Write the bins of a span of rows to `out[:, at:]`, one row of `out` for each column."""
        rows, jobs = slice(*span), self._jobs
        if matrix.loose:
            is_loose = np.array([column in matrix.loose for column in jobs[:, 0].tolist()], bool)
            for column, target, first_bin in jobs[is_loose].tolist():
                values, job = matrix.loose[column][rows, None], np.array([[0, target, first_bin]])
                _dense_binner(values.dtype)(values, job, self._rulers, out, at)
            jobs = jobs[~is_loose]
        if matrix.is_sparse:
            csc = matrix.base.indptr, matrix.base.indices, matrix.base.data
            _bin_sparse(csc, span, jobs, self._rulers, out, at)
        elif len(jobs):
            _dense_binner(matrix.base.dtype)(matrix.base[rows], jobs, self._rulers, out, at)
