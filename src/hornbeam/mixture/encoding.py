"""Deciding, from the training rows, how columns become a network's inputs."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.matrix import LARGEST, Matrix
from hornbeam.data.schema import Schema
from hornbeam.mixture.levels import common_levels, count_levels
from hornbeam.mixture.survey import Survey
from hornbeam.model.mixture.codebook import KNOT_LANES, NONE, Codebook, Floats
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.networks import Indices
from hornbeam.runtime.float_lanes import padded

USUAL_SHARE = 0.4  # of the rows: a level or knot with more needs no input
WIDE = 256  # a sparse matrix with more columns stays sparse
MOST_KNOTTED = 100  # with more numbers that vary, none has knots: they would be most of the work
FEW_PIECES, MANY_PIECES, PIECES_PER_ROOT = 8, 31, 0.1  # between knots, by the root of the rows
BEND = 1 / 6


def fit_encoder(
    schema: Schema, feature_map: FeatureMap, matrix: Matrix, is_linear: bool
) -> Encoder:
    """`matrix` has the statistics. Linear experts get their numbers unbent, with no knots."""
    sources, scattered, scales = np.arange(matrix.n_columns), np.zeros(0, np.int64), np.zeros(0)
    if matrix.is_sparse and len(schema.fields) > WIDE:
        sources, scattered, scales = _divide_wide(schema, matrix)
    is_category = np.isin(sources, schema.categories)
    numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)

    surveys = [Survey(matrix.column(j)) for j in sources[numbers].tolist()]
    lines = np.array([each.line(is_robust=not is_linear) for each in surveys]).reshape(-1, 2)
    is_knotted = np.array([each.n_values for each in surveys]) > 2
    is_knotted &= sources[numbers] < len(schema.fields)
    is_knotted &= not is_linear and is_knotted.sum() <= MOST_KNOTTED

    numbering = _Numbering()
    knots, knot_inputs = _place_knots(surveys, is_knotted, matrix.n_rows, numbering)
    levels = [
        _number_levels(count_levels(schema, matrix, source), numbering)
        for source in sources[categories].tolist()
    ]
    book = Codebook(
        numbers=numbers,
        centres=lines[:, 0].copy(),
        scales=lines[:, 1].copy(),
        ranges=np.array([each.range for each in surveys]).reshape(-1, 2),
        bend=0.0 if is_linear else BEND,
        knots=knots,
        n_knots=np.isfinite(knots).sum(axis=1),
        knot_inputs=knot_inputs,
        gap_inputs=numbering.take(np.array([each.has_gaps for each in surveys], np.bool_)),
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


def _place_knots(
    surveys: list[Survey], is_knotted: NDArray[np.bool_], n_rows: int, numbering: _Numbering
) -> tuple[Floats, Indices]:
    n_pieces = int(np.clip(PIECES_PER_ROOT * n_rows**0.5, FEW_PIECES, MANY_PIECES))
    shape = len(surveys), padded(n_pieces + 1, KNOT_LANES) if is_knotted.any() else 0
    knots, inputs = np.full(shape, np.inf), np.full(shape, NONE)
    for j in np.flatnonzero(is_knotted).tolist():
        own, counts = surveys[j].knots(n_pieces)
        knots[j, : len(own)] = own
        inputs[j, : len(own)] = numbering.take(~_is_usual(counts, len(surveys[j].ordered)))
    return knots, inputs


def _number_levels(counts: Indices, numbering: _Numbering) -> Indices:
    """An input for each common level, one for all the rare, and one for those with no rows."""
    is_common = common_levels(counts)
    inputs = numbering.take(is_common & ~_is_usual(counts, counts.sum()))
    for is_among in ~is_common & (counts > 0), counts == 0:
        inputs[is_among] = numbering.take(np.array([is_among.any()]))
    return inputs


def _divide_wide(schema: Schema, matrix: Matrix) -> tuple[Indices, Indices, Floats]:
    """The columns for the codebook; the scattered ones; and 1 over their entries' mean sizes.

    A number is scattered unless most rows have it. One with a single entry could only memorise its
    row, and is left out, unless all are so.
    """
    n_columns, sizes = matrix.n_columns, np.abs(matrix.base.data, dtype=np.float64)
    columns = np.repeat(np.arange(len(schema.fields)), np.diff(matrix.base.indptr))
    is_counted = (sizes > 1 / LARGEST) & (sizes < LARGEST)
    counts = np.bincount(columns[is_counted], minlength=n_columns)
    totals = np.bincount(columns[is_counted], sizes[is_counted], n_columns)
    is_booked = counts > matrix.n_rows / 2
    is_booked[list(matrix.loose)] = True  # categories and statistics
    kept = np.flatnonzero(~is_booked & (counts >= min(counts[~is_booked].max(initial=0), 2)))
    return np.flatnonzero(is_booked), kept, counts[kept] / np.where(counts, totals, 1)[kept]
