"""A rough inverse of the Laplacian L = D − W, from a stack of ever coarser graphs.

Relaxing each node toward its neighbours removes the jagged part of an error at once, and the smooth
part hardly at all. But that part is jagged on a graph in which groups of neighbours are one node.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hornbeam.data.design import Floats
from hornbeam.embed.eigenmap.bundles import ABREAST
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.lanes import Lanes, load, repeat, store
from hornbeam.runtime.memory import unsigned

_STRONG = 0.25  # of a node's heaviest edge
_COARSEST = 60
_BOOST = 1.5  # a coarse graph is stiffer than the fine one, so its corrections fall short


class Graph(NamedTuple):
    starts: NDArray[np.uint64]
    others: NDArray[np.uint32]  # rising, for each node
    weights: Floats
    middles: NDArray[np.uint64]  # each node's first edge to a later one
    degrees: Floats


@kernel
def _find_middles_and_degrees(graph: Graph) -> None:
    for node in range(len(graph.degrees)):
        graph.middles[node] = graph.starts[node]
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            graph.middles[node] += unsigned(graph.others[edge] < node)
            graph.degrees[node] += graph.weights[edge]


def as_graph(weights: Any) -> Graph:
    weights.sort_indices()
    starts, others = weights.indptr.astype(np.uint64), weights.indices.astype(np.uint32)
    graph = Graph(starts, others, weights.data, np.empty_like(starts), np.zeros(len(starts) - 1))
    _find_middles_and_degrees(graph)
    return graph


@inlined
def _at(vectors: Floats, node: int) -> Lanes:
    return load(vectors, unsigned(node) * unsigned(ABREAST), ABREAST)


@inlined
def _pull(graph: Graph, vectors: Floats, start: int, stop: int) -> Lanes:
    total = repeat(0.0, ABREAST)
    for edge in range(start, stop):
        total += _at(vectors, graph.others[edge]) * graph.weights[edge]
    return total


@kernel
def laplacian_times(graph: Graph, vectors: Floats, out: Floats) -> None:
    for node in range(len(vectors)):
        pull = _pull(graph, vectors, graph.starts[node], graph.starts[node + 1])
        store(out, node * ABREAST, _at(vectors, node) * graph.degrees[node] - pull)


@kernel
def _descend(
    graph: Graph, groups: NDArray[np.int32], loads: Floats, guess: Floats, left: Floats
) -> None:
    """A Gauss–Seidel sweep forward from zero. Add the residuals to each group's `left`."""
    for node in range(len(guess)):
        pull = _pull(graph, guess, graph.starts[node], graph.middles[node])
        store(guess, node * ABREAST, (_at(loads, node) + pull) * (1 / graph.degrees[node]))
    for node in range(len(guess)):
        pull = _pull(graph, guess, graph.middles[node], graph.starts[node + 1])
        store(left, groups[node] * ABREAST, _at(left, groups[node]) + pull)


@kernel
def _ascend(
    graph: Graph, groups: NDArray[np.int32], loads: Floats, guess: Floats, correction: Floats
) -> None:
    """Add each group's correction, then sweep backward, which makes the whole cycle symmetric."""
    for node in range(len(guess)):
        store(guess, node * ABREAST, _at(guess, node) + _at(correction, groups[node]))
    for node in range(len(guess) - 1, -1, -1):
        pull = _pull(graph, guess, graph.starts[node], graph.starts[node + 1])
        store(guess, node * ABREAST, (_at(loads, node) + pull) * (1 / graph.degrees[node]))


