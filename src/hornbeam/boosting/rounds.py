"""Boosting: fit a tree to the loss's derivatives, add a little of it, and repeat."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from hornbeam.boosting.joint import StepRules
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.boosting.sprint import Stretch
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team
from hornbeam.tree.format import LEAF, Trees, join
from hornbeam.tree.monotone import clip_to_monotone
from hornbeam.tree.settings import TreeSettings

# Where a loss flattens out, a leaf with less curvature than this is already fitted,
# and a Newton step, which would otherwise have no bound, is held to this many log units.
_MIN_HESSIAN, _MAX_STEP = 1e-3, 10.0


def gains_by_column(stretches: list[Stretch], n_columns: int) -> Floats:
    """The sum of the gains of each inner column's splits."""
    totals = np.zeros(n_columns)
    for trees, gains, _ in stretches:
        columns = trees.nodes["column"]
        totals += np.bincount(columns[columns != LEAF], gains[columns != LEAF], n_columns)
    return totals


def _suit_to_loss(settings: BoostingSettings, objective: Objective) -> TreeSettings:
    """Fill in the limits that are measured in hessians, whose size depends on the loss."""
    unit = objective.hessian_unit if objective.is_newton else 1.0
    least = _MIN_HESSIAN * unit * (objective.is_newton and objective.can_flatten)
    tree = settings.tree
    prior = unit * (settings.level_prior or tree.min_rows // 4)
    return replace(tree, min_hessian=least, min_gain=least / 10, level_prior=prior)


class Booster(ABC):
    """Adds rounds of trees to the scores of some rows. Call `assess` once before the first round.

    The rows are in this process (`local`), or on the workers of a cluster.
    """

    training_weight: float
    held_out_weight: float  # NaN if no row is held out
    longest_stretch = 1  # rounds that may pass without a word from Python

    def __init__(self, objective: Objective, n_outputs: int, settings: BoostingSettings) -> None:
        self.objective, self.n_outputs, self.settings = objective, n_outputs, settings
        self.is_joint = settings.has_joint_leaves and n_outputs > 1
        self._tree_settings = _suit_to_loss(settings, objective)
        self._step_rules = StepRules(
            float(max(settings.tree.l2, _MIN_HESSIAN)),
            _MAX_STEP if objective.is_newton and objective.can_flatten else np.inf,
            float(settings.learning_rate),
        )
        self._first_seed = seed_for(settings.seed, "trees") // 2
        self._output_team = Team(1)  # shares out the trees of one round

    def assess(self) -> tuple[float, float]:
        """The mean loss of the training rows, and of the held-out rows."""
        training, held_out = self._sum_losses()
        return training / self.training_weight, held_out / self.held_out_weight

    def add_rounds(self, numbers: range) -> Stretch:
        added, losses = [], []
        for number in numbers:
            added += self.add_round(number)
            losses.append(self.assess())
        trees, gains = zip(*added, strict=True)
        return Stretch(join(trees), np.concatenate(gains), np.array(losses))

    def add_round(self, number: int) -> list[tuple[Trees, Floats]]:
        if self.is_joint:
            return [self._add_joint_tree(self._first_seed + number)]
        indices = range(number * self.n_outputs, (number + 1) * self.n_outputs)
        return self._output_team.map(self._add_tree, indices)

    def _add_tree(self, index: int, seat: int) -> tuple[Trees, Floats]:
        tree, gains = self._grow(self._first_seed + index, index % self.n_outputs, seat)
        steps, (_, max_step, rate) = tree.values[:, 0], self._step_rules
        if self.objective.is_newton and self.objective.refits_leaves:
            steps[:] = self._best_steps(len(steps), seat)
            if self.settings.monotone.any():
                clip_to_monotone(tree, steps, self.settings.monotone)
        elif max_step < np.inf:
            np.minimum(np.maximum(steps, -max_step), max_step, out=steps)
        steps *= rate
        self._add_to_scores(tree, seat)
        return tree, gains

    @abstractmethod
    def held_out_scores(self) -> Floats:
        """Of shape (n_outputs, any): those of the held-out rows, or of a sample of them."""

    @abstractmethod
    def _sum_losses(self) -> tuple[float, float]: ...

    @abstractmethod
    def _grow(self, seed: int, output: int, seat: int) -> tuple[Trees, Floats]:
        """A tree for one output's derivatives, and its nodes' gains."""

    @abstractmethod
    def _best_steps(self, n_leaves: int, seat: int) -> Floats:
        """For the leaves of the seat's last tree, where the objective `refits_leaves`."""

    @abstractmethod
    def _add_to_scores(self, tree: Trees, seat: int) -> None: ...

    @abstractmethod
    def _add_joint_tree(self, seed: int) -> tuple[Trees, Floats]:
        """Grow one tree for all the outputs, and add it."""
