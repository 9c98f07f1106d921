"""Point clouds whose clusters and coordinates are known."""

import numpy as np


def blobs(n_rows, n_columns, n_blobs, apart=8.0, seed=0):
    """Round clusters of spread 1, with centres at least so far apart, and their labels."""
    rng = np.random.default_rng(seed)
    side = int(np.ceil(n_blobs ** (1 / min(n_columns, 4))))
    cells = rng.permutation(side ** min(n_columns, 4))[:n_blobs]
    corners = np.column_stack(np.unravel_index(cells, (side,) * min(n_columns, 4)))
    turn = np.linalg.qr(rng.normal(size=(n_columns, corners.shape[1])))[0]
    labels = np.arange(n_rows) % n_blobs
    return apart * corners[labels] @ turn.T + rng.normal(size=(n_rows, n_columns)), labels


def decaying(n_rows, n_columns, rate=0.8, seed=0):
    """Correlated columns, with each principal axis `rate` times as long as the last."""
    rng, rank = np.random.default_rng(seed), min(n_rows, n_columns, 60)
    axes = np.linalg.qr(rng.normal(size=(n_columns, rank)))[0]
    return rng.normal(size=(n_rows, rank)) * rate ** np.arange(rank) @ axes.T + rng.normal(
        size=n_columns
    )


def swiss_roll(n_rows, seed=0):
    """Points on a rolled sheet, and how far along it each is."""
    rng = np.random.default_rng(seed)
    angle = 1.5 * np.pi * (1 + 2 * rng.random(n_rows))
    return np.c_[angle * np.cos(angle), 21 * rng.random(n_rows), angle * np.sin(angle)], angle