@kernel
def _group(graph: Graph, groups: NDArray[np.int32]) -> int:
    """A node whose strong neighbours are all free takes them. The rest join a neighbour."""
    n_groups = 0
    for node in range(len(groups)):
        edges, heaviest, is_free = range(graph.starts[node], graph.starts[node + 1]), 0.0, True
        if groups[node] >= 0:
            continue
        for edge in edges:
            heaviest = max(heaviest, graph.weights[edge])
        for edge in edges:
            is_free &= groups[graph.others[edge]] < 0 or graph.weights[edge] < _STRONG * heaviest
        if is_free:
            groups[node] = n_groups
            for edge in edges:
                if graph.weights[edge] >= _STRONG * heaviest:
                    groups[graph.others[edge]] = n_groups
            n_groups += 1
    for node in range(len(groups)):
        heaviest = -1.0 if groups[node] < 0 else np.inf
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            if graph.weights[edge] > heaviest and groups[graph.others[edge]] >= 0:
                heaviest, groups[node] = graph.weights[edge], -2 - groups[graph.others[edge]]
    # Those were marked below −1, so that none joins by way of another.
    for node in range(len(groups)):
        groups[node] = max(groups[node], -2 - groups[node])
    return n_groups


def dense_eigenpairs(weights: Any, masses: Floats) -> tuple[Floats, Floats]:
    """Every solution of Ly = λMy but the constant one, rising, as columns with yᵀMy = 1."""
    roots, dense = np.sqrt(masses), weights.toarray()
    matrix = (np.diag(dense.sum(axis=1)) - dense) / np.outer(roots, roots)
    # Lift the constant solution above the rest, or it could mix with one that is nearly 0.
    matrix += 3 * matrix.diagonal().max() / masses.sum() * np.outer(roots, roots)
    values, vectors = np.linalg.eigh(matrix)
    return values[:-1], vectors[:, :-1] / roots[:, None]


class Multigrid:
    """For a connected graph with at least one edge."""

    def __init__(self, weights: Any, masses: Floats) -> None:
        self.graphs: list[Graph] = []
        self._groups: list[NDArray[np.int32]] = []
        self._sizes = [len(masses)]
        while len(masses) > _COARSEST:
            graph, groups = as_graph(weights), np.full(len(masses), -1, np.int32)
            n_groups = _group(graph, groups)
            members = sparse.csr_array(
                (np.ones(len(groups)), groups, np.arange(len(groups) + 1, dtype=np.int32))
            )
            weights = members.T.tocsr() @ sparse.csr_array(
                (weights.data, groups[weights.indices], weights.indptr), (len(groups), n_groups)
            )
            weights = sparse.csr_array(weights - sparse.diags_array(weights.diagonal()))
            masses = members.T @ masses
            self.graphs.append(graph)
            self._groups.append(groups)
            self._sizes.append(n_groups)
        values, self._lowest = dense_eigenpairs(weights, masses)
        values = np.maximum(values, 1e-14 * values.max(initial=0))
        self._inverse = self._lowest / values @ self._lowest.T

    def lowest(self, count: int) -> Floats:
        """Up to `count` of the coarsest graph's solutions, spread over the finest."""
        vectors = self._lowest[:, :count]
        for groups in reversed(self._groups):
            vectors = vectors[groups]
        return vectors

    def solve(self, loads: Floats, guess: Floats, level: int = 0) -> Floats:
        """Overwrite `guess` with roughly the x that has Lx = loads, for one bundle."""
        if level == len(self.graphs):
            return np.matmul(self._inverse, loads, out=guess)
        graph, groups = self.graphs[level], self._groups[level]
        left, correction, solved = np.zeros((3, self._sizes[level + 1], ABREAST))
        _descend(graph, groups, loads, guess, left)
        self.solve(left, correction, level + 1)
        coarser = self.graphs[level + 1 : level + 2]
        # Only a correction that cannot overshoot may be boosted: an exact one, or one made in two
        # goes. Boosts upon boosts would pass 2, and the cycle would not be positive definite.
        if not coarser:
            correction *= _BOOST
        elif 3 * len(coarser[0].weights) < len(graph.weights):  # a second go is cheap
            laplacian_times(coarser[0], correction, solved)
            correction += self.solve(left - solved, solved, level + 1)
            correction *= _BOOST
        _ascend(graph, groups, loads, guess, correction)
        return guess
