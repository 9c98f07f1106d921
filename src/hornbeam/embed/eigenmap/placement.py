"""Where a graph's nodes lie, and where a new one would."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats


class Places(NamedTuple):
    points: Floats  # (n_nodes, n_components)
    pieces: NDArray[np.int32]  # of each node; 0 is the largest
    centres: Floats  # (n_pieces, n_components), as are the next two
    stretches: Floats  # 1 / (1 − λ), up to 2
    values: Floats  # λ

    def of_new_nodes(self, neighbours: NDArray[np.integer], weights: Floats) -> Floats:
        """Solve one row of Ly = λDy for each (Nyström's extension), within its nearest's piece.

        Each has a row of `neighbours` and `weights`, heaviest first.
        """
        pieces = self.pieces[neighbours[:, 0]]
        weights = weights * (self.pieces[neighbours] == pieces[:, None])
        weights /= weights.sum(axis=1, keepdims=True)
        means = np.einsum("ij,ijk->ik", weights, self.points[neighbours])
        return self.centres[pieces] + (means - self.centres[pieces]) * self.stretches[pieces]
