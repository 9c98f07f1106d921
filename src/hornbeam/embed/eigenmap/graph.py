"""From each row's neighbours, or from a user's matrix, to the symmetric weights W."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hornbeam.data.design import Design, Floats
from hornbeam.embed.neighbours.duplicates import Fingerprints, distinct_rows, fingerprints
from hornbeam.embed.neighbours.index import neighbours_within
from hornbeam.errors import InputError
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team

NEGLIGIBLE = 1e-12  # an edge so much lighter than the heaviest is no edge


class RowGraph(NamedTuple):
    weights: Any  # CSR, between nodes
    nodes: Design | None  # the distinct rows; None if the weights were given
    marks: Fingerprints
    node_of_row: NDArray[np.int64]
    sigma: float | None


def _choose_sigma(squares: Floats) -> float:
    """The root mean square distance to the last neighbour, or half the longest if that is more.

    With a smaller σ, outliers hang by so little that the lowest eigenvectors show only them.
    """
    return float(np.sqrt(max(squares[:, -1].mean(), squares[:, -1].max() / 4))) or 1.0


def _directed(neighbours: NDArray[np.int32], weights: Floats) -> Any:
    n_rows, count = neighbours.shape
    index_type = np.int32 if 2 * neighbours.size < 2**31 else np.int64
    starts = np.arange(n_rows + 1, dtype=index_type) * count
    return sparse.csr_array((weights.ravel(), neighbours.ravel(), starts), (n_rows, n_rows))


def _heat_weights(neighbours: NDArray[np.int32], squares: Floats, sigma: float) -> Any:
    """An edge of weight exp(−distance² / σ²) wherever either row is a neighbour of the other."""
    weights = np.exp(squares / -(sigma**2))
    backward = _directed(neighbours, weights).T.tocsr()  # which sorts each row
    return _tidied(backward.maximum(backward.T))


def _plain_weights(neighbours: NDArray[np.int32]) -> Any:
    """1 where two rows are each other's neighbours, and ½ where only one is the other's."""
    backward = _directed(neighbours, np.full(neighbours.shape, 0.5)).T.tocsr()
    return _tidied(backward + backward.T)


def neighbour_graph(
    design: Design, count: int, is_heat: bool, sigma: float | None, team: Team
) -> RowGraph:
    marks = fingerprints(design)
    kept, node_of_row = distinct_rows(marks)
    nodes = design if len(kept) == design.n_rows else design.take(kept)
    # A row is the first that it finds. Only scikit-learn's graph counts that as a neighbour.
    order, nodes, (neighbours, squares) = neighbours_within(
        nodes, min(count + is_heat, len(kept)), team
    )
    sigma = float(sigma or _choose_sigma(squares)) if is_heat else None
    weights = _heat_weights(neighbours, squares, sigma) if sigma else _plain_weights(neighbours)
    return RowGraph(weights, nodes, marks[kept[order]], np.argsort(order)[node_of_row], sigma)


def given_graph(design: Design) -> RowGraph:
    """The mean of the matrix and its transpose."""
    if design.n_rows != design.n_columns:
        shape = design.n_rows, design.n_columns
        raise InputError(f"A precomputed affinity must be square, but its shape is {shape}.")
    given = sparse.csr_array(design.to_array() if design.n_dense else design.sparse, dtype=float)
    if given.data.min(initial=0) < 0:
        raise InputError("Negative values in data: a precomputed affinity must be 0 or more.")
    weights = _tidied((given + given.T) / 2)
    return RowGraph(weights, None, fingerprints(design), np.arange(design.n_rows), None)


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
