"""Extra trees' search: a random threshold for each feature, scored a vector at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined
from hornbeam.runtime.lanes import (
    WORD_LANES,
    bits_of,
    float_from_bits,
    lane_numbers,
    load,
    repeat,
    store,
    sum_lanes,
    where,
)
from hornbeam.runtime.memory import signed, stack_integers, unsigned
from hornbeam.runtime.random import uniform
from hornbeam.tree.gain import NO_CUT, position_of, score_of
from hornbeam.tree.ranked.criteria import Sums, best_cut
from hornbeam.tree.ranked.proposals import Search, bench_of, is_spent, offer, read_keys
from hornbeam.tree.ranked.ranks import NOT_CATEGORY, Ranks, last_rank_within
from hornbeam.tree.ranked.search import EVERY_ROW, Question, best_sorted_cut
from hornbeam.tree.ranked.sorting import Keys, key_in, place_in
from hornbeam.tree.ranked.sums import NARROW, add_row
from hornbeam.tree.ranked.survey import ABSOLUTE_ERROR, Survey, Words, has_classes

_FEW_PLANES = 4  # up to which a pass in vectors for each beats one pass row by row
_TURN, _BOUND, _THRESHOLD, _MISSING_LEFT, _HAS_MISSING = (WORD_LANES * each for each in range(5))
_NOTES = 5 * WORD_LANES


@inlined
def _draw_bound(ranks: Ranks, feature: Any, low: int, high: int, share: float) -> tuple[int, float]:
    """A threshold drawn evenly between two ranks' values, and the highest rank that goes left."""
    values = ranks.values[feature["first_value"] :]
    least, most = values[unsigned(low)], values[unsigned(high)]
    threshold = least * (1 - share) + most * share
    if feature["category"] != NOT_CATEGORY or not least < threshold < most:
        return low + int(share * (high - low)), np.nan  # levels and infinities have no distances
    return last_rank_within(values, low, high, threshold), threshold


@inlined
def _sum_left(
    keys: Keys, lowest: int, bound: int, words: Words, survey: Survey, sums: Sums, position: int
) -> None:
    if survey.n_planes > _FEW_PLANES:
        for i in range(survey.n_rows):
            is_left = (lowest <= keys[i]) & (keys[i] <= bound)
            sums[unsigned(words.firsts[i]), unsigned(position)] += words.seconds[i] * is_left
        return
    for plane in range(survey.n_planes):
        total = repeat(0, WORD_LANES)
        for at in range(0, survey.n_rows, WORD_LANES):
            own, firsts = load(keys, at, WORD_LANES), load(words.firsts, at, WORD_LANES)
            seconds = load(words.seconds, at, WORD_LANES)
            if has_classes(survey.criterion):
                added = where(firsts == plane, seconds, 0)
            else:
                added = seconds if plane else firsts
            is_left = (own >= lowest) & (own <= bound) & (lane_numbers(total) < survey.n_rows - at)
            total += where(is_left, added, 0)
        sums[plane, unsigned(position)] = sum_lanes(total)


@inlined
def _sum_uncommon_side(
    found: NDArray[np.int64], common: int, bound: int, question: Question, sums: Sums, position: int
) -> None:
    """The side without the common key, since a cut scores the same from either."""
    firsts, seconds = question.words.firsts, question.words.seconds
    for entry in found:
        if (key_in(entry) <= bound) != (common <= bound):
            i = unsigned(place_in(entry))
            add_row(sums, position, firsts[i], seconds[i], has_classes(question.survey.criterion))


@inlined
def _offer_noted(best: Any, score: int, notes: NDArray[np.int64], position: int) -> None:
    noted = notes[position:]
    split = (
        noted[_BOUND],
        noted[_MISSING_LEFT] > 0,
        noted[_HAS_MISSING] > 0,
        float_from_bits(noted[_THRESHOLD]),
    )
    offer(best, score, noted[_TURN], split)


@inlined
def propose_at_random(
    search: Search,
    ranks: Ranks,
    rows: NDArray[np.uint32],
    span: tuple[int, int],
    question: Question,
    turns: tuple[int, int],
    seed: int,
) -> None:
    """Missing values go to a random side too."""
    bench = bench_of(search, 0)
    words, survey, unsplit, _ = question
    best, notes = search.proposals[0], stack_integers(_NOTES)
    cuts = NARROW  # where their sums start: past the levels' buckets
    for first in range(turns[0], turns[1], WORD_LANES):
        for plane in range(survey.n_planes):
            store(bench.sums, plane * bench.sums.shape[1] + cuts, repeat(0, WORD_LANES))
        for position in range(min(WORD_LANES, turns[1] - first)):
            turn, index = first + position, unsigned(search.order[unsigned(first + position)])
            if is_spent(search, index, span):
                continue
            reading = read_keys(search, ranks, index, rows, span, question, 0)
            low, high, has_missing, n_found, common = reading
            if low == high and not has_missing:
                continue
            feature = ranks.features[index]
            bound, threshold = _draw_bound(ranks, feature, low, high, uniform(seed, ~turn))
            missing_left = has_missing and low < high and uniform(~seed, turn) < 0.5
            noted, lowest = notes[position:], 1 - missing_left
            noted[_TURN], noted[_BOUND], noted[_THRESHOLD] = turn, bound, bits_of(threshold)
            noted[_MISSING_LEFT], noted[_HAS_MISSING] = missing_left, has_missing
            if survey.criterion == ABSOLUTE_ERROR:
                for i in range(len(rows)):
                    bench.keys[i] = not lowest <= bench.keys[i] <= bound
                score = best_sorted_cut(bench, question, signed(0), signed(1))[0]
                _offer_noted(best, score, notes, position)
            elif n_found != EVERY_ROW:
                found = bench.entries[0, :n_found]
                _sum_uncommon_side(found, common, bound, question, bench.sums, cuts + position)
            else:
                _sum_left(bench.keys, lowest, bound, words, survey, bench.sums, cuts + position)
        if survey.criterion != ABSOLUTE_ERROR:
            cut = best_cut(bench.sums, cuts, WORD_LANES, words.totals, survey, unsplit, False)
            if cut != NO_CUT:
                _offer_noted(best, score_of(cut), notes, position_of(cut))
