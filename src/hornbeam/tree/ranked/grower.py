"""The door to ranked trees: give each row a weight, and get a tree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.lanes import WORD_LANES
from hornbeam.runtime.team import Board
from hornbeam.tree.growth import Limits, limit
from hornbeam.tree.ranked import survey
from hornbeam.tree.ranked.dividing import Workshop, grow_for_a_while
from hornbeam.tree.ranked.finishing import Grown, Lesson, finish
from hornbeam.tree.ranked.proposals import new_search
from hornbeam.tree.ranked.pruning import prune
from hornbeam.tree.ranked.ranks import Ranks
from hornbeam.tree.ranked.sapling import N_NODES, Seeding, new_saplings
from hornbeam.tree.ranked.search import EXACT
from hornbeam.tree.ranked.survey import Sample, new_words

CRITERIA = {
    "squared_error": survey.SQUARED_ERROR,
    "absolute_error": survey.ABSOLUTE_ERROR,
    "gini": survey.GINI,
    "entropy": survey.ENTROPY,
    "log_loss": survey.ENTROPY,
}


@dataclass(frozen=True)
class RankedSettings:
    criterion: str
    max_leaves: int | None = None
    max_depth: int | None = None
    min_rows_to_split: int = 2
    min_rows: int = 1  # in a leaf
    min_weight_share: float = 0.0  # in a leaf
    min_gain: float = 0.0  # as a drop in the whole tree's impurity
    ccp_alpha: float = 0.0
    features_per_node: int | None = None  # drawn at random; None for all
    max_buckets: int = EXACT  # thresholds to try in a large node, a power of two
    rows_per_level: int = 0  # under this, a node orders a category's levels as the root did
    is_random: bool = False  # draw one threshold for each feature
    # A leaf holds only its heaviest class, and a branch's size is its count of rows, since
    # AdaBoost's weights do not say how common a row is.
    is_voter: bool = False


class RankedGrower:
    """Grows trees on one table in turn. The seats of `board` share a large node's features."""

    def __init__(
        self,
        ranks: Ranks,
        targets: NDArray[np.float64],
        n_classes: int,  # 0 for a number
        settings: RankedSettings,
        board: Board,
        batch_size: int = 1,  # small trees are grown several at a time, to spare Python
    ) -> None:
        n_rows, criterion = ranks.n_rows, CRITERIA[settings.criterion]
        min_rows = limit(settings.min_rows)
        limits = Limits(
            limit(settings.max_leaves),
            limit(settings.max_depth),
            max(limit(settings.min_rows_to_split), 2 * min_rows),
            min(settings.features_per_node or 0, len(ranks.features)),
        )
        max_nodes = 2 * limits.most_leaves(n_rows, min_rows)
        has_levels = bool(ranks.features["category"].max() >= 0)
        self._trees = new_saplings(batch_size, max_nodes, n_rows, has_levels)

        words, pairs = new_words(n_rows, n_classes), np.empty(2 * n_rows, np.int64)
        pairs.view(np.int64 if n_classes else np.float64)[::2] = targets
        rules = min_rows, n_rows.bit_length(), settings.is_voter, float(settings.min_weight_share)
        method = settings.max_buckets, settings.rows_per_level, settings.is_random
        self._workshop = Workshop(
            ranks,
            Sample(pairs, criterion, *rules, np.zeros(1)),
            words,
            new_search(ranks, words, board, criterion, *method),
            np.zeros(max_nodes, np.int64),
            np.empty(n_rows + WORD_LANES, np.uint32),
            limits,
            settings.max_buckets,
            float(settings.min_gain),
        )
        needs_order = criterion == survey.ABSOLUTE_ERROR
        order = np.argsort(targets, kind="stable") if needs_order else np.arange(n_rows)
        self._row_order, self._alpha = order.astype(np.uint32), float(settings.ccp_alpha)
        targets, columns = np.require(targets, np.float64, ["C", "W"]), ranks.features["column"]
        self._lesson = Lesson(targets, columns.copy(), n_classes, settings.is_voter)

    def grow(
        self,
        weights: NDArray[np.float64],  # a row for each tree, up to `batch_size`
        seed: int,  # the first tree's; each later one adds 1
        keep_idle: bool = False,  # whether to find the leaves of the rows of weight 0 too
        check: Callable[[], None] = lambda: None,  # called now and then; it may raise
    ) -> Grown:
        trees, seeding = self._trees, Seeding(weights, self._row_order, keep_idle, seed)
        trees.counts[:] = n_grown = 0
        while (n_grown := grow_for_a_while(self._workshop, trees, seeding, n_grown)) < len(weights):
            check()
        for index in range(len(weights) if self._alpha else 0):
            trees.counts[index, N_NODES] = prune(self.nodes_of(index), self._alpha)
        return finish(trees, self._lesson, seeding)

    def nodes_of(self, index: int) -> NDArray[np.void]:
        """A tree of the latest batch as it grew, with each node's gain, weight and value."""
        return self._trees.nodes[index, : self._trees.counts[index, N_NODES]]
