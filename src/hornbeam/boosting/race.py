"""Recipes boost in step at a high rate, each until its held-out loss has nothing to gain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hornbeam.boosting.crew import Crew, Run
from hornbeam.boosting.recipes import Recipe
from hornbeam.losses.evaluation import Floats

MAX_ROUNDS = 600
FIRST_LAP, LAP_GROWTH = 3, 0.12  # the runs are compared after each lap, and laps grow longer
MIN_IMPROVEMENT = 3e-4  # as a share of the loss
PATIENCE, PATIENCE_GROWTH = 9, 0.3
LUCKY_ROWS = 4  # on noise, a fit may seem to save the loss of a few rows
CLOSE = 0.015  # losses within this share of each other count as a tie


@dataclass(eq=False)
class Entrant:
    """One recipe, with a run for each fold."""

    recipe: Recipe
    runs: list[Run]
    losses: list[float] = field(default_factory=list)  # held out, after each round
    n_best: int = 0  # rounds, at its best lap
    best_scores: Floats = field(default_factory=lambda: np.zeros(0))  # of the held-out rows then

    @property
    def best_loss(self) -> float:
        return self.losses[self.n_best - 1]

    @property
    def has_learned(self) -> bool:
        """Whether it ever beat the constant that it started from, by more than luck would."""
        first = self._mean([[run.first_held_out_loss] for run in self.runs])[0]
        return self.best_loss < first - abs(first) * LUCKY_ROWS / self.best_scores.shape[1]

    def _mean(self, by_fold: list[Any]) -> Any:
        weights = np.array([[run.booster.held_out_weight] for run in self.runs])
        return (weights * by_fold).sum(axis=0) / weights.sum()

    def finish_lap(self) -> None:
        lap = [np.concatenate([each.losses[:, 1] for each in run.collect()]) for run in self.runs]
        self.losses += self._mean(lap).tolist()
        if not self.n_best or self.losses[-1] < self.best_loss - MIN_IMPROVEMENT * abs(
            self.best_loss
        ):
            self.n_best = len(self.losses)
            self.best_scores = np.hstack([run.booster.held_out_scores() for run in self.runs])

    def has_peaked(self, patience: int | None) -> bool:
        return len(self.losses) >= self.n_best + (
            patience or PATIENCE + PATIENCE_GROWTH * self.n_best
        )

    def cannot_catch(self, leader: "Entrant") -> bool:
        """Not even if it gained twice what the later half of its rounds did."""
        recent_gain = max(self.losses[len(self.losses) // 2 - 1] - self.best_loss, 0)
        return not leader.ties_with(self.best_loss - 2 * recent_gain)

    def ties_with(self, loss: float) -> bool:
        return loss <= self.best_loss + CLOSE * abs(self.best_loss)


def race(
    entrants: list[Entrant], crew: Crew, patience: int | None, show: Callable[[str], None]
) -> list[Entrant]:
    """The entrants, best first."""
    running, n_rounds = entrants, 0
    while running and n_rounds < MAX_ROUNDS:
        n_rounds += max(FIRST_LAP, int(LAP_GROWTH * n_rounds))
        crew.extend({run: n_rounds for each in running for run in each.runs})
        for each in running:
            each.finish_lap()
        leader = min(entrants, key=lambda each: each.best_loss)
        show(f"{leader.recipe.name} leads, held out {leader.best_loss:.5g}")
        running = [
            each
            for each in running
            if not each.has_peaked(patience)
            and not (n_rounds > PATIENCE and each.cannot_catch(leader))
        ]
    return sorted(entrants, key=lambda each: each.best_loss)
