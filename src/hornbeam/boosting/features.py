"""Fitting a member's feature map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.data.feature_map import FeatureMap, Statistic
from hornbeam.data.matrix import Matrix
from hornbeam.data.pairs import Pair
from hornbeam.data.schema import Schema
from hornbeam.data.statistics import N_FOLDS, class_groups, fit_count, fit_statistic
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.team import new_board
from hornbeam.validation.splits import Splitter

# In an automatic fit, a category with more levels than the first number gets statistics and a
# count. Past the second it has nothing else, since sets of so many levels fit noise.
FEW_LEVELS, MANY_LEVELS = 16, 32

Fitted = list[tuple[Statistic, Floats]]  # each with its values for the training rows


@dataclass(frozen=True)
class Features:
    feature_map: FeatureMap
    matrix: Matrix  # the inner columns of the training rows
    in_use: dict[int, int]  # those that new trees may split, with their numbers of levels

    def with_pairs(self, schema: Schema, pairs: tuple[Pair, ...]) -> "Features":
        """The same, with pairs between the schema's columns and the statistics."""
        first, matrix = len(schema.fields), self.matrix
        own = {j: values for j, values in matrix.loose.items() if j < first}
        inner = FeatureMap(pairs=pairs).apply(Matrix(matrix.n_rows, first, matrix.base, own))
        statistics: list[Any] = [matrix.loose[j] for j in range(first, matrix.n_columns)]
        inner = inner.extended(statistics)
        in_use = self.in_use | dict.fromkeys(range(first, inner.n_columns), 0)
        return Features(replace(self.feature_map, pairs=pairs), inner, in_use)

    def without_large_sets(self) -> "Features":
        return replace(self, in_use={j: n for j, n in self.in_use.items() if n <= MANY_LEVELS})


def stack(matrices: list[Matrix]) -> Matrix:
    """The rows of all, end to end."""
    first, n_rows = matrices[0], sum(each.n_rows for each in matrices)
    if len(matrices) == 1:
        return first
    if all(each.is_sparse and not each.loose for each in matrices):
        base = sparse.vstack([each.base for each in matrices], format="csc")
        return Matrix(n_rows, first.n_columns, base, {})
    columns = np.vstack([each.dense() for each in matrices]).T
    return Matrix(n_rows, first.n_columns, None, dict(enumerate(columns)))


def derivatives_by_group(
    objective: Objective, scores: Floats, class_counts: NDArray[np.intp] | None
) -> Iterator[Floats]:
    """The rows' (gradient, hessian) pairs for each statistic that a category gets."""
    has_groups = class_counts is not None and len(scores) > 1
    own = np.empty((scores.shape[1], 2))
    for group in class_groups(np.asarray(class_counts), 0) if has_groups else np.ones((1, 1)):
        pairs = np.zeros_like(own)
        for output in np.flatnonzero(group).tolist():
            objective.derive(objective.board, scores, output, own.ravel())
            pairs += own
        yield pairs


def fit_statistics(
    schema: Schema,
    matrix: Matrix,
    sources: Sequence[int],
    goal: Goal,
    splitter: Splitter,
    held_out: NDArray[np.bool_] = NO_ROWS,
) -> Fitted:
    """Statistics of the loss's derivatives at the best constant, which suits any loss."""
    if not sources:
        return []
    objective, scores = goal.objective(new_board(1), held_out), goal.fresh_offsets()
    scores += objective.best_constant(scores)[:, None]
    objective.assess(scores)
    counts = None
    if goal.n_outputs > 1:
        counts = np.bincount(goal.targets.astype(np.intp), minlength=goal.n_outputs)
    # Held-out rows add to no sum, and form a last fold, which sees all the others.
    folds, apart = np.resize(splitter.parts(N_FOLDS), matrix.n_rows), np.flatnonzero(held_out)
    folds[apart] = folds.max() + 1
    fitted: Fitted = []
    for pairs in derivatives_by_group(objective, scores, counts):
        pairs[apart] = 0
        for source in sources:
            fitted.append(fit_statistic(schema, matrix, source, pairs, folds, splitter.is_ordered))
    return fitted


def automatic_sources(schema: Schema) -> list[int]:
    return [j for j in schema.categories if len(schema.fields[j].levels) > FEW_LEVELS]


def automatic_features(
    schema: Schema, matrix: Matrix, goal: Goal, splitter: Splitter, held_out: NDArray[np.bool_]
) -> Features:
    sources = automatic_sources(schema)
    fitted = fit_statistics(schema, matrix, sources, goal, splitter, held_out)
    is_counted = ~held_out if len(held_out) else np.ones(matrix.n_rows, np.bool_)
    fitted += [fit_count(schema, matrix, source, is_counted) for source in sources]
    return arrange_features(schema, matrix, fitted, FeatureMap()).without_large_sets()


def arrange_features(
    schema: Schema, matrix: Matrix, fitted: Fitted, earlier: FeatureMap
) -> Features:
    """Earlier trees keep the derived columns that they were grown on.

    New trees share statistics only if the data is the same. Otherwise they could hold the targets
    of some of these very rows, so they are retired.
    """
    statistics, kept = [statistic for statistic, _ in fitted], earlier.statistics
    latest = kept[len(kept) - len(statistics) :]
    if len(latest) == len(statistics) and all(map(Statistic.equals, latest, statistics)):
        kept = kept[: len(kept) - len(statistics)]
    old = FeatureMap(kept, earlier.pairs)
    feature_map = FeatureMap((*kept, *statistics), earlier.pairs)
    retired = range(matrix.n_columns, matrix.n_columns + old.n_derived)
    in_use = {j: count for j, count in feature_map.splittable(schema).items() if j not in retired}
    inner = old.apply(matrix).extended([values for _, values in fitted])
    return Features(feature_map, inner, in_use or {0: 1})  # the engine needs a column, even empty
