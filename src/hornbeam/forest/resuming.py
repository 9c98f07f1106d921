"""Adding trees to a fitted forest. On the same rows, it ends as one fit of them all would."""

import zlib
from typing import Any

import numpy as np

from hornbeam.errors import InputError
from hornbeam.forest.bagging import ForestSettings, Harvest
from hornbeam.forest.judging import Judge
from hornbeam.forest.local import LocalBagger
from hornbeam.forest.problem import Problem
from hornbeam.model.pooling import Average
from hornbeam.runtime.team import Team
from hornbeam.tree.ranked.finishing import Grown


def bags_stamp(problem: Problem, settings: ForestSettings) -> Any:
    """Equal for two fits in which the trees of each number draw the same rows."""
    examples, ranks = problem.examples, problem.ranks
    rows = np.array([examples.targets, examples.weights_or_ones()])
    checksums = [zlib.crc32(each.data) for each in (rows, ranks.packed, ranks.uncommon)]
    return settings.seed, settings.n_draws, rows.shape, checksums


class ResumingBagger(LocalBagger):
    """Starts from a forest's trees. The judge is shown them if their bags are known."""

    def __init__(
        self,
        problem: Problem,
        settings: ForestSettings,
        team: Team,
        earlier: Average,
        knows_bags: bool,
    ) -> None:
        if (settings.n_trees or 0) < earlier.trees.n_trees:
            raise InputError(
                f"With warm_start, n_estimators must be a number, and at least the "
                f"{earlier.trees.n_trees} trees already fitted."
            )
        old, new = earlier.feature_map.statistics, problem.feature_map.statistics
        if len(old) != len(new) or not all(a.equals(b) for a, b in zip(old, new, strict=True)):
            raise InputError(
                "A category of over 255 levels is encoded by its rows' targets, so warm_start "
                "needs the same rows. Fit afresh."
            )
        super().__init__(problem, settings, team)
        self._earlier, self._knows_bags = earlier, knows_bags

    def _first_harvest(self, judge: Judge | None) -> Harvest:
        problem, trees, harvest = self.problem, self._earlier.trees, Harvest(self.problem)
        grown = Grown(
            trees.starts[:, None],
            trees.nodes,
            trees.values[problem.n_classes :],
            trees.level_sets,
            self._earlier.draws,
            np.zeros((trees.n_trees, len(problem.ranks.features))),
            np.zeros((1, 0), np.int32),
        )
        harvest.add(grown, self.settings.n_trees or trees.n_trees)
        if judge and self._knows_bags:
            numbered = trees._replace(values=np.arange(1.0 * len(trees.values))[:, None])
            for index in range(trees.n_trees):
                leaves = np.zeros((problem.ranks.n_rows, 1))
                self._earlier.predictor_of(numbered.part(index, index + 1)).add_to(
                    leaves, problem.inner
                )
                one = grown._replace(leaf_of_row=leaves.astype(np.int32).reshape(1, -1))
                judge.record(one, self._bag(index)[None], stops_at_enough=False)
        return harvest
