"""The lowest non-constant solutions of Ly = λMy, by LOBPCG (Knyazev, 2001).

Each step takes the best vectors in the span of the present ones, their corrections by multigrid,
and the last step.
"""

import warnings
from typing import Any

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.embed.eigenmap.bundles import (
    ABREAST,
    find_residuals,
    inner_products,
    mix,
    new_bundles,
)
from hornbeam.embed.eigenmap.multigrid import Multigrid, dense_eigenpairs, laplacian_times
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.memory import require_memory

_SPARE_VECTORS = 2
_DENSE_NODES = 120
_MAX_STEPS = 1000
_DEPENDENT = 1e-12


def _best_mixtures(overlaps: Floats, energies: Floats, count: int) -> tuple[Floats, Floats]:
    """The lowest values within a span, given its SᵀMS and SᵀLS, and the mixtures that have them."""
    scales = 1 / np.sqrt(np.maximum(overlaps.diagonal(), 1e-300))
    sizes, axes = np.linalg.eigh(overlaps * scales * scales[:, None])
    is_kept = sizes > _DEPENDENT
    basis = scales[:, None] * axes[:, is_kept] / np.sqrt(sizes[is_kept])
    values, mixtures = np.linalg.eigh(basis.T @ energies @ basis)
    return values[:count], basis @ mixtures[:, :count]


def lowest_eigenpairs(
    weights: Any, masses: Floats, count: int, tolerance: float, seed: int
) -> tuple[Floats, Floats]:
    """Values, and vectors as rows with yᵀMy = 1, of a connected graph of over `count` nodes."""
    n_nodes, block = len(masses), padded(count + _SPARE_VECTORS, ABREAST)
    require_memory(8 * 12 * n_nodes * block, f"{count:,} components")
    if n_nodes <= max(_DENSE_NODES, 10 * block):
        values, vectors = dense_eigenpairs(weights, masses)
        return values[:count], vectors.T[:count]

    grid, size, ones = Multigrid(weights, masses), block // ABREAST, np.ones(n_nodes)
    bundles, images = new_bundles(1 + 3 * size, n_nodes), new_bundles(3 * size, n_nodes)
    bundles[0, :, 0] = 1 / np.sqrt(masses.sum())  # the constant solution, which is kept out
    span, corrections = bundles[1:], bundles[1 + 2 * size :]  # present, last step, corrections

    # A little noise, in case the coarse graph has missed a solution altogether.
    start = (np.random.default_rng(seed).random((n_nodes, block)) - 0.5) * bundles[0, 0, 0] / 100
    coarse = grid.lowest(block)
    start[:, : coarse.shape[1]] += coarse
    start = (start - masses @ start / masses.sum()) * masses[:, None]
    residuals = start.reshape(n_nodes, size, ABREAST).swapaxes(0, 1).copy()

    for step in range(_MAX_STEPS):
        for loads, bundle in zip(residuals, corrections, strict=True):
            grid.solve(loads, bundle[:n_nodes])
        known = inner_products(bundles[: 1 + size], corrections, masses)
        mix(bundles, np.vstack([-known, np.zeros((block, block)), np.eye(block)]), corrections)
        overlaps = inner_products(span, span, masses, is_symmetric=True)
        # A correction is about the error itself, however small the values are.
        if step and overlaps.diagonal()[2 * block :][:count].max() < tolerance**2:
            break
        for bundle, image in zip(corrections, images[2 * size :], strict=True):
            laplacian_times(grid.graphs[0], bundle[:n_nodes], image)
        energies = inner_products(span, images, ones, is_symmetric=True)
        values, mixtures = _best_mixtures(overlaps, energies, block)
        mixtures = np.hstack([mixtures, mixtures * (step > 0)])
        mixtures[:block, block:] = 0
        mix(span, mixtures, span[: 2 * size])
        mix(images, mixtures, images[: 2 * size])
        for at, lanes in enumerate(values.reshape(size, ABREAST)):
            find_residuals(images[at], span[at], masses, lanes, residuals[at])
    else:
        warnings.warn(f"The eigenvectors still moved after {_MAX_STEPS} steps.", stacklevel=2)
    return values[:count], span[:size, :n_nodes].swapaxes(1, 2).reshape(block, n_nodes)[:count]
