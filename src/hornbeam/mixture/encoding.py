"""Deciding, from the training rows, how columns become a network's inputs."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap, slots_of
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.data.statistics import N_FOLDS, class_groups, fit_statistic
from hornbeam.data.targets import LARGEST
from hornbeam.mixture.objective import Goal
from hornbeam.model.mixture.codebook import KNOT_LANES, NONE, Codebook, Floats
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.networks import Indices
from hornbeam.runtime.float_lanes import padded
from hornbeam.validation.splits import Splitter

MANY_LEVELS = 32  # a category with more also gets target statistics
MOST_LEVELS = 255  # of one category, with inputs of their own
ROWS_FOR_A_LEVEL = 20  # rarer levels share one input
WIDE = 256  # a sparse matrix with more columns stays sparse
MOST_KNOTTED = 100  # with more numbers that vary, none has knots: they would be most of the work
BEND = 1 / 4
USUAL_SHARE = 0.4
FEW_PIECES, MANY_PIECES, PIECES_PER_ROOT = 8, 31, 0.1
_SAMPLE_ROWS = 20_000
_QUARTILES_APART = 1.349  # in standard deviations of a normal distribution


def with_statistics(
    schema: Schema, matrix: Matrix, goal: Goal, splitter: Splitter, held_out: NDArray[np.bool_]
) -> tuple[FeatureMap, Matrix]:
    """Each level's mean target, for categories with many. No row sees its own target in one."""
    sources = [j for j in schema.categories if len(schema.fields[j].levels) > MANY_LEVELS]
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


def fit_encoder(
    schema: Schema, feature_map: FeatureMap, matrix: Matrix, is_linear: bool
) -> Encoder:
    """`matrix` has the statistics. Linear experts get their numbers unbent, with no knots."""
    scattered, scales = _fit_scattered(schema, matrix)
    sources = np.arange(matrix.n_columns)
    if len(scattered):
        sources = np.array([*schema.categories, *sources[len(schema.fields) :]], np.int64)
    is_category = np.isin(sources, schema.categories)
    numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)

    n_pieces = int(np.clip(PIECES_PER_ROOT * matrix.n_rows**0.5, FEW_PIECES, MANY_PIECES))
    surveys = [_Survey(matrix.column(j)) for j in sources[numbers].tolist()]
    is_knotted = np.array([each.n_values for each in surveys]) > 2
    is_knotted &= sources[numbers] < len(schema.fields)
    is_knotted &= not is_linear and is_knotted.sum() <= MOST_KNOTTED
    knots = np.full((len(numbers), padded(n_pieces + 1, KNOT_LANES) * is_knotted.any()), np.inf)
    knot_inputs, numbering = np.full(knots.shape, NONE), _Numbering()
    for j in np.flatnonzero(is_knotted).tolist():
        places, counts = surveys[j].knots(n_pieces)
        knots[j, : len(places)] = places
        knot_inputs[j, : len(places)] = numbering.take(~_is_usual(counts, len(surveys[j].ordered)))
    gap_inputs = numbering.take(np.array([each.has_gaps for each in surveys], np.bool_))
    levels = [
        _number_levels(count_levels(schema, matrix, source), numbering)
        for source in sources[categories].tolist()
    ]

    lines = np.array([each.line(is_linear) for each in surveys]).reshape(-1, 2)
    book = Codebook(
        numbers=numbers,
        centres=lines[:, 0].copy(),
        scales=lines[:, 1].copy(),
        ranges=np.array([each.range for each in surveys]).reshape(-1, 2),
        bend=0.0 if is_linear else BEND,
        knots=knots,
        n_knots=np.isfinite(knots).sum(axis=1),
        knot_inputs=knot_inputs,
        gap_inputs=gap_inputs,
        categories=categories,
        level_starts=np.cumsum([0, *map(len, levels)]),
        level_inputs=np.concatenate([np.zeros(0, np.int64), *levels]),
    )
    return Encoder(feature_map, sources, book, numbering.count, scattered, scales)


class _Numbering:
    """Hands out sparse inputs."""

    count = 0

    def take(self, is_wanted: NDArray[np.bool_]) -> Indices:
        inputs = np.where(is_wanted, self.count + np.cumsum(is_wanted) - 1, NONE)
        self.count += int(is_wanted.sum())
        return inputs


