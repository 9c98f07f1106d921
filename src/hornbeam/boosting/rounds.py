"""Boosting: fit a tree to the loss's derivatives, add a little of it, and repeat."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.joint import Joint, new_joint, project, take_joint_steps
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.boosting.sprint import Calls, Stretch, room_for, sprint, sprint_jointly, used_part
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team, new_board
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.format import LEAF, Trees, join
from hornbeam.tree.grower import Grower, TreeSettings
from hornbeam.tree.monotone import clip_to_monotone
from hornbeam.tree.walking import blend

# A thread earns the cost of merging its histograms if it has this many bins to tally per leaf.
_BINS_PER_LEAF_AND_THREAD = 3_000
# Where a loss flattens out, a leaf with less curvature than this is already fitted,
# and a Newton step, which would otherwise have no bound, is held to this many log units.
_MIN_HESSIAN, _MAX_STEP = 1e-3, 10.0
_STRETCH_CELLS = 2 * 10**8  # bins that a thread can visit in a fraction of a second


@dataclass
class Round:
    trees: list[Trees]  # one for each output
    gains: list[Floats]  # of their nodes
    training_loss: float
    held_out_loss: float

    def describe(self) -> str:
        losses = f"loss {self.training_loss:.5g}"
        return (
            losses
            if np.isnan(self.held_out_loss)
            else f"{losses}, held out {self.held_out_loss:.5g}"
        )


@dataclass(frozen=True)
class Strangers:
    """Validation rows with unseen levels. They reach no one leaf, so they are scored apart."""

    rows: NDArray[np.intp]
    values: Floats  # (len(rows), n_inner_columns)
    unknown_marks: dict[int, float]

    def scores_after(self, tree: Trees, scores: Floats) -> Floats:
        """Their scores for the tree's outputs, once the tree is added."""
        own, alone = scores[:, self.rows].T.copy(), tree._replace(outputs=np.zeros(1, np.int64))
        blend(alone, self.values, self.unknown_marks, own)
        return own.T


def threads_per_tree(
    data: Dataset, settings: BoostingSettings, n_outputs: int, n_threads: int
) -> int:
    """Threads share a tree's rows where they are many. Otherwise each takes a class of its own."""
    n_bins = data.by_row.dense.size + data.by_row.sparse_cells.size + 4 * data.n_rows
    n_leaves = settings.tree.max_leaves or data.n_rows // settings.tree.min_rows + 1
    n_leaves = min(n_leaves, 2 ** min(settings.tree.max_depth or 30, 30))
    useful = n_bins // (n_leaves * (_BINS_PER_LEAF_AND_THREAD + data.n_cells // 4))
    if n_outputs > 1 and (useful < 8 * n_threads or n_outputs >= 4 * n_threads):
        return 1
    return max(1, min(n_threads, useful))


def as_stretch(rounds: list[Round]) -> Stretch:
    return Stretch(
        join([tree for each in rounds for tree in each.trees]),
        np.concatenate([gains for each in rounds for gains in each.gains]),
        np.array([(each.training_loss, each.held_out_loss) for each in rounds]),
    )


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


