"""What the trees are to fit: a loss, and the rows' targets, weights and offsets."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.settings import BoostingSettings
from hornbeam.estimator.examples import Examples
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.evaluation import Floats, Rows
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.team import Board

NO_ROWS = np.zeros(0, np.bool_)


@dataclass(frozen=True)
class Goal:
    new_objective: NewObjective
    settings: BoostingSettings
    n_outputs: int
    targets: Floats
    weights: Floats | None
    offsets: Floats | None  # (n_outputs, n_rows)

    @classmethod
    def of(
        cls, parts: list[Examples], new_objective: NewObjective, settings: BoostingSettings
    ) -> "Goal":
        """The rows of all the parts, end to end."""
        first = parts[0]
        targets, weights, offsets = first.targets, first.weights, first.offsets
        if len(parts) > 1:
            targets = np.concatenate([each.targets for each in parts])
            if any(each.weights is not None for each in parts):
                weights = np.concatenate([each.weights_or_ones() for each in parts])
            if offsets is not None:
                offsets = np.hstack([each.offsets for each in parts if each.offsets is not None])
        return cls(new_objective, settings, first.n_outputs, targets, weights, offsets)

    def take(self, rows: NDArray[np.intp]) -> "Goal":
        weights = None if self.weights is None else self.weights[rows]
        offsets = None if self.offsets is None else self.offsets[:, rows]
        return replace(self, targets=self.targets[rows], weights=weights, offsets=offsets)

    def objective(self, board: Board, held_out: NDArray[np.bool_] = NO_ROWS) -> Objective:
        weights = np.zeros(0) if self.weights is None else self.weights
        rows = Rows(self.targets, weights, held_out)
        return self.new_objective(rows, board, self.settings.is_newton)

    def fresh_offsets(self) -> Floats:
        if self.offsets is None:
            return np.zeros((self.n_outputs, len(self.targets)))
        return np.array(self.offsets, order="C")

    def start(self, objective: Objective) -> tuple[Floats, Floats]:
        """A model's starting constant, and the rows' scores before its first tree."""
        scores, is_zero = self.fresh_offsets(), self.settings.starts_at_zero
        baseline = np.zeros(len(scores)) if is_zero else objective.best_constant(scores)
        scores += baseline[:, None]
        return baseline, scores
