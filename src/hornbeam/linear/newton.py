"""Newton's method for the log loss with an L2 penalty or none.

Gradients are exact. The Hessian is an estimate, reused over steps and corrected by L-BFGS.
"""

from typing import NamedTuple

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.budget import Budget
from hornbeam.linear.guides import Diagonal, Guide, guide_at, most_left
from hornbeam.linear.memory import Memory
from hornbeam.linear.problem import SEPARATED, Point, Problem
from hornbeam.linear.search import Caution, Probe, search
from hornbeam.linear.sums.sweep import DIAGONAL, WHOLE

# A gain is how much a step lowers the objective, as a share of it.
_FINEST = 1e-20  # less is rounding
_BLURRED = 1e-10  # less may be lost in the rounding of badly scaled scores
_SHORT = 1e-4  # a step that gains less leaves the Hessian much as it was
_STALE = 3e-3  # steps that together gain more call for a new one
_LONG = 0.02  # a step that gains more tends to fall short, as the loss flattens on the way
_MOST_STRETCH = 1.6  # of the step after that
_SLOW = 0.2  # progress: a gain is over this share of the last
_PATIENCE = 3  # steps with one Hessian, before slow progress is blamed on it
_SAFE_MOVE = 1e-5  # of the scores, in mean square


class Descent(NamedTuple):
    coefs: Floats
    objectives: list[float]
    is_converged: bool
    guide: Guide | None = None


def _is_enough(gain: float, last_gain: float, kind: int, tol: float) -> bool:
    """Whether what will be left after this step is within the tolerance."""
    if gain <= _FINEST:
        return True
    if kind == WHOLE:  # each gain is a small part of the last
        return gain * min(max(gain / last_gain, 0.03), 1) <= tol * tol
    return max(gain, last_gain / 10) <= 30 * tol * tol  # gains are uneven, and fall slowly


def _may_hide_flats(problem: Problem, budget: Budget) -> bool:
    """Whether some directions are likely to move no score, with no whole Hessian to show them."""
    return budget.kind != WHOLE and 2 * problem.size.n_columns > problem.size.n_rows


def _is_safe(problem: Problem, point: Point, step: Floats) -> bool:
    """Whether a step ends so near to where the last pass was that it needs no check."""
    move = step + (point.coefs - point.source.coefs) if point.source else step
    return bool(np.vdot(move, move * problem.spreads) <= _SAFE_MOVE)


def _next_stretch(stretch: float, step: Floats, slope: float, after: Point) -> float:
    """From how much of the slope was left at the end of a long step."""
    left = min(float(np.vdot(step, after.gradient)) / slope, 0.5)
    return min(max(stretch / (1 - left), 1), _MOST_STRETCH)


def _begin(
    problem: Problem, budget: Budget, coefs: Floats, guide: Guide | None
) -> tuple[Point, Guide]:
    """The first point, and an estimate of the Hessian to use unless that point brings its own."""
    if guide:
        return problem.at(coefs), guide
    diagonal = problem.first_diagonal(coefs)
    probe = Probe() if budget.kind == DIAGONAL else budget.probe(diagonal)
    return problem.at(coefs, *probe), Diagonal(diagonal, problem)


def minimise(problem: Problem, coefs: Floats, guide: Guide | None, tol: float) -> Descent:
    """From `coefs`, and from an estimate of the Hessian there if one is at hand."""
    budget, memory = Budget(problem.size, coefs.shape[1]), Memory(coefs.shape)
    (point, guide), caution = _begin(problem, budget, coefs, guide), Caution(problem)
    tol /= 10 if budget.is_trifling else 1  # a step more costs next to nothing
    objectives: list[float] = []
    last_gain, stretch, age, gained = 1.0, 1.0, 0, 0.0  # the last two are since the last Hessian

    while len(objectives) < problem.settings.max_iter:
        if point.measured:
            guide, age, gained = guide_at(point, problem, min(last_gain, 1), caution), 0, 0.0
            if point.measured == WHOLE and last_gain > _SHORT:
                memory.forget()
        if point.objective < SEPARATED and not (problem.settings.l2 or point.source):
            return Descent(point.coefs, objectives or [point.objective], True, guide)

        # Choose a step, and see whether it is the last.
        step = memory.step(point.gradient, guide.solve, stretch)
        slope = float(np.vdot(step, point.gradient))
        gain = -slope / 2 / problem.yardstick(point)
        is_last = caution.is_negligible and _is_enough(gain, last_gain, budget.kind, tol)
        is_upgraded = budget.insure() if is_last else budget.upgrade(problem.n_passes)
        is_last = is_last and not is_upgraded
        if is_last and gain > _FINEST and _may_hide_flats(problem, budget):
            left = most_left(problem, point.gradient, guide.diagonal)
            is_last = left <= tol * problem.yardstick(point)
        if is_last and _is_safe(problem, point, step):
            objectives.append(point.objective + slope / 2)
            return Descent(point.coefs + step, objectives, True, guide)

        # Take it. The same pass measures the Hessian, if a new one is due.
        age, gained = age + 1, gained + gain
        is_stale = gained > _STALE or (age >= _PATIENCE and gain > _SLOW * last_gain)
        is_needed = is_upgraded or not caution.is_negligible
        is_due = is_needed or (is_stale and not is_last and budget.is_due(age))
        probe = budget.probe(guide.diagonal) if is_due else Probe()
        may_infer = budget.kind != WHOLE or gain < _SHORT
        after, share = search(problem, point, step, slope, probe, may_infer)
        if not share:  # start afresh from a measured point; if this was one, with more caution
            is_last = is_last or (gain < _BLURRED and caution.is_negligible)
            if not point.source and (is_last or not caution.increase(point)):
                return Descent(point.coefs, objectives or [point.objective], is_last, guide)
            point = problem.at((point.source or point).coefs, *budget.probe(guide.diagonal))
            memory.forget()
            continue
        objectives.append(after.objective)
        if is_last:
            return Descent(after.coefs, objectives, True, guide)

        caution.relax(share)
        memory.keep(point, after)
        stretch = _next_stretch(stretch, step, slope, after) if share == 1 and gain > _LONG else 1.0
        point, last_gain = after, max(gain * share, _FINEST)
    return Descent(point.coefs, objectives, False, guide)
