"""The lowest non-constant solutions of Ly = λMy, by LOBPCG (Knyazev, 2001).

Each step takes the best vectors in the span of the present ones, their corrections by multigrid,
and the last step. Vectors are rows here, and are kept times √M, so that inner products are plain.
"""

import warnings
from typing import Any

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.embed.eigenmap.multigrid import ABREAST, Multigrid, dense_eigenpairs, laplacian_times
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.memory import require_memory

_SPARE_VECTORS = 2
_DENSE_NODES = 150
_MAX_STEPS = 1000
_DEPENDENT = 1e-12


def _best_mixtures(span: Floats, images: Floats, count: int) -> tuple[Floats, Floats]:
    """The lowest values within the span of these rows, and the mixtures that have them."""
    overlaps = span @ span.T
    scales = 1 / np.sqrt(np.maximum(overlaps.diagonal(), 1e-300))
    sizes, axes = np.linalg.eigh(overlaps * scales * scales[:, None])
    is_kept = sizes > _DEPENDENT
    basis = scales[:, None] * axes[:, is_kept] / np.sqrt(sizes[is_kept])
    values, mixtures = np.linalg.eigh(basis.T @ (span @ images.T) @ basis)
    return values[:count], (basis @ mixtures[:, :count]).T


def lowest_eigenpairs(
    weights: Any, masses: Floats, count: int, tolerance: float, seed: int
) -> tuple[Floats, Floats]:
    """Values, and vectors as rows with yᵀMy = 1, of a connected graph of over `count` nodes."""
    n_nodes, block = len(masses), padded(count + _SPARE_VECTORS, ABREAST)
    require_memory(8 * 20 * n_nodes * block, f"{count:,} components")
    if n_nodes <= max(_DENSE_NODES, 10 * block):
        values, vectors = dense_eigenpairs(weights, masses)
        return values[:count], vectors.T[:count]

    grid, roots = Multigrid(weights, masses), np.sqrt(masses)
    constant = roots / np.linalg.norm(roots)
    span, images, next_span, next_images = np.zeros((4, 3 * block, n_nodes))
    present, last_step, corrections = (slice(at * block, (at + 1) * block) for at in range(3))

    def correct(residuals: Floats) -> None:
        for first in range(0, block, ABREAST):
            rows = slice(2 * block + first, 2 * block + first + ABREAST)
            span[rows] = grid.solve((residuals[first : first + ABREAST] * roots).T.copy()).T
        fresh = span[corrections]
        fresh *= roots
        known = np.vstack([constant, span[present]])
        fresh -= (fresh @ known.T) @ known
        for first in range(2 * block, 3 * block, ABREAST):
            rows, image = slice(first, first + ABREAST), np.empty((n_nodes, ABREAST))
            laplacian_times(grid.graphs[0], (span[rows] / roots).T.copy(), image)
            np.divide(image.T, roots, out=images[rows])

    # A little noise, in case the coarse graph has missed a solution altogether.
    residuals = (
        (np.random.default_rng(seed).random((block, n_nodes)) - 0.5) / np.sqrt(n_nodes) / 100
    )
    coarse = grid.lowest(block).T * roots
    residuals[: len(coarse)] += coarse
    residuals -= np.outer(residuals @ constant, constant)
    for step in range(_MAX_STEPS):
        correct(residuals)
        # A correction is about the error itself, however small the values are.
        is_close = np.linalg.norm(span[corrections][:count], axis=1) < tolerance
        if step and is_close.all():
            break
        values, mixtures = _best_mixtures(span, images, block)
        mixtures = np.vstack([mixtures, mixtures * (np.arange(3 * block) >= block) * (step > 0)])
        np.matmul(mixtures, span, out=next_span[: last_step.stop])
        np.matmul(mixtures, images, out=next_images[: last_step.stop])
        span, images, next_span, next_images = next_span, next_images, span, images
        residuals = images[present] - values[:, None] * span[present]
    else:
        warnings.warn(
            f"The eigenvectors were still changing after {_MAX_STEPS} steps.", stacklevel=2
        )
    return values[:count], span[:count] / roots
