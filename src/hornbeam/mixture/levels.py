"""What the levels of a category get: a common one an input, and rare ones their mean target."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import UNSEEN_SLOT, FeatureMap, slots_of
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.data.statistics import N_FOLDS, class_groups, fit_statistic
from hornbeam.mixture.objective import Goal
from hornbeam.model.mixture.codebook import NONE
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.networks import Indices, Networks, named_weights
from hornbeam.validation.splits import Splitter

MOST_LEVELS = 255  # of one category, with inputs of their own
ROWS_FOR_A_LEVEL = 30  # to be common; in a small table, one row in 50
RARE_SHARE = 0.25  # of the rows: a category with more in rare levels gets target statistics


def count_levels(schema: Schema, matrix: Matrix, source: int) -> Indices:
    """The rows with a missing level, with an unseen one, and with each level."""
    n_slots = len(schema.fields[source].levels) + 2
    return np.bincount(slots_of(matrix.loose[source]), minlength=n_slots)


def common_levels(counts: Indices) -> NDArray[np.bool_]:
    is_common = counts >= min(max(counts.sum() // 50, 2), ROWS_FOR_A_LEVEL)
    is_common[np.argsort(-counts, kind="stable")[MOST_LEVELS:]] = False
    return is_common


def with_statistics(
    schema: Schema, matrix: Matrix, goal: Goal, splitter: Splitter, held_out: NDArray[np.bool_]
) -> tuple[FeatureMap, Matrix]:
    """The statistics, and the matrix extended by them. No row sees its own target in one."""
    counts = {source: count_levels(schema, matrix, source) for source in schema.categories}
    n_rare = {source: each[~common_levels(each)].sum() for source, each in counts.items()}
    sources = [source for source in counts if n_rare[source] > RARE_SHARE * matrix.n_rows]
    if not sources:
        return FeatureMap(), matrix
    targets = [goal.targets]
    if not goal.is_regression and goal.targets.max() > 1:
        classes = goal.targets.astype(np.intp)
        targets = [each[classes] for each in class_groups(np.bincount(classes), 0)]
    # Held-out rows add to no sum, and form a last fold, which sees all the others.
    folds, weights = splitter.parts(N_FOLDS), np.where(held_out, 0.0, goal.weights)
    folds[held_out] = folds.max() + 1
    statistics, columns = [], []
    for target, source in product(targets, sources):
        pairs = np.column_stack([-weights * target, weights])
        statistic, values = fit_statistic(schema, matrix, source, pairs, folds, splitter.is_ordered)
        statistics.append(replace(statistic, table=np.nan_to_num(statistic.table, posinf=0.0)))
        columns.append(values)
    return FeatureMap(tuple(statistics)), matrix.extended(columns)


def average_unseen_levels(
    networks: tuple[Networks, Networks], encoder: Encoder, schema: Schema, matrix: Matrix
) -> None:
    """No row trained the input of an unseen level. It gets the mean of its category's weights."""
    book, sparse = encoder.book, [dict(named_weights(each))["sparse"] for each in networks]
    for j, source in enumerate(encoder.sources[book.categories].tolist()):
        inputs = book.level_inputs[book.level_starts[j] : book.level_starts[j + 1]]
        counts, has_input = count_levels(schema, matrix, source), inputs != NONE
        own, places = np.unique(inputs[has_input], return_inverse=True)
        shares = np.bincount(places, counts[has_input] / counts.sum())
        for weights in sparse:
            weights[:, inputs[UNSEEN_SLOT]] = np.einsum("l,nlu->nu", shares, weights[:, own])
