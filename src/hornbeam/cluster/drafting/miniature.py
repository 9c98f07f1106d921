"""A table made small enough to cluster a hundred times over: dense, narrow and in low precision.

Rows are measured from their mean, in units of their spread. Those of a wide or sparse table are
projected onto its leading principal axes. Little is lost, because k centres span under k axes, and
whatever clusters explain is variance along those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hornbeam.cluster.shards import Points
from hornbeam.data.centred import Centred, orthonormal
from hornbeam.data.design import Design, Floats
from hornbeam.runtime.blas import one_blas_thread
from hornbeam.runtime.float_lanes import SINGLE_LANES, padded
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.team import Team

Reals = NDArray[np.floating]

PANEL_ROWS = 2 * SINGLE_LANES  # are measured together, one in each lane
_FEWEST_AXES, _MOST_AXES = 32, 128
_FARTHEST = 1e15  # the square of a row so far out is still float32


class Miniature(NamedTuple):
    """Its rows are padded to whole panels with rows of weight 0."""

    rows: Reals  # (n_rows, n_columns + 1, padded): the extra cell is 1, so its sum is the weight
    panels: Reals  # (n_panels, n_columns, PANEL_ROWS)
    norms: Reals  # ‖row‖²
    weights: Reals  # of mean 1


class Lens(NamedTuple):
    """How the table became its miniature."""

    mean: Floats
    unit: float
    axes: Floats | None  # orthonormal rows

    def enlarged(self, points: Reals) -> Floats:
        steps = self.unit * points.astype(np.float64)
        if self.axes is None:
            return steps[:, : len(self.mean)] + self.mean
        with one_blas_thread():
            return steps[:, : len(self.axes)] @ self.axes + self.mean


@one_blas_thread()
def _leading_axes(centred: Centred, n_rows: int, count: int, seed: int) -> Floats:
    """Rough ones will do: random mixtures of the rows, after one step of power iteration."""
    mixtures = np.random.default_rng(seed).random((n_rows, count)) - 0.5
    axes = orthonormal(centred.transposed_times(mixtures).T)[0]
    return orthonormal(centred.transposed_times(centred.times(axes.T)).T)[0]


@kernel
def _fill(table: Reals, origin: Floats, factor: float, out: Miniature) -> None:
    n_rows, n_columns = table.shape
    for row in range(n_rows):
        for column in range(n_columns):
            cell = (table[row, column] - origin[column]) * factor
            out.rows[row, column] = min(max(cell, -_FARTHEST), _FARTHEST)
        out.rows[row, n_columns] = 1
    for panel in range(len(out.panels)):
        for column in range(n_columns):
            for lane in range(PANEL_ROWS):
                out.panels[panel, column, lane] = out.rows[panel * PANEL_ROWS + lane, column]
            for lane in range(PANEL_ROWS):
                out.norms[panel * PANEL_ROWS + lane] += out.panels[panel, column, lane] ** 2


def shrink(
    points: Points, k: int, dtype: DTypeLike, seed: int, team: Team
) -> tuple[Miniature, Lens]:
    design, weights, grid = points.design, points.weights, points.grid
    n_axes = min(max(padded(2 * k, 16), _FEWEST_AXES), _MOST_AXES)
    if design.n_columns <= 2 * n_axes:
        table, origin, axes = design.to_array(), grid.mean, None
    else:
        design = design.in_double() if dtype == np.float64 else design
        centred = Centred(design, weights, grid.mean, grid.spread, team)
        axes = _leading_axes(centred, design.n_rows, min(n_axes, design.n_rows), seed)
        with one_blas_thread():
            table, origin = centred.scores(axes.T), np.zeros(len(axes))

    (n_rows, n_columns), lens = table.shape, Lens(grid.mean, grid.spread or 1.0, axes)
    n_padded = padded(n_rows, PANEL_ROWS)
    small = Miniature(
        aligned_zeros((n_padded, padded(n_columns + 1, WORD_LANES)), dtype),
        aligned_zeros((n_padded // PANEL_ROWS, n_columns, PANEL_ROWS), dtype),
        *aligned_zeros((2, n_padded), dtype),
    )
    small.weights[:n_rows] = 1 if weights is None else weights / weights.mean()
    _fill(Design(table).dense, origin, 1 / lens.unit, small)
    return small, lens
