"""From the shards' tallies to each node's best split. Threads share the work by feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import WORD_LANES, repeat
from hornbeam.runtime.random import draw, uniform
from hornbeam.tree.bands import BAND, is_in_use, tally_band, tally_sparse
from hornbeam.tree.dataset import NOT_SPARSE, TALLY_STRIDE
from hornbeam.tree.gain import Criterion
from hornbeam.tree.histogram import accumulate, add_to_common_bin, subtract
from hornbeam.tree.splitting import BEST_CUT, complete_split, search_feature
from hornbeam.tree.workshop import Search, Shards

NO_NODE = -1


@routine
def draw_features(is_drawn: NDArray[np.bool_], count: int, seed: int) -> None:
    """Choose `count` features, each set as likely as any other."""
    for feature in range(len(is_drawn)):
        is_drawn[feature] = uniform(seed, feature) * (len(is_drawn) - feature) < count
        count -= is_drawn[feature]


@inlined
def _list_wanted(
    seat: int, search: Search, tallied: Any, parent_slot: int, has_sibling: bool, min_rows: int
) -> int:
    """List the seat's features whose sums are of use, mark the others dead, and count the list."""
    is_alive, count = search.is_alive[seat], 0
    for index in range(search.feature_starts[seat], search.feature_starts[seat + 1]):
        if has_sibling:
            is_wanted = is_alive[parent_slot, index]
        else:
            is_wanted = tallied["is_kept"] or search.is_drawn[0, index]
            is_wanted &= search.bands.n_uncommon[seat, index] >= min_rows
        if is_wanted:
            search.wanted[seat, count] = index
            count += 1
        else:
            is_alive[tallied["slot"], index] = False
    return count


@routine
def propose_splits(
    seat: int,
    search: Search,
    shards: Shards,
    nodes: NDArray[np.void],
    pair: tuple[int, int],  # the node that is tallied, and its sibling or NO_NODE
    criterion: Criterion,
) -> None:
    """Build both nodes' histograms and search them, over one seat's features.

    The sibling's slot holds their parent's histogram on entry, and its own on return. It is
    the larger, so it can be split even if the tallied node cannot.
    """
    features, histograms, is_alive = search.features, search.histograms, search.is_alive[seat]
    tallied, has_sibling = nodes[pair[0]], pair[1] != NO_NODE
    slots = tallied["slot"], nodes[pair[int(has_sibling)]]["slot"]
    own, parent = histograms[slots[0]], histograms[slots[1]]
    own_layout, first_side = search.layouts[int(tallied["is_kept"])], int(not tallied["can_split"])
    table, proposals = search.level_tables[seat], search.proposals[seat]
    proposals[0]["cut"] = proposals[1]["cut"] = 0
    is_wide, tallies = is_in_use(search.bands), shards.tallies
    if is_wide:
        tallies = tallies[seat : seat + 1]
        tally_sparse(seat, search, shards, pair[0], tallies[0])

    n_wanted = _list_wanted(seat, search, tallied, slots[1], has_sibling, criterion.min_rows)
    wanted, place = search.wanted[seat], 0  # a place in the band
    for i in range(n_wanted):
        index = max(wanted[i], 0)  # so that the compiler knows that it does not count from the end
        feature, n_uncommon = own_layout[index], search.bands.n_uncommon[seat, index]
        first_tally = feature["first_tally"]
        if is_wide and feature["common_bin"] == NOT_SPARSE:
            if place == 0:
                tally_band(shards, pair[0], features, wanted[i:n_wanted], tallies[0])
            first_tally, place = TALLY_STRIDE * place, (place + 1) % BAND
        if n_uncommon:
            accumulate(tallies, first_tally, feature, tallied, own)
            if has_sibling:
                subtract(parent, features[index], own, feature["first_cell"])
        else:  # all the tallied rows are in the common bin
            gradients = repeat(-tallied["gradient"], WORD_LANES)
            hessians = repeat(-tallied["hessian"], WORD_LANES)
            add_to_common_bin(parent, features[index], gradients, hessians)

        for side in range(first_side, 1 + has_sibling):
            node, best = nodes[pair[side]], proposals[side]
            running, layout = (parent, features) if side else (own, own_layout)
            # One side of any cut has only rows from outside the common bin.
            alive = side > 0 or n_uncommon >= criterion.min_rows
            if alive and search.is_drawn[side, index]:
                seed = search.cut_seed[0]
                if seed != BEST_CUT:
                    seed = draw(seed, pair[side] * len(features) + index)
                alive = search_feature(running, layout, index, node, criterion, table, best, seed)
                if not node["is_kept"] and best["cut"] and best["feature"] == index:
                    complete_split(running, layout, criterion, table, best)  # while its sums last
            is_alive[slots[side], index] = alive

    for side in range(1 + has_sibling):
        best = proposals[side]
        if best["cut"] and nodes[pair[side]]["is_kept"]:
            complete_split(histograms[slots[side]], features, criterion, table, best)
