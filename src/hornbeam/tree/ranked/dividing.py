"""Examining a node: survey its rows, choose its split, and partition them while at hand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import bound_at_first_call, inlined, routine, short_loop_kernel
from hornbeam.runtime.lanes import bits_of
from hornbeam.runtime.memory import signed, unsigned
from hornbeam.runtime.random import draw
from hornbeam.tree.bin_sets import contains
from hornbeam.tree.format import NUMERIC
from hornbeam.tree.frontier import Heap
from hornbeam.tree.gain import NO_CUT
from hornbeam.tree.growth import Limits, grow, has_room, may_split, queue
from hornbeam.tree.ranked.choosing import choose_split
from hornbeam.tree.ranked.criteria import gain_of, unsplit_score
from hornbeam.tree.ranked.proposals import Search, order_root_levels, which_order
from hornbeam.tree.ranked.ranks import MISSING, NOT_CATEGORY, Ranks
from hornbeam.tree.ranked.routing import Lists, route_levels, route_numbers
from hornbeam.tree.ranked.sapling import N_NODES, N_SETS, Sapling, Seeding, sapling_at
from hornbeam.tree.ranked.search import Question
from hornbeam.tree.ranked.survey import (
    Sample,
    Words,
    has_classes,
    second_word,
    steps_per_weight,
    survey_classes,
    survey_numbers,
)

_CELLS_BETWEEN_PAUSES = 30_000_000  # a few tenths of a second, so that Ctrl-C is heard


class Workshop(NamedTuple):
    """All that growth works with. It is allocated once, and serves for tree after tree."""

    ranks: Ranks
    sample: Sample
    words: Words
    search: Search
    frontier: Heap
    spare: NDArray[np.uint32]  # rows
    limits: Limits  # 0 features for each node means all, with none drawn
    max_buckets: int
    min_gain: float  # for each unit of the root's weight


@inlined
def _route(workshop: Workshop, tree: Sapling, node: np.void, n_rows: int) -> None:
    """Apply the winning proposal."""
    ranks, sample, words, search, _, spare, limits, _, _ = workshop
    proposal, order = search.proposals[0], search.order
    turn = unsigned(proposal["turn"])
    node["feature"], node["level_set"] = order[turn], NUMERIC
    feature = ranks.features[unsigned(order[turn])]
    if not limits.features_per_node:  # let ties go to a feature that has just proved useful
        order[0], order[turn] = order[turn], order[0]
    size_mask = (1 << sample.count_bits) - 1 if sample.is_voter else -1
    lists = Lists(tree.rows, spare, search.keys[0], search.columns[0], words.seconds, size_mask)
    if feature["category"] == NOT_CATEGORY:
        route_numbers(ranks, feature, proposal, lists, node)
        return
    places = search.places[which_order(search, feature, n_rows), feature["category"]]
    node["level_set"], levels = tree.counts[N_SETS], tree.level_sets[tree.counts[N_SETS]]
    tree.counts[N_SETS] += 1
    route_levels(ranks, feature, proposal["bound"], places, lists, node, levels)
    node["threshold"], node["missing_left"] = 0.0, contains(levels, MISSING)


@routine
def _examine(workshop: Workshop, tree: Sapling, first: int, n_nodes: int, seed: int) -> None:
    """Look at the nodes from `first` on, and queue those that have a split."""
    ranks, sample, words, search, frontier, _, limits, max_buckets, min_gain = workshop
    for index in range(first, n_nodes):
        node = tree.nodes[unsigned(index)]
        span = signed(node["rows"][0]), signed(node["rows"][2])
        rows = tree.rows[span[0] : span[1]]
        has_leave = may_split(node, len(rows), n_nodes, limits)
        if has_classes(sample.criterion):
            survey = survey_classes(sample, rows, words, node)
        else:
            survey = survey_numbers(sample, rows, words, node, has_leave)
        is_pure = node["is_pure"]
        node["is_pure"] |= sample.is_voter  # as a leaf, it would be written so
        if is_pure or not has_leave:
            continue
        question = Question(words, survey, unsplit_score(words.totals, survey), max_buckets)
        if index == 0:
            order_root_levels(search, ranks, rows, question)
        n_drawn = limits.features_per_node
        choose_split(search, ranks, tree.rows, span, question, n_drawn, draw(seed, index))
        score = search.proposals[0]["score"]
        node["gain"] = gain_of(score, survey)
        if score != NO_CUT and node["gain"] >= min_gain * sample.weight[0]:
            _route(workshop, tree, node, len(rows))
            queue(frontier, tree.nodes, index, limits)


@inlined
def _divide(context: tuple[Workshop, Sapling, int], parent: int, left: int) -> int:
    workshop, tree, seed = context
    nodes = tree.nodes
    rows, idle = nodes[unsigned(parent)]["rows"], nodes[unsigned(parent)]["idle"]
    for side in range(2):
        child = nodes[unsigned(left + side)]
        child["rows"][0], child["rows"][2] = rows[side], rows[side + 1]
        child["idle"][0], child["idle"][2] = idle[side], idle[side + 1]
    _examine(workshop, tree, left, left + 2, seed)
    n_features = workshop.limits.features_per_node or len(workshop.search.order)
    return signed(rows[2] - rows[0]) * n_features


@inlined
def _plant(
    workshop: Workshop, tree: Sapling, weights: NDArray[np.float64], seeding: Seeding
) -> None:
    """Start a new tree, whose root has the rows of positive weight."""
    sample, search, spare = workshop.sample, workshop.search, workshop.spare
    n_rows, n_idle, total = 0, 0, 0.0
    for row in seeding.row_order:
        tree.rows[unsigned(n_rows)] = spare[unsigned(n_idle)] = row
        weight = weights[row]
        n_rows, n_idle, total = n_rows + (weight > 0), n_idle + (weight == 0), total + weight
    n_idle *= seeding.keep_idle
    sample.weight[0], steps = total, steps_per_weight(total, sample.count_bits)
    for row in tree.rows[:n_rows]:
        word = second_word(max(weights[row] * steps, 1.0), sample.count_bits)
        is_class = has_classes(sample.criterion)
        sample.pairs[unsigned(2 * row + 1)] = word if is_class else bits_of(weights[row])
    for i in range(n_idle):
        tree.rows[unsigned(n_rows + i)] = spare[i]
    for index in range(len(search.order)):
        search.order[index], search.spent_in[index] = index, 0
    root = tree.nodes[0]
    root["rows"][0], root["rows"][2] = 0, n_rows
    root["idle"][0], root["idle"][2] = n_rows, n_rows + n_idle
    root["depth"] = root["child"] = workshop.frontier[0] = 0
    tree.counts[N_NODES], tree.counts[N_SETS] = 1, 0


@bound_at_first_call
@short_loop_kernel
def grow_for_a_while(workshop: Workshop, trees: Sapling, seeding: Seeding, first: int) -> int:
    """Go on from tree `first`, and return the number of trees that are fully grown."""
    frontier, limits, budget = workshop.frontier, workshop.limits, _CELLS_BETWEEN_PAUSES
    for index in range(first, len(seeding.weights)):
        tree, seed = sapling_at(trees, index), seeding.seed + index
        if not tree.counts[N_NODES]:
            _plant(workshop, tree, seeding.weights[index], seeding)
            _examine(workshop, tree, signed(0), tree.counts[N_NODES], seed)
        context, n_nodes = (workshop, tree, seed), tree.counts[N_NODES]
        tree.counts[N_NODES] = grow(_divide, context, tree.nodes, frontier, limits, n_nodes, budget)
        if frontier[0] > 0 and has_room(tree.counts[N_NODES], limits):
            return index
    return len(seeding.weights)
