"""From examples to a boosted member: which rows are held out, and how many rounds are kept."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.features import Features, arrange_features, fit_statistics
from hornbeam.boosting.rounds import Booster, Round, Strangers
from hornbeam.boosting.settings import PLAIN_ROUNDS, BoostingSettings
from hornbeam.data.feature_map import FeatureMap, wide_categories
from hornbeam.data.schema import Schema
from hornbeam.estimator.examples import Examples
from hornbeam.estimator.progress import progress_bar
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.evaluation import Floats, Rows
from hornbeam.losses.objectives import Objective
from hornbeam.model.member import Member
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import build_dataset
from hornbeam.tree.format import LEAF, join
from hornbeam.tree.predictor import rows_with_unknowns
from hornbeam.validation.splits import hold_out

MIN_IMPROVEMENT = 1e-5  # as a share of the held-out loss, for a round to count as better
_NO_ROWS = np.zeros(0, np.bool_)


@dataclass(frozen=True)
class Fit:
    member: Member
    gains: Floats  # of the new trees, by the schema's columns
    training_losses: list[float]
    held_out_losses: list[float]  # empty if no rows were held out


class Training:
    """One call of `fit`. `parts` are the training examples, then perhaps the validation ones."""

    def __init__(
        self,
        schema: Schema,
        parts: list[Examples],
        new_objective: NewObjective,
        settings: BoostingSettings,
        earlier: Member | None,  # to continue from
        team: Team,
    ) -> None:
        self.schema, self.parts, self.new_objective = schema, parts, new_objective
        self.settings, self.earlier, self.team = settings, earlier, team
        examples, *validation = parts
        n_scores = examples.table.n_rows * examples.n_outputs
        require_memory(8 * n_scores, f"Scores for {examples.n_outputs:,} classes")

        features = self._fit_features(examples)
        self.feature_map = features.feature_map
        more_rows = [self.feature_map.apply(schema.encode(each.table)) for each in validation]
        self.matrices = [features.matrix, *more_rows]
        signs = np.pad(settings.monotone, (0, len(self.feature_map.statistics)))
        self.settings = replace(settings, monotone=signs)
        self.data = build_dataset(
            features.matrix,
            features.in_use,
            team,
            weights=examples.weights,
            max_bins=settings.max_bins,
            monotone=signs,
            more_rows=more_rows,
        )

    def run(self) -> Fit:
        settings, held_out = self.settings, self._held_out()
        patience = settings.patience if len(held_out) else None
        first = self.earlier.n_rounds if self.earlier else 0
        stop = settings.n_rounds or first + (settings.search_limit if patience else PLAIN_ROUNDS)
        baseline, rounds = self._boost(range(first, stop), held_out, patience)
        held_out_losses = [each.held_out_loss for each in rounds if len(held_out)]
        if patience and settings.n_rounds is None and len(self.parts) == 1:
            # The held-out rows have chosen the number of rounds. Now learn from them too.
            baseline, rounds = self._boost(range(first, first + len(rounds)), _NO_ROWS, None)

        earlier_trees = [self.earlier.trees] if self.earlier else []
        trees = join([*earlier_trees, *(tree for each in rounds for tree in each.trees)])
        gains = np.concatenate([[], *(gains for each in rounds for gains in each.gains)])
        columns = trees.nodes["column"][len(trees.nodes) - len(gains) :]
        sources = self.feature_map.sources(self.schema)[columns[columns != LEAF]]
        return Fit(
            Member(self.schema, self.feature_map, baseline, trees),
            np.bincount(sources, gains[columns != LEAF], len(self.schema.fields)).astype(float),
            [each.training_loss for each in rounds],
            held_out_losses,
        )

    def _boost(
        self, numbers: range, held_out: NDArray[np.bool_], patience: int | None
    ) -> tuple[Floats, list[Round]]:
        """The baseline and the rounds. With `patience`, only those up to the best one."""
        objective = self._objective(self.parts, held_out)
        baseline, scores = self._start(objective)
        booster = Booster(self.data, objective, scores, self.settings, self.team, self._strangers())
        rounds: list[Round] = []
        best_loss, n_best = booster.assess()[1], 1
        title, total = ("Searching", None) if patience else ("Boosting", len(numbers))
        with progress_bar(self.settings.verbose, title, total) as show:
            for number in numbers:
                rounds.append(latest := booster.add_round(number))
                show(latest.describe())
                if latest.held_out_loss < best_loss - MIN_IMPROVEMENT * abs(best_loss):
                    best_loss, n_best = latest.held_out_loss, len(rounds)
                if patience and len(rounds) >= n_best + patience:
                    break
        return baseline, rounds[: max(n_best, self.settings.least_rounds)] if patience else rounds

    def _start(self, objective: Objective) -> tuple[Floats, Floats]:
        """The model's starting constant, and the rows' scores before the first new tree."""
        scores = _offsets(self.parts)
        if self.earlier is None:
            is_zero = self.settings.starts_at_zero
            baseline = np.zeros(len(scores)) if is_zero else objective.best_constant(scores)
            scores += baseline[:, None]
            return baseline, scores
        by_row = np.ascontiguousarray(scores.T + self.earlier.baseline)
        for matrix, part in zip(
            self.matrices, np.split(by_row, [self.matrices[0].n_rows]), strict=False
        ):
            self.earlier.predictor.add_to(part, matrix)
        return self.earlier.baseline, np.ascontiguousarray(by_row.T)

    def _held_out(self) -> NDArray[np.bool_]:
        examples, settings, n_rows = self.parts[0], self.settings, self.data.n_rows
        if len(self.parts) > 1:
            return np.arange(n_rows) >= examples.table.n_rows
        if settings.patience is None:
            return _NO_ROWS
        classes = None if examples.classes is None else examples.targets.astype(np.intp)
        held_out = hold_out(n_rows, settings.validation_fraction, settings.seed, classes)
        return held_out if held_out.any() else _NO_ROWS

    def _strangers(self) -> Strangers | None:
        if len(self.matrices) == 1:
            return None
        (training, validation), marks = self.matrices, self.feature_map.unknown_marks(self.schema)
        rows = rows_with_unknowns(validation, marks, (0, validation.n_rows))
        return (
            Strangers(training.n_rows + rows, validation.dense(rows), marks) if len(rows) else None
        )

    def _objective(self, parts: list[Examples], held_out: NDArray[np.bool_]) -> Objective:
        targets, weights = [each.targets for each in parts], np.zeros(0)
        if any(each.weights is not None for each in parts):
            weights = np.concatenate([each.weights_or_ones() for each in parts])
        rows = Rows(np.concatenate(targets) if len(parts) > 1 else targets[0], weights, held_out)
        return self.new_objective(rows, self.team.board, self.settings.is_newton)

    def _fit_features(self, examples: Examples) -> Features:
        matrix, fitted = self.schema.encode(examples.table), []
        if wide_categories(self.schema):
            objective, offsets = self._objective([examples], _NO_ROWS), _offsets([examples])
            fitted = fit_statistics(self.schema, matrix, objective, offsets, self.settings.seed)
        earlier = self.earlier.feature_map if self.earlier else FeatureMap()
        return arrange_features(self.schema, matrix, fitted, earlier)


def _offsets(parts: list[Examples]) -> Floats:
    """A fresh (n_outputs, n_rows) array of each row's offset."""
    if parts[0].offsets is None:
        return np.zeros((parts[0].n_outputs, sum(len(each.targets) for each in parts)))
    return np.ascontiguousarray(
        np.hstack([each.offsets for each in parts if each.offsets is not None])
    )
