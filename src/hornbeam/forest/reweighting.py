"""AdaBoost: fit a tree, give more weight to the rows that it got wrong, and repeat.

SAMME (Zhu and others, 2009) and R2 (Drucker, 1997) differ only in what they call a row's loss L,
from 0 to 1, and in the error ε = mean(L) that is no better than chance. A tree's say is
α = log((1 − ε)/ε), plus log(K − 1) for K classes, and a row's weight is multiplied by exp(αL).
"""

import math
from dataclasses import dataclass

import numpy as np

from hornbeam.estimator.progress import progress_bar
from hornbeam.forest.problem import Floats, Problem
from hornbeam.tree.ranked.finishing import Grown
from hornbeam.tree.ranked.grower import RankedGrower

_LEAST_ERROR = 1e-16  # so that a perfect tree has a finite say
_LEAST_WEIGHT = 1e-100  # against a mean of 1: a weight of 0 could never grow back


@dataclass(frozen=True)
class Round:
    tree: Grown
    error: float  # ε
    say: float  # α
    log_bound: float  # of the share of rows whose loss, averaged by say, is at least ½


def _losses(problem: Problem, tree: Grown, loss: str) -> Floats:
    targets = problem.examples.targets
    if problem.n_classes:
        return (leaf_classes(tree, problem.n_classes).take(tree.leaf_of_row) != targets) * 1.0
    losses = np.abs(tree.values.take(tree.leaf_of_row) - targets)
    losses /= losses.max() or 1
    return losses if loss == "linear" else losses**2 if loss == "square" else -np.expm1(-losses)


def leaf_classes(tree: Grown, n_classes: int) -> np.ndarray:
    """The heaviest class of each row of the tree's values, the pure ones included."""
    return np.concatenate([np.arange(n_classes), tree.values.argmax(axis=1)])


def boost(
    problem: Problem, grower: RankedGrower, n_rounds: int, rate: float, loss: str, verbose: bool
) -> list[Round]:
    """Ends early at a perfect tree, or before one that is no better than chance."""
    weights, rounds = problem.examples.weights_or_ones().copy(), list[Round]()
    wrong_answers, log_bound = max(problem.n_classes - 1, 1), 0.0
    with progress_bar(verbose, "Boosting", n_rounds) as show:
        for number in range(n_rounds):
            tree = grower.grow(weights, number)
            losses, total = _losses(problem, tree, loss), weights.sum()
            error = float((weights * losses).sum() / total)
            odds = wrong_answers * (1 - error) / max(error, _LEAST_ERROR)
            is_useless = odds <= 1 + 1e-12
            if is_useless and rounds:
                break
            say = 0.0 if is_useless else rate * math.log(odds)

            # Scaled by the largest factor, which could overflow.
            worst = losses.max()
            weights *= np.exp(say * (losses - worst))
            growth = weights.sum() / total
            weights = np.maximum(weights / growth, _LEAST_WEIGHT)
            log_bound += math.log(growth) + say * (worst - 0.5)

            rounds.append(
                Round(tree._replace(leaf_of_row=np.zeros(0, np.int32)), error, say, log_bound)
            )
            show(f"error {error:.4f}")
            if error == 0 or is_useless:
                break
    return rounds
