"""Means, with variances or covariances, from one pass over the rows and no centred copy.

Sums are taken about a point near the mean, so an offset of 1e8 costs no digits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Entries, Floats
from hornbeam.data.matrix import Rows
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import converted, load_cells, load_like, padded, zeros_for
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.lanes import REGISTER_BYTES, WORD_LANES, store
from hornbeam.runtime.team import Team

NO_WEIGHTS = np.empty(0)  # how kernels spell "all equal"
_SAMPLE_ROWS = 64
_SPAN_CELLS = 1 << 20
_ROWS_ABREAST = 8


@dataclass(frozen=True)
class Moments:
    n_rows: int
    weight: float
    mean: Floats
    scatter: Floats  # Σ w(x − mean)(x − mean)ᵀ, or only its diagonal

    @classmethod
    def about(
        cls, origin: Any, sums: Floats, products: Floats, n_rows: int, weights: Floats | None
    ) -> "Moments":
        """From the weighted sums of x − origin, and of its products."""
        weight = float(n_rows if weights is None else weights.sum())
        excess = _products(sums / weight, products.ndim)
        return cls(n_rows, weight, origin + sums / weight, products - weight * excess)

    @cached_property
    def variances(self) -> Floats:
        squares = self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()
        return np.maximum(squares, 0) / self.weight

    def divided(self, scales: Floats) -> "Moments":
        if (scales == 1).all():
            return self
        scatter = self.scatter / _products(scales, self.scatter.ndim)
        return Moments(self.n_rows, self.weight, self.mean / scales, scatter)

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together (Chan, Golub and LeVeque, 1979)."""
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        between = self.weight * share * _products(step, self.scatter.ndim)
        scatter = self.scatter + other.scatter + between
        return Moments(self.n_rows + other.n_rows, weight, self.mean + share * step, scatter)


def _products(vector: Floats, ndim: int) -> Floats:
    return vector**2 if ndim == 1 else np.outer(vector, vector)


def rough_mean(design: Design, weights: Floats | None) -> NDArray[np.floating]:
    """The mean of a few rows' dense cells. For a constant column it is that very constant."""
    rows: Rows = slice(None, None, -(-design.n_rows // _SAMPLE_ROWS))
    if weights is not None:
        rows = np.cumsum(weights).searchsorted(np.linspace(0.01, 0.99) * weights.sum())
    sample = design.take(rows, is_dense_only=True).dense
    return sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)


@kernel
def _add_powers(
    table: NDArray[np.floating],
    weights: Floats,
    origin: Floats,  # padded to whole vectors, as are the next two
    sums: Floats,
    squares: Floats,
) -> None:
    zero = zeros_for(origin, REGISTER_BYTES)
    for start in range(0, len(table), _ROWS_ABREAST):
        for column in range(0, len(origin), WORD_LANES):
            centre, total, square = load_like(origin, column, zero), zero, zero
            for row in range(start, min(start + _ROWS_ABREAST, len(table))):
                step = converted(load_cells(table, row, column, zero), zero) - centre
                weighted = step * weights[row] if len(weights) else step
                total += weighted
                square += weighted * step
            store(sums, column, load_like(sums, column, zero) + total)
            store(squares, column, load_like(squares, column, zero) + square)


@kernel
def _add_sparse_moments(
    entries: Entries, weights: Floats, weight: float, mean: Floats, scatter: Floats, stored: Floats
) -> None:
    """In two passes. `stored` gets the weight of each column's entries."""
    n_rows = len(entries.starts) - 1
    for row in range(n_rows):
        share = weights[row] if len(weights) else 1.0
        for entry in range(entries.starts[row], entries.starts[row + 1]):
            mean[entries.columns[entry]] += share * entries.cells[entry]
            stored[entries.columns[entry]] += share
    in_order = 0.0  # as a full column's weights were added, so that it lacks exactly none
    for row in range(n_rows):
        in_order += weights[row] if len(weights) else 1.0
    for column in range(len(mean)):
        mean[column] /= weight
        scatter[column] = (in_order - stored[column]) * mean[column] ** 2
    for row in range(n_rows):
        share = weights[row] if len(weights) else 1.0
        for entry in range(entries.starts[row], entries.starts[row + 1]):
            column = entries.columns[entry]
            scatter[column] += share * (entries.cells[entry] - mean[column]) ** 2


def column_moments(design: Design, weights: Floats | None, team: Team) -> Moments:
    """Each column's mean and variance, the same on any number of threads."""
    table, n_dense = design.dense, design.n_dense
    origin = np.zeros(padded(n_dense, WORD_LANES))
    origin[:n_dense] = rough_mean(design, weights)

    def add_up(span: tuple[int, int], _: int) -> Floats:
        rows, powers = slice(*span), np.zeros((2, len(origin)))
        shares = NO_WEIGHTS if weights is None else weights[rows]
        _add_powers(table[rows], shares, origin, powers[0], powers[1])
        return powers[:, :n_dense]

    size = max(_SPAN_CELLS // max(n_dense, WORD_LANES), 4 * _SAMPLE_ROWS)
    sums, squares = np.sum(team.map(add_up, spans(design.n_rows, size)), axis=0)
    dense = Moments.about(origin[:n_dense], sums, squares, design.n_rows, weights)
    if design.sparse is None:
        return dense

    mean, scatter, stored = np.zeros((3, design.n_columns))
    mean[:n_dense], scatter[:n_dense] = dense.mean, dense.scatter
    shares = NO_WEIGHTS if weights is None else weights
    _add_sparse_moments(
        design.entries, shares, dense.weight, mean[n_dense:], scatter[n_dense:], stored[n_dense:]
    )
    return Moments(design.n_rows, dense.weight, mean, scatter)
