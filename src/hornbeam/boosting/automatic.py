"""`n_estimators="auto"`: derive columns, race some recipes, and average the winners on all rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.crew import Crew, Job, Run
from hornbeam.boosting.features import Features, automatic_features, stack
from hornbeam.boosting.goal import NO_ROWS, Goal
from hornbeam.boosting.race import Entrant, race
from hornbeam.boosting.recipes import RECIPES, Recipe, count_bins, follow
from hornbeam.boosting.rounds import gains_by_column
from hornbeam.boosting.screening import choose_pairs
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.boosting.training import Fit
from hornbeam.data.schema import Schema
from hornbeam.estimator.examples import Examples
from hornbeam.estimator.progress import progress_bar
from hornbeam.losses.choice import NewObjective
from hornbeam.model.member import Member
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team
from hornbeam.tree.dataset import Dataset, build_dataset, without_columns
from hornbeam.tree.format import join
from hornbeam.validation.held_out import HeldOut
from hornbeam.validation.splits import Splitter

RACE_RATE = 0.2
N_FOLDS = 5
ROWS_TO_JUDGE = 1_500  # folds are added until they hold out this many rows,
UNCOMMON_ROWS_TO_JUDGE = 100  # and this many outside the commonest class
N_WINNERS = 2
STRETCH = 1.3  # smaller steps and more rows both move the best place to stop further on
MAX_ROUNDS = 1_200  # for each winner, so that one row is still predicted quickly
RATE_SCALE = 0.01
N_TURNS = 16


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
        self.goal = Goal.of(parts[:1], new_objective, settings)
        self.race_goal = Goal.of(parts, new_objective, settings)
        matrices = [schema.encode(each.table) for each in parts]
        self.matrix, self.race_matrix = matrices[0], stack(matrices)
        self.objective = self.goal.objective(team.board)
        is_given = "learning_rate" in settings.given
        self.race_rate = max(settings.learning_rate, RACE_RATE) if is_given else RACE_RATE

    def run(self) -> Fit:
        features = automatic_features(self.schema, self.matrix, self.goal, self.splitter, NO_ROWS)
        data = self._bin(features, self.goal)
        pairs = choose_pairs(self.schema, features.matrix, data, self.goal, self.team)
        self.features = features.with_pairs(self.schema, pairs)
        self.data = self._bin(self.features, self.goal) if pairs else data

        folds = self._folds()
        ranked = self._race(folds)
        winners = [each for each in ranked[:N_WINNERS] if ranked[0].ties_with(each.best_loss)]
        winners = (winners * N_WINNERS)[:N_WINNERS]
        held_out = self._held_out(folds, winners)
        schedules = [self._schedule(each) for each in winners]
        for each in ranked:
            each.runs.clear()  # they hold much memory
        return self._average(self._refit(winners, schedules), winners, ranked, held_out)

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
        first, n_pairs = len(self.schema.fields), len(self.features.feature_map.pairs)
        return without_columns(data, range(first, first + n_pairs), self.team) if n_pairs else data

    def _job(self, recipe: Recipe, data: Dataset, rate: float, purpose: str) -> Job:
        settings = follow(recipe, self.settings, self.objective, self.matrix.n_rows)
        signs = np.pad(settings.monotone, (0, self.features.feature_map.n_derived))
        seed = seed_for(settings.seed, purpose)
        return Job(data, replace(settings, learning_rate=rate, monotone=signs, seed=seed))

    def _folds(self) -> list[NDArray[np.bool_]]:
        n_rows = self.matrix.n_rows
        if self.race_matrix is not self.matrix:
            return [np.arange(self.race_matrix.n_rows) >= n_rows]
        if "validation_fraction" in self.settings.given:
            return [self.splitter.hold_out(self.settings.validation_fraction)]
        share = ROWS_TO_JUDGE / n_rows
        if self.splitter.classes is not None:
            n_uncommon = n_rows - np.bincount(self.splitter.classes).max()
            share = max(share, UNCOMMON_ROWS_TO_JUDGE / max(n_uncommon, 1))
        return self.splitter.folds(N_FOLDS, math.ceil(share * N_FOLDS))

    def _fold_data(self, held_out: NDArray[np.bool_]) -> Dataset:
        """Its statistics are fitted afresh, so that they know nothing of the held-out rows."""
        feature_map, matrix, goal = self.features.feature_map, self.race_matrix, self.race_goal
        if matrix is self.matrix and not feature_map.statistics:
            return self.data
        features = automatic_features(self.schema, matrix, goal, self.splitter, held_out)
        return self._bin(features.with_pairs(self.schema, feature_map.pairs), goal)

    def _race(self, folds: list[NDArray[np.bool_]]) -> list[Entrant]:
        has_pairs = bool(self.features.feature_map.pairs)
        recipes = [each for each in RECIPES if has_pairs or each.name != "smooth with pairs"]
        jobs = []
        for number, held_out in enumerate(folds):
            data = self._fold_data(held_out)
            choices = self._without_pairs(data), data
            for each in recipes:
                job = self._job(each, choices[each.uses_pairs], self.race_rate, f"fold {number}")
                jobs.append(replace(job, held_out=held_out))
        crew, count = Crew(self.race_goal, jobs, self.team), len(recipes)
        entrants = [Entrant(each, crew.runs[place::count]) for place, each in enumerate(recipes)]
        patience = self.settings.patience if "n_iter_no_change" in self.settings.given else None
        with progress_bar(self.settings.verbose, "Searching", None) as show:
            return race(entrants, crew, patience, show)

    def _held_out(self, folds: list[NDArray[np.bool_]], winners: list[Entrant]) -> HeldOut:
        rows = np.concatenate([np.flatnonzero(each) for each in folds])
        order = np.argsort(rows)
        scores = np.mean([each.best_scores for each in winners], axis=0).T[order]
        goal = self.race_goal.take(rows[order])
        weights = np.ones(len(rows)) if goal.weights is None else goal.weights
        first = 0 if self.race_matrix is self.matrix else self.matrix.n_rows
        return HeldOut(rows[order] - first, scores, goal.targets, weights)

    def _schedule(self, winner: Entrant) -> tuple[float, int]:
        """A rate and a number of rounds, whose product goes as far as the race found best."""
        distance = STRETCH * winner.n_best * self.race_rate
        if not winner.has_learned:
            return self.settings.learning_rate, self.settings.least_rounds
        if "learning_rate" in self.settings.given:
            rate = self.settings.learning_rate
            return rate, min(math.ceil(distance / rate), self.settings.search_limit)
        rate = max(RATE_SCALE * math.sqrt(distance), distance / MAX_ROUNDS)
        return rate, math.ceil(distance / rate)

    def _refit(self, winners: list[Entrant], schedules: list[tuple[float, int]]) -> list[Run]:
        jobs = []
        for number, (winner, (rate, _)) in enumerate(zip(winners, schedules, strict=True)):
            data = self.data if winner.recipe.uses_pairs else self._without_pairs(self.data)
            jobs.append(self._job(winner.recipe, data, rate, f"winner {number}"))
        crew = Crew(self.goal, jobs, self.team)
        with progress_bar(self.settings.verbose, "Boosting", N_TURNS) as show:
            for turn in range(1, N_TURNS + 1):
                lengths = (math.ceil(n_rounds * turn / N_TURNS) for _, n_rounds in schedules)
                crew.extend(dict(zip(crew.runs, lengths, strict=True)))
                show(f"loss {crew.runs[0].stretches[-1].losses[-1, 0]:.5g}")
        return crew.runs

    def _average(
        self, runs: list[Run], winners: list[Entrant], ranked: list[Entrant], held_out: HeldOut
    ) -> Fit:
        """One member. The runs take turns in it, so that a stage is near an average too."""
        ends = [np.cumsum([len(each.losses) for each in run.stretches]) for run in runs]
        order = np.argsort(np.concatenate([each / each[-1] for each in ends]), kind="stable")
        stretches = [each for run in runs for each in run.stretches]
        trees = join([stretches[place].trees for place in order.tolist()])
        trees.values[:] /= len(runs)

        def along(curves: list[Any]) -> list[float]:
            stages = np.linspace(0, 1, trees.n_trees)
            stretched = [np.interp(stages, np.linspace(0, 1, len(each)), each) for each in curves]
            return np.mean(stretched, axis=0).tolist()

        feature_map = self.features.feature_map
        return Fit(
            Member(self.schema, feature_map, runs[0].baseline, trees),
            feature_map.share_out(gains_by_column(stretches, self.features.matrix.n_columns)),
            along([np.concatenate([each.losses[:, 0] for each in run.stretches]) for run in runs]),
            along([each.losses[: each.n_best] for each in winners]),
            held_out,
            self._describe(runs, winners, ranked),
        )

    def _describe(
        self, runs: list[Run], winners: list[Entrant], ranked: list[Entrant]
    ) -> dict[str, Any]:
        feature_map, names = self.features.feature_map, self.schema.names
        has_pairs = any(each.recipe.uses_pairs for each in winners)
        return {
            "held_out_losses": {each.recipe.name: each.best_loss for each in ranked},
            "boosters": [
                {"recipe": winner.recipe.name, **run.booster.settings.describe(run.n_rounds)}
                for run, winner in zip(runs, winners, strict=True)
            ],
            "pairs": [each.describe(names) for each in feature_map.pairs if has_pairs],
            "statistics": [names[j] for j in sorted({s.source for s in feature_map.statistics})],
        }
