"""Choosing a node's split: drawing features, and sharing them among threads."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.runtime.random import draw
from hornbeam.runtime.team import in_parallel
from hornbeam.tree.gain import NO_CUT
from hornbeam.tree.ranked.proposals import (
    TINY_TOGETHER,
    Search,
    beats,
    bench_of,
    is_spent,
    offer,
    read_keys,
)
from hornbeam.tree.ranked.random_cuts import propose_at_random
from hornbeam.tree.ranked.ranks import Ranks
from hornbeam.tree.ranked.search import Question, best_split
from hornbeam.tree.ranked.sums import TOGETHER
from hornbeam.tree.ranked.survey import TINY
from hornbeam.tree.ranked.together import is_plain, propose_narrow, propose_pairwise
from hornbeam.tree.ranked.uncommon import is_worth_listing

_CELLS_WORTH_A_THREAD = 2_000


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
    """Find the best split on this seat's share of the drawn features. Plain ones go together."""
    bench = bench_of(search, seat)
    rows, best = all_rows[span[0] : span[1]], search.proposals[seat]
    waiting, best["score"] = stack_integers(TINY_TOGETHER), NO_CUT
    n_together, turn = TINY_TOGETHER if len(rows) <= TINY else TOGETHER, turns[0] + seat
    while turn < turns[1]:
        n_waiting = 0
        while (turn < turns[1]) & (n_waiting < n_together):
            index = unsigned(search.order[unsigned(turn)])
            is_live = not is_spent(search, index, span)
            can_wait = is_plain(search, ranks.features[index], question.survey)
            waiting[unsigned(n_waiting)], n_waiting = turn, n_waiting + (is_live & can_wait)
            if is_live & (not can_wait):
                reading = read_keys(search, ranks, index, rows, span, question, seat)
                if reading.low < reading.high or reading.has_missing:
                    score, bound, missing_left = best_split(bench, question, reading)
                    offer(best, score, turn, (bound, missing_left, reading.has_missing, np.nan))
            turn += n_seats
        if len(rows) <= TINY:
            propose_pairwise(search, ranks, rows, question, waiting[:n_waiting], seat)
        elif n_waiting:
            propose_narrow(search, ranks, rows, span, question, waiting[:n_waiting], seat)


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
    # Every feature that parts two rows is as good, so they ask for ever more, from a couple.
    is_pair = span[1] - span[0] == 2
    turns = 0, min(2, len(order)) if is_pair else n_drawn or len(order)
    proposals[0]["score"] = NO_CUT
    needs_places = len(search.place_of_row) > 0 and span[1] - span[0] > TINY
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
                if beats(other["score"], other["turn"], proposals[0]):
                    proposals[0] = other
        else:
            _propose(signed(0), signed(1), search, ranks, rows, span, question, turns)
        turns = turns[1], min(turns[1] + (turns[1] if is_pair else 1), len(order))
