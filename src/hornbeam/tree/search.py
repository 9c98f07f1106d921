"""From the shards' tallies to each node's best split. Threads share the work by feature."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.random import draw, uniform
from hornbeam.tree.cells import WORDS
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.gain import Criterion
from hornbeam.tree.histogram import Tallies, accumulate, subtract
from hornbeam.tree.levels import LEVEL_TABLE_SHAPE
from hornbeam.tree.splitting import BEST_CUT, SPLIT, complete_split, search_feature

NO_NODE = -1
_CATEGORY_COST = 8  # per bin, against a numeric feature's


class Search(NamedTuple):
    features: NDArray[np.void]
    feature_starts: NDArray[np.intp]  # (n_seats + 1,): which features each seat searches
    histograms: NDArray[np.int64]  # (n_slots, WORDS, n_cells), running
    is_alive: NDArray[np.bool_]  # (n_slots, n_features): could it split the slot's node?
    is_drawn: NDArray[np.bool_]  # (2, n_features): may it split each of the two nodes in hand?
    proposals: NDArray[np.void]  # (n_seats, 2): each seat's best SPLIT for each of them
    level_tables: NDArray[np.int64]  # scratch for each seat
    cut_seed: NDArray[np.int64]  # (1,): the tree's seed for random cuts, or BEST_CUT


def new_search(data: Dataset, n_seats: int, n_slots: int) -> Search:
    features = data.features
    cost = np.cumsum(features["n_bins"] * np.where(features["is_category"], _CATEGORY_COST, 1) + 32)
    middles = (cost + np.append(0, cost[:-1])) / 2
    return Search(
        features,
        np.searchsorted(middles, np.linspace(0, cost[-1], n_seats + 1)),
        aligned_zeros((n_slots, WORDS, data.n_cells), np.int64),
        np.ones((n_slots, len(features)), np.bool_),
        np.ones((2, len(features)), np.bool_),
        aligned_zeros((n_seats, 2), SPLIT),
        aligned_zeros((n_seats, *LEVEL_TABLE_SHAPE), np.int64),
        np.full(1, BEST_CUT),
    )


@routine
def draw_features(is_drawn: NDArray[np.bool_], count: int, seed: int) -> None:
    """Choose `count` features, each set as likely as any other."""
    for feature in range(len(is_drawn)):
        is_drawn[feature] = uniform(seed, feature) * (len(is_drawn) - feature) < count
        count -= is_drawn[feature]


@routine
def propose_splits(
    seat: int,
    search: Search,
    tallies: Tallies,
    nodes: NDArray[np.void],
    pair: tuple[int, int],  # the node just tallied, and its sibling or NO_NODE
    criterion: Criterion,
) -> None:
    """Build both nodes' histograms and search them, over one seat's features.

    The sibling's slot holds their parent's histogram on entry, and its own on return.
    """
    features, histograms, is_alive = search.features, search.histograms, search.is_alive
    tallied, has_sibling = nodes[pair[0]], pair[1] != NO_NODE
    slots = tallied["slot"], nodes[pair[int(has_sibling)]]["slot"]
    table, proposals = search.level_tables[seat], search.proposals[seat]
    proposals[0]["cut"] = proposals[1]["cut"] = 0
    for index in range(search.feature_starts[seat], search.feature_starts[seat + 1]):
        if has_sibling and not is_alive[slots[1], index]:
            _mark(is_alive[slots[0]], index, False)
            continue
        accumulate(tallies, features[index], tallied, histograms[slots[0]])
        if has_sibling:
            subtract(histograms[slots[1]], histograms[slots[0]], features[index])
        for side in range(1 + has_sibling):
            node, running, alive = nodes[pair[side]], histograms[slots[side]], True
            if node["can_split"] and search.is_drawn[side, index]:
                best, seed = proposals[side], search.cut_seed[0]
                if seed != BEST_CUT:
                    seed = draw(seed, pair[side] * len(features) + index)
                alive = search_feature(running, features, index, node, criterion, table, best, seed)
            _mark(is_alive[slots[side]], index, alive)

    for side in range(1 + has_sibling):
        best = proposals[side]
        if best["cut"]:
            complete_split(histograms[slots[side]], features, criterion, table, best)


@inlined
def _mark(flags: NDArray[np.bool_], index: int, value: bool) -> None:
    if flags[index] != value:  # seats share this cache line, and it seldom changes
        flags[index] = value
