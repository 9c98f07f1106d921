"""Principal axes from a matrix that is in hand, and how far to trust them."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from hornbeam.data.design import Floats
from hornbeam.data.moments import Moments
from hornbeam.embed.pca.krylov import block_size, largest_eigenpairs
from hornbeam.runtime.blas import one_blas_thread

_GRADED = 1e-7  # an eigenvalue under this share of the first has lost half its digits
_IN_SOLVERS = 64 * np.finfo(np.float64).eps
_SMALL = 32  # rows of a matrix for which no short cut pays
_ONE_THREAD = 1000  # rows of a matrix for which threads do not


class Axes(NamedTuple):
    squares: Floats  # the weighted sum of squares along each, falling
    vectors: Floats  # orthonormal rows


def largest_axes(matrix: Floats, count: int) -> Axes:
    """The largest eigenvalues of a symmetric matrix, and their vectors."""
    size = len(matrix)
    if size >= 24 * block_size(count):  # worth a try, which a flat spectrum soon ends
        found = largest_eigenpairs(
            lambda vectors: matrix @ vectors, size, count, 1e-10, seed=0, is_hasty=True
        )
        if found:
            return Axes(*found)
    with one_blas_thread() if _SMALL < size <= _ONE_THREAD else nullcontext():
        if size > _SMALL and count < size / 4:
            wanted = size - count, size - 1
            values, vectors = linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
        else:
            values, vectors = np.linalg.eigh(matrix)
    return Axes(values[::-1][:count], vectors.T[::-1][:count])


def axes_by_svd(matrix: Floats, count: int) -> Axes:
    _, roots, vectors = np.linalg.svd(matrix, full_matrices=False)
    return Axes(roots[:count] ** 2, vectors[:count])


def is_graded(squares: Floats) -> bool:
    return not squares[-1] > _GRADED * squares[0]


def axes_of_scatter(scatter: Floats, count: int) -> Axes:
    axes = largest_axes(scatter, count)
    if not is_graded(axes.squares):
        return axes
    # Columns of very different sizes, perhaps. Their correlations have lost no digits, and give
    # a square root of the scatter, which spans only half as many orders of magnitude.
    sizes = np.sqrt(np.maximum(scatter.diagonal(), 0))
    values, vectors = np.linalg.eigh(scatter / np.outer(*[np.where(sizes > 0, sizes, 1)] * 2))
    return axes_by_svd(np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * sizes, count)


def is_rounding(
    axes: Axes, moments: Moments, epsilon: float, in_cells: float = 0
) -> NDArray[np.bool_]:
    """Which sums of squares could be due to arithmetic, or to cells, of these precisions."""
    squares, variances = axes.squares / moments.weight, moments.variances
    # Noise in the cells of a wide table has a longer axis than in any one column.
    in_cells *= 1 + (len(variances) / moments.n_rows) ** 0.5
    sizes = in_cells**2 * (moments.mean**2 + variances)
    if squares[-1] > (epsilon + _IN_SOLVERS) * variances.sum() + sizes.max():
        return np.zeros(len(squares), bool)
    spreads = np.abs(axes.vectors) @ np.sqrt(variances)
    floors = epsilon * spreads**2 + _IN_SOLVERS**2 * squares[0] + axes.vectors**2 @ sizes
    return squares <= floors


def without_noise(axes: Axes, moments: Moments, dtype: np.dtype, is_by_svd: bool = False) -> Axes:
    """With 0 for any variance that is only rounding. An SVD of the rows keeps twice the digits."""
    epsilon = _IN_SOLVERS**2 if is_by_svd else _IN_SOLVERS
    is_noise = is_rounding(axes, moments, epsilon, float(np.finfo(dtype).eps) / 2)
    if not is_noise.any():
        return axes
    order = is_noise.argsort(kind="stable")
    return Axes(np.where(is_noise, 0, axes.squares)[order], axes.vectors[order])


def count_for_share(squares: Floats, share: float, moments: Moments) -> int:
    """The fewest axes with more than this share of the variance, or one past those given."""
    wanted = share * moments.weight * moments.variances.sum()
    return int(np.cumsum(squares).searchsorted(wanted, "right")) + 1
