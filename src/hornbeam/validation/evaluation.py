"""Scoring a model on a table that is all new to it."""

from dataclasses import replace

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.validation.duplicates import count_duplicates, find_copies, kept_together
from hornbeam.validation.findings import Audit, Estimate, Finding, Floats, Predictions, Subject
from hornbeam.validation.intervals import Intervals
from hornbeam.validation.ranked import Ranked
from hornbeam.validation.scores import constant_guess, score, share_between

COVERAGE = 0.9


def evaluate_on(
    subject: Subject,
    schema: Schema,
    targets: Floats,
    predicted: Floats,
    weights: Floats | None,
    groups: Ranked | None,
) -> Finding:
    """The constant guess is this table's own. The finding holds no model, and no fold."""
    matrix, rows = subject.table, np.arange(len(targets))
    assert isinstance(matrix, Matrix)
    columns = [Ranked(e.name, e.kind, matrix.column(at)) for at, e in enumerate(schema.fields)]
    copies = find_copies(columns, targets)
    units = kept_together(groups, copies)

    weights = np.ones(len(rows)) if weights is None else weights
    guess = constant_guess(targets, weights, 0 if subject.classes is None else len(subject.classes))
    constant = np.broadcast_to(guess, predicted.shape)
    predictions = Predictions(
        rows, targets, predicted, constant, weights, rows if units is None else units
    )
    subject = replace(subject, audit=Audit(duplicates=count_duplicates(copies, targets)))
    return Finding(subject, None, predictions, score(predictions, subject.classes))


def coverage_of(intervals: Intervals, matrix: Matrix, predictions: Predictions) -> Estimate | None:
    """The share of rows inside their intervals. None if too few rows were behind those."""
    if intervals.coverages[-1] < COVERAGE:
        return None
    return share_between(predictions, *intervals.around(predictions.predicted, matrix, COVERAGE).T)
