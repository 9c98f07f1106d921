"""AdaBoost: fit a tree, give more weight to the rows that it got wrong, and repeat.

SAMME (Zhu and others, 2009) and R2 (Drucker, 1997) differ only in what they call a row's loss L,
from 0 to 1, and in the error ε = mean(L) that is no better than chance. A tree's say is
α = log((1 − ε)/ε), plus log(K − 1) for K classes, and a row's weight is multiplied by exp(αL).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.estimator.progress import progress_bar
from hornbeam.forest.problem import Floats, Problem
from hornbeam.runtime.elementary import exp
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.lanes import bits_of, float_from_bits
from hornbeam.runtime.memory import unsigned
from hornbeam.tree.ranked.finishing import Grown
from hornbeam.tree.ranked.grower import RankedGrower

LOSSES = {"linear": 0, "square": 1, "exponential": 2, "mistake": 3}
_, _SQUARE, _EXPONENTIAL, _MISTAKE = LOSSES.values()
_LEAST_SAY = 0.02  # R2 can creep toward ε = ½ for ever, with trees that change no median
_LEAST_ERROR = 1e-16  # so that a perfect tree has a finite say
_LEAST_WEIGHT = 1e-100  # a weight of 0 could never grow back


@dataclass(frozen=True)
class Round:
    tree: Grown
    error: float  # ε
    say: float  # α
    log_bound: float  # of the share of rows whose loss, averaged by say, is at least ½


@kernel
def _measure(
    answers: Floats, leaf_of_row: NDArray[np.int32], targets: Floats, loss: int, losses: Floats
) -> None:
    """Each row's loss, given the class or value of each leaf."""
    for row in range(len(losses)):
        losses[row] = abs(answers[unsigned(leaf_of_row[row])] - targets[row])
    largest = 0  # as bits, which order these floats too, and vectorise
    for row in range(len(losses)):
        largest = max(largest, bits_of(losses[row]))
    scale = float_from_bits(largest) if largest and loss != _MISTAKE else 1.0
    for row in range(len(losses)):
        size = min(losses[row] / scale, 1.0)
        losses[row] = size * size if loss == _SQUARE else size
    if loss == _EXPONENTIAL:
        for row in range(len(losses)):
            losses[row] = 1 - exp(-losses[row])


@kernel
def _reweight(weights: Floats, losses: Floats, say: float, worst: float, scale: float) -> None:
    """The worst loss is taken off, as its factor could overflow."""
    for row in range(len(weights)):
        weights[row] = max(weights[row] * scale * exp(say * (losses[row] - worst)), _LEAST_WEIGHT)


def boost(
    problem: Problem, grower: RankedGrower, n_rounds: int, rate: float, loss: str, verbose: bool
) -> list[Round]:
    """Ends early at a perfect tree, or before one that is no better than chance."""
    weights, rounds = problem.examples.weights_or_ones().copy(), list[Round]()
    targets = np.require(problem.examples.targets, requirements=["C", "W"])
    n_classes, losses = problem.n_classes, np.empty(len(weights))
    total, log_bound = weights.sum(), 0.0
    with progress_bar(verbose, "Boosting", n_rounds) as show:
        for number in range(n_rounds):
            tree = grower.grow(weights[None], number)
            answers: Any = np.arange(1.0 * n_classes) if n_classes else tree.values[:, 0]
            _measure(answers, tree.leaf_of_row[0], targets, LOSSES[loss], losses)
            error = float(np.einsum("i,i", weights, losses) / total)  # BLAS would use threads
            odds = max(n_classes - 1, 1) * (1 - error) / max(error, _LEAST_ERROR)
            is_useless = odds <= 1 + (1e-12 if n_classes else _LEAST_SAY)
            if is_useless and rounds:
                break
            say = 0.0 if is_useless else rate * math.log(odds)

            worst = 1 - math.exp(-1) if loss == "exponential" else 1.0
            _reweight(weights, losses, say, worst, 1 / total)
            total = weights.sum()
            log_bound += math.log(total) + say * (worst - 0.5)

            rounds.append(
                Round(tree._replace(leaf_of_row=np.zeros((1, 0), np.int32)), error, say, log_bound)
            )
            show(f"error {error:.4f}")
            if error == 0 or is_useless:
                break
    return rounds
