"""From each row's neighbours, or from a user's matrix, to the symmetric weights W."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hornbeam.data.design import Design, Floats
from hornbeam.errors import InputError
from hornbeam.runtime.memory import require_memory

NEGLIGIBLE = 1e-12  # an edge so much lighter than the heaviest is no edge


def choose_sigma(squares: Floats) -> float:
    """The root mean square distance to the last neighbour, or half the longest if that is more.

    With a smaller σ, outliers hang by so little that the lowest eigenvectors show only them.
    """
    return float(np.sqrt(max(squares[:, -1].mean(), squares[:, -1].max() / 4))) or 1.0


def _directed(neighbours: NDArray[np.int32], weights: Floats) -> Any:
    n_rows, count = neighbours.shape
    starts = (
        np.arange(n_rows + 1, dtype=np.int32 if 2 * neighbours.size < 2**31 else np.int64) * count
    )
    return sparse.csr_array((weights.ravel(), neighbours.ravel(), starts), (n_rows, n_rows))


def heat_graph(neighbours: NDArray[np.int32], squares: Floats, sigma: float) -> Any:
    """An edge of weight exp(−distance² / σ²) wherever either row is a neighbour of the other."""
    weights = np.exp(squares / -(sigma**2))
    backward = _directed(neighbours, weights).T.tocsr()  # which sorts each row
    return _tidied(backward.maximum(backward.T))


def connectivity_graph(neighbours: NDArray[np.int32]) -> Any:
    """1 where two rows are each other's neighbours, and ½ where only one is the other's."""
    backward = _directed(neighbours, np.full(neighbours.shape, 0.5)).T.tocsr()
    return _tidied(backward + backward.T)


def affinities(design: Design) -> Any:
    weights = sparse.csr_array(
        design.sparse if design.n_dense == 0 else design.to_array(), dtype=np.float64
    )
    if weights.data.min(initial=0) < 0:
        raise InputError("Negative values in data: a precomputed affinity must be 0 or more.")
    return weights


def given_graph(design: Design) -> Any:
    """The mean of the matrix and its transpose."""
    if design.n_rows != design.n_columns:
        shape = design.n_rows, design.n_columns
        raise InputError(f"A precomputed affinity must be square, but its shape is {shape}.")
    weights = affinities(design)
    return _tidied((weights + weights.T) / 2)


def _tidied(weights: Any) -> Any:
    """Without negligible edges, or any from a row to itself."""
    if (loops := weights.diagonal()).any():
        weights = sparse.csr_array(weights - sparse.diags_array(loops))
    weights.data[weights.data < NEGLIGIBLE * weights.data.max(initial=0)] = 0
    weights.eliminate_zeros()
    return weights


def between_all_rows(weights: Any, nodes: NDArray[np.intp]) -> Any:
    """Equal rows are one node. Share its edges among them, which changes no solution."""
    copies = np.bincount(nodes)
    require_memory(24 * int(copies @ (weights.sign() @ copies)), "The graph of every row")
    rows = np.arange(len(nodes))
    shares = sparse.csr_array((1 / copies[nodes], (rows, nodes)))
    return sparse.csr_array(shares @ weights @ shares.T)
