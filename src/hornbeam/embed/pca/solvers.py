"""Three ways to the principal axes, and the choice among them.

A tall table gives its scatter matrix in one pass. A few axes of a large one come from a Krylov
method, with the mean taken off after each product, so that sparse columns stay sparse. What is
left is wide, and is decomposed whole.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hornbeam.data.centred import Centred
from hornbeam.data.design import Design, Floats
from hornbeam.data.moments import Moments
from hornbeam.data.scatter import scatter_moments
from hornbeam.embed.pca.axes import (
    Axes,
    axes_by_svd,
    axes_of_scatter,
    count_for_share,
    is_graded,
    is_rounding,
    largest_axes,
)
from hornbeam.embed.pca.krylov import block_size, largest_eigenpairs
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team

SCATTER, KRYLOV, WHOLE = "covariance_eigh", "randomized", "full"  # as scikit-learn names them
EXACT_KRYLOV = "arpack"

_RESIDUALS = {4: 1e-5, 8: 1e-7}  # by bytes in a cell
_FIRST_GUESS = 12  # at how many axes hold a share of the variance


def choose_solver(n_rows: int, n_columns: int, wanted: float | None) -> str:
    """`wanted` is a count, a share of the variance, or None for all."""
    if n_rows >= 10 * n_columns and n_columns <= 1000:
        return SCATTER
    if wanted and max(n_rows, n_columns) > 500 and _krylov_pays(n_rows, n_columns, wanted):
        return KRYLOV
    return SCATTER if n_rows >= n_columns else WHOLE


def _krylov_pays(n_rows: int, n_columns: int, count: float) -> bool:
    return 16 * block_size(int(count)) <= min(n_rows, n_columns)


@dataclass(frozen=True)
class Problem:
    unscaled: Design
    scales: Floats
    weights: Floats | None
    moments: Moments  # of the scaled columns
    team: Team

    @cached_property
    def design(self) -> Design:
        """A copy, if any column is scaled. A tall table never needs it."""
        return self.unscaled.divided(self.scales)

    def exactly(self, count: int) -> Axes:
        n_rows, n_columns = self.design.n_rows, self.design.n_columns
        if n_rows >= n_columns:
            moments = scatter_moments(self.design.in_double(), self.weights, self.team)
            return axes_of_scatter(moments.scatter, count)
        return self.whole(count)

    def whole(self, count: int) -> Axes:
        require_memory(32 * self.design.n_rows * self.design.n_columns, "So many components")
        centred = self.design.to_array() - self.moments.mean
        if self.weights is not None:
            centred *= np.sqrt(self.weights)[:, None]
        if count < len(centred) < centred.shape[1]:
            squares, scores = largest_axes(centred @ centred.T, count)
            if not is_graded(squares):
                return Axes(squares, scores @ centred / np.sqrt(squares)[:, None])
        return axes_by_svd(centred, count)

    def by_krylov(self, wanted: float, may_stall: bool, seed: int) -> Axes:
        n_rows, n_columns = self.design.n_rows, self.design.n_columns
        count = int(wanted) or _FIRST_GUESS
        while axes := self._few(count, may_stall, seed):
            if wanted >= 1 or count_for_share(axes.squares, wanted, self.moments) <= count:
                return axes
            count = 3 * count + 8
            if not _krylov_pays(n_rows, n_columns, count):
                break
        return self.exactly(int(wanted) or min(n_rows, n_columns))

    def _few(self, count: int, may_stall: bool, seed: int) -> Axes | None:
        design, spread = self.design, np.sqrt(self.moments.variances.sum())
        centred = Centred(design, self.weights, self.moments.mean, spread, self.team)
        forth, back = centred.times, centred.transposed_times
        is_wide = design.n_rows < design.n_columns
        first, second = (back, forth) if is_wide else (forth, back)
        size, tolerance = min(design.n_rows, design.n_columns), _RESIDUALS[design.dtype.itemsize]
        found = largest_eigenpairs(
            lambda each: second(first(each)), size, count, tolerance, seed, may_stall
        )
        if found is None:
            return None
        values, vectors = found
        if design.dtype == np.float32 and values[-1] < 1e-4 * values[0]:
            return replace(self, unscaled=self.unscaled.in_double())._few(count, may_stall, seed)
        if design.sparse is None and values[-1] < 1e-11 * values[0]:
            return None
        if is_wide:  # these are scores: one more product gives the axes, and improves them
            values, vectors = axes_by_svd(back(vectors.T).T, count)
        return Axes(values * centred.unit**2, vectors)

    def by_scatter(self, count: int) -> Axes:
        """From the moments' own scatter, unless float32 left an axis with under three digits."""
        axes = axes_of_scatter(self.moments.scatter, count)
        if self.unscaled.dtype == np.float32 and is_rounding(axes, self.moments, 1e-4).any():
            return self.exactly(count)
        return axes
