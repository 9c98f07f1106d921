"""Least squares on many sparse columns, by conjugate gradients. Each step is one pass."""

from functools import partial
from itertools import pairwise

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.guides import scaled_as_centred
from hornbeam.linear.problem import Problem, Solution

_ALIKE = 1e-12, 1e7  # a column with so many times the usual variance is in the usual unit
_WINDOW = 3  # steps
_FINEST = 1e-26  # gain, as a share of the target's variance, that is more than rounding
_EXACT_FIT = 1e-6  # an objective under this share of the first is as good as 0


def _inverse_diagonal(problem: Problem) -> Floats:
    """Without a penalty, sparse columns share one scale: steps then lead to the least norm."""
    spreads = problem.spreads.copy()
    sparse = spreads[problem.size.n_dense + 1 :]
    if not problem.settings.l2 and sparse.any():
        usual = np.median(sparse[sparse > 0])
        sparse[(usual * _ALIKE[0] < sparse) & (sparse < usual * _ALIKE[1])] = usual
    return (problem.spreads > 0) / (problem.weight * spreads + problem.l2)


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


def _what_is_left(gains: list[float]) -> float:
    """To gain. The last step stands for that if they are falling fast; if not, the last few."""
    recent = gains[-_WINDOW:]
    is_fast = len(recent) == _WINDOW and all(b < a / 2 for a, b in pairwise(recent))
    return recent[-1] if is_fast else sum(recent)


def conjugate_gradients(problem: Problem) -> Solution:
    settings, scaled = (
        problem.settings,
        partial(scaled_as_centred, problem, _inverse_diagonal(problem)),
    )
    coefs = problem.start()
    start = problem.at(coefs)
    residual = -start.gradient
    direction = scaled(residual)
    left = _dots(residual, direction)
    objectives, gains, objective = [], [], start.objective
    share = max(settings.tol**2, _FINEST)
    for _ in range(settings.max_iter):
        change = problem.hessian_times(direction)
        bend = _dots(direction, change)
        length = left / np.where(bend > 0, bend, np.inf)
        coefs += length * direction
        residual -= length * change
        gains.append(float(length @ left) / 2)
        objectives.append(objective := max(objective - gains[-1], 0.0))
        step, before = scaled(residual), left
        left = _dots(residual, step)
        limit = share * max(objective, _EXACT_FIT * start.objective)
        if _what_is_left(gains) <= limit or left.sum() <= _FINEST * start.objective:
            return problem.solution(coefs, objectives)
        direction *= left / np.where(before > 0, before, np.inf)
        direction += step
    return problem.solution(coefs, objectives, problem.unfinished(len(objectives)))
