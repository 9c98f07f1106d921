"""Finding centres from which Lloyd's algorithm ends well.

Restarts throw away all that a run has learned. Here a solution "breathes" instead (Fritzke, 2020):
a few centres are added where they help most, and as many are taken from where they are least
missed. A large table is searched through a weighted sample of its rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import Labels, squared_distances, squared_errors
from hornbeam.cluster.lloyd import Solution, lloyd
from hornbeam.cluster.shards import Points, new_shard
from hornbeam.data.design import Design, Floats
from hornbeam.data.moments import column_moments
from hornbeam.runtime.team import Team

_SAMPLE_ROWS = 20_000
_SAMPLE_ROWS_PER_CENTRE = 200
_DEPTHS = 6, 5, 4, 3, 2, 2, 1, 1  # centres in a breath, by how many breaths have failed
_SPARSE_DEPTHS = 4, 1  # sparse rows take every distance, so each breath costs many times more
_MAX_BREATHS = 30
_PART_WAY = 0.25
_WORTHWHILE = 1e-3  # a breath that gains a smaller share of the inertia has failed
_ITERATIONS, _TOLERANCE = 30, 1e-4  # of each run of Lloyd's algorithm in the search


def sample_size(n_rows: int, k: int) -> int | None:
    """About how many rows a search takes, or None for all."""
    size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE * k)
    return size if n_rows > 1.5 * size else None


def draw_sample(
    points: Points, size: int, total_weight: float, draws: Floats, team: Team
) -> tuple[Design, Floats]:
    """Rows drawn half by weight and half by squared distance from the mean, so that small, far
    clusters are not lost, and weighted to make up for that (Bachem, Lucic and Krause, 2018).

    `points` may be a part of the table to which `size`, `total_weight` and their grid belong.
    """
    design, grid = points.design, points.grid
    errors = squared_errors(design, grid.mean[None], np.zeros(design.n_rows, np.int32), team)
    weights = points.weighted(np.ones(design.n_rows))
    chances = size / 2 * weights / total_weight * (1 + errors / (grid.spread**2 or 1))
    rows = np.flatnonzero(draws < chances)
    return design.take(rows), weights[rows] / np.minimum(chances[rows], 1)


class Search:
    def __init__(self, points: Points, k: int, seed: int, team: Team) -> None:
        self._random, self._team, n_rows = np.random.default_rng(seed), team, points.design.n_rows
        if size := sample_size(n_rows, k):
            total = n_rows if points.weights is None else points.weights.sum()
            design, weights = draw_sample(points, size, total, self._random.random(n_rows), team)
            points = Points.of(design, weights, column_moments(design, weights, team))
        self.points, self._weights = points, points.weighted(np.ones(points.design.n_rows))

    def _draw(self, masses: Floats, count: int) -> NDArray[np.intp]:
        totals = np.cumsum(masses)
        return totals.searchsorted(self._random.random(count) * totals[-1])

    def settled(self, centres: Floats) -> Solution:
        return lloyd(self.points, centres, _ITERATIONS, _TOLERANCE, self._team)

    def _grown(self, centres: Floats, errors: Floats, count: int, labels: Labels | None) -> Floats:
        """Greedy k-means++: draw a few rows by their errors, and add the one that helps most.

        With `labels`, points part way from each row's centre to it are tried too. In many
        dimensions a row is far from every other, and only such a point can split a cluster.
        """
        added, n_trials = [], 2 + int(math.log(len(centres) + count))
        for _ in range(count):
            drawn = self._draw(self._weights * errors, n_trials)
            trials = self.points.rows(drawn)
            if labels is not None:
                homes = centres[labels[drawn]]
                trials = np.vstack([trials, homes + _PART_WAY * (trials - homes)])
            squares = squared_distances(self.points.design, trials, self._team).T.copy()
            np.minimum(squares, errors, out=squares)
            best = np.einsum("ti,i->t", squares, self._weights).argmin()
            added.append(trials[best])
            errors = squares[best]
        return np.vstack([centres, *added])

    def enlarged(self, solution: Solution, count: int) -> Solution:
        return self.settled(self._grown(solution.centres, solution.errors, count, solution.labels))

    def _thinned(self, solution: Solution, count: int) -> Floats:
        """Without the `count` centres whose rows would lose least by going to their second nearest.

        Two centres that share a cluster each look useless, so one that goes spares its neighbour.
        """
        centres, k = solution.centres, len(solution.centres)
        shard = new_shard(self.points, k, self._team)
        shard.assign(centres)
        leads = np.maximum(shard.leads.astype(np.float64), 0) / shard.unit
        losses = self._weights * leads * (leads + 2 * np.sqrt(solution.errors))
        uses, is_kept = np.bincount(shard.labels, losses, k), np.ones(k, bool)
        for _ in range(count):
            least = np.flatnonzero(is_kept)[uses[is_kept].argmin()]
            is_kept[least] = False
            apart = squared_distances(Design(centres), centres[[least]], Team(1))[:, 0]
            uses[np.where(is_kept, apart, np.inf).argmin()] = np.inf
        return centres[is_kept]

    def reduced(self, solution: Solution, count: int) -> Solution:
        return self.settled(self._thinned(solution, count))

    def improved(self, best: Solution) -> Solution:
        k, n_failures = len(best.centres), 0
        deepest = min(k - 1, self.points.design.n_rows - k)
        depths = _DEPTHS if self.points.design.sparse is None else _SPARSE_DEPTHS
        for _ in range(_MAX_BREATHS):
            if n_failures == len(depths) or deepest <= 0 or best.inertia == 0:
                break
            depth = min(depths[n_failures], deepest)
            trial = self.reduced(self.enlarged(best, depth), depth)
            n_failures += trial.inertia > (1 - _WORTHWHILE) * best.inertia
            best = trial if trial.inertia < best.inertia else best
        return best

    def centres(self, k: int) -> Floats:
        first = self.points.rows(self._draw(self._weights, 1))
        errors = squared_distances(self.points.design, first, self._team)[:, 0]
        return self.improved(self.settled(self._grown(first, errors, k - 1, None))).centres
