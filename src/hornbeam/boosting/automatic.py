"""`n_estimators="auto"`: derive columns, race some recipes, and average the winners on all rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting import blending
from hornbeam.boosting.averaging import average, describe
from hornbeam.boosting.calibration import calibrate
from hornbeam.boosting.crew import Crew, Job, Run
from hornbeam.boosting.goal import Goal
from hornbeam.boosting.plain import Fit
from hornbeam.boosting.race import Entrant, choose_winners, race
from hornbeam.boosting.recipes import RECIPES, Recipe, follow, race_rate, schedule
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.schema import Schema
from hornbeam.estimator.progress import progress_bar
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Logistic, Objective, SquaredError
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import new_board
from hornbeam.tree.dataset import Dataset
from hornbeam.validation.held_out import HeldOut

N_FOLDS = 5
N_TURNS = 16  # in which the winners add their rounds


class Automatic(ABC):
    """The steps of an automatic fit, wherever its rows are."""

    schema: Schema
    feature_map: FeatureMap
    settings: BoostingSettings
    objective: Objective
    n_outputs: int

    @abstractmethod
    def _folds(self) -> Iterator[tuple[Dataset, NDArray[np.bool_]]]:
        """The bins and the held-out rows of each fold of the race."""

    @abstractmethod
    def _all_rows(self) -> Dataset:
        """The bins for the winners. It is called once the race is over."""

    @abstractmethod
    def _without(self, data: Dataset, columns: range) -> Dataset: ...

    @abstractmethod
    def _crew(self, jobs: list[Job], is_race: bool) -> Crew: ...

    @abstractmethod
    def _judged(self) -> tuple[NDArray[np.intp], Goal]:
        """The rows whose scores the race kept, fold after fold, and their goal."""

    def run(self) -> Fit:
        ranked = self._race()
        winners = choose_winners(ranked)
        runs = self._refit(winners)
        factor, held_out = self._held_out(ranked, winners, runs[0].baseline)
        fit = average(runs, winners, factor, self.schema, self.feature_map)
        choices = describe(runs, winners, ranked, self.schema, self.feature_map)
        return replace(fit, held_out=held_out, choices=choices | {"confidence_factor": factor})

    def _without_pairs(self, data: Dataset) -> Dataset:
        first, n_pairs = len(self.schema.fields), len(self.feature_map.pairs)
        return self._without(data, range(first, first + n_pairs)) if n_pairs else data

    def _settings(self, recipe: Recipe, data: Dataset, purpose: str) -> BoostingSettings:
        settings = follow(recipe, self.settings, self.objective, data)
        signs = np.pad(settings.monotone, (0, self.feature_map.n_derived))
        return replace(settings, monotone=signs, seed=seed_for(settings.seed, purpose))

    def _race(self) -> list[Entrant]:
        recipes = [each for each in RECIPES if self.feature_map.pairs or not each.needs_pairs]
        jobs, rate = [], race_rate(self.settings)
        for number, (with_pairs, held_out) in enumerate(self._folds()):
            without = self._without_pairs(with_pairs)
            for recipe in recipes:
                data = with_pairs if recipe.uses_pairs else without
                settings = self._settings(recipe, data, f"fold {number}")
                jobs.append(Job(data, replace(settings, learning_rate=rate), held_out))
        crew = self._crew(jobs, is_race=True)
        patience = self.settings.patience if "n_iter_no_change" in self.settings.given else None
        with progress_bar(self.settings.verbose, "Searching", None) as show:
            return race(recipes, crew, patience, show)

    def _refit(self, winners: list[Entrant]) -> list[Run]:
        jobs, lengths, with_pairs = [], [], self._all_rows()
        for number, winner in enumerate(winners):
            data = with_pairs if winner.recipe.uses_pairs else self._without_pairs(with_pairs)
            settings = self._settings(winner.recipe, data, f"winner {number}")
            rate, n_rounds = schedule(settings, winner.n_useful, self.n_outputs)
            jobs.append(Job(data, replace(settings, learning_rate=rate)))
            lengths.append(n_rounds)
        crew = self._crew(jobs, is_race=False)
        with progress_bar(self.settings.verbose, "Boosting", N_TURNS) as show:
            for turn in range(1, N_TURNS + 1):
                so_far = (math.ceil(each * turn / N_TURNS) for each in lengths)
                crew.extend(dict(zip(crew.runs, so_far, strict=True)))
                show(f"loss {crew.runs[0].stretches[-1].losses[-1, 0]:.5g}")
        return crew.runs

    def _held_out(
        self, ranked: list[Entrant], winners: list[Entrant], baseline: Floats
    ) -> tuple[float, HeldOut]:
        """The factor that calibrates the winners' scores in the race, and the scores with it."""
        rows, goal = self._judged()
        order = np.argsort(rows)
        scores = np.mean([each.best_scores for each in winners], axis=0)[:, order]
        goal, factor = goal.take(order), 1.0
        start = goal.fresh_offsets() + baseline[:, None]
        weights = np.ones(len(rows)) if goal.weights is None else goal.weights
        if isinstance(self.objective, Logistic):
            factor = calibrate(goal.objective(new_board(1)), start, scores - start)
            scores = start + factor * (scores - start)
        elif isinstance(self.objective, SquaredError) and len(rows) >= blending.MIN_ROWS:
            raced = np.array([each.best_scores[0, order] for each in ranked])
            scores = blending.blend(raced, goal.targets, weights, start[0])[None]
        return factor, HeldOut(rows[order], scores.T, goal.targets, weights)
