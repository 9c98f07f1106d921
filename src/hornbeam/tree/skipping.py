"""Prediction for sparse rows, which skips the splits on columns that a row does not have.

Trees of sparse data are long *chains*: paths that a row of zeros would follow to a leaf. Nodes are
renumbered so that each chain is consecutive, and a row goes from one *stop* to the next. Each of
its entries makes stops of the splits that *watch* its column. Leaves are always stops, and so is a
split that fewer rows reach than have its column, since it costs less to visit than to watch.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import lowest_bit
from hornbeam.runtime.jit import inlined, kernel
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.tree.format import LEAF, Trees, copy_nodes, shift_nodes
from hornbeam.tree.walking import goes_right

Bits = NDArray[np.int64]  # one for each node

_CACHED_NODES = 2**15  # all the rows go through about so many before the next


class Chains(NamedTuple):
    trees: Trees  # a split's `child` is the one that zero does not go to; the other is next
    stops: Bits  # of every row
    watchers: NDArray[np.int64]  # splits, by column
    watcher_starts: NDArray[np.int64]  # (n_columns + 1,)


@inlined
def _zero_goes_right(node: Any) -> bool:
    return node["threshold"] < 0


@kernel
def _renumber(
    trees: Trees, sizes: NDArray[np.int64], places: NDArray[np.int64], out: NDArray[np.void]
) -> None:
    nodes = trees.nodes
    for index in range(len(nodes) - 1, -1, -1):
        left = nodes[index]["child"]
        sizes[index] = 1 if nodes[index]["column"] == LEAF else 1 + sizes[left] + sizes[left + 1]
    for root in trees.starts[:-1]:
        places[root] = root
    for index in range(len(nodes)):
        node, place = nodes[index], places[index]
        out[place] = node
        if node["column"] != LEAF:
            side = signed(_zero_goes_right(node))
            zero, other = node["child"] + side, node["child"] + 1 - side
            places[zero] = place + 1
            places[other] = out[place]["child"] = place + 1 + sizes[zero]


def _chains_of(trees: Trees, n_columns: int) -> Chains:
    nodes, (sizes, places) = np.empty_like(trees.nodes), np.empty((2, len(trees.nodes)), np.int64)
    _renumber(trees, sizes, places, nodes)
    splits = np.flatnonzero(nodes["column"] != LEAF)
    columns, covers = nodes["column"][splits], nodes["cover"][splits]
    departed = np.bincount(columns, nodes["cover"][nodes["child"][splits]])
    density = departed[columns] / np.bincount(columns, covers)[columns]
    root_covers = np.repeat(nodes["cover"][trees.starts[:-1]], np.diff(trees.starts))
    is_watcher = density < covers / root_covers[splits]

    watchers, watched = splits[is_watcher], columns[is_watcher]
    is_stop = np.ones(64 * (len(nodes) // 64 + 1), np.bool_)
    is_stop[watchers] = False
    return Chains(
        trees._replace(nodes=nodes),
        np.packbits(is_stop, bitorder="little").view("<i8"),
        watchers[np.argsort(watched)],
        np.bincount(watched + 1, minlength=n_columns + 1).cumsum(),
    )


def _group(trees: Trees, start: int, stop: int) -> Trees:
    """As `Trees.part`, but with the values shared: a copy has a row for every pure leaf."""
    starts = trees.starts[start : stop + 1]
    nodes = copy_nodes(trees.nodes[starts[0] : starts[-1]])
    shift_nodes(nodes, (-int(starts[0]), 0, 0), 0)
    return trees._replace(nodes=nodes, starts=starts - starts[0], outputs=trees.outputs[start:stop])


def plan_skips(trees: Trees, n_columns: int) -> list[Chains]:
    """For trees with no level sets."""
    n_together = max(_CACHED_NODES, n_columns) * trees.n_trees // len(trees.nodes) + 1
    groups = (_group(trees, *span) for span in spans(trees.n_trees, n_together))
    return [_chains_of(group, n_columns) for group in groups]


@inlined
def _next_stop(stops: Bits, at: int) -> int:
    word = unsigned(at >> 6)
    bits = stops[word] & (-1 << (at & 63))
    while not bits:
        word += unsigned(1)
        bits = stops[word]
    return 64 * signed(word) + lowest_bit(bits)


@kernel
def _skip(
    chains: Chains,
    csr: tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]],  # indptr, indices and data
    stops: Bits,  # a copy of the chains'
    touched: NDArray[np.int64],  # scratch, as long as the watchers
    cells: NDArray[np.float64],  # a row of zeros
    scores: NDArray[np.float64],
) -> None:
    (nodes, starts, outputs, values, level_sets), _, watchers, firsts = chains
    indptr, indices, data = csr
    for row in range(len(scores)):
        n_touched = 0
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            column = unsigned(indices[entry])
            cells[column] = data[entry]
            for i in range(unsigned(firsts[column]), unsigned(firsts[column + unsigned(1)])):
                touched[unsigned(n_touched)] = word = watchers[i] >> 6
                stops[unsigned(word)] |= 1 << (watchers[i] & 63)
                n_touched += 1
        for tree in range(len(outputs)):
            at = _next_stop(stops, starts[tree])
            while nodes[unsigned(at)]["column"] != LEAF:
                node = nodes[unsigned(at)]
                is_right = goes_right(node, cells[unsigned(node["column"])], level_sets)
                at = _next_stop(
                    stops, at + 1 if is_right == _zero_goes_right(node) else node["child"]
                )
            leaf = unsigned(nodes[unsigned(at)]["child"])
            for output in range(values.shape[1]):
                scores[row, outputs[tree] + output] += values[leaf, output]
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            cells[unsigned(indices[entry])] = 0
        for word in touched[:n_touched]:
            stops[unsigned(word)] = chains.stops[unsigned(word)]


def skip(plan: list[Chains], rows: Any, span: tuple[int, int], scores: NDArray[np.float64]) -> None:
    """Add the trees' leaves to the scores of a span of CSR rows, which have no cell twice."""
    csr, cells = (rows.indptr[span[0] :], rows.indices, rows.data), np.zeros(rows.shape[1])
    for chains in plan:
        _skip(chains, csr, chains.stops.copy(), np.empty_like(chains.watchers), cells, scores)
