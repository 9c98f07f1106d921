"""Predictions for rows that had no part in making them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class HeldOut:
    rows: NDArray[np.intp]  # ascending positions in the `X` of `fit`, or else in its `X_val`
    scores: NDArray[np.float64]  # (len(rows), n_outputs): raw, with any offset
    targets: NDArray[np.float64]  # for a classifier, places in `classes_`
    weights: NDArray[np.float64]

    def among(self, is_kept: NDArray[np.bool_]) -> "HeldOut":
        """The same, with rows numbered as they were before some were dropped."""
        return replace(self, rows=np.flatnonzero(is_kept)[self.rows])
