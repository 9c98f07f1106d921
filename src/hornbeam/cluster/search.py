"""Finding centres from which Lloyd's algorithm ends well.

Restarts throw away all that a run has learned. Here a solution "breathes" instead (Fritzke, 2020):
a few centres are added where they help most, and as many are taken from where they are least
missed. This is done on a miniature of the table, or of a weighted sample of its rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from hornbeam.cluster.distances import Ruler
from hornbeam.cluster.drafting.miniature import Reals, shrink
from hornbeam.cluster.drafting.moves import add_centres, new_trials, remove_centres
from hornbeam.cluster.drafting.settling import ERRORS, LABELS, TILE_CENTRES, new_slate, settle
from hornbeam.cluster.lloyd import Solution, lloyd
from hornbeam.cluster.shards import Points
from hornbeam.data.design import Design, Floats
from hornbeam.data.moments import column_moments
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.team import Team

_SAMPLE_ROWS = 6_000, 20_000  # between these, half the table
_SAMPLE_ROWS_PER_CENTRE = 200
_NEARLY_FULL = 0.9  # share of the rows wanted by weight that will do
_DEPTHS = 6, 5, 4, 3, 2, 2, 1, 1  # centres in a breath, by how many breaths have failed
_CENTRES_PER_DEPTH = 50  # each so many make the breaths that much deeper again
_WORTHWHILE = 1e-3  # a breath that changes the inertia by a smaller share is a tie
_ROUNDING = 1e-5  # one that gains even less has found the same clusters, perhaps in another order
_MOST_TIES = 5
_BUDGET = 100  # steps of Lloyd's algorithm, for all the breaths together
_TRIALS, _PART_WAY = 4, 0.5
_ROUGH, _FAIR, _FINE = 3e-3, 3e-4, 1e-6  # the share of the inertia that a last step may gain
_MOST_STEPS, _SPAN_PRODUCTS = 30, 1 << 34  # between two chances to hear Ctrl-C
# Shares of the table's variance. Clusters that leave less are too tight for distances by products;
# too tight for float32; and single points.
_TIGHT, _BLURRED, _EXACT = 3e-3, 1e-10, 1e-24


def sample_size(n_rows: int, k: int) -> int | None:
    """About how many rows a search takes, or None for all."""
    least, most = _SAMPLE_ROWS
    size = max(least, min(n_rows // 2, most), _SAMPLE_ROWS_PER_CENTRE * k)
    return size if n_rows > 1.5 * size else None


class Quota(NamedTuple):
    """What a sample's chances go by, for a whole table."""

    size: int
    weight: float
    boost: float  # of every chance by weight

    @classmethod
    def of(
        cls, size: int, weight: float, heaviest: float, capped_at: Callable[[float], float]
    ) -> "Quota":
        """A row is drawn at most once, so what a heavy one cannot use goes to the others.

        Without that, a few rows would be the whole sample. `capped_at` adds up capped weights.
        """
        usable = weight
        while heaviest > (cap := 2 * usable / size):
            if (less := capped_at(cap)) >= _NEARLY_FULL * usable:
                break
            usable = less
        return cls(size, weight, weight / usable)


def draw_sample(points: Points, quota: Quota, draws: Floats, team: Team) -> tuple[Design, Floats]:
    """Rows drawn half by weight and half by squared distance from the mean, so that small, far
    clusters are not lost, and weighted to make up for that (Bachem, Lucic and Krause, 2018).

    `points` may be a part of the table to which `quota` and their grid belong.
    """
    design, grid = points.design, points.grid
    ruler = Ruler(grid.mean[None], design.n_dense)
    errors = ruler.to_own(design, np.zeros(design.n_rows, np.int32), team)
    claims = points.weighted(quota.boost + errors / (grid.spread**2 or 1))
    chances = quota.size / 2 / quota.weight * claims
    rows = np.flatnonzero(draws < chances)
    weights = 1 if points.weights is None else points.weights[rows]
    return design.take(rows), weights / np.minimum(chances[rows], 1)


def _quota(points: Points, size: int) -> Quota:
    if (weights := points.weights) is None:
        return Quota(size, points.design.n_rows, 1.0)
    return Quota.of(size, weights.sum(), weights.max(), lambda cap: weights.clip(0, cap).sum())


