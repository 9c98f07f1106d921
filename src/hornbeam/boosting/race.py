"""Recipes boost in step at a high rate, each until its held-out loss has nothing to gain."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hornbeam.boosting.crew import Crew, Run
from hornbeam.boosting.recipes import N_WINNERS, Recipe
from hornbeam.losses.evaluation import Floats

MAX_ROUNDS = 600
FIRST_LAP, LAP_GROWTH = 3, 0.12  # the recipes are compared after each lap, and laps grow longer
PATIENCE, PATIENCE_GROWTH = 9, 0.3
MIN_IMPROVEMENT = 0.003  # as a share of the loss, for a lap to count as better
CLOSE = 0.015  # losses within this share of each other tie
LUCKY_ROWS = 4  # on noise, a fit may seem to save the loss of a few rows


@dataclass(eq=False)
class Entrant:
    """One recipe's record. Its losses are those of the held-out rows of all the folds."""

    recipe: Recipe
    first_loss: float  # before any round
    losses: list[float] = field(default_factory=list)  # after each round
    n_best: int = 0  # rounds, at its best lap
    best_scores: Floats = field(default_factory=lambda: np.zeros(0))  # of the held-out rows then

    @property
    def best_loss(self) -> float:
        return self.losses[self.n_best - 1]

    @property
    def n_useful(self) -> int:
        """`n_best`, or 0 if it beat its starting constant by no more than luck would."""
        luck = abs(self.first_loss) * LUCKY_ROWS / self.best_scores.shape[1]
        return self.n_best if self.best_loss < self.first_loss - luck else 0

    def finish_lap(self, runs: list[Run]) -> None:
        lap = [np.concatenate([each.losses[:, 1] for each in run.collect()]) for run in runs]
        self.losses += _pooled(np.array(lap), runs).tolist()
        if not self.n_best or self.losses[-1] < self._best_less(MIN_IMPROVEMENT):
            self.n_best = len(self.losses)
            self.best_scores = np.hstack([run.booster.held_out_scores() for run in runs])

    def has_peaked(self, patience: int | None) -> bool:
        waited = len(self.losses) - self.n_best
        return waited >= (patience or PATIENCE + PATIENCE_GROWTH * self.n_best)

    def cannot_catch(self, leader: "Entrant") -> bool:
        """Not even if it gained twice what the later half of its rounds did."""
        recent_gain = max(self.losses[len(self.losses) // 2 - 1] - self.best_loss, 0)
        has_had_time = len(self.losses) > PATIENCE
        return has_had_time and not leader.ties_with(self.best_loss - 2 * recent_gain)

    def ties_with(self, loss: float) -> bool:
        return loss <= self._best_less(-CLOSE)

    def _best_less(self, share: float) -> float:
        return self.best_loss - share * abs(self.best_loss)  # a user's own loss may be negative


def _pooled(losses: Floats, runs: list[Run]) -> Floats:
    """From a row of losses for each fold, to their mean by the folds' weights."""
    weights = np.array([[run.booster.held_out_weight] for run in runs])
    return (weights * losses).sum(axis=0) / weights.sum()


def race(
    recipes: list[Recipe], crew: Crew, patience: int | None, show: Callable[[str], None]
) -> list[Entrant]:
    """The recipes' records, best first. The crew has a run of each in turn, fold after fold."""
    running = {}
    for place, recipe in enumerate(recipes):
        runs = crew.runs[place :: len(recipes)]
        first_loss = _pooled(np.array([[run.first_held_out_loss] for run in runs]), runs).item()
        running[Entrant(recipe, first_loss)] = runs
    entrants, n_rounds = list(running), 0
    while running and n_rounds < MAX_ROUNDS:
        n_rounds += max(FIRST_LAP, int(LAP_GROWTH * n_rounds))
        crew.extend({run: n_rounds for runs in running.values() for run in runs})
        for entrant, runs in running.items():
            entrant.finish_lap(runs)
        leader = min(entrants, key=lambda each: each.best_loss)
        show(f"{leader.recipe.name} leads, held out {leader.best_loss:.5g}")
        running = {
            entrant: runs
            for entrant, runs in running.items()
            if not (entrant.has_peaked(patience) or entrant.cannot_catch(leader))
        }
    return sorted(entrants, key=lambda each: each.best_loss)


def choose_winners(ranked: list[Entrant]) -> list[Entrant]:
    """The best, and those that tie with it. If they are too few, some are fitted twice."""
    tied = [each for each in ranked if each is ranked[0] or ranked[0].ties_with(each.best_loss)]
    return (tied * N_WINNERS)[:N_WINNERS]
