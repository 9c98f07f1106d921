"""Which rows to hold out."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.random import uniforms


def hold_out(
    n_rows: int, share: float, seed: int, classes: NDArray[np.intp] | None
) -> NDArray[np.bool_]:
    """Mark `share` of the rows, and of each class, at random. A class keeps a row to train on."""
    draws = uniforms(seed, "hold out", n_rows)
    classes = np.zeros(n_rows, np.intp) if classes is None else classes
    counts = np.bincount(classes)
    order = np.argsort(classes + draws / 2)
    rank_in_class = np.arange(n_rows) - np.repeat(np.cumsum(counts) - counts, counts)
    wanted = np.minimum(np.round(share * counts), counts - 1)
    is_held_out = np.empty(n_rows, np.bool_)
    is_held_out[order] = rank_in_class < np.repeat(wanted, counts)
    return is_held_out


def random_folds(n_rows: int, n_folds: int, seed: int) -> NDArray[np.intp]:
    return (uniforms(seed, "folds", n_rows) * n_folds).astype(np.intp)
