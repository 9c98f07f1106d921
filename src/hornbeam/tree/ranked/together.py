"""Searching several plain features together, in two ways that keep the processor busy.

A tiny node compares every pair of its rows, on any feature with no missing values. A larger one
tallies the narrow features straight from their bytes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import WORD_LANES, largest_lane, repeat
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.tree.gain import NO_CUT, position_of, score_of
from hornbeam.tree.ranked.criteria import best_cut, scan_cuts
from hornbeam.tree.ranked.proposals import AT_ROOT, Search, offer, which_order
from hornbeam.tree.ranked.ranks import NOT_CATEGORY, THIN, Ranks, cursor_for, rank_at
from hornbeam.tree.ranked.search import Question
from hornbeam.tree.ranked.sums import NARROW, TOGETHER, accumulate, sum_pairwise, tally_narrow
from hornbeam.tree.ranked.survey import ABSOLUTE_ERROR, FEW, TINY, Survey
from hornbeam.tree.ranked.uncommon import is_worth_listing

_NUMBERS_PER_FEATURE = FEW * FEW  # of cuts: a count of rows on the left, and a row


@inlined
def is_plain(search: Search, feature: Any, survey: Survey) -> bool:
    n_rows, has_sums = survey.n_rows, survey.criterion != ABSOLUTE_ERROR
    if n_rows > TINY:
        is_narrow = feature["is_narrow"] & (feature["n_ranks"] <= n_rows)
        return has_sums & is_narrow & (not is_worth_listing(feature, n_rows))
    is_ordered = feature["category"] == NOT_CATEGORY
    is_ordered |= which_order(search, feature, n_rows) == AT_ROOT
    return has_sums & is_ordered & (feature["width"] != THIN) & (not feature["has_missing"])


@inlined
def propose_pairwise(
    search: Search,
    ranks: Ranks,
    rows: NDArray[np.uint32],
    question: Question,
    turns: NDArray[np.int64],
    seat: int,
) -> None:
    """Each step is taken for every feature before the next, and none branches on what it finds."""
    words, survey, unsplit, _ = question
    keys, sums = search.keys[seat], search.sums[seat]
    for k in range(len(turns)):
        feature = ranks.features[unsigned(search.order[unsigned(turns[k])])]
        cursor, own = cursor_for(ranks, feature, len(rows)), keys[k * TINY :]
        for i in range(len(rows)):
            own[i] = rank_at(cursor, rows[i])
        for i in range(0 if feature["category"] == NOT_CATEGORY else len(rows)):
            own[i] = search.places[AT_ROOT, unsigned(feature["category"]), unsigned(own[i])]
    for k in range(len(turns)):
        sum_pairwise(keys, k * TINY, words, survey, sums)
    best = repeat(NO_CUT, WORD_LANES)
    for k in range(len(turns)):
        positions = k * TINY, len(rows), k * _NUMBERS_PER_FEATURE
        best = scan_cuts(best, sums, positions, words.totals, survey, unsplit, True)
    cut = largest_lane(best)
    if cut != NO_CUT:
        k, row = position_of(cut) // _NUMBERS_PER_FEATURE, position_of(cut) % FEW
        split = signed(keys[unsigned(k * TINY + row)]), False, False, np.nan
        offer(search.proposals[seat], score_of(cut), turns[unsigned(k)], split)


@inlined
def propose_narrow(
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
            offer(search.proposals[seat], score_of(cut), turns[k], split)
