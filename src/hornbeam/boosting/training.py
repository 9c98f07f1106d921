"""From examples to one plain booster: which rows are held out, and how many rounds are kept."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.features import arrange_features, fit_statistics
from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.rounds import Booster, Round, Strangers, as_stretch, gains_by_column
from hornbeam.boosting.settings import PLAIN_ROUNDS, BoostingSettings
from hornbeam.boosting.sprint import Stretch
from hornbeam.data.feature_map import FeatureMap, wide_categories
from hornbeam.data.schema import Schema
from hornbeam.estimator.examples import Examples
from hornbeam.estimator.progress import progress_bar
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.model.member import Member
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import build_dataset
from hornbeam.tree.format import join
from hornbeam.tree.predictor import rows_with_unknowns
from hornbeam.validation.held_out import HeldOut
from hornbeam.validation.splits import Splitter

MIN_IMPROVEMENT = 1e-5  # as a share of the held-out loss, for a round to count as better


@dataclass(frozen=True)
class Fit:
    member: Member
    gains: Floats  # of the new trees, by the schema's columns
    training_losses: list[float]
    held_out_losses: list[float]  # empty if no rows were held out
    held_out: HeldOut | None = None
    choices: dict[str, Any] = field(default_factory=dict)


class Training:
    """One call of `fit`. `parts` are the training examples, then perhaps the validation ones."""

    def __init__(
        self,
        schema: Schema,
        parts: list[Examples],
        new_objective: NewObjective,
        settings: BoostingSettings,
        splitter: Splitter,
        team: Team,
        earlier: Member | None,  # to continue from
    ) -> None:
        self.schema, self.parts, self.splitter = schema, parts, splitter
        self.earlier, self.team = earlier, team
        self.goal = Goal.of(parts, new_objective, settings)
        examples, *validation = parts

        matrix, goal = schema.encode(examples.table), Goal.of([examples], new_objective, settings)
        fitted = fit_statistics(schema, matrix, wide_categories(schema), goal, splitter)
        earlier_map = earlier.feature_map if earlier else FeatureMap()
        features = arrange_features(schema, matrix, fitted, earlier_map)
        self.feature_map = features.feature_map
        more_rows = [self.feature_map.apply(schema.encode(each.table)) for each in validation]
        self.matrices = [features.matrix, *more_rows]
        signs = np.pad(settings.monotone, (0, self.feature_map.n_derived))
        is_joint = earlier is not None and earlier.trees.values.shape[1] > 1
        self.settings = replace(settings, monotone=signs, has_joint_leaves=is_joint)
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
        baseline, added = self._boost(range(first, stop), held_out, patience)
        held_out_losses = _losses(added)[:, 1].tolist() if len(held_out) else []
        if patience and settings.n_rounds is None and len(self.parts) == 1:
            # The held-out rows have chosen the number of rounds. Now learn from them too.
            baseline, added = self._boost(range(first, first + len(held_out_losses)), NO_ROWS, None)

        trees = join([each.trees for each in (self.earlier, *added) if each])
        gains = gains_by_column(added, self.matrices[0].n_columns)
        return Fit(
            Member(self.schema, self.feature_map, baseline, trees),
            self.feature_map.share_out(gains),
            _losses(added)[:, 0].tolist(),
            held_out_losses,
        )

    def _boost(
        self, numbers: range, held_out: NDArray[np.bool_], patience: int | None
    ) -> tuple[Floats, list[Stretch]]:
        """The baseline and the rounds. With `patience`, only those up to the best one."""
        objective = self.goal.objective(self.team.board, held_out)
        baseline, scores = self._start(objective)
        booster = Booster(self.data, objective, scores, self.settings, self.team, self._strangers())
        best_loss, n_best = booster.assess()[1], 1
        if not patience and not self.settings.verbose:  # nothing needs to see each round
            step = booster.longest_stretch
            return baseline, [
                booster.add_rounds(numbers[i : i + step]) for i in range(0, len(numbers), step)
            ]
        rounds: list[Round] = []
        title, total = ("Searching", None) if patience else ("Boosting", len(numbers))
        with progress_bar(self.settings.verbose, title, total) as show:
            for number in numbers:
                rounds.append(latest := booster.add_round(number))
                show(latest.describe())
                if latest.held_out_loss < best_loss - MIN_IMPROVEMENT * abs(best_loss):
                    best_loss, n_best = latest.held_out_loss, len(rounds)
                if patience and len(rounds) >= n_best + patience:
                    break
        kept = rounds[: max(n_best, self.settings.least_rounds)] if patience else rounds
        return baseline, [as_stretch(kept)] if kept else []

    def _start(self, objective: Objective) -> tuple[Floats, Floats]:
        """The model's starting constant, and the rows' scores before the first new tree."""
        if self.earlier is None:
            return self.goal.start(objective)
        by_row = np.ascontiguousarray(self.goal.fresh_offsets().T + self.earlier.baseline)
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
            return NO_ROWS
        held_out = self.splitter.hold_out(settings.validation_fraction)
        return held_out if held_out.any() else NO_ROWS

    def _strangers(self) -> Strangers | None:
        if len(self.matrices) == 1:
            return None
        (training, validation), marks = self.matrices, self.feature_map.unknown_marks(self.schema)
        rows = rows_with_unknowns(validation, marks, (0, validation.n_rows))
        return (
            Strangers(training.n_rows + rows, validation.dense(rows), marks) if len(rows) else None
        )


def _losses(stretches: list[Stretch]) -> Floats:
    return np.concatenate([np.zeros((0, 2)), *(each.losses for each in stretches)])