class Booster:
    """Adds rounds of trees to `scores`, of shape (n_outputs, n_rows), in place.

    Call `assess` once before the first round.
    """

    def __init__(
        self,
        data: Dataset,
        objective: Objective,
        scores: Floats,
        settings: BoostingSettings,
        team: Team,
        strangers: Strangers | None = None,
    ) -> None:
        self.strangers = strangers
        self.objective, self.scores, self.settings, self.team = objective, scores, settings, team
        is_joint = settings.has_joint_leaves and len(scores) > 1
        n_trees = 1 if is_joint else len(scores)
        n_shards = threads_per_tree(data, settings, n_trees, team.size)
        self._is_by_output = n_shards == 1 and n_trees > 1
        if self._is_by_output:
            boards = [new_board(1) for _ in range(team.size)]
        else:
            boards = [team.board[:n_shards]]
            objective.board = boards[0]  # so that a row stays in one thread's cache
        tree, (_, weights, held_out) = _suit_to_loss(settings, objective), objective.rows
        self._growers = [
            Grower(data, tree, each, weights=weights, held_out=held_out) for each in boards
        ]
        self._max_step = _MAX_STEP if objective.is_newton and objective.can_flatten else np.inf
        rules = max(tree.l2, _MIN_HESSIAN), self._max_step, settings.learning_rate
        self._joint = new_joint(objective, scores, self._growers[0], *rules) if is_joint else None
        self._training_weight, self.held_out_weight = objective.total_weights()
        n_leaves = settings.tree.max_leaves or data.n_rows
        cells = data.by_column.size + n_leaves * data.n_cells + 8 * scores.size
        self.longest_stretch = max(_STRETCH_CELLS // cells, 1)  # so that Ctrl-C is heard
        self._first_seed = seed_for(settings.seed, "trees") // 2

    def assess(self) -> tuple[float, float]:
        """The mean loss of the training rows, and of the held-out rows."""
        training, held_out = self.objective.assess(self.scores)
        return training / self._training_weight, held_out / self.held_out_weight

    def held_out_scores(self) -> Floats:
        return self.scores[:, self.objective.rows.held_out]

    def add_round(self, number: int) -> Round:
        n_outputs = len(self.scores)
        indices = range(number * n_outputs, (number + 1) * n_outputs)
        if self._joint:
            added = [self._add_joint_tree(self._joint, number)]
        elif self._is_by_output:
            added = self.team.map(self._add_tree, indices)
        else:
            added = [self._add_tree(index, 0) for index in indices]
        return Round([tree for tree, _ in added], [gains for _, gains in added], *self.assess())

    def _add_tree(self, index: int, seat: int) -> tuple[Trees, Floats]:
        objective, scores, grower = self.objective, self.scores, self._growers[seat]
        output = index % len(scores)
        objective.derive(grower.board, scores, output, grower.derivatives)
        tree, gains = grower.grow(self._first_seed + index, output)
        steps = tree.values[:, 0]
        if objective.is_newton and objective.refits_leaves:
            steps[:] = objective.leaf_values(scores, grower.leaf_of_row, len(steps))
            if self.settings.monotone.any():
                clip_to_monotone(tree, steps, self.settings.monotone)
        elif self._max_step < np.inf:
            np.minimum(np.maximum(steps, -_MAX_STEP), _MAX_STEP, out=steps)
        steps *= self.settings.learning_rate
        apart = self.strangers.scores_after(tree, scores[output, None]) if self.strangers else None
        grower.add_to(scores[output], steps)
        if self.strangers:
            scores[output, self.strangers.rows] = apart
        return tree, gains

    def _add_joint_tree(self, joint: Joint, number: int) -> tuple[Trees, Floats]:
        grower, scores = self._growers[0], self.scores
        for output, pairs in enumerate(joint.derivatives):
            self.objective.derive(grower.board, scores, output, pairs)
        project(joint, self._first_seed + number)
        tree, gains = grower.grow(self._first_seed + number)
        tree = tree._replace(values=np.empty((len(tree.values), len(scores))))
        before = scores.copy() if self.strangers else scores
        take_joint_steps(joint, tree.values)
        if self.strangers:
            scores[:, self.strangers.rows] = self.strangers.scores_after(tree, before)
        return tree, gains

    @cached_property
    def _calls(self) -> Calls:
        derive, assess = self.objective.as_calls(self.scores, self._growers[0].derivatives)
        return Calls(derive, *self._growers[0].as_calls(self.scores[0]), assess)

    def add_rounds(self, numbers: range) -> Stretch:
        """The same as `add_round` for each, and faster where that needs no Python."""
        has_one_tree = self._joint or len(self.scores) == 1
        if self.strangers or not (self.objective.is_compiled and has_one_tree):
            return as_stretch([self.add_round(number) for number in numbers])
        out, seed = self._growers[0].out, self._first_seed + numbers.start
        room, joint = room_for(len(numbers), len(out.values), len(self.scores)), self._joint
        if joint:
            sizes = sprint_jointly(self._calls, seed, joint, self.objective.is_newton, out, room)
        else:
            sizes = sprint(
                self._calls, seed, self.settings.learning_rate, self._max_step, out, room
            )
        room.losses[:] /= self._training_weight, self.held_out_weight
        return used_part(room, *sizes)
