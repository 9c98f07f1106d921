"""The log loss with an L1 penalty, alone or beside L2.

Where a Hessian is affordable, each step minimises the penalised quadratic model by coordinate
descent (proximal Newton). Until then L-BFGS moves the coefficients that are free to, without
letting one change its sign (OWL-QN; Andrew and Gao, 2007).
"""

import numpy as np
from scipy.linalg.lapack import dpotrs

from hornbeam.data.design import Floats
from hornbeam.linear.budget import Budget
from hornbeam.linear.guides import FLATTEST, cholesky, loss_hessian
from hornbeam.linear.memory import Memory
from hornbeam.linear.newton import Descent
from hornbeam.linear.problem import Point, Problem
from hornbeam.linear.search import Caution, Probe, search
from hornbeam.linear.sums.sweep import DIAGONAL, WHOLE
from hornbeam.runtime.jit import kernel

_MOST_PRODUCTS = 1e8  # in one coordinate descent
_MOST_SWEEPS = 300
_MOST_DROPS = 10
_SETTLED = 1e-4  # a sweep that gains this share of all before it is the last
_FINEST = 1e-15  # gain, as a share of the objective, that is more than rounding
_REFRESH_EVERY = 4  # steps, for a diagonal


@kernel
def _descend_coordinates(hessian: Floats, l1: Floats, gradient: Floats, coefs: Floats) -> None:
    """Minimise a quadratic plus Σ l1·|coefs|, in place. The Hessian's lower triangle is given."""
    size, gained = len(coefs), 0.0
    for i in range(size):
        for j in range(i):
            hessian[j, i] = hessian[i, j]
    for _ in range(int(min(_MOST_SWEEPS, _MOST_PRODUCTS / size**2 + 10))):
        gain = 0.0
        for i in range(size):
            bend = hessian[i, i] + FLATTEST
            pull = coefs[i] * bend - gradient[i]
            best = np.sign(pull) * max(abs(pull) - l1[i], 0.0) / bend
            move, coefs[i] = best - coefs[i], best
            if move:
                gain += bend * move * move
                for j in range(size):
                    gradient[j] += move * hessian[i, j]
        gained += gain
        if gain <= _SETTLED * gained:
            return


def _solve_support(hessian: Floats, l1: Floats, gradient: Floats, coefs: Floats) -> None:
    """Finish exactly on the coefficients that are not 0: coordinates crawl among similar columns.

    While no sign changes the model is a plain quadratic. One that would is dropped at 0.
    """
    for _ in range(_MOST_DROPS):
        support = np.flatnonzero(coefs)
        if not len(support):
            return
        rows, values = hessian[support], coefs[support]
        slopes = gradient[support] + l1[support] * np.sign(values)
        step = -dpotrs(cholesky(rows[:, support]), slopes)[0]
        reaches = np.where((values * step < 0) & (l1[support] > 0), -values / step, np.inf)
        share = min(reaches.min(), 1.0)
        coefs[support] = np.where(reaches == share, 0, values + share * step)
        if share == 1:
            return
        gradient += share * step @ rows


def _newton_step(problem: Problem, point: Point, l2: Floats) -> tuple[Floats, Floats]:
    """The step, and the Hessian's diagonal."""
    n_outputs = point.coefs.shape[1]
    hessian, diagonal = loss_hessian(point.curvature, n_outputs, first=0)
    diagonal += l2
    hessian.flat[:: len(hessian) + 1] = diagonal.T
    coefs, l1 = point.coefs.T.flatten(), np.tile(problem.l1[:, 0], n_outputs)
    gradient = point.gradient.T.flatten()
    _descend_coordinates(hessian, l1, gradient, coefs)
    _solve_support(hessian, l1, gradient, coefs)
    return coefs.reshape(n_outputs, -1).T - point.coefs, diagonal


def _orthant_step(problem: Problem, point: Point, diagonal: Floats, memory: Memory) -> Floats:
    coefs, l1 = point.coefs, problem.l1
    at_zero = point.gradient - point.gradient.clip(-l1, l1)
    steepest = np.where(coefs == 0, at_zero, point.gradient + l1 * np.sign(coefs))
    is_free = (coefs != 0) | (steepest != 0)
    inverse = is_free / (diagonal + FLATTEST)
    signs = np.where(coefs == 0, -np.sign(steepest), np.sign(coefs)) * (l1 > 0)
    while True:
        step = memory.step(steepest, inverse.__mul__, 1.0) * is_free
        step = np.where((coefs + step) * signs < 0, -coefs, step)
        if np.vdot(step, steepest) < 0 or not memory.count:
            return step
        memory.forget()


def minimise_l1(problem: Problem, coefs: Floats) -> Descent:
    settings, budget = problem.settings, Budget(problem.size, coefs.shape[1], by_class=False)
    diagonal, memory = problem.first_diagonal(coefs), Memory(coefs.shape)
    point = problem.at(coefs, *budget.probe(diagonal))
    objectives: list[float] = []
    gains, caution = [1.0], Caution(problem)
    while len(objectives) < settings.max_iter:
        l2 = problem.l2 + caution.added()
        if point.measured == WHOLE:
            step, diagonal = _newton_step(problem, point, l2)
        else:
            diagonal = point.curvature + l2 if point.measured else diagonal
            step = _orthant_step(problem, point, diagonal, memory)
        slope = float(np.vdot(step, point.gradient))
        slope += problem.l1_penalty(point.coefs + step) - problem.l1_penalty(point.coefs)
        gains.append(-slope / 2 / problem.yardstick(point))
        if point.measured == WHOLE:
            is_last = gains[-1] <= max(settings.tol**2 / 10, _FINEST)
        else:
            is_last = max(gains[-3:]) <= max(30 * settings.tol**2, _FINEST)
            is_last = is_last and not (budget.insure() or budget.upgrade(problem.n_passes))
        is_last = is_last and caution.is_negligible
        budget.upgrade(problem.n_passes / 2)  # every step would pay for one
        is_skipped = is_last or (budget.kind == DIAGONAL and len(objectives) % _REFRESH_EVERY)
        probe = Probe() if is_skipped else budget.probe(diagonal)
        after, share = search(problem, point, step, slope, probe, may_infer=False)
        if not share and not is_last and caution.increase(point):
            point = problem.at(point.coefs, *budget.probe(diagonal))
            memory.forget()
            continue
        objectives.append(after.objective)
        if is_last or not share:
            return Descent(after.coefs, objectives, is_last)
        caution.relax(share)
        if share < 1 and point.measured == WHOLE:  # no memory of steps makes up for a poor sample
            budget.sample_more()
        if budget.kind == DIAGONAL:
            memory.keep(point, after, is_moved=step != 0)
        point = after
    return Descent(point.coefs, objectives, False)
