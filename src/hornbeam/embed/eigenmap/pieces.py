"""Embedding a graph that may be in several pieces.

Every piece adds a solution with λ = 0 that is constant on it, and those would show each piece as
one point. So each is solved alone, and they are laid side by side, the largest first.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from hornbeam.data.design import Floats
from hornbeam.embed.eigenmap.lobpcg import lowest_eigenpairs
from hornbeam.embed.eigenmap.placement import Places
from hornbeam.embed.signs import with_fixed_signs
from hornbeam.runtime.blas import one_blas_thread

_MARGIN = 1.25


@one_blas_thread()
def embed_graph(
    weights: Any,
    masses: Floats | None,
    copies: NDArray[np.intp],
    count: int,
    tolerance: float,
    seed: int,
) -> Places:
    """Solve Ly = λMy, where M is D unless `masses` are given. A node stands for `copies` rows."""
    # Symmetric weights have the same strong pieces as weak ones, and those need no transpose.
    n_pieces, pieces = connected_components(weights, connection="strong")
    sizes = np.bincount(pieces, copies).astype(np.float64)
    ranking = np.argsort(-sizes, kind="stable")
    pieces, sizes = np.argsort(ranking)[pieces], sizes[ranking]
    order, degrees = np.argsort(pieces, kind="stable"), weights.sum(axis=1)
    weights = weights[order][:, order] if n_pieces > 1 else weights
    masses = degrees if masses is None else masses

    points = np.zeros((len(pieces), count))
    values, stretches = np.zeros((n_pieces, count)), np.ones((n_pieces, count))
    for piece, (start, stop) in enumerate(pairwise([0, *np.bincount(pieces).cumsum()])):
        nodes, n_found = order[start:stop], min(count, stop - start - 1)
        if n_found:
            own = weights[start:stop, start:stop] if n_pieces > 1 else weights
            found, vectors = lowest_eigenpairs(own, masses[nodes], n_found, tolerance, seed)
            values[piece, :n_found], points[nodes, :n_found] = found, with_fixed_signs(vectors).T
            # The mean of a node's neighbours is (1 − λ) times its own place, if M is D.
            shrinkage = found / (vectors**2 @ degrees[nodes])
            stretches[piece, :n_found] = 1 / (1 - np.minimum(shrinkage, 0.5))
    centres = np.zeros((n_pieces, count))
    if n_pieces > 1:
        points, centres = _side_by_side(points, pieces, sizes)
    return Places(points, pieces.astype(np.int32), centres, stretches, values)


def _side_by_side(points: Floats, pieces: NDArray[np.intp], sizes: Floats) -> tuple[Floats, Floats]:
    """Fit each piece to a square with an area that goes by its rows, and put those on shelves."""
    n_axes = min(points.shape[1], 2)
    sides = (sizes / sizes.sum()) ** (1 / n_axes)
    lows, highs = np.zeros((2, len(sizes), points.shape[1]))
    np.minimum.at(lows, pieces, points)
    np.maximum.at(highs, pieces, points)
    widths = (highs - lows)[:, :n_axes].max(axis=1)
    scales = (sides / np.where(widths > 0, widths, 1))[:, None]

    centres, left, bottom, height = np.zeros_like(lows), 0.0, 0.0, 0.0
    for piece, side in enumerate(_MARGIN * sides):
        if n_axes == 2 and left + side / 2 > _MARGIN**2:
            left, bottom, height = 0.0, bottom + height, 0.0
        centres[piece, :n_axes] = (left + side / 2, bottom + side / 2)[:n_axes]
        left, height = left + side, max(height, side)
    centres[:, :n_axes] -= (scales * (lows + highs) / 2)[:, :n_axes]
    centres -= np.average(centres, axis=0, weights=sizes)
    return points * scales[pieces] + centres[pieces], centres
