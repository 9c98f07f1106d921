"""Samples of the rows that a model is tried on."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


def drawn_by_weight(weights: Floats, count: int, rng: np.random.Generator) -> Rows:
    """In a random order, each row as often as its share of the weight deserves, give or take one.

    With equal weights and a draw for each row, that is a permutation.
    """
    order = rng.permutation(len(weights))
    reached = np.cumsum(weights[order])
    places = (np.arange(count) + rng.random()) / count * reached[-1]
    return rng.permutation(order[np.searchsorted(reached[:-1], places, side="right")])


def weighted_sample(
    n_rows: int, weights: Floats | None, most: int | None, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    """At most `most` rows that stand for all, and the share of the weight that each stands for."""
    weights = np.ones(n_rows) if weights is None else weights
    rows = np.flatnonzero(weights)
    if not len(rows):
        raise InputError("There is no row with a weight above 0 to try the model on.")
    if most is None or len(rows) <= most:
        return rows, weights[rows] / weights.sum()
    drawn, counts = np.unique(drawn_by_weight(weights[rows], most, rng), return_counts=True)
    return rows[drawn], counts / most
