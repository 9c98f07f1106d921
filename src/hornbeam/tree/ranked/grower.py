"""The door to ranked trees: give each row a weight, and get a tree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.runtime.team import Board
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import NODE, Trees
from hornbeam.tree.growth import Limits, limit
from hornbeam.tree.ranked import survey
from hornbeam.tree.ranked.dividing import (
    GROWING_NODE,
    N_NODES,
    Sapling,
    Seeding,
    Workshop,
    grow_for_a_while,
)
from hornbeam.tree.ranked.finishing import Grown, Rows, prune, write_tree
from hornbeam.tree.ranked.proposals import new_search
from hornbeam.tree.ranked.ranks import Ranks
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
        has_levels = ranks.features["category"].max() >= 0
        words, pairs = new_words(n_rows, n_classes), np.empty(2 * n_rows, np.int64)
        pairs.view(np.int64 if n_classes else np.float64)[::2] = targets
        method = settings.max_buckets, settings.rows_per_level, settings.is_random
        self._workshop = Workshop(
            ranks,
            Sample(
                pairs,
                criterion,
                min_rows,
                n_rows.bit_length(),
                settings.is_voter,
                float(settings.min_weight_share),
                np.zeros(1),
            ),
            words,
            new_search(ranks, words, board, criterion, *method),
            Sapling(
                np.zeros(max_nodes, GROWING_NODE),
                np.zeros((max_nodes if has_levels else 0, SET_WORDS), np.int64),
                np.zeros(max_nodes, np.int64),
                np.zeros(2, np.int64),
                np.empty(n_rows, np.uint32),
                np.empty(n_rows, np.uint32),
            ),
            limits,
            settings.max_buckets,
            float(settings.min_gain),
        )
        needs_order = criterion == survey.ABSOLUTE_ERROR
        order = np.argsort(targets, kind="stable") if needs_order else np.arange(n_rows)
        self._row_order = order.astype(np.uint32)
        self._n_classes, self._alpha = n_classes, float(settings.ccp_alpha)
        self._targets = np.require(targets, np.float64, ["C", "W"])
        self._savings = np.zeros(max_nodes)

    def grow(
        self,
        weights: NDArray[np.float64],
        seed: int,
        keep_idle: bool = False,  # whether to find the leaves of the rows of weight 0 too
        check: Callable[[], None] = lambda: None,  # called now and then; it may raise
    ) -> Grown:
        workshop, n_classes = self._workshop, self._n_classes
        tree, ranks = workshop.tree, workshop.ranks
        seeding, is_new = Seeding(weights, self._row_order, keep_idle, seed), True
        while grow_for_a_while(workshop, seeding, is_new):
            is_new = False
            check()
        nodes = self.last_nodes()
        n_nodes, n_values, n_sets = prune(nodes, self._alpha, n_classes, self._savings)
        out = Grown(
            np.zeros(n_nodes, NODE),
            np.zeros((n_values, n_classes or 1)),
            np.zeros((n_sets, SET_WORDS), np.int64),
            np.zeros(0 if n_classes else n_values),
            np.zeros(len(ranks.features)),
            np.zeros(ranks.n_rows, np.int32),
        )
        rows = Rows(tree.rows, self._targets, weights, workshop.sample.is_voter)
        write_tree(nodes, tree.level_sets, rows, ranks.features, n_classes, ~seed, out)
        return out

    def last_nodes(self) -> NDArray[np.void]:
        """The latest tree as it grew, with each node's gain, weight and value."""
        tree = self._workshop.tree
        return tree.nodes[: tree.counts[N_NODES]]


def as_part(grown: Grown) -> Trees:
    """For a grove that shares `pure_values`."""
    starts = np.array([0, len(grown.nodes)])
    return Trees(grown.nodes, starts, np.zeros(1, np.int64), grown.values, grown.level_sets)


def pure_values(n_classes: int) -> NDArray[np.float64]:
    """All the pure leaves of a class share one row of values."""
    return np.eye(n_classes, n_classes or 1)
