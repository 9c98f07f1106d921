"""Scoring a model on a table that is all new to it."""

from dataclasses import replace

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.data.profile import Profile, profile_of
from hornbeam.data.schema import Schema
from hornbeam.validation.duplicates import count_duplicates, find_copies, kept_together
from hornbeam.validation.findings import (
    Audit,
    Estimate,
    Finding,
    Floats,
    Predictions,
    Rows,
    Subject,
)
from hornbeam.validation.intervals import Intervals
from hornbeam.validation.ranked import Ranked
from hornbeam.validation.scores import constant_guess, score, share_between

COVERAGE = 0.9
_TELLING_STEPS = 20  # among a profile's quantiles; with fewer, another table may match by chance
_SEEN_BEFORE = (
    "These look like the rows that the model learned from, so this score is too kind. "
    "Use other rows, or the held-out score that fit gave."
)


def evaluate_on(
    subject: Subject,
    schema: Schema,
    profile: Profile | None,
    targets: Floats,
    predicted: Floats,
    weights: Floats | None,
    groups: Ranked | None,
) -> Finding:
    """`schema` and `profile` are the model's. The finding holds no model, and no fold."""
    matrix = subject.table
    assert isinstance(matrix, Matrix)
    columns = [Ranked(e.name, e.kind, matrix.column(at)) for at, e in enumerate(schema.fields)]
    copies = find_copies(columns, targets)
    advice = (_SEEN_BEFORE,) if profile and _has_profile(matrix, weights, profile) else ()
    audit = Audit(duplicates=count_duplicates(copies, targets), advice=advice)
    predictions = on_new_rows(targets, predicted, weights, kept_together(groups, copies))
    scores = score(predictions, subject.classes)
    return Finding(replace(subject, audit=audit), None, predictions, scores)


def on_new_rows(
    targets: Floats, predicted: Floats, weights: Floats | None, units: Rows | None = None
) -> Predictions:
    """The constant guess is these rows' own."""
    rows = np.arange(len(targets))
    weights = np.ones(len(rows)) if weights is None else weights
    guess = constant_guess(targets, weights, predicted.shape[1] if predicted.ndim > 1 else 0)
    constant = np.broadcast_to(guess, predicted.shape)
    return Predictions(
        rows, targets, predicted, constant, weights, rows if units is None else units
    )


def _has_profile(matrix: Matrix, weights: Floats | None, profile: Profile) -> bool:
    own = profile_of(matrix, weights).quantiles
    is_telling = np.count_nonzero(own[1:] > own[:-1]) >= _TELLING_STEPS
    return bool(is_telling and np.array_equal(own, profile.quantiles, equal_nan=True))


def coverage_of(intervals: Intervals, matrix: Matrix, predictions: Predictions) -> Estimate | None:
    """The share of rows inside their intervals. None if too few rows were behind those."""
    if intervals.coverages[-1] < COVERAGE:
        return None
    return share_between(predictions, *intervals.around(predictions.predicted, matrix, COVERAGE).T)
