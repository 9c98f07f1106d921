"""Choosing the number of clusters.

An elbow is a k at which the inertia fell at least twice as steeply, in proportion, as it does from
there to k + 1. Evenly spread rows have elbows too, so one counts only if rows are scarce along the
borders of its clusters. The sharpest that counts is chosen.
"""

import math

import numpy as np

from hornbeam.cluster.distances import squared_distances
from hornbeam.cluster.lloyd import Solution
from hornbeam.cluster.search import Search
from hornbeam.cluster.shards import Points
from hornbeam.data.design import Design, Floats
from hornbeam.runtime.team import Team

_LEAST_BEND = 2.0
_VALLEY = 0.75  # borders must be at most so dense, in proportion to the cores beside them
_BAND = 0.125  # half the width of a core or border, as a share of the way between two centres
_EXHAUSTED = 1e-20  # of the first inertia: every distinct row has a centre


def sweep(search: Search, max_clusters: int) -> list[Solution]:
    """Solutions for k = 1, 2…, each started from the last, to one past `max_clusters`."""
    solutions = [search.settled(search.points.grid.mean[None])]
    last = min(max_clusters + 1, search.points.design.n_rows // 2 + 1)
    while len(solutions) < last and solutions[-1].inertia > _EXHAUSTED * solutions[0].inertia:
        solutions.append(search.improved(search.enlarged(solutions[-1], 1), depth=1))
    return solutions


def choose(points: Points, solutions: list[Solution], team: Team) -> Solution:
    """The solution at the sharpest elbow that counts, or else the one with a single cluster."""
    inertias = np.array([each.inertia for each in solutions])
    if len(solutions) == 1:
        return solutions[0]
    falls = -np.diff(np.log(inertias / inertias[0] + _EXHAUSTED))
    if inertias[-1] <= _EXHAUSTED * inertias[0]:
        falls = np.append(falls, 0)
    bends = falls[:-1] / np.maximum(_steepest_of_next(falls), 1e-9)
    for place in np.argsort(-bends, kind="stable"):
        if bends[place] >= _LEAST_BEND and _has_valleys(points, solutions[place + 1], team):
            return solutions[place + 1]
    return solutions[0]


def _steepest_of_next(falls: Floats) -> Floats:
    """Of the two falls after each, because a search can be unlucky with one."""
    return np.maximum(falls[1:], np.append(falls[2:], 0))


def _has_valleys(points: Points, solution: Solution, team: Team) -> bool:
    """Walk from each centre to the nearest other, and weigh the rows at each end and half way."""
    centres, labels = solution.centres, solution.labels
    squares = squared_distances(points.design, centres, team)
    apart = squared_distances(Design(centres), centres, team) + np.diag([np.inf] * len(centres))
    weights = points.weighted(np.ones(len(labels)))
    weights = weights * weights.sum() / (weights**2).sum()  # as counts that are as uncertain
    cores = borders = 0.0
    for one, other in {tuple(sorted(pair)) for pair in enumerate(apart.argmin(axis=1))}:
        rows = (labels == one) | (labels == other)
        way = 0.5 + (squares[rows, one] - squares[rows, other]) / (2 * apart[one, other] or 1)
        near, middle, far = (weights[rows][abs(way - at) < _BAND].sum() for at in (0, 0.5, 1))
        cores, borders = cores + min(near, far), borders + middle
    return borders + math.sqrt(borders + _VALLEY**2 * cores) < _VALLEY * cores
