"""An automatic fit on examples in this process: its derived columns, its folds and their bins."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.automatic import N_FOLDS, Automatic
from hornbeam.boosting.crew import Crew, Job, local_crew
from hornbeam.boosting.features import Features, automatic_features, stack
from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.recipes import count_bins
from hornbeam.boosting.screening import choose_pairs
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.data.schema import Schema
from hornbeam.errors import InputError
from hornbeam.estimator.examples import Examples
from hornbeam.losses.choice import NewObjective
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import Dataset, build_dataset, without_columns
from hornbeam.validation.splits import Splitter

MAX_FOLDS_USED = 3
ROWS_TO_JUDGE = 1_500  # folds are added until they hold out this many rows,
UNCOMMON_ROWS_TO_JUDGE = 100  # and this many outside the commonest class


class AutomaticTraining(Automatic):
    """One call of `fit`. `parts` are the training examples, then perhaps the validation ones."""

    def __init__(
        self,
        schema: Schema,
        parts: list[Examples],
        new_objective: NewObjective,
        settings: BoostingSettings,
        splitter: Splitter,
        team: Team,
    ) -> None:
        self.schema, self.settings, self.splitter, self.team = schema, settings, splitter, team
        self.has_validation = len(parts) > 1
        matrices = [schema.encode(each.table) for each in parts]
        self.matrix, self.goal = matrices[0], Goal.of(parts[:1], new_objective, settings)
        self.race_matrix, self.race_goal = stack(matrices), Goal.of(parts, new_objective, settings)
        self.objective, self.n_outputs = self.goal.objective(team.board), self.goal.n_outputs
        self._held_out_rows = self._choose_folds()

        features = automatic_features(schema, self.matrix, self.goal, splitter, NO_ROWS)
        data = self._bin(features, self.goal)
        pairs = choose_pairs(schema, features.matrix, data, self.goal, team)
        features = features.with_pairs(schema, pairs)
        self.feature_map = features.feature_map
        self.data = self._bin(features, self.goal) if pairs else data

    def _bin(self, features: Features, goal: Goal) -> Dataset:
        return build_dataset(
            features.matrix,
            features.in_use,
            self.team,
            weights=goal.weights,
            max_bins=count_bins(self.settings, self.matrix.n_rows),
            monotone=np.pad(self.settings.monotone, (0, features.feature_map.n_derived)),
        )

    def _choose_folds(self) -> list[NDArray[np.bool_]]:
        n_rows, splitter = self.matrix.n_rows, self.splitter
        if self.has_validation:
            return [np.arange(self.race_matrix.n_rows) >= n_rows]
        if "validation_fraction" in self.settings.given:
            held_out = splitter.hold_out(self.settings.validation_fraction)
            if not held_out.any():
                raise InputError(
                    f"validation_fraction is too small to hold out any of {n_rows:,} rows."
                )
            return [held_out]
        share = ROWS_TO_JUDGE / n_rows
        if splitter.classes is not None:
            n_uncommon = n_rows - np.bincount(splitter.classes).max()
            share = max(share, UNCOMMON_ROWS_TO_JUDGE / max(n_uncommon, 1))
        return splitter.folds(N_FOLDS, min(math.ceil(share * N_FOLDS), MAX_FOLDS_USED))

    def _fold_data(self, held_out: NDArray[np.bool_]) -> Dataset:
        """Its statistics are fitted afresh, so that they know nothing of the held-out rows."""
        if not (self.has_validation or self.feature_map.statistics):
            return self.data
        matrix, goal = self.race_matrix, self.race_goal
        features = automatic_features(self.schema, matrix, goal, self.splitter, held_out)
        return self._bin(features.with_pairs(self.schema, self.feature_map.pairs), goal)

    def _folds(self) -> Iterator[tuple[Dataset, NDArray[np.bool_]]]:
        return ((self._fold_data(each), each) for each in self._held_out_rows)

    def _all_rows(self) -> Dataset:
        return self.data

    def _without(self, data: Dataset, columns: range) -> Dataset:
        return without_columns(data, columns, self.team)

    def _crew(self, jobs: list[Job], is_race: bool) -> Crew:
        return local_crew(self.race_goal if is_race else self.goal, jobs, self.team)

    def _judged(self) -> tuple[NDArray[np.intp], Goal]:
        rows = np.concatenate([np.flatnonzero(each) for each in self._held_out_rows])
        first = self.matrix.n_rows if self.has_validation else 0
        return rows - first, self.race_goal.take(rows)
