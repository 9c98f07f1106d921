"""What a model asks of each of its members, whatever their family."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix

Floats = NDArray[np.float64]


class Scorer(Protocol):
    @property
    def family(self) -> str:
        """Its name in a model file."""

    @property
    def n_outputs(self) -> int: ...

    @property
    def score_row(self) -> Callable[[Floats], Floats]:
        """A function from one encoded row (1, n_columns), with no unseen level, to its scores."""

    def scores(self, matrix: Matrix, offsets: Floats | None, n_jobs: int | None) -> Floats:
        """Raw scores, as (n_rows, n_outputs). `offsets` are (n_outputs, n_rows)."""
