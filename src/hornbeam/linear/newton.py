"""Newton's method for the log loss with an L2 penalty or none.

Gradients are exact. The Hessian is an estimate, reused over steps and corrected by L-BFGS.
"""

from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.data.moments import NO_WEIGHTS
from hornbeam.linear.budget import Budget
from hornbeam.linear.guides import Diagonal, Guide, guide_at
from hornbeam.linear.memory import Memory
from hornbeam.linear.problem import Point, Problem
from hornbeam.linear.sums.sweep import DIAGONAL, NOTHING, WHOLE

_LONG_STEP = 1e-3  # one that gains this share of the objective changes the Hessian
_FAST = 0.05  # progress: each gain is under this share of the last
_SAFE_MOVE = 1e-4  # of the scores, in mean square: so short a step needs no check
_FINEST = 1e-20  # gain, as a share of the objective, that is more than rounding
SEPARATED = 1e-4  # a total loss so low proves that every row is on its own side


class Descent(NamedTuple):
    coefs: Floats
    objectives: list[float]
    is_converged: bool
    guide: Guide | None = None


def first_diagonal(problem: Problem, n_outputs: int) -> Floats:
    """The Hessian's, where each row has the classes' shares for its probabilities."""
    shares = problem.summary.seen.target_sums[-n_outputs:] / problem.weight
    if not problem.settings.has_intercept:
        shares = np.full(n_outputs, 1 / max(n_outputs, 2))
    squares = problem.spreads
    if problem.settings.has_intercept:
        squares = squares + problem.by_row(problem.summary.means_from(problem.centre) ** 2, 0)
    return squares * (problem.weight * shares * (1 - shares)) + problem.l2


def _is_enough(gain: float, last_gain: float, kind: int, tol: float) -> bool:
    """Whether what is left after this step is within the tolerance. Gains are shares."""
    if kind == WHOLE:  # each gain is a small part of the last
        return gain * min(gain / last_gain, 1) <= max(tol * tol / 10, _FINEST)
    return max(gain, last_gain / 3) <= max(30 * tol * tol, _FINEST)


def minimise(problem: Problem, coefs: Floats, guide: Guide | None, tol: float) -> Descent:
    """From `coefs`, and from an estimate of the Hessian there if one is at hand."""
    settings, budget = problem.settings, Budget(problem.size, coefs.shape[1])
    memory = Memory(10 if coefs.size < 10**4 else 5, coefs.shape)
    if guide is None and budget.kind != DIAGONAL:
        keenness = budget.keenness(first_diagonal(problem, coefs.shape[1]))
        point: Point = problem.at(coefs, budget.kind, keenness)
    else:
        guide, point = guide or Diagonal(first_diagonal(problem, coefs.shape[1])), problem.at(coefs)
    objectives: list[float] = []
    last_gain, age = _FINEST, 0

    while len(objectives) < settings.max_iter:
        if point.measured or guide is None:
            guide, age = guide_at(point, problem.l2), 0
            if point.measured == WHOLE:
                memory.count = 0
        step = memory.step(point.gradient, guide.solve)
        slope = float(np.vdot(step, point.gradient))
        gain = max(-slope / 2 / max(point.objective, SEPARATED), _FINEST)
        if point.objective < SEPARATED and not settings.l2:
            return Descent(point.coefs, objectives or [point.objective], True, guide)
        is_last = _is_enough(gain, last_gain, budget.kind, tol)
        is_new_kind = budget.insure() if is_last else budget.upgrade(problem.n_passes)
        is_last = is_last and not is_new_kind
        if is_last and np.vdot(step, step * problem.spreads) <= _SAFE_MOVE:
            objectives.append(point.objective + slope / 2)
            return Descent(point.coefs + step, objectives, True, guide)

        age += 1
        is_stale = gain > _LONG_STEP or gain > _FAST * last_gain
        is_measured = is_new_kind or (is_stale and not is_last and budget.is_due(age))
        wanted = (
            (budget.kind, budget.keenness(guide.diagonal)) if is_measured else (NOTHING, NO_WEIGHTS)
        )
        after, share = problem.search(point, step, slope, *wanted)
        objectives.append(after.objective)
        if is_last or not share:
            return Descent(after.coefs, objectives, is_last or gain < tol, guide)
        memory.keep(step if share == 1 else share * step, after.gradient - point.gradient)
        point, last_gain = after, gain
    return Descent(point.coefs, objectives, False, guide)
