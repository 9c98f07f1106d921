"""The largest eigenvalues of a symmetric matrix that is known only by its products.

This is the block Lanczos method. Unlike power iteration it keeps every product, and finds the
best vectors in the span of them all.
"""

from collections.abc import Callable

import numpy as np

from hornbeam.data.centred import orthonormal
from hornbeam.data.design import Floats
from hornbeam.runtime.blas import one_blas_thread
from hornbeam.runtime.float_lanes import padded

_SPARE_VECTORS = 4  # convergence goes by the gap from the last wanted value to the last spare one
_BLOCK = 16
_PATIENCE = 10  # passes, after which a flat spectrum may end the search
_STALL = 3e-4
_FLAT = 0.8  # the last spare value, as a share of the last wanted one
_FIRST_ROOM = 16  # blocks


def block_size(count: int) -> int:
    return padded(count + _SPARE_VECTORS, _BLOCK)


@one_blas_thread()
def largest_eigenpairs(
    times: Callable[[Floats], Floats],
    size: int,
    count: int,
    tolerance: float,
    seed: int,
    may_stall: bool = False,
    is_hasty: bool = False,
) -> tuple[Floats, Floats] | None:
    """Values, and vectors as rows; or None if this turns out to be no short cut.

    It ends when every residual is under `tolerance` times its value. Where many values are nearly
    equal that takes long, and says little. If it `may_stall`, it then ends once the values have all
    but stopped growing; if it `is_hasty`, it gives up as soon as it sees them.
    """
    block = block_size(count)
    basis, n_known, total = np.empty((_FIRST_ROOM * block, size)), 0, 0.0
    projected = np.empty((0, 0))
    newest = orthonormal(np.random.default_rng(seed).random((block, size)) - 0.5)[0]
    while n_known + 2 * block <= size:
        if n_known == len(basis):
            basis = np.vstack([basis, np.empty_like(basis)])
        basis[n_known : n_known + block] = newest
        n_known += block
        known, images = basis[:n_known], times(newest.T).T
        projected = np.pad(projected, (0, block))
        projected[-block:] = images @ known.T
        newest, factor = orthonormal(images - projected[-block:] @ known)
        newest = orthonormal(newest - (newest @ known.T) @ known)[0]  # twice is enough

        values, vectors = np.linalg.eigh(projected)
        if is_hasty and n_known > block and values[-block] > _FLAT * values[-count]:
            break
        values, vectors = values[: -count - 1 : -1], vectors[:, : -count - 1 : -1].T
        residuals = np.linalg.norm(vectors[:, -block:] @ factor, axis=1)
        has_stalled = n_known >= _PATIENCE * block and values.sum() - total < _STALL * total
        has_converged = (residuals <= tolerance * values + 1e-15 * values[0]).all()
        if has_converged or (may_stall and has_stalled):
            return values, vectors @ known
        total = values.sum()
    return None
