"""`n_estimators="auto"`: derive columns, race some recipes, and average the winners on all rows."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting import blending
from hornbeam.boosting.averaging import average, describe
from hornbeam.boosting.calibration import calibrate
from hornbeam.boosting.crew import Crew, Job, Run
from hornbeam.boosting.features import Features, automatic_features, stack
from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.race import Entrant, choose_winners, race
from hornbeam.boosting.recipes import RECIPES, Recipe, count_bins, follow, race_rate, schedule
from hornbeam.boosting.screening import choose_pairs
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.boosting.training import Fit
from hornbeam.data.schema import Schema
from hornbeam.errors import InputError
from hornbeam.estimator.examples import Examples
from hornbeam.estimator.progress import progress_bar
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Logistic, SquaredError
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import Dataset, build_dataset, without_columns
from hornbeam.validation.held_out import HeldOut
from hornbeam.validation.splits import Splitter

N_FOLDS, MAX_FOLDS_USED = 5, 3
ROWS_TO_JUDGE = 1_500  # folds are added until they hold out this many rows,
UNCOMMON_ROWS_TO_JUDGE = 100  # and this many outside the commonest class
N_TURNS = 16  # in which the winners add their rounds

Folds = list[NDArray[np.bool_]]  # the held-out rows of each


class AutomaticTraining:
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
        self.objective = self.goal.objective(team.board)

        features = automatic_features(schema, self.matrix, self.goal, splitter, NO_ROWS)
        data = self._bin(features, self.goal)
        pairs = choose_pairs(schema, features.matrix, data, self.goal, team)
        features = features.with_pairs(schema, pairs)
        self.feature_map = features.feature_map
        self.data = self._bin(features, self.goal) if pairs else data

    def run(self) -> Fit:
        folds = self._folds()
        ranked = self._race(folds)
        winners = choose_winners(ranked)
        runs = self._refit(winners)
        factor, held_out = self._held_out(folds, ranked, winners, runs[0].baseline)
        fit = average(runs, winners, factor, self.schema, self.feature_map)
        choices = describe(runs, winners, ranked, self.schema, self.feature_map)
        return replace(fit, held_out=held_out, choices=choices | {"confidence_factor": factor})

    def _bin(self, features: Features, goal: Goal) -> Dataset:
        return build_dataset(
            features.matrix,
            features.in_use,
            self.team,
            weights=goal.weights,
            max_bins=count_bins(self.settings, self.matrix.n_rows),
            monotone=np.pad(self.settings.monotone, (0, features.feature_map.n_derived)),
        )

    def _without_pairs(self, data: Dataset) -> Dataset:
        first, n_pairs = len(self.schema.fields), len(self.feature_map.pairs)
        return without_columns(data, range(first, first + n_pairs), self.team) if n_pairs else data

    def _settings(self, recipe: Recipe, data: Dataset, purpose: str) -> BoostingSettings:
        settings = follow(recipe, self.settings, self.objective, data)
        signs = np.pad(settings.monotone, (0, self.feature_map.n_derived))
        return replace(settings, monotone=signs, seed=seed_for(settings.seed, purpose))

    def _folds(self) -> Folds:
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

    def _race(self, folds: Folds) -> list[Entrant]:
        recipes = [each for each in RECIPES if self.feature_map.pairs or not each.needs_pairs]
        jobs, rate = [], race_rate(self.settings)
        for number, held_out in enumerate(folds):
            with_pairs = self._fold_data(held_out)
            without = self._without_pairs(with_pairs)
            for recipe in recipes:
                data = with_pairs if recipe.uses_pairs else without
                settings = self._settings(recipe, data, f"fold {number}")
                jobs.append(Job(data, replace(settings, learning_rate=rate), held_out))
        crew = Crew(self.race_goal, jobs, self.team)
        patience = self.settings.patience if "n_iter_no_change" in self.settings.given else None
        with progress_bar(self.settings.verbose, "Searching", None) as show:
            return race(recipes, crew, patience, show)

    def _refit(self, winners: list[Entrant]) -> list[Run]:
        jobs, lengths = [], []
        for number, winner in enumerate(winners):
            data = self.data if winner.recipe.uses_pairs else self._without_pairs(self.data)
            settings = self._settings(winner.recipe, data, f"winner {number}")
            rate, n_rounds = schedule(settings, winner.n_useful, self.goal.n_outputs)
            jobs.append(Job(data, replace(settings, learning_rate=rate)))
            lengths.append(n_rounds)
        crew = Crew(self.goal, jobs, self.team)
        with progress_bar(self.settings.verbose, "Boosting", N_TURNS) as show:
            for turn in range(1, N_TURNS + 1):
                so_far = (math.ceil(each * turn / N_TURNS) for each in lengths)
                crew.extend(dict(zip(crew.runs, so_far, strict=True)))
                show(f"loss {crew.runs[0].stretches[-1].losses[-1, 0]:.5g}")
        return crew.runs

    def _held_out(
        self, folds: Folds, ranked: list[Entrant], winners: list[Entrant], baseline: Floats
    ) -> tuple[float, HeldOut]:
        """The factor that calibrates the winners' scores in the race, and the scores with it."""
        rows = np.concatenate([np.flatnonzero(each) for each in folds])
        order = np.argsort(rows)
        rows, scores = (
            rows[order],
            np.mean([each.best_scores for each in winners], axis=0)[:, order],
        )
        goal, factor = self.race_goal.take(rows), 1.0
        start = goal.fresh_offsets() + baseline[:, None]
        weights = np.ones(len(rows)) if goal.weights is None else goal.weights
        if isinstance(self.objective, Logistic):
            factor = calibrate(goal.objective(self.team.board), start, scores - start)
            scores = start + factor * (scores - start)
        elif isinstance(self.objective, SquaredError) and len(rows) >= blending.MIN_ROWS:
            raced = np.array([each.best_scores[0, order] for each in ranked])
            scores = blending.blend(raced, goal.targets, weights, start[0])[None]
        first = self.matrix.n_rows if self.has_validation else 0
        return factor, HeldOut(rows - first, scores.T, goal.targets, weights)