def _depth(k: int, n_failures: int) -> int:
    return _DEPTHS[n_failures % len(_DEPTHS)] * (1 + k // _CENTRES_PER_DEPTH)


class Draft(NamedTuple):
    """A clustering of the miniature."""

    centres: Reals
    nearest: Reals  # as in a `Slate`
    inertia: float


class Search:
    """For up to `k` centres, each of which is the best of `n_trials` when it is added."""

    def __init__(
        self, points: Points, k: int, n_trials: int, dtype: DTypeLike, seed: int, team: Team
    ) -> None:
        n_rows = points.design.n_rows
        if not points.is_sample and (size := sample_size(n_rows, k)):
            draws = np.random.default_rng(seed).random(n_rows)
            design, weights = draw_sample(points, _quota(points, size), draws, team)
            moments = column_moments(design, weights, team)
            points = replace(Points.of(design, weights, moments), is_sample=True)
        self.points, self._seed, self._team = points, seed, team
        self._small, self._lens = shrink(points, k, dtype, seed, team)
        most = padded(k + _depth(k, 0), TILE_CENTRES)
        self._slate = new_slate(self._small, most, team.size)
        self._trials = new_trials(self._small, n_trials)
        self._centres = np.zeros((most, self._small.rows.shape[1]), dtype)
        self._n_steps, self._by_products = 0, True

    def _settled(self, k: int, tolerance: float, to_beat: float = np.inf) -> Draft:
        """From the first `k` of `_centres`."""
        n_steps = min(_SPAN_PRODUCTS // (k * self._small.panels.size) + 2, _MOST_STEPS)
        arrays = self._team.board, self._small, self._slate, self._centres
        inertia, n_steps = settle(*arrays, k, self._by_products, n_steps, tolerance, to_beat)
        self._n_steps += n_steps
        if self._by_products and not inertia > _TIGHT * self.points.design.n_rows:
            self._by_products = False
            return self._settled(k, tolerance, to_beat)
        return Draft(self._centres[:k].copy(), self._slate.nearest.copy(), inertia)

    def single(self) -> Draft:
        """One cluster. The miniature's mean is 0."""
        self._centres[0] = 0
        return self._settled(1, np.inf)

    def enlarged(
        self, draft: Draft, count: int, tolerance: float = _FAIR, way: float = _PART_WAY
    ) -> Draft:
        """With `count` more centres, settled."""
        k, labels, errors = len(draft.centres), draft.nearest[LABELS], draft.nearest[ERRORS]
        self._centres[:k], seed = draft.centres, self._seed ^ self._n_steps
        arrays = self._team.board, self._small, self._trials, self._centres, labels
        at_once = _SPAN_PRODUCTS // (2 * len(self._trials.centres) * self._small.panels.size) + 1
        for start, stop in spans(count, at_once):
            kept = add_centres(*arrays, errors, (k + start, k + stop), way, seed)
            errors = self._trials.errors[kept]
        return self._settled(k + count, tolerance)

    def reduced(self, draft: Draft, count: int, to_beat: float) -> Draft:
        """With `count` fewer, settled unless the inertia will plainly stay over `to_beat`."""
        k = len(draft.centres)
        self._centres[:k] = draft.centres
        remove_centres(self._small.weights, draft.nearest, self._centres, np.zeros(k), count)
        return self._settled(k - count, _FAIR, to_beat)

    def seeded(self, k: int) -> Draft:
        return self.enlarged(self.single(), k - 1, way=1.0)

    def improved(self, best: Draft) -> Draft:
        """Breathe until the budget is spent, or breath after breath comes back to the same."""
        k, n_failures, n_ties, last_step = len(best.centres), 0, 0, self._n_steps + _BUDGET
        deepest = min(k - 1, self.points.design.n_rows - k)
        while n_ties < _MOST_TIES and self._n_steps < last_step and deepest > 0 and best.inertia:
            depth = min(_depth(k, n_failures), deepest)
            trial = self.reduced(self.enlarged(best, depth, _ROUGH), depth, best.inertia)
            gain = 1 - trial.inertia / best.inertia
            if gain > _WORTHWHILE:
                n_ties = 0
            else:
                n_failures, n_ties = n_failures + 1, n_ties + (gain > -_WORTHWHILE)
            best = trial if gain > _ROUNDING else best
        if self.points.is_sample:  # its last digits are not the table's
            return best
        self._centres[:k] = best.centres
        return self._settled(k, _FINE)

    def centres(self, draft: Draft) -> Floats:
        """In the table's own columns."""
        return self._lens.enlarged(draft.centres)

    def solution(self, draft: Draft) -> Solution:
        """Of the sample, in all its columns."""
        return lloyd(self.points, self.centres(draft), 1, 0, self._team)

    def is_sharp(self, draft: Draft) -> bool:
        """False if the clusters are so tight that rounding may have hidden what is in them."""
        if draft.inertia > _BLURRED * self.points.design.n_rows:
            return True
        return self.solution(draft).inertia <= _EXACT * self.solution(self.single()).inertia


def searches(points: Points, k: int, n_trials: int, seed: int, team: Team) -> Iterator[Search]:
    """One in float32 and then, for a caller whose draft was not sharp, one in float64."""
    return (Search(points, k, n_trials, dtype, seed, team) for dtype in (np.float32, np.float64))


def best_start(points: Points, k: int, seed: int, team: Team) -> Floats:
    for search in searches(points, k, _TRIALS, seed, team):
        draft = search.improved(search.seeded(k))
        if search.is_sharp(draft):
            break
    return search.centres(draft)
