"""What each column looked like in training. It keeps no row: each column is sorted by itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix

_N_PLACES = 128
_N_ROWS = 4096
_MAX_CELLS = 2**22


@dataclass(frozen=True)
class Profile:
    # (n_places, n_columns): each value stands for an equal share of its column. They ascend, with
    # NaN last, and a category's are level codes.
    quantiles: NDArray[np.float64]

    def made_up_rows(self, n_rows: int, seed: int = 0) -> NDArray[np.float64]:
        """Rows whose columns are spread as in training, but are independent of one another."""
        rows = self.quantiles[_middles(len(self.quantiles), n_rows)]
        return np.random.default_rng(seed).permuted(rows, axis=0)


def _middles(length: int, n_parts: int) -> NDArray[np.intp]:
    return ((np.arange(n_parts) + 0.5) * length / n_parts).astype(np.intp)


def profile_of(matrix: Matrix, weights: NDArray[np.float64] | None = None) -> Profile:
    """From a bounded sample of the rows, drawn by weight."""
    n_rows = min(_N_ROWS, max(4, _MAX_CELLS // matrix.n_columns))
    if weights is None and matrix.n_rows <= n_rows:
        rows = np.arange(matrix.n_rows)
    else:  # one row from each stretch, at a random place so that no period in the rows shows
        places = (np.arange(n_rows) + np.random.default_rng(0).random(n_rows)) / n_rows
        reached = np.arange(1, matrix.n_rows + 1) if weights is None else np.cumsum(weights)
        rows = np.searchsorted(reached, places * reached[-1])
    ordered = np.sort(matrix.dense(rows), axis=0)
    return Profile(ordered[_middles(len(ordered), min(_N_PLACES, len(ordered)))])
