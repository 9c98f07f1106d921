"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean."""

from dataclasses import dataclass

import numpy as np

from hornbeam.cluster.distances import Labels
from hornbeam.cluster.shards import Points, Shard, new_shard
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


def lloyd(points: Points, centres: Floats, max_iter: int, tol: float, team: Team) -> Solution:
    """Stop when the centres' squared steps add up to at most `tol` × a column's mean variance."""
    shard, grid = new_shard(points, len(centres), team), points.grid
    tolerance, per_tick = tol * grid.spread**2 / centres.shape[1], grid.weight_ticks / grid.ticks
    n_iter, shift = 0, np.inf
    shard.assign(centres)
    while n_iter < max_iter and shift > tolerance:
        sums, weights = shard.totals()
        if weights.all():
            moved = sums * per_tick / weights[:, None] + grid.origin
        else:
            moved = _with_none_empty(shard, centres, sums / grid.ticks, weights / grid.weight_ticks)
        centres, shift, n_iter = moved, np.square(moved - centres).sum(), n_iter + 1
        if shift:
            shard.assign(centres)
    errors = shard.squared_errors(centres)
    return Solution(centres, shard.labels, errors, float(points.weighted(errors).sum()), n_iter)


def _with_none_empty(shard: Shard, centres: Floats, sums: Floats, weights: Floats) -> Floats:
    """The means, after each empty cluster has taken one of the rows that are worst served."""
    points, errors, empty = (
        shard.points,
        shard.squared_errors(centres),
        np.flatnonzero(weights == 0),
    )
    worst = np.argpartition(-errors, len(empty) - 1)[: len(empty)]
    worst = worst[np.argsort(-errors[worst], kind="stable")]
    worst = worst[errors[worst] > (_ON_ITS_CENTRE * points.grid.spread) ** 2]
    least = 1e-12 * weights  # what rounding could leave of a cluster that gave up its only row
    for cluster, row, step in zip(
        empty, worst, points.rows(worst) - points.grid.origin, strict=False
    ):
        weight, source = 1.0 if points.weights is None else points.weights[row], shard.labels[row]
        sums[cluster], weights[cluster] = weight * step, weight
        sums[source] -= weight * step
        weights[source] -= weight
    moved, has_rows = centres.copy(), weights > least
    moved[has_rows] = sums[has_rows] / weights[has_rows, None] + points.grid.origin
    return moved
