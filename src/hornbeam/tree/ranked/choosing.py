"""Choosing a node's split: drawing features, and sharing them among threads."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import in_parallel
from hornbeam.tree.gain import NO_CUT, position_of, score_of
from hornbeam.tree.ranked.criteria import best_cut
from hornbeam.tree.ranked.proposals import Search, is_spent, offer, read_keys
from hornbeam.tree.ranked.random_cuts import propose_at_random
from hornbeam.tree.ranked.ranks import Ranks
from hornbeam.tree.ranked.search import (
    Bench,
    Question,
    best_split,
)
from hornbeam.tree.ranked.sums import NARROW, TOGETHER, accumulate, tally_listed, tally_narrow
from hornbeam.tree.ranked.survey import ABSOLUTE_ERROR
from hornbeam.tree.ranked.uncommon import is_worth_listing

_CELLS_WORTH_A_THREAD = 2_000
_FEWEST_TO_BATCH = 12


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
    n_unlisted = 0
    for k in range(len(turns)):  # those that read every row go first, to do so together
        index = search.order[unsigned(turns[k])]
        if not is_worth_listing(ranks.features[unsigned(index)], len(rows)):
            turns[k], turns[n_unlisted] = turns[n_unlisted], turns[k]
            chosen[n_unlisted] = index
            n_unlisted += 1
    if n_unlisted:
        tally_narrow(ranks, chosen[:n_unlisted], rows, words, survey, sums)
    for k in range(len(turns)):
        index = unsigned(search.order[unsigned(turns[k])])
        if k >= n_unlisted:
            feature, places = ranks.features[index], search.place_of_row
            tally_listed(ranks, feature, rows, places, words, survey, sums, k * NARROW)
        n_ranks = ranks.features[index]["n_ranks"]
        accumulate(sums, survey.n_planes, n_ranks, k * NARROW)
        cut = best_cut(sums, k * NARROW, n_ranks, words.totals, survey, unsplit, False)
        if cut == NO_CUT:
            search.spent_in[index, 0], search.spent_in[index, 1] = span
        else:
            split = position_of(cut), False, False, np.nan
            offer(search.proposals[seat], score_of(cut), turns[k], split)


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
) -> None:
    """Find the best split on this seat's share of the drawn features."""
    bench = Bench(search.keys[seat], search.sums[seat], search.entries[seat], search.fenwicks[seat])
    rows, best = all_rows[span[0] : span[1]], search.proposals[seat]
    waiting, n_waiting, best["score"] = stack_integers(TOGETHER), 0, NO_CUT
    may_batch = question.survey.criterion != ABSOLUTE_ERROR and len(rows) > _FEWEST_TO_BATCH
    for turn in range(turns[0] + seat, turns[1] + n_seats, n_seats):
        if n_waiting == TOGETHER or (n_waiting > 0 and turn >= turns[1]):
            _propose_narrow(search, ranks, rows, span, question, waiting[:n_waiting], seat)
            n_waiting = 0
        if turn >= turns[1]:
            break
        index = unsigned(search.order[unsigned(turn)])
        if is_spent(search, index, span):
            continue
        feature = ranks.features[index]
        if may_batch & feature["is_narrow"] & (feature["n_ranks"] <= len(rows)):
            waiting[unsigned(n_waiting)] = turn
            n_waiting += 1
            continue
        low, high, has_missing = read_keys(search, ranks, index, rows, span, question, seat)
        if low < high or has_missing:
            score, bound, missing_left = best_split(bench, question, low, high, has_missing)
            offer(best, score, turn, (bound, missing_left, has_missing, np.nan))
            if len(rows) == 2 and score != NO_CUT:  # every feature that parts them is as good
                break


@inlined
def _note_places(
    search: Search, ranks: Ranks, rows: NDArray[np.uint32], turns: tuple[int, int]
) -> bool:
    """Fill in `place_of_row` if one of the drawn features will use it, and say whether so."""
    for index in search.order[turns[0] : turns[1]]:
        if is_worth_listing(ranks.features[unsigned(index)], len(rows)):
            for i in range(len(rows)):
                search.place_of_row[rows[i]] = i
            return True
    return False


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
    needs_places = len(search.place_of_row) > 0 and span[1] - span[0] > _FEWEST_TO_BATCH
    while proposals[0]["score"] == NO_CUT and turns[0] < len(order):
        for turn in range(turns[0], turns[1] if n_drawn else 0):
            other = unsigned(turn + (((draw(seed, turn) >> 31) * (len(order) - turn)) >> 32))
            order[unsigned(turn)], order[other] = order[other], order[unsigned(turn)]
        if needs_places:
            needs_places = not _note_places(search, ranks, rows[span[0] : span[1]], turns)
        n_seats, n_cells = len(search.board), (span[1] - span[0]) * (turns[1] - turns[0])
        if search.is_random:
            propose_at_random(search, ranks, rows[span[0] : span[1]], span, question, turns, seed)
        elif n_seats > 1 and n_cells > _CELLS_WORTH_A_THREAD * n_seats:
            job = n_seats, search, ranks, rows, span, question, turns
            in_parallel(search.board, _propose, job)
            for other in proposals[1:]:
                if (other["score"], -other["turn"]) > (
                    proposals[0]["score"],
                    -proposals[0]["turn"],
                ):
                    proposals[0] = other
        else:
            _propose(signed(0), signed(1), search, ranks, rows, span, question, turns)
        turns = turns[1], turns[1] + 1
