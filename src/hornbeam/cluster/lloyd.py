"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hornbeam.cluster.distances import Labels
from hornbeam.cluster.shards import Grid, Points, Strays, Totals, new_shard
from hornbeam.data.design import Floats
from hornbeam.runtime.team import Team

_ON_ITS_CENTRE = 1e-10  # of the table's spread


@dataclass(frozen=True)
class Solution:
    centres: Floats
    labels: Labels
    errors: Floats  # each row's squared distance to its centre
    inertia: float
    n_iter: int


class Assignable(Protocol):
    """A shard, or all the shards of a cluster."""

    def assign(self, centres: Floats) -> None: ...
    def totals(self) -> Totals: ...
    def strays(self, centres: Floats, count: int) -> Strays: ...


def settle(
    rows: Assignable, grid: Grid, centres: Floats, max_iter: int, tol: float
) -> tuple[Floats, int]:
    """The last centres, to which the rows are left assigned, and the number of iterations.

    Stop when the centres' squared steps add up to at most `tol` × a column's mean variance.
    """
    tolerance, per_tick = tol * grid.spread**2 / centres.shape[1], grid.weight_ticks / grid.ticks
    n_iter, shift = 0, np.inf
    rows.assign(centres)
    while n_iter < max_iter and shift > tolerance:
        sums, weights = rows.totals()
        if weights.all():
            moved = sums * per_tick / weights[:, None] + grid.origin
        else:
            sums, weights = sums / grid.ticks, weights / grid.weight_ticks
            moved = _with_none_empty(rows, grid, centres, sums, weights)
        centres, shift, n_iter = moved, np.square(moved - centres).sum(), n_iter + 1
        if shift:
            rows.assign(centres)
    return centres, n_iter


def lloyd(points: Points, centres: Floats, max_iter: int, tol: float, team: Team) -> Solution:
    shard = new_shard(points, len(centres), team)
    centres, n_iter = settle(shard, points.grid, centres, max_iter, tol)
    errors = shard.squared_errors(centres)
    return Solution(centres, shard.labels, errors, float(points.weighted(errors).sum()), n_iter)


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
