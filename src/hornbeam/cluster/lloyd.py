"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import Labels, squared_distance
from hornbeam.cluster.shards import Grid, Points, Strays, Totals, new_shard
from hornbeam.data.design import Floats
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.team import Team

_ON_ITS_CENTRE = 1e-10  # of the table's spread


@dataclass(frozen=True)
class Solution:
    centres: Floats
    labels: Labels
    inertia: float
    n_iter: int


class Assignable(Protocol):
    """A shard, or all the shards of a cluster."""

    def assign(self, centres: Floats) -> None: ...
    def totals(self) -> Totals: ...
    def strays(self, centres: Floats, count: int) -> Strays: ...


@kernel
def _find_means(
    sums: NDArray[np.int64],
    weights: NDArray[np.int64],
    per_tick: Floats,
    origin: Floats,
    out: Floats,
) -> None:
    for centre in range(len(out)):
        for column in range(out.shape[1]):
            step = sums[centre, column] * per_tick[column] / weights[centre]
            out[centre, column] = origin[column] + step


@kernel
def _squared_steps(centres: Floats, moved: Floats) -> float:
    total = 0.0
    for centre in range(len(centres)):
        total += squared_distance(centres, centre, moved, centre)
    return total


def settle(
    rows: Assignable, grid: Grid, centres: Floats, max_iter: int, tol: float
) -> tuple[Floats, int]:
    """The last centres, to which the rows are left assigned, and the number of iterations.

    Stop when the centres' squared steps add up to at most `tol` × a column's mean variance.
    """
    tolerance, per_tick = tol * grid.spread**2 / centres.shape[1], grid.weight_ticks / grid.ticks
    centres, n_iter, shift = np.array(centres, np.float64, order="C"), 0, np.inf
    rows.assign(centres)
    while n_iter < max_iter and shift > tolerance:
        sums, weights = map(np.ascontiguousarray, rows.totals())
        if weights.all():
            _find_means(sums, weights, per_tick, grid.origin, moved := np.empty_like(centres))
        else:
            totals = sums / grid.ticks, weights / grid.weight_ticks
            moved = _with_none_empty(rows, grid, centres, *totals)
        centres, shift, n_iter = moved, _squared_steps(centres, moved), n_iter + 1
        if shift:
            rows.assign(centres)
    return centres, n_iter


def lloyd(points: Points, centres: Floats, max_iter: int, tol: float, team: Team) -> Solution:
    shard = new_shard(points, len(centres), team)
    centres, n_iter = settle(shard, points.grid, centres, max_iter, tol)
    inertia = points.weighted(shard.squared_errors(centres)).sum()
    return Solution(centres, shard.labels, float(inertia), n_iter)


def _with_none_empty(
    rows: Assignable, grid: Grid, centres: Floats, sums: Floats, weights: Floats
) -> Floats:
    """The means, after each empty cluster has taken one of the rows that are worst served."""
    empty = np.flatnonzero(weights == 0)
    least = 1e-12 * weights  # what rounding could leave of a cluster that gave up its only row
    for cluster, error, row, weight, source in zip(
        empty, *rows.strays(centres, len(empty)), strict=False
    ):
        if error > (_ON_ITS_CENTRE * grid.spread) ** 2:
            sums[cluster], weights[cluster] = weight * (row - grid.origin), weight
            sums[source] -= sums[cluster]
            weights[source] -= weight
    moved, has_rows = centres.copy(), weights > least
    moved[has_rows] = sums[has_rows] / weights[has_rows, None] + grid.origin
    return moved
