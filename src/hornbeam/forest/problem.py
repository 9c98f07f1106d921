"""A user's table and target, made ready for ranked trees."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap, wide_categories
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.data.statistics import N_FOLDS, class_groups, fit_statistic
from hornbeam.estimator.examples import Examples
from hornbeam.runtime.team import Board, Team
from hornbeam.tree.ranked.finishing import as_shares
from hornbeam.tree.ranked.grower import RankedGrower, RankedSettings
from hornbeam.tree.ranked.ranking import build_ranks
from hornbeam.tree.ranked.ranks import Ranks
from hornbeam.validation.splits import Splitter

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Problem:
    examples: Examples
    schema: Schema
    feature_map: FeatureMap
    ranks: Ranks
    splitter: Splitter
    matrix: Matrix  # of the user's columns
    inner: Matrix  # of the trees' columns

    @property
    def n_classes(self) -> int:
        """0 for a number."""
        return 0 if self.examples.classes is None else len(self.examples.classes)

    def grower(self, settings: RankedSettings, board: Board, batch_size: int = 1) -> RankedGrower:
        targets = self.examples.targets
        return RankedGrower(self.ranks, targets, self.n_classes, settings, board, batch_size)

    def by_column(self, gains: Floats) -> Floats:
        """Each of the user's columns' share of the features' gains."""
        shares = np.zeros(len(self.schema.fields) + self.feature_map.n_derived)
        shares[self.ranks.features["column"]] = as_shares(gains)
        return self.feature_map.share_out(shares)


def outcome_pairs(
    targets: Floats, weights: Floats, middle: float, counts: NDArray[np.intp] | None, seed: int
) -> Iterator[Floats]:
    """For each statistic of a category, the (gradient, hessian) pairs whose mean step it is.

    That is the target less `middle`; or, given the `counts` of over two classes, a group's share.
    """
    outcomes = [targets - middle]
    if counts is not None and len(counts) > 2:
        outcomes = list(1.0 * class_groups(counts, seed)[:, targets.astype(np.intp)])
    return (np.column_stack([-weights * outcome, weights]) for outcome in outcomes)


def _encode_wide_categories(
    schema: Schema, matrix: Matrix, examples: Examples, splitter: Splitter
) -> tuple[FeatureMap, Matrix]:
    sources, targets = wide_categories(schema), examples.targets
    if not sources:
        return FeatureMap(), matrix
    folds = splitter.parts(N_FOLDS), splitter.is_ordered
    facts = float(np.median(targets)), examples.class_counts(), splitter.seed
    fitted = [
        fit_statistic(schema, matrix, source, pairs, *folds)
        for pairs in outcome_pairs(targets, examples.weights_or_ones(), *facts)
        for source in sources
    ]
    statistics, columns = zip(*fitted, strict=True)
    return FeatureMap(statistics), matrix.extended(list(columns))


def pose(examples: Examples, schema: Schema, splitter: Splitter, team: Team) -> Problem:
    matrix = schema.encode(examples.table)
    feature_map, inner = _encode_wide_categories(schema, matrix, examples, splitter)
    in_use = feature_map.splittable(schema) or {0: 1}  # the engine needs a column, even empty
    ranks = build_ranks(inner, in_use, team)
    return Problem(examples, schema, feature_map, ranks, splitter, matrix, inner)
