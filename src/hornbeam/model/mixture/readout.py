"""From a network's scores to the target's units."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Readout:
    """centre + spread × score, and what was cut from the far targets of rows with such a score."""

    centre: float = 0.0
    spread: float = 1.0
    thresholds: Floats = field(default_factory=lambda: np.zeros(0))  # ascending scores
    additions: Floats = field(default_factory=lambda: np.zeros(1))  # one more than those

    def of(self, scores: Floats) -> Floats:
        if len(self.thresholds) or self.additions[0]:
            scores = scores + self.additions[np.searchsorted(self.thresholds, scores)]
        return self.centre + self.spread * scores
