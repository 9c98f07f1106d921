"""Which columns matter, to models that are asked about rows that they did not see."""

from dataclasses import replace

import numpy as np

from hornbeam.estimator.examples import places_among
from hornbeam.explain.importance import Shuffling
from hornbeam.validation.findings import Importance, Predictions, Subject
from hornbeam.validation.scores import UNKNOWN_CLASS, rise_in_loss, row_losses

_ROWS_TO_SHUFFLE = 100_000  # over all columns and folds


def importances_of(subject: Subject, predictions: Predictions) -> tuple[Importance, ...]:
    """Each fold's model has its own unseen rows shuffled, and the rises of all are pooled."""
    shufflings, places, weights, start = [], [], [], 0
    for fold in predictions.folds:
        own, start = np.arange(start, start + len(fold.rows)), start + len(fold.rows)
        if fold.model is None:
            continue
        model, targets = fold.model.model_, predictions.targets[own]
        if subject.classes is not None:
            renamed = np.full(len(subject.classes) + 1, UNKNOWN_CLASS)
            known = places_among(subject.classes, model.classes, "A model")
            renamed[known] = np.arange(len(known))
            targets = renamed[targets.astype(np.intp)]
        matrix = model.encode(subject.table.take(fold.rows))
        budget = _ROWS_TO_SHUFFLE // len(predictions.folds)
        shuffling = Shuffling(model, matrix, targets, predictions.weights[own], budget=budget)
        shufflings.append(shuffling)
        places.append(own[shuffling.rows])
        weights.append(shuffling.shares * predictions.weights[own].sum())
    if not shufflings:
        return ()

    sample = replace(predictions.take(np.concatenate(places)), weights=np.concatenate(weights))
    losses, importances = row_losses(sample.targets, sample.predicted), []
    for column, name in enumerate(model.schema.names):
        rises = [
            each.rises(column) if column in each.columns else np.zeros(len(each.rows))
            for each in shufflings
        ]
        importances.append(Importance(name, rise_in_loss(sample, losses + np.concatenate(rises))))
    return tuple(sorted(importances, key=lambda each: -each.rise.value))
