"""The boosting loop: fit a tree to the loss's derivatives, add a little of it, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.ensemble.settings import BoostingSettings
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team, new_board
from hornbeam.tree.dataset import Dataset
from hornbeam.tree.format import Trees
from hornbeam.tree.grower import Grower, TreeSettings
from hornbeam.tree.monotone import clip_to_monotone

Floats = NDArray[np.float64]

# A thread earns the cost of merging its histograms if it has this many bins to tally per leaf.
_BINS_PER_LEAF_AND_THREAD = 3_000
# Where a loss flattens out, a leaf with less curvature than this is already fitted,
# and a Newton step, which would otherwise have no bound, is held to this many log units.
_MIN_HESSIAN, _MAX_STEP = 1e-3, 10.0
_MIN_IMPROVEMENT = 1e-5  # of the held-out loss, for a round to count as better


@dataclass
class Round:
    trees: list[Trees]  # one for each output
    gains: list[Floats]  # of their nodes
    training_loss: float
    held_out_loss: float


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


def _suit_to_loss(tree: TreeSettings, objective: Objective) -> TreeSettings:
    """Fill in the limits that are measured in hessians, whose size depends on the loss."""
    unit = objective.hessian_unit if objective.is_newton else 1.0
    least = _MIN_HESSIAN * unit * (objective.is_newton and objective.can_flatten)
    prior = unit * (tree.min_rows // 4)
    return replace(tree, min_hessian=least, min_gain=least / 10, level_prior=prior)


@dataclass
class _EarlyStopping:
    patience: int
    best_loss: float
    best_count: int = 1

    def is_time(self, count: int, loss: float) -> bool:
        if loss < self.best_loss - _MIN_IMPROVEMENT * abs(self.best_loss):
            self.best_loss, self.best_count = loss, count
        return count - self.best_count >= self.patience


def boost(
    data: Dataset,
    objective: Objective,
    scores: Floats,  # (n_outputs, n_rows): where to start from; updated in place
    settings: BoostingSettings,
    team: Team,
    rounds: range,
    patience: int | None,  # stop this long after the best held-out loss, and drop those rounds
    on_round: Callable[[Round], None],
) -> list[Round]:
    n_outputs = len(scores)
    weights, held_out = objective.rows.weights, objective.rows.held_out
    is_newton = objective.is_newton
    tree_settings = _suit_to_loss(settings.tree, objective)

    n_shards = threads_per_tree(data, settings, n_outputs, team.size)
    by_output = n_shards == 1 and n_outputs > 1
    boards = [new_board(1) for _ in range(team.size)] if by_output else [team.board[:n_shards]]
    objective.board = team.board if by_output else boards[0]  # rows stay in their thread's cache
    growers = [
        Grower(data, tree_settings, each, weights=weights, held_out=held_out) for each in boards
    ]
    first_seed = seed_for(settings.seed, "trees") // 2

    def add_tree(index: int, seat: int) -> tuple[Trees, Floats]:
        output, grower = index % n_outputs, growers[seat]
        objective.derive(grower.board, scores, output, grower.derivatives)
        tree, gains = grower.grow(first_seed + index, output)
        steps = tree.values[:, 0]
        if objective.refits_leaves and is_newton:
            steps[:] = objective.leaf_values(scores, grower.leaf_of_row, len(steps))
            if settings.monotone.any():
                clip_to_monotone(tree, steps, settings.monotone)
        elif objective.can_flatten and is_newton:
            np.minimum(np.maximum(steps, -_MAX_STEP), _MAX_STEP, out=steps)
        steps *= settings.learning_rate
        grower.add_to(scores[output], steps)
        return tree, gains

    training_weight, held_out_weight = objective.total_weights()
    stopping = _EarlyStopping(
        patience or len(rounds), objective.assess(scores)[1] / held_out_weight
    )
    done: list[Round] = []
    for number in rounds:
        jobs = range(number * n_outputs, (number + 1) * n_outputs)
        added = team.map(add_tree, jobs) if by_output else [add_tree(job, 0) for job in jobs]
        trees, gains = map(list, zip(*added, strict=True))
        losses = objective.assess(scores)
        done.append(Round(trees, gains, losses[0] / training_weight, losses[1] / held_out_weight))
        on_round(done[-1])
        if patience and stopping.is_time(len(done), done[-1].held_out_loss):
            break
    return done[: stopping.best_count] if patience else done
