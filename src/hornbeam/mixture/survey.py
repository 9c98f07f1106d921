"""What a column of numbers looks like in training: its centre, its spread and its knots."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import LARGEST
from hornbeam.model.mixture.codebook import Floats
from hornbeam.model.mixture.networks import Indices
from hornbeam.runtime.radix import sorted_numbers

_SAMPLE_ROWS = 20_000
_QUARTILES = np.linspace(0, 1, 5)
_QUARTILES_APART = 1.349  # in standard deviations of a normal distribution


class Survey:
    """A column, known by its ends and by a sorted sample of its finite values."""

    def __init__(self, column: NDArray[np.floating]) -> None:
        column = column.astype(np.float64)
        is_finite = np.abs(column) < LARGEST
        self.has_gaps = not is_finite.all() and bool(np.isnan(column).any())
        values = column[is_finite] if is_finite.any() else np.zeros(1)
        self.range = values.min(), values.max()
        if len(values) > _SAMPLE_ROWS:
            rows = np.random.default_rng(0).integers(len(values), size=_SAMPLE_ROWS)
            values = np.append(values[rows], self.range)
        self.ordered = sorted_numbers(values)
        self.n_values = 1 + np.count_nonzero(self.ordered[1:] > self.ordered[:-1])

    def _quantiles(self, shares: Floats) -> Floats:
        return self.ordered[np.rint(shares * (len(self.ordered) - 1)).astype(np.intp)]

    def knots(self, n_pieces: int) -> tuple[Floats, Indices]:
        """Where they are, and how many of the sample lie on each.

        Evenly spaced quantiles would leave each tail one long piece, so these crowd to the ends.
        """
        shares = (1 - np.cos(np.linspace(0, np.pi, n_pieces + 1))) / 2
        knots = np.unique(self.ordered if self.n_values <= len(shares) else self._quantiles(shares))
        return knots, self.ordered.searchsorted(knots, "right") - self.ordered.searchsorted(knots)

    def line(self, is_robust: bool) -> tuple[float, float]:
        """The centre, and 1 over the spread: by quartiles if asked and if they differ.

        A column of two values spans 2, so that a rare flag is not blown up.
        """
        lowest, first, median, third, highest = self._quantiles(_QUARTILES).tolist()
        if highest - lowest < 1 / LARGEST:
            return median, 0.0
        if is_robust and self.n_values > 2 and third - first > 1 / LARGEST:
            return median, _QUARTILES_APART / (third - first)
        shares = (self.ordered - median) / (highest - lowest)
        spread = 0.5 if self.n_values == 2 else shares.std()
        return median + shares.mean() * (highest - lowest), 1 / (spread * (highest - lowest))
