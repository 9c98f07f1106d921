"""A booster whose rows are on the workers."""

import numpy as np

from hornbeam.boosting.joint import StepRules, write_steps
from hornbeam.boosting.rounds import Booster
from hornbeam.boosting.settings import BoostingSettings
from hornbeam.dask.boosting.grower import ClusterGrower
from hornbeam.dask.boosting.share import Plan
from hornbeam.dask.holders import Holders
from hornbeam.dask.keeper import in_order
from hornbeam.losses.evaluation import Floats, Rows
from hornbeam.losses.objectives import Huber, Objective
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import new_board
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.format import Trees

# Quantiles do not add up, so they are taken from a fresh sample for each tree.
QUANTILE_ROWS, LEAST_QUANTILE_ROWS = 200_000, 1_000  # in all, and for each leaf


@kernel
def _write_steps(sums: Floats, rules: StepRules, steps: Floats) -> None:
    write_steps(sums, rules, steps)


class ClusterBooster(Booster):
    """`objective` is bound to no real rows: it only says what kind of loss this is."""

    def __init__(
        self,
        holders: Holders,
        plan: Plan,
        run: int,
        data: Dataset,
        objective: Objective,
        settings: BoostingSettings,
        is_weighted: bool,
    ) -> None:
        super().__init__(objective, len(plan.baseline), settings)
        self._holders, self._plan, self._run, self._n_rows = holders, plan, run, data.n_rows
        self._grower = ClusterGrower(holders, plan.layout, data, self._tree_settings, is_weighted)
        self._parameter, self._n_samples = objective.parameter, 0
        weights = np.sum(in_order(holders.ask("total_weights")), axis=0)
        self.training_weight, self.held_out_weight = weights.tolist()

    def held_out_scores(self) -> Floats:
        return np.hstack(in_order(self._holders.ask("held_out_scores", self._run)))

    def _sum_losses(self) -> tuple[float, float]:
        if isinstance(self.objective, Huber):
            sample, scores, _ = self._sample(np.array([QUANTILE_ROWS / self._n_rows]))
            sample.assess(scores)
            self._parameter = sample.parameter
        command = "assess", self._run, self._parameter
        training, held_out = np.sum(in_order(self._holders.ask(*command)), axis=0).tolist()
        self._holders.settle(command)  # a loss may keep what it worked out
        return training, held_out

    def _grow(self, seed: int, output: int, seat: int) -> tuple[Trees, Floats]:
        sizes = self._holders.change("derive", self._run, output, seed)
        return self._grower.grow(sizes, seed, output)

    def _best_steps(self, n_leaves: int, seat: int) -> Floats:
        wanted = max(QUANTILE_ROWS // n_leaves, LEAST_QUANTILE_ROWS)
        sample, scores, leaves = self._sample(
            wanted / np.maximum(self._grower.leaf_shares * self._n_rows, 1)
        )
        sample.parameter = self._parameter
        return sample.leaf_values(scores, leaves.astype(np.uint32), n_leaves)

    def _sample(self, chances: Floats) -> tuple[Objective, Floats, Floats]:
        """The loss on some rows, with residuals as targets; scores of 0; and the rows' leaves."""
        self._n_samples += 1
        seed = seed_for(self.settings.seed, f"residuals {self._n_samples}")
        answer = self._holders.ask("residuals", self._run, chances, seed)
        residuals, weights, leaves = np.hstack(in_order(answer))
        rows = Rows(residuals, weights, np.zeros(0, np.bool_))
        sample = self._plan.new_objective(rows, new_board(1), self._plan.is_newton)
        return sample, np.zeros((1, len(residuals))), leaves

    def _add_to_scores(self, tree: Trees, seat: int) -> None:
        command = "add", self._run, int(tree.outputs[0]), tree.values
        self._holders.tell(*command)
        self._holders.settle(self._grower.replay, command)

    def _add_joint_tree(self, seed: int) -> tuple[Trees, Floats]:
        sizes = self._holders.change("derive", self._run, None, seed)
        tree, gains = self._grower.grow(sizes, seed, 0)
        sums = np.sum(in_order(self._holders.ask("sum_leaves", len(tree.values))), axis=0)
        tree = tree._replace(values=np.empty(sums.shape[:2]))
        _write_steps(sums, self._step_rules, tree.values)
        self._add_to_scores(tree, 0)
        return tree, gains
