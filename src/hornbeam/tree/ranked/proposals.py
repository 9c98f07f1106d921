"""What the threads that search one node share, and the best split that each has found."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.memory import CACHE_LINE, aligned_zeros, signed
from hornbeam.runtime.team import Board
from hornbeam.tree.ranked.levels import MAX_LEVELS, order_levels
from hornbeam.tree.ranked.ranks import MISSING, NOT_CATEGORY, Ranks, cursor_for
from hornbeam.tree.ranked.search import (
    EVERY_ROW,
    EXACT,
    Bench,
    Question,
    Reading,
    gather,
    look_up,
    lowest_present,
    range_of,
)
from hornbeam.tree.ranked.sorting import key_in
from hornbeam.tree.ranked.sums import SORTED_BUCKETS
from hornbeam.tree.ranked.survey import ABSOLUTE_ERROR, FEW, TINY, Words
from hornbeam.tree.ranked.uncommon import cursor_over, find_listed, is_worth_listing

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
TINY_TOGETHER = 16  # features
_MOST_SUMS = 2**21  # for each seat; with three planes or more, a bucket's number fits in a cut
_LINE_WORDS = CACHE_LINE // 8


class Search(NamedTuple):
    board: Board
    keys: NDArray[np.int32]  # these four hold a `Bench` for each seat
    sums: NDArray[np.int64]
    entries: NDArray[np.int64]
    fenwicks: NDArray[np.int64]
    columns: NDArray[np.uint8]  # for each seat, to spread a thin feature into
    proposals: NDArray[np.void]  # (n_seats,)
    order: NDArray[np.int64]  # of the features; a node looks at the first few
    spent_in: NDArray[np.int32]  # (n_features, 2): a range of the row list that it cannot split
    places: NDArray[np.int16]  # (AT_ROOT or AT_NODE, n_categories, MAX_LEVELS)
    place_of_row: NDArray[np.uint32]  # in the node in hand; stale for the rows of other nodes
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
    n_planes, n_buckets = len(words.totals) + 1, max_buckets
    if max_buckets == EXACT:
        n_buckets = min(int(ranks.features["n_ranks"].max()) + 1, _MOST_SUMS // n_planes)
    # An odd number of cache lines, or the planes would compete for the same few places in it.
    n_lines = (max(n_buckets, SORTED_BUCKETS) + FEW) // _LINE_WORDS + 1 | 1
    return Search(  # what is empty takes no memory unless it is used
        board,
        aligned_zeros((n_seats, n_rows + TINY * TINY_TOGETHER), np.int32),
        aligned_zeros((n_seats, n_planes, n_lines * _LINE_WORDS), np.int64),
        np.empty((n_seats, 2, n_rows + FEW), np.int64),
        np.empty((n_seats, n_rows + 1 if criterion == ABSOLUTE_ERROR else 0, 2), np.int64),
        np.empty((n_seats, 4 * n_rows), np.uint8),
        aligned_zeros((n_seats,), PROPOSAL),
        np.arange(n_features),
        np.zeros((n_features, 2), np.int32),
        np.zeros((2, ranks.features["category"].max() + 1, MAX_LEVELS), np.int16),
        np.zeros(n_rows if (ranks.features["n_listed"] >= 0).any() else 0, np.uint32),
        rows_per_level,
        is_random,
    )


@inlined
def bench_of(search: Search, seat: int) -> Bench:
    return Bench(search.keys[seat], search.sums[seat], search.entries[seat], search.fenwicks[seat])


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
            gather(cursor_for(ranks, feature, len(rows)), rows, search.keys[0])
            places = search.places[AT_ROOT, feature["category"], : feature["n_ranks"]]
            order_levels(search.keys[0], question.words, question.survey, search.sums[0], places)


@inlined
def beats(score: int, turn: int, best: Any) -> bool:
    return (score > best["score"]) | ((score == best["score"]) & (turn < best["turn"]))


@inlined
def offer(best: Any, score: int, turn: int, split: tuple[int, bool, bool, float]) -> None:
    if beats(score, turn, best):
        best["score"], best["turn"] = score, turn
        best["bound"], best["missing_left"], best["has_missing"], best["threshold"] = split


@inlined
def is_spent(search: Search, index: int, span: tuple[int, int]) -> bool:
    """Whether the feature has failed to split one of the node's ancestors."""
    return (search.spent_in[index, 0] <= span[0]) & (span[1] <= search.spent_in[index, 1])


@inlined
def _reads_list(search: Search, feature: Any, question: Question) -> bool:
    survey, room = question.survey, search.sums.shape[2] - FEW
    must_sort = (question.max_buckets == EXACT) & (feature["n_ranks"] > room)
    must_sort |= survey.criterion == ABSOLUTE_ERROR
    return is_worth_listing(feature, survey.n_rows) and not must_sort


@inlined
def read_keys(
    search: Search,
    ranks: Ranks,
    index: int,
    rows: NDArray[np.uint32],
    span: tuple[int, int],
    question: Question,
    seat: int,
) -> Reading:
    """Fill the seat's keys, or else its entries."""
    feature, keys = ranks.features[index], search.keys[seat, : len(rows)]
    n_found, common = signed(EVERY_ROW), feature["common"]
    if _reads_list(search, feature, question):
        found = search.entries[seat, 0]
        n_found = find_listed(ranks, feature, rows, search.place_of_row, found)
        low, high = range_of(found[:n_found], common if n_found < len(rows) else key_in(found[0]))
    else:
        low, high = gather(cursor_over(ranks, feature, rows, search.columns[seat]), rows, keys)
    if low == high:
        search.spent_in[index, 0], search.spent_in[index, 1] = span
        return Reading(low, high, False, n_found, common)
    if feature["category"] != NOT_CATEGORY:
        which = which_order(search, feature, len(rows))
        places = search.places[which, feature["category"], : feature["n_ranks"]]
        if which == AT_NODE:
            order_levels(keys, question.words, question.survey, search.sums[seat], places)
        low, high = look_up(keys, places)
    has_missing = low == MISSING
    return Reading(lowest_present(keys) if has_missing else low, high, has_missing, n_found, common)