def _is_usual(counts: Indices, total: int) -> NDArray[np.bool_]:
    """Marks the commonest value, if it is common enough for the biases to stand for it."""
    return (np.arange(len(counts)) == counts.argmax()) & (counts > USUAL_SHARE * total)


class _Survey:
    """A column of numbers, known by its ends and by a sorted sample of its finite values."""

    def __init__(self, column: NDArray[np.floating]) -> None:
        column = column.astype(np.float64)
        is_usual = np.abs(column) < LARGEST
        self.has_gaps = not is_usual.all() and bool(np.isnan(column).any())
        values = column[is_usual] if is_usual.any() else np.zeros(1)
        self.range = values.min(), values.max()
        if len(values) > _SAMPLE_ROWS:
            rows = np.random.default_rng(0).integers(len(values), size=_SAMPLE_ROWS)
            values = np.append(values[rows], self.range)
        self.ordered = np.sort(values)
        self.n_values = 1 + np.count_nonzero(self.ordered[1:] > self.ordered[:-1])

    def _quantiles(self, n_pieces: int) -> Floats:
        return self.ordered[np.arange(n_pieces + 1) * (len(self.ordered) - 1) // n_pieces]

    def knots(self, n_pieces: int) -> tuple[Floats, Indices]:
        """Where they are, and how many of the sample lie on each."""
        is_few = self.n_values <= n_pieces + 1
        knots = np.unique(self.ordered if is_few else self._quantiles(n_pieces))
        return knots, self.ordered.searchsorted(knots, "right") - self.ordered.searchsorted(knots)

    def line(self, is_linear: bool) -> tuple[float, float]:
        """The centre, and 1 over the spread. A rare flag is not blown up to a spread of 1."""
        lowest, first, median, third, highest = self._quantiles(4).tolist()
        if highest - lowest < 1 / LARGEST:
            return median, 0.0
        if self.n_values > 2 and third - first > 1 / LARGEST and not is_linear:
            return median, _QUARTILES_APART / (third - first)
        shares = (self.ordered - median) / (highest - lowest)
        spread = 0.5 if self.n_values == 2 else shares.std()
        return median + shares.mean() * (highest - lowest), 1 / (spread * (highest - lowest))


def count_levels(schema: Schema, matrix: Matrix, source: int) -> Indices:
    """The rows with a missing level, with an unseen one, and with each level."""
    n_slots = len(schema.fields[source].levels) + 2
    return np.bincount(slots_of(matrix.loose[source]), minlength=n_slots)


def _number_levels(counts: Indices, numbering: _Numbering) -> Indices:
    """An input for each common level, one for all the rare, and one for those with no rows."""
    is_common = counts >= np.clip(counts.sum() // 50, 1, ROWS_FOR_A_LEVEL)
    is_common[np.argsort(-counts, kind="stable")[MOST_LEVELS:]] = False
    inputs = numbering.take(is_common & ~_is_usual(counts, counts.sum()))
    for is_among in ~is_common & (counts > 0), counts == 0:
        inputs[is_among] = numbering.take(is_among.any(keepdims=True))
    return inputs


def _fit_scattered(schema: Schema, matrix: Matrix) -> tuple[Indices, Floats]:
    """The numbers of a wide sparse matrix that have entries, and 1 over the usual size of each."""
    if not matrix.is_sparse or len(schema.fields) <= WIDE:
        return np.zeros(0, np.int64), np.zeros(0)
    n_columns, sizes = len(schema.fields), np.abs(matrix.base.data, dtype=np.float64)
    columns = np.repeat(np.arange(n_columns), np.diff(matrix.base.indptr))
    is_usual = (sizes > 1 / LARGEST) & (sizes < LARGEST) & ~np.isin(columns, schema.categories)
    counts = np.bincount(columns[is_usual], minlength=n_columns)
    totals, kept = (
        np.bincount(columns[is_usual], sizes[is_usual], n_columns),
        np.flatnonzero(counts),
    )
    return kept, counts[kept] / totals[kept]
