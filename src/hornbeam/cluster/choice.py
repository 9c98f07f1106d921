"""Choosing the number of clusters.

An elbow is a k to which the inertia falls more steeply, in proportion, than it does afterwards.
Evenly spread rows have elbows too, so one counts only if rows are scarce along the borders of its
clusters: the slighter the elbow, the scarcer. The sharpest that counts is chosen.
"""

import math

import numpy as np

from hornbeam.cluster.distances import Ruler
from hornbeam.cluster.lloyd import Solution
from hornbeam.cluster.search import Draft, Search, searches
from hornbeam.cluster.shards import Points
from hornbeam.data.design import Design, Floats
from hornbeam.runtime.team import Team

_TRIALS = 32  # for each centre: a sweep has no later breath to make up for a miss
_SHARP = 2.0  # a bend is the fall in log inertia to k, over that from k
_LUCK = 1 / 30  # with more centres, each fall is smaller beside the luck of the search
_SHALLOW, _DEEP = 0.75, 0.4  # the density of borders, over that of the cores beside them
_JAGGED_SIZE = 20  # rows in a cluster at which chance adds 1 to a bend
_CLEAR_FALL = 2.5  # times that of halving a round cluster
_BAND = 0.125  # half the width of a core or border, as a share of the way between two centres
_EXHAUSTED = 1e-20  # of the first inertia: every distinct row has a centre


def chosen_start(points: Points, max_clusters: int, seed: int, team: Team) -> tuple[Floats, Floats]:
    """The centres for the chosen k, and the inertia for k = 1, 2…, to two past `max_clusters`."""
    for search in searches(points, max_clusters + 2, _TRIALS, seed, team):
        drafts = _sweep(search, min(max_clusters + 2, search.points.design.n_rows // 2 + 1))
        if search.is_sharp(drafts[-1]):
            break
    solutions = [search.solution(draft) for draft in drafts]
    k = len(_choose(search.points, solutions, max_clusters, team).centres)
    inertias = np.array([each.inertia for each in solutions])
    return search.centres(search.improved(drafts[k - 1])), inertias


def _sweep(search: Search, last: int) -> list[Draft]:
    """For k = 1 to `last`, each started from both its neighbours."""
    drafts = [search.single()]
    while len(drafts) < last and drafts[-1].inertia > _EXHAUSTED * drafts[0].inertia:
        drafts.append(search.enlarged(drafts[-1], 1))
    for at in range(len(drafts) - 2, 0, -1):
        trial = search.reduced(drafts[at + 1], 1, drafts[at].inertia)
        drafts[at] = min(drafts[at], trial, key=lambda draft: draft.inertia)
    return drafts


def _choose(points: Points, solutions: list[Solution], max_clusters: int, team: Team) -> Solution:
    """The solution at the sharpest elbow that counts, or else the one with a single cluster."""
    inertias = np.array([each.inertia for each in solutions])
    if len(solutions) == 1:
        return solutions[0]
    falls = -np.diff(np.log(inertias / inertias[0] + _EXHAUSTED))
    if inertias[-1] <= _EXHAUSTED * inertias[0]:
        falls = np.append(falls, 0)
    bends = falls[:-1] / np.maximum(_steepest_of_next(falls), 1e-9)
    for place in np.argsort(-bends, kind="stable"):
        solution = solutions[place + 1]
        k, n_columns = solution.centres.shape
        depth = _depth_needed(falls[place], bends[place], k, points.design.n_rows / k, n_columns)
        if depth and k <= max_clusters and _has_valleys(points, solution, depth, team):
            return solution
    return solutions[0]


def _steepest_of_next(falls: Floats) -> Floats:
    """Of the two falls after each, because a search can be unlucky with one."""
    return np.maximum(falls[1:], np.append(falls[2:], 0))


def _depth_needed(fall: float, bend: float, k: int, size: float, n_columns: int) -> float | None:
    """How empty the borders must be for this elbow to count, or None if it could be chance.

    Small clusters make the curve jagged. And in many columns even noise can be cut with a gap, for
    the fall that halving one round cluster along its longest axis gives.
    """
    halving = 2 / math.pi * (1 + math.sqrt(n_columns / size)) ** 2 / ((n_columns + 2) * (k - 1))
    bend -= _JAGGED_SIZE / size
    if bend >= _SHARP and fall >= _CLEAR_FALL * halving:
        return _SHALLOW
    is_slight = bend >= 1 + k * _LUCK and fall >= 2 * _CLEAR_FALL * halving
    return _DEEP if is_slight and size > _JAGGED_SIZE else None


def _has_valleys(points: Points, solution: Solution, depth: float, team: Team) -> bool:
    """Walk from each centre to the nearest other, and weigh the rows at each end and half way."""
    centres, labels = solution.centres, solution.labels
    squares = Ruler(centres, points.design.n_dense).to_each(points.design, team)
    apart = Ruler(centres, centres.shape[1]).to_each(Design(centres), team)
    np.fill_diagonal(apart, np.inf)
    weights = points.weighted(np.ones(len(labels)))
    weights = weights * weights.sum() / (weights**2).sum()  # as counts that are as uncertain
    cores = borders = 0.0
    for one, other in {tuple(sorted(pair)) for pair in enumerate(apart.argmin(axis=1))}:
        rows = (labels == one) | (labels == other)
        way = 0.5 + (squares[rows, one] - squares[rows, other]) / (2 * apart[one, other] or 1)
        near, middle, far = (weights[rows][abs(way - at) < _BAND].sum() for at in (0, 0.5, 1))
        cores, borders = cores + min(near, far), borders + middle
    return borders + math.sqrt(borders + depth**2 * cores) < depth * cores
