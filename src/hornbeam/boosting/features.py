"""Fitting a member's feature map."""

from dataclasses import dataclass

import numpy as np

from hornbeam.data.feature_map import N_FOLDS, FeatureMap, Statistic, fit_statistic, wide_categories
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.validation.splits import random_folds

MAX_STATISTICS = 16  # for one column: one for each of the commonest classes

Fitted = list[tuple[Statistic, Floats]]  # each with its values for the training rows


@dataclass(frozen=True)
class Features:
    feature_map: FeatureMap
    matrix: Matrix  # the inner columns of the training rows
    in_use: dict[int, int]  # those that new trees may split, with their numbers of levels


def fit_statistics(
    schema: Schema, matrix: Matrix, objective: Objective, offsets: Floats, seed: int
) -> Fitted:
    """Statistics of the loss's derivatives at the best constant, which suits any loss."""
    scores = offsets + objective.best_constant(offsets)[:, None]
    objective.assess(scores)
    outputs = [0]
    if len(scores) > 1:
        counts = np.bincount(objective.rows.targets.astype(np.intp), minlength=len(scores))
        outputs = np.argsort(-counts, kind="stable")[:MAX_STATISTICS].tolist()
    folds, pairs = random_folds(matrix.n_rows, N_FOLDS, seed), np.empty((matrix.n_rows, 2))
    fitted: Fitted = []
    for output in outputs:
        objective.derive(objective.board, scores, output, pairs.ravel())
        for source in wide_categories(schema):
            fitted.append(fit_statistic(schema, matrix, source, pairs, folds))
    return fitted


def arrange_features(
    schema: Schema, matrix: Matrix, fitted: Fitted, earlier: FeatureMap
) -> Features:
    """Earlier trees keep the statistics that they were grown on.

    New trees share them only if the data is the same. Otherwise they could hold the targets of
    some of these very rows, so they are retired.
    """
    statistics, kept = [statistic for statistic, _ in fitted], earlier.statistics
    latest = kept[len(kept) - len(statistics) :]
    if len(latest) == len(statistics) and all(map(Statistic.equals, latest, statistics)):
        kept = kept[: len(kept) - len(statistics)]
    feature_map = FeatureMap((*kept, *statistics))
    retired = range(matrix.n_columns, matrix.n_columns + len(kept))
    in_use = {j: count for j, count in feature_map.splittable(schema).items() if j not in retired}
    inner = FeatureMap(kept).apply(matrix).extended([values for _, values in fitted])
    return Features(feature_map, inner, in_use or {0: 1})  # the engine needs a column, even empty
