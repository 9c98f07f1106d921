"""What a worker's thread does with its partitions. Each public method is a command of the driver.

Several boosters may take turns on the same bins. Each is a *run*, with scores of its own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.boosting.joint import Joint, derive_jointly, new_joint, sum_leaves
from hornbeam.dask.boosting.pieces import Piece, writable
from hornbeam.dask.boosting.shard import Orders, PartitionShard
from hornbeam.losses.choice import NewObjective
from hornbeam.losses.evaluation import Floats, Rows
from hornbeam.losses.objectives import Huber, Objective
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.random import uniform
from hornbeam.runtime.team import new_board
from hornbeam.tree.cells import WORDS, Units
from hornbeam.tree.dataset import Dataset, RowBins
from hornbeam.tree.grower import add_leaf_values
from hornbeam.tree.search import NO_NODE
from hornbeam.tree.shards import Draw
from hornbeam.tree.splitting import SPLIT
from hornbeam.tree.workshop import new_tallies

Integers = NDArray[np.int64]
Records = NDArray[np.void]
ByPartition = dict[int, Floats]


@dataclass(frozen=True)
class Plan:
    layout: Dataset  # with no rows
    new_objective: NewObjective
    is_newton: bool
    baseline: Floats
    n_runs: int
    max_leaves: int
    is_joint: bool


def words_in_use(by_row: RowBins) -> NDArray[np.intp]:
    """Of a tally. Only these are sent."""
    return np.concatenate([np.arange(*run) for run in WORDS * by_row.tally_runs])


def assess_with(objective: Objective, scores: Floats, parameter: float) -> tuple[float, float]:
    """As `objective.assess`, but with the whole table's Huber threshold and not these rows' own."""
    if not isinstance(objective, Huber):
        return objective.assess(scores)
    objective.parameter = parameter
    return Objective.assess(objective, scores)


@kernel
def _sum_leaves(joint: Joint, sums: Floats) -> None:
    sum_leaves(joint, sums)


class _Partition:
    def __init__(self, plan: Plan, piece: Piece) -> None:
        self.first_row, self.judged = piece.first_row, piece.judged
        self.rows, self.board = Rows(*map(writable, piece.rows)), new_board(1)
        self.shard = PartitionShard(piece.dataset(plan.layout), 4 * plan.max_leaves)
        start = np.zeros((1, len(self.rows.targets))) if piece.offsets is None else piece.offsets
        self.scores = [
            np.ascontiguousarray(start + plan.baseline[:, None]) for _ in range(plan.n_runs)
        ]
        # Made with no row held out, as a loss may take their mean, and here all may be held out.
        every_row = self.rows._replace(held_out=self.rows.held_out[:0])
        self.objectives = [
            plan.new_objective(every_row, self.board, plan.is_newton) for _ in self.scores
        ]
        for objective in self.objectives:
            objective.rows = self.rows
        if plan.is_joint:
            shared = self.shard.derivatives, self.shard.leaf_of_row
            self.joint = new_joint(self.objectives[0], self.scores[0], *shared, max_leaves=0)

    def residuals(self, run: int, chances: Floats, seed: int) -> Floats:
        weights, leaves = self.objectives[run].training_weights(), self.shard.leaf_of_row
        draws = uniform(seed, self.first_row + np.arange(len(weights)))
        is_lucky = draws < (chances[leaves] if len(chances) > 1 else chances)
        rows = np.flatnonzero(is_lucky & (weights > 0))
        residuals = self.rows.targets[rows] - self.scores[run][0, rows]
        return np.array([residuals, weights[rows], leaves[rows] * (len(chances) > 1)])


class BoostingShare:
    def __init__(self, plan: Plan, pieces: list[Piece]) -> None:
        self._partitions = [_Partition(plan, each) for each in pieces]
        self._by_row, self._words = plan.layout.by_row, words_in_use(plan.layout.by_row)
        self._splits = np.zeros(4 * plan.max_leaves, SPLIT)

    def total_weights(self) -> ByPartition:
        return {
            each.first_row: np.array(each.objectives[0].total_weights())
            for each in self._partitions
        }

    def assess(self, run: int, parameter: float) -> ByPartition:
        return {
            each.first_row: np.array(assess_with(each.objectives[run], each.scores[run], parameter))
            for each in self._partitions
        }

    def derive(self, run: int, output: int | None, seed: int) -> ByPartition:
        """For one output, or for all along a random direction. Answers with their summed sizes."""
        sizes = {}
        for each in self._partitions:
            objective, scores = each.objectives[run], each.scores[run]
            if output is None:
                derive_jointly(objective, each.board, each.joint._replace(scores=scores), seed)
            else:
                objective.derive(each.board, scores, output, each.shard.derivatives)
            sizes[each.first_row] = each.shard.measure()
        return sizes

    def start(
        self, units: Units, share: float, by_size: tuple[float, float], seed: int
    ) -> Integers:
        """Answers with the root's sums, followed by its tally."""
        sums, tallies = np.zeros(WORDS, np.int64), new_tallies(self._by_row, 1)
        for each in self._partitions:
            draw = Draw(each.rows.held_out, share, by_size, seed, each.first_row)
            sums += each.shard.start(units, draw)
            each.shard.divide(np.array([[NO_NODE, 0, 0]]), self._splits, tallies)
        return np.append(sums, tallies[0].take(self._words))

    def divide(self, orders: Orders, splits: Records) -> Integers:
        """Answers with a tally for each order that asks for one."""
        self._splits[orders[:, 0]], tallies = splits, new_tallies(self._by_row, len(orders))
        for each in self._partitions:
            each.shard.divide(orders, self._splits, tallies)
        return tallies[orders[:, 2] != NO_NODE].take(self._words, axis=1)

    def renumber(self, places: Integers) -> None:
        for each in self._partitions:
            each.shard.renumber(places)

    def weigh(self, nodes: Records, with_idle: bool) -> Integers:
        sums = [each.shard.weigh(nodes, each.rows.weights, with_idle) for each in self._partitions]
        return np.sum(sums, axis=0)

    def label(self, nodes: Records, splits: Records) -> None:
        for each in self._partitions:
            each.shard.label(nodes, splits)

    def follow(self, nodes: Records, splits: Records) -> None:
        """As `label`, for a tree that was grown before this share was made."""
        for each in self._partitions:
            each.shard.rest()
            each.shard.label(nodes, splits)

    def residuals(self, run: int, chances: Floats, seed: int) -> ByPartition:
        """Residuals, weights and leaves of training rows, drawn with each leaf's chance, or one."""
        return {each.first_row: each.residuals(run, chances, seed) for each in self._partitions}

    def sum_leaves(self, n_leaves: int) -> ByPartition:
        """Of every output's derivatives."""
        sums = {}
        for each in self._partitions:
            sums[each.first_row] = np.empty((n_leaves, len(each.joint.scores), 2))
            _sum_leaves(each.joint, sums[each.first_row])
        return sums

    def add(self, run: int, first_output: int, values: Floats) -> None:
        for output, steps in enumerate(values.T.copy(), first_output):
            for each in self._partitions:
                add_leaf_values(each.board, steps, each.shard.leaf_of_row, each.scores[run][output])

    def held_out_scores(self, run: int) -> ByPartition:
        return {each.first_row: each.scores[run][:, each.judged] for each in self._partitions}
