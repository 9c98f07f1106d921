"""A booster whose rows are in this process."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.joint import derive_jointly, new_joint, take_joint_steps
from hornbeam.boosting.rounds import Booster
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.boosting.sprint import (
    Seats,
    Stretch,
    Tools,
    room_for,
    sprint,
    sprint_jointly,
    used_part,
)
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.calls import Call, prepare, stow
from hornbeam.runtime.team import Team, new_board
from hornbeam.tree.bands import most_seats
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.format import Trees
from hornbeam.tree.grower import Grower
from hornbeam.tree.walking import blend

# A thread earns the cost of merging its histograms if it has this many bins to tally per leaf.
_BINS_PER_LEAF_AND_THREAD = 3_000
_STRETCH_CELLS = 2 * 10**8  # bins that a thread can visit in a fraction of a second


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
    """Threads share a tree's rows or features where they are many. Otherwise each takes a class."""
    n_bins = data.by_row.dense.size + data.by_row.sparse_cells.size + 4 * data.n_rows
    n_leaves = settings.tree.max_leaves or data.n_rows // settings.tree.min_rows + 1
    n_leaves = min(n_leaves, 2 ** min(settings.tree.max_depth or 30, 30))
    useful = n_bins // (n_leaves * (_BINS_PER_LEAF_AND_THREAD + data.n_cells // 4))
    useful = max(useful, most_seats(data))
    if n_outputs > 1 and (useful < 8 * n_threads or n_outputs >= 4 * n_threads):
        return 1
    return max(1, min(n_threads, useful))


class LocalBooster(Booster):
    """It changes `scores`, of shape (n_outputs, n_rows), in place."""

    def __init__(
        self,
        data: Dataset,
        objective: Objective,
        scores: Floats,
        settings: BoostingSettings,
        team: Team,
        strangers: Strangers | None = None,
    ) -> None:
        super().__init__(objective, len(scores), settings)
        self.scores, self.strangers = scores, strangers
        self._trees_per_round = n_trees = 1 if self.is_joint else len(scores)
        n_shards = threads_per_tree(data, settings, n_trees, team.size)
        if n_shards == 1 and n_trees > 1:
            boards, self._output_team = [new_board(1) for _ in range(team.size)], team
        else:
            boards = [team.board[:n_shards]]
            objective.board = boards[0]  # so that a row stays in one thread's cache
        _, weights, held_out = objective.rows
        self._growers = [
            Grower(data, self._tree_settings, each, weights=weights, held_out=held_out)
            for each in boards
        ]
        if self.is_joint:
            grower = self._growers[0]
            self._joint = new_joint(
                objective, scores, grower.derivatives, grower.leaf_of_row, len(grower.steps)
            )
        self.training_weight, self.held_out_weight = objective.total_weights()
        n_leaves = settings.tree.max_leaves or data.n_rows
        cells = n_trees * (data.by_column.size + n_leaves * data.n_cells) + 8 * scores.size
        # A kernel does not hear Ctrl-C, so a round of many large trees is left to Python.
        self.longest_stretch = max(_STRETCH_CELLS // cells, 1)
        is_brief = n_trees == 1 or cells <= _STRETCH_CELLS
        self._can_sprint = is_brief and objective.is_compiled and not strangers

    def held_out_scores(self) -> Floats:
        return self.scores[:, self.objective.rows.held_out]

    def _sum_losses(self) -> tuple[float, float]:
        return self.objective.assess(self.scores)

    def _grow(self, seed: int, output: int, seat: int) -> tuple[Trees, Floats]:
        grower = self._growers[seat]
        self.objective.derive(grower.board, self.scores, output, grower.derivatives)
        return grower.grow(seed, output)

    def _best_steps(self, n_leaves: int, seat: int) -> Floats:
        return self.objective.leaf_values(self.scores, self._growers[seat].leaf_of_row, n_leaves)

    def _add_to_scores(self, tree: Trees, seat: int) -> None:
        scores = self.scores[tree.outputs[0]]
        apart = self.strangers.scores_after(tree, scores[None]) if self.strangers else None
        self._growers[seat].add_to(scores, tree.values[:, 0])
        if self.strangers:
            scores[self.strangers.rows] = apart

    def _add_joint_tree(self, seed: int) -> tuple[Trees, Floats]:
        grower, scores = self._growers[0], self.scores
        derive_jointly(self.objective, grower.board, self._joint, seed)
        tree, gains = grower.grow(seed)
        tree = tree._replace(values=np.empty((len(tree.values), len(scores))))
        before = scores.copy() if self.strangers else scores
        take_joint_steps(self._joint, self._step_rules, tree.values)
        if self.strangers:
            scores[:, self.strangers.rows] = self.strangers.scores_after(tree, before)
        return tree, gains

    @cached_property
    def _seats(self) -> Seats:
        tools = []
        for each in self._growers:
            job = self.objective.deriver(each.board, self.scores)
            derive = prepare(*job, (0, each.derivatives), None)
            tools.append(Tools(derive, *each.as_calls(), each.derivatives, each.steps))
        sizes = np.zeros((self._trees_per_round, 2), np.int64)
        return Seats(self._output_team.board, tools[0], stow(tools[1:]), sizes)

    @cached_property
    def _assess(self) -> Call:
        return prepare(*self.objective.assessor(self.scores), (), (0.0, 0.0))

    def add_rounds(self, numbers: range) -> Stretch:
        """In one kernel, where a round needs no Python."""
        if not self._can_sprint:
            return super().add_rounds(numbers)
        seats, seed = self._seats, self._first_seed + numbers.start * self._trees_per_round
        room, rules = room_for(len(numbers), seats, self.n_outputs), self._step_rules
        if self.is_joint:
            used = sprint_jointly(seats.leader, self._assess, self._joint, seed, rules, room)
        else:
            used = sprint(seats, self._assess, self.scores, seed, rules, room)
        room.losses[:] /= self.training_weight, self.held_out_weight
        return used_part(room, used)
