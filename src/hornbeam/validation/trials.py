"""Fitting without some rows and predicting them, no more often than a fair score needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hornbeam.runtime.stopwatch import Stopwatch
from hornbeam.validation.findings import Floats, Fold, Predictions, Rows
from hornbeam.validation.margins import count_in_effect
from hornbeam.validation.scores import constant_guess
from hornbeam.validation.splits import Splitter

N_FOLDS = 5
ROWS_TO_JUDGE = 4_000  # folds are added until they hold out this many rows,
UNCOMMON_ROWS_TO_JUDGE = 200  # this many outside the commonest class,
GROUPS_TO_JUDGE = 200  # and this many groups
MOST_OF_THE_PAST = 0.5  # is ever held out, so that the first model has the rest to learn from
TIME_UNITS = 20  # neighbours in time err together, so margins treat this many spells as the units


@dataclass(frozen=True)
class Plan:
    splits: list[tuple[Rows, Rows]]  # the rows to learn from, and those to predict
    units: Rows  # of every row
    method: str

    def without_copies(self, copies: Rows) -> "Plan":
        """The same, but no model learns from a copy of a row that it must predict."""
        splits = [(own[~np.isin(copies[own], copies[out])], out) for own, out in self.splits]
        return replace(self, splits=[each for each in splits if len(each[0])])


def plan_trials(splitter: Splitter, column: str | None) -> Plan:
    """`column` is the name of the groups or the times, if the user gave them."""
    n_folds, everything = _folds_needed(splitter), np.arange(splitter.n_rows)
    if splitter.is_ordered:
        share = min(n_folds / N_FOLDS, MOST_OF_THE_PAST)
        periods = splitter.periods(n_folds, share)
        splits = [
            (everything[periods < number], everything[periods == number])
            for number in np.unique(periods[periods >= 0])
        ]
        steps = f", in {len(splits)} steps, each predicted from the past" * (len(splits) > 1)
        method = f"the latest {np.mean(periods >= 0):.0%} of the rows by {column!r}{steps}"
        return Plan(splits, splitter.periods(TIME_UNITS, share) + 1, method)

    folds = splitter.folds(N_FOLDS, N_FOLDS)
    method = f"{len(folds)}-fold cross-validation"
    if n_folds < len(folds):
        method = f"{n_folds} of {len(folds)} folds" if n_folds > 1 else "a random fifth"
    method += f", by whole groups of {column!r}" if column else ""
    splits = [(everything[~is_out], everything[is_out]) for is_out in folds[:n_folds]]
    return Plan(splits, everything if splitter.groups is None else splitter.groups, method)


def _folds_needed(splitter: Splitter) -> int:
    share = ROWS_TO_JUDGE / splitter.n_rows
    if splitter.classes is not None:
        n_uncommon = splitter.n_rows - np.bincount(splitter.classes).max()
        share = max(share, UNCOMMON_ROWS_TO_JUDGE / max(n_uncommon, 1))
    if splitter.groups is not None:
        share = max(share, GROUPS_TO_JUDGE / count_in_effect(splitter.groups))
    return min(math.ceil(share * N_FOLDS), N_FOLDS)


def run_trials(
    plan: Plan,
    targets: Floats,
    weights: Floats,
    n_classes: int,
    fit: Callable[[Rows], Any],
    predict: Callable[[Any, Rows], Floats],
) -> Predictions | None:
    """None if no row can be held out. `n_classes` is 0 for regression."""
    folds, predicted, constants = [], [], []
    for train, test in plan.splits:
        guess = constant_guess(targets[train], weights[train], n_classes)
        constants.append(np.broadcast_to(guess, (len(test), *guess.shape)))
        if np.ptp(targets[train]) == 0:  # there is nothing to learn, but the rows still count
            folds.append(Fold(test))
            predicted.append(constants[-1])
            continue
        with Stopwatch() as watch:
            model = fit(train)
        folds.append(Fold(test, model, watch.seconds))
        predicted.append(predict(model, test))
    if not folds:
        return None
    rows = np.concatenate([fold.rows for fold in folds])
    guesses = np.concatenate(predicted), np.concatenate(constants)
    return Predictions(rows, targets[rows], *guesses, weights[rows], plan.units[rows], tuple(folds))
