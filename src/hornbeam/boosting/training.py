"""From examples in this process to one plain booster."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.features import arrange_features, fit_statistics
from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.local import LocalBooster, Strangers
from hornbeam.boosting.plain import PlainTraining
from hornbeam.boosting.rounds import Booster
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.data.feature_map import FeatureMap, wide_categories
from hornbeam.data.schema import Schema
from hornbeam.estimator.examples import Examples
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.model.member import Member
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import build_dataset
from hornbeam.tree.predictor import rows_with_unknowns
from hornbeam.validation.splits import Splitter


class Training(PlainTraining):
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
        self._held_out = self._choose_held_out()
        self.can_hold_out, self.has_validation = len(self._held_out) > 0, len(parts) > 1

    def _new_booster(self, holds_out: bool) -> tuple[Floats, Booster]:
        objective = self.goal.objective(self.team.board, self._held_out if holds_out else NO_ROWS)
        baseline, scores = self._start(objective)
        job = self.data, objective, scores, self.settings, self.team, self._strangers()
        return baseline, LocalBooster(*job)

    def _start(self, objective: Objective) -> tuple[Floats, Floats]:
        """The model's starting constant, and the rows' scores before the first new tree."""
        if self.earlier is None:
            return self.goal.start(objective)
        by_row = np.ascontiguousarray(self.goal.fresh_offsets().T + self.earlier.baseline)
        parts = np.split(by_row, [self.matrices[0].n_rows])
        for matrix, part in zip(self.matrices, parts, strict=False):
            self.earlier.predictor.add_to(part, matrix)
        return self.earlier.baseline, np.ascontiguousarray(by_row.T)

    def _choose_held_out(self) -> NDArray[np.bool_]:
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
        if not len(rows):
            return None
        return Strangers(training.n_rows + rows, validation.dense(rows), marks)
