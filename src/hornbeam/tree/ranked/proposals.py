"""Choosing among features: which a node looks at, and the best split that each thread finds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import aligned_zeros, signed, stack_integers, unsigned
from hornbeam.runtime.random import draw, uniform
from hornbeam.runtime.team import Board, in_parallel
from hornbeam.tree.gain import NO_CUT, position_of, score_of
from hornbeam.tree.ranked.criteria import best_cut
from hornbeam.tree.ranked.levels import MAX_LEVELS, order_levels
from hornbeam.tree.ranked.ranks import MISSING, NOT_CATEGORY, Ranks, cursor_for
from hornbeam.tree.ranked.search import (
    EXACT,
    Bench,
    Question,
    best_split,
    gather,
    look_up,
    lowest_present,
)
from hornbeam.tree.ranked.sums import NARROW, TOGETHER, accumulate, tally_narrow
from hornbeam.tree.ranked.survey import ABSOLUTE_ERROR, FEW, Words

PROPOSAL = np.dtype(
    [
        ("score", np.int64),  # or NO_CUT
        ("turn", np.int64),  # its feature's place in the draw, which settles ties
        ("bound", np.int64),
        ("threshold", np.float64),  # if it was drawn at random, else NaN
        ("missing_left", np.bool_),
        ("has_missing", np.bool_),
        ("padding", np.int64, 11),  # threads write neighbouring proposals: keep them apart
    ],
    align=True,
)
AT_ROOT, AT_NODE = 0, 1
_CELLS_WORTH_A_THREAD = 2_000
_FEWEST_TO_BATCH = 12


class Search(NamedTuple):
    board: Board
    keys: NDArray[np.int32]  # these four hold a `Bench` for each seat
    sums: NDArray[np.int64]
    entries: NDArray[np.int64]
    fenwicks: NDArray[np.int64]
    proposals: NDArray[np.void]  # (n_seats,)
    order: NDArray[np.int64]  # of the features; a node looks at the first few
    spent_in: NDArray[np.int32]  # (n_features, 2): a range of the row list that it cannot split
    places: NDArray[np.int16]  # (AT_ROOT or AT_NODE, n_categories, MAX_LEVELS)
    rows_per_level: int  # that a node needs to order levels for itself
    is_random: bool  # one threshold is drawn for each feature


def new_search(
    ranks: Ranks,
    words: Words,
    board: Board,
    criterion: int,
    max_buckets: int,
    rows_per_level: int,
    is_random: bool,
) -> Search:
    n_seats, n_rows, n_features = len(board), ranks.n_rows, len(ranks.features)
    has_medians = criterion == ABSOLUTE_ERROR
    n_buckets = max(TOGETHER * NARROW, max_buckets)
    return Search(
        board,
        aligned_zeros((n_seats, n_rows + 2 * FEW), np.int32),
        aligned_zeros((n_seats, len(words.totals) + 1, n_buckets + FEW), np.int64),
        np.empty(
            (n_seats, 2, n_rows + FEW if has_medians or max_buckets == EXACT else 0), np.int64
        ),
        np.empty((n_seats, n_rows + 1 if has_medians else 0, 2), np.int64),
        aligned_zeros((n_seats,), PROPOSAL),
        np.arange(n_features),
        np.zeros((n_features, 2), np.int32),
        np.zeros((2, ranks.features["category"].max() + 1, MAX_LEVELS), np.int16),
        rows_per_level,
        is_random,
    )


@inlined
def which_order(search: Search, feature: Any, n_rows: int) -> int:
    """Few rows can put many levels in an order that makes noise look like a good split."""
    return AT_NODE if n_rows >= search.rows_per_level * feature["n_ranks"] else AT_ROOT


@routine
def order_root_levels(
    search: Search, ranks: Ranks, rows: NDArray[np.uint32], question: Question
) -> None:
    for feature in ranks.features:
        if feature["category"] != NOT_CATEGORY and search.rows_per_level:
            gather(ranks.packed, cursor_for(ranks, feature, len(rows)), rows, search.keys[0])
            places = search.places[AT_ROOT, feature["category"], : feature["n_ranks"]]
            order_levels(search.keys[0], question.words, question.survey, search.sums[0], places)


@inlined
def _draw_bound(ranks: Ranks, feature: Any, low: int, high: int, share: float) -> tuple[int, float]:
    """A threshold drawn evenly between two ranks' values, and the highest rank that goes left."""
    values = ranks.values[feature["first_value"] :]
    threshold = values[low] * (1 - share) + values[high] * share
    if feature["category"] != NOT_CATEGORY or not values[low] < threshold < values[high]:
        return low + int(share * (high - low)), np.nan  # levels and infinities have no distances
    count = high - low
    while count > 1:
        low += (count // 2) * (values[unsigned(low + count // 2)] <= threshold)
        count -= count // 2
    return low, threshold


@inlined
def _offer(best: Any, score: int, turn: int, split: tuple[int, bool, bool, float]) -> None:
    if (score > best["score"]) | ((score == best["score"]) & (turn < best["turn"])):
        best["score"], best["turn"] = score, turn
        best["bound"], best["missing_left"], best["has_missing"], best["threshold"] = split


@inlined
def _propose_narrow(
    search: Search,
    ranks: Ranks,
    rows: NDArray[np.uint32],
    span: tuple[int, int],
    question: Question,
    turns: NDArray[np.int64],
    seat: int,
) -> None:
    words, survey, unsplit, _ = question
    chosen, sums = stack_integers(TOGETHER)[: len(turns)], search.sums[seat]
    for k in range(len(turns)):
        chosen[k] = search.order[unsigned(turns[k])]
    tally_narrow(ranks, chosen, rows, words, survey, sums)
    for k in range(len(turns)):
        index = unsigned(chosen[k])
        n_ranks = ranks.features[index]["n_ranks"]
        accumulate(sums, survey.n_planes, n_ranks, k * NARROW)
        cut = best_cut(sums, k * NARROW, n_ranks, words.totals, survey, unsplit, False)
        if cut == NO_CUT:
            search.spent_in[index, 0], search.spent_in[index, 1] = span
        else:
            split = position_of(cut), False, False, np.nan
            _offer(search.proposals[seat], score_of(cut), turns[k], split)


@routine
def _propose(
    seat: int,
    n_seats: int,
    search: Search,
    ranks: Ranks,
    all_rows: NDArray[np.uint32],
    span: tuple[int, int],
    question: Question,
    turns: tuple[int, int],
    seed: int,
) -> None:
    """Find the best split on this seat's share of the drawn features."""
    bench = Bench(search.keys[seat], search.sums[seat], search.entries[seat], search.fenwicks[seat])
    rows, best = all_rows[span[0] : span[1]], search.proposals[seat]
    keys, best["score"] = bench.keys[: len(rows)], NO_CUT
    waiting, n_waiting = stack_integers(TOGETHER), 0
    may_batch = not search.is_random and question.survey.criterion != ABSOLUTE_ERROR
    most_ranks = len(rows) * (may_batch and len(rows) > _FEWEST_TO_BATCH)
    for turn in range(turns[0] + seat, turns[1] + n_seats, n_seats):
        if n_waiting == TOGETHER or (n_waiting > 0 and turn >= turns[1]):
            _propose_narrow(search, ranks, rows, span, question, waiting[:n_waiting], seat)
            n_waiting = 0
        if turn >= turns[1]:
            break
        index = unsigned(search.order[unsigned(turn)])
        feature, spent_in = ranks.features[index], search.spent_in[index]
        if (spent_in[0] <= span[0]) & (span[1] <= spent_in[1]):
            continue
        if feature["is_narrow"] & (feature["n_ranks"] <= most_ranks):
            waiting[unsigned(n_waiting)] = turn
            n_waiting += 1
            continue
        low, high = gather(ranks.packed, cursor_for(ranks, feature, len(rows)), rows, keys)
        if low == high:
            spent_in[0], spent_in[1] = span
            continue
        if feature["category"] != NOT_CATEGORY:
            which = which_order(search, feature, len(rows))
            places = search.places[which, feature["category"], : feature["n_ranks"]]
            if which == AT_NODE:
                order_levels(keys, question.words, question.survey, bench.sums, places)
            low, high = look_up(keys, places)
        has_missing = low == MISSING
        if has_missing:
            low = lowest_present(keys)

        drawn, threshold, last = -1, np.nan, high
        if search.is_random and low < high:
            drawn, threshold = _draw_bound(ranks, feature, low, high, uniform(seed, ~turn))
            for i in range(len(keys)):
                keys[i] = (keys[i] != MISSING) + (keys[i] > drawn)
            low, high = 1, 2
        score, bound, missing_left = best_split(bench, question, low, high, has_missing)
        if drawn >= 0:
            bound, threshold = (drawn, threshold) if bound == 1 else (last, np.nan)

        _offer(best, score, turn, (bound, missing_left, has_missing, threshold))
        if len(rows) == 2 and score != NO_CUT:  # every feature that parts them is as good
            break


@inlined
def choose_split(
    search: Search,
    ranks: Ranks,
    rows: NDArray[np.uint32],
    span: tuple[int, int],
    question: Question,
    n_drawn: int,  # 0 for all the features, in their present order
    seed: int,
) -> None:
    """Leave the winner in the first proposal. Features are drawn until one can split the node."""
    order, proposals = search.order, search.proposals
    turns, proposals[0]["score"] = (0, n_drawn or len(order)), NO_CUT
    while proposals[0]["score"] == NO_CUT and turns[0] < len(order):
        for turn in range(turns[0], turns[1] if n_drawn else 0):
            other = unsigned(turn + (((draw(seed, turn) >> 31) * (len(order) - turn)) >> 32))
            order[unsigned(turn)], order[other] = order[other], order[unsigned(turn)]
        n_seats, n_cells = len(search.board), (span[1] - span[0]) * (turns[1] - turns[0])
        if n_seats > 1 and n_cells > _CELLS_WORTH_A_THREAD * n_seats:
            job = n_seats, search, ranks, rows, span, question, turns, seed
            in_parallel(search.board, _propose, job)
            for other in proposals[1:]:
                if (other["score"], -other["turn"]) > (
                    proposals[0]["score"],
                    -proposals[0]["turn"],
                ):
                    proposals[0] = other
        else:
            _propose(signed(0), signed(1), search, ranks, rows, span, question, turns, seed)
        turns = turns[1], turns[1] + 1
