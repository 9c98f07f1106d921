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
from hornbeam.tree.growth import GROWTH_FIELDS, Limits, grow, has_room, may_split, queue
from hornbeam.tree.ranked.choosing import choose_split
from hornbeam.tree.ranked.criteria import gain_of, unsplit_score
from hornbeam.tree.ranked.proposals import Search, order_root_levels, which_order
from hornbeam.tree.ranked.ranks import MISSING, NOT_CATEGORY, Ranks
from hornbeam.tree.ranked.routing import route_levels, route_numbers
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

GROWING_NODE = np.dtype(
    [
        *GROWTH_FIELDS,
        ("weight", np.float64),
        ("value", np.float64),  # its mean or median; or its class, if pure or a voter
        ("threshold", np.float64),
        ("rows", np.int32, 3),  # its range of the row list: start, first on the right, stop
        ("idle", np.int32, 3),  # the same for rows of weight 0, which only follow along
        ("feature", np.int32),
        ("level_set", np.int32),
        ("place", np.int32),  # in the finished tree
        ("missing_left", np.bool_),
        ("is_pure", np.bool_),
    ],
    align=True,
)
N_NODES, N_SETS = range(2)
_CELLS_BETWEEN_PAUSES = 30_000_000  # a few tenths of a second, so that Ctrl-C is heard


class Sapling(NamedTuple):
    """A tree while it grows."""

    nodes: NDArray[np.void]
    level_sets: NDArray[np.int64]
    frontier: Heap
    counts: NDArray[np.int64]  # N_NODES and N_SETS
    rows: NDArray[np.uint32]  # those with weight, then the idle ones
    spare: NDArray[np.uint32]


class Workshop(NamedTuple):
    """All that growth works with. It is allocated once, and serves for tree after tree."""

    ranks: Ranks
    sample: Sample
    words: Words
    search: Search
    tree: Sapling
    limits: Limits  # 0 features for each node means all, with none drawn
    max_buckets: int
    min_gain: float  # for each unit of the root's weight


class Seeding(NamedTuple):
    """What differs from tree to tree."""

    weights: NDArray[np.float64]
    row_order: NDArray[np.uint32]
    keep_idle: bool
    seed: int


@inlined
def _route(workshop: Workshop, node: np.void, total: int) -> None:
    """Apply the winning proposal."""
    ranks, sample, words, search, tree, limits, _, _ = workshop
    size = total, (1 << sample.count_bits) - 1 if sample.is_voter else -1
    proposal, rows, idle = search.proposals[0], node["rows"], node["idle"]
    order, turn = search.order, unsigned(proposal["turn"])
    node["feature"], node["level_set"] = order[turn], NUMERIC
    feature = ranks.features[unsigned(order[turn])]
    if not limits.features_per_node:  # let ties go to a feature that has just proved useful
        order[0], order[turn] = order[turn], order[0]
    lists = tree.rows[rows[0] : rows[2]], tree.rows[idle[0] : idle[2]], tree.spare
    if feature["category"] == NOT_CATEGORY:
        n_left = route_numbers(ranks, feature, proposal, lists, words.seconds, size, node)
    else:
        places = search.places[which_order(search, feature, len(lists[0])), feature["category"]]
        node["level_set"], levels = tree.counts[N_SETS], tree.level_sets[tree.counts[N_SETS]]
        tree.counts[N_SETS] += 1
        bound = proposal["bound"]
        n_left = route_levels(ranks, feature, bound, places, lists, words.seconds, size, levels)
        node["threshold"], node["missing_left"] = 0.0, contains(levels, MISSING)
    rows[1], idle[1] = rows[0] + n_left[0], idle[0] + n_left[1]


@routine
def _examine(workshop: Workshop, first: int, n_nodes: int, seed: int) -> None:
    """Look at the nodes from `first` on, and queue those that have a split."""
    ranks, sample, words, search, tree, limits, max_buckets, min_gain = workshop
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
            _route(workshop, node, survey.total)
            queue(tree.frontier, tree.nodes, index, limits)


@inlined
def _divide(context: tuple[Workshop, int], parent: int, left: int) -> int:
    workshop, seed = context
    nodes = workshop.tree.nodes
    rows, idle = nodes[unsigned(parent)]["rows"], nodes[unsigned(parent)]["idle"]
    for side in range(2):
        child = nodes[unsigned(left + side)]
        child["rows"][0], child["rows"][2] = rows[side], rows[side + 1]
        child["idle"][0], child["idle"][2] = idle[side], idle[side + 1]
    _examine(workshop, left, left + 2, seed)
    return (rows[2] - rows[0]) * (workshop.limits.features_per_node or len(workshop.search.order))


@inlined
def _plant(workshop: Workshop, seeding: Seeding) -> None:
    """Start a new tree, whose root has the rows of positive weight."""
    tree, search, n_rows, n_idle = workshop.tree, workshop.search, 0, 0
    weights, row_order, keep_idle, _ = seeding
    sample, total = workshop.sample, 0.0
    for row in row_order:
        tree.rows[unsigned(n_rows)] = tree.spare[unsigned(n_idle)] = row
        weight = weights[row]
        n_rows, n_idle, total = n_rows + (weight > 0), n_idle + (weight == 0), total + weight
    n_idle *= keep_idle
    sample.weight[0], steps = total, steps_per_weight(total, sample.count_bits)
    for row in tree.rows[:n_rows]:
        word = second_word(weights[row] * steps, sample.count_bits)
        is_class = has_classes(sample.criterion)
        sample.pairs[unsigned(2 * row + 1)] = word if is_class else bits_of(weights[row])
    for i in range(n_idle):
        tree.rows[unsigned(n_rows + i)] = tree.spare[i]
    for index in range(len(search.order)):
        search.order[index], search.spent_in[index] = index, 0
    root = tree.nodes[0]
    root["rows"][0], root["rows"][2] = 0, n_rows
    root["idle"][0], root["idle"][2] = n_rows, n_rows + n_idle
    root["depth"] = root["child"] = tree.frontier[0] = 0
    tree.counts[N_NODES], tree.counts[N_SETS] = 1, 0


@bound_at_first_call
@short_loop_kernel
def grow_for_a_while(workshop: Workshop, seeding: Seeding, is_new: bool) -> bool:
    """Whether the tree has more to grow."""
    nodes, frontier, counts = workshop.tree.nodes, workshop.tree.frontier, workshop.tree.counts
    seed = seeding.seed
    if is_new:
        _plant(workshop, seeding)
        _examine(workshop, signed(0), counts[N_NODES], seed)
    limits, budget = workshop.limits, _CELLS_BETWEEN_PAUSES
    n_nodes = grow(_divide, (workshop, seed), nodes, frontier, limits, counts[N_NODES], budget)
    counts[N_NODES] = n_nodes
    return frontier[0] > 0 and has_room(n_nodes, limits)
