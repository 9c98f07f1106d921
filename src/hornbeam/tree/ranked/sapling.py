"""Trees while they grow, and what they start from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.growth import GROWTH_FIELDS

GROWING_NODE = np.dtype(
    [
        *GROWTH_FIELDS,
        ("weight", np.float64),
        ("value", np.float64),  # its mean or median; or its class, if pure or a voter
        ("threshold", np.float64),
        ("rows", np.uint32, 3),  # its range of the row list: start, first on the right, stop
        ("idle", np.uint32, 3),  # the same for rows of weight 0, which only follow along
        ("feature", np.int32),
        ("level_set", np.int32),
        ("missing_left", np.bool_),
        ("is_pure", np.bool_),
    ],
    align=True,
)
N_NODES, N_SETS = range(2)


class Seeding(NamedTuple):
    """What differs from one batch of trees to the next."""

    weights: NDArray[np.float64]  # (n_trees, n_rows)
    row_order: NDArray[np.uint32]
    keep_idle: bool
    seed: int  # the first tree's; each later one adds 1


class Sapling(NamedTuple):
    """A tree while it grows; or, with one more axis on each array, several that grow in turn."""

    nodes: NDArray[np.void]
    level_sets: NDArray[np.int64]
    counts: NDArray[np.int64]  # N_NODES and N_SETS; no nodes until it is planted
    rows: NDArray[np.uint32]  # those with weight, then the idle ones


@inlined
def sapling_at(trees: Sapling, index: int) -> Sapling:
    nodes, level_sets, counts, rows = trees
    return Sapling(nodes[index], level_sets[index], counts[index], rows[index])


def new_saplings(n_trees: int, max_nodes: int, n_rows: int, has_levels: bool) -> Sapling:
    return Sapling(
        np.zeros((n_trees, max_nodes), GROWING_NODE),
        np.zeros((n_trees, max_nodes * has_levels, SET_WORDS), np.int64),
        np.zeros((n_trees, 2), np.int64),
        np.empty((n_trees, n_rows + WORD_LANES), np.uint32),
    )
