"""Least squares on many sparse columns, by conjugate gradients. Each step is one pass."""

from functools import partial
from itertools import pairwise

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.guides import most_left, scaled_as_centred
from hornbeam.linear.problem import Problem, Solution

_ALIKE = 1e-12, 1e7  # a column with so many times the usual variance is in the usual unit
_FAINT = 0.01  # equal rows slow the one scale, so it must promise to be ten times as quick
_WINDOW = 3  # steps
_FINEST = 1e-26  # gain, as a share of the target's variance, that is more than rounding
_EXACT_FIT = 1e-6  # an objective under this share of the first is as good as 0


def _is_faint(l2: float, squares: Floats, n_rows: int) -> bool:
    """Whether steps in one scale for all of these columns would be the fewer.

    Their number goes as the root of the largest column's squares over a row's. In each column's
    own scale it goes as the root of a row's squares over the penalty.
    """
    of_row = squares.sum() / n_rows
    return not l2 or (len(squares) > n_rows and l2 * squares.max() < _FAINT * of_row**2)


def _inverse_diagonal(problem: Problem) -> Floats:
    """With next to no penalty, sparse columns share one scale.

    Each step is then a mix of the rows, as the shortest of the best coefficients are. Other steps
    have a part that moves no score, and only the penalty could show the way back.
    """
    squares = problem.weight * problem.spreads
    sparse = squares[problem.size.n_dense + 1 :]
    if sparse.any() and (len(sparse) > problem.size.n_rows or not problem.settings.l2):
        usual = np.median(sparse[sparse > 0])
        is_alike = (usual * _ALIKE[0] < sparse) & (sparse < usual * _ALIKE[1])
        if _is_faint(problem.settings.l2, sparse[is_alike], problem.size.n_rows):
            sparse[is_alike] = usual
    return (squares > 0) / (squares + problem.l2)


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


def _what_is_left(gains: list[float]) -> float:
    """To gain. The last step stands for that if they are falling fast; if not, the last few."""
    recent = gains[-_WINDOW:]
    is_fast = len(recent) == _WINDOW and all(b < a / 2 for a, b in pairwise(recent))
    return recent[-1] if is_fast else sum(recent)


def conjugate_gradients(problem: Problem) -> Solution:
    scaled = partial(scaled_as_centred, problem, _inverse_diagonal(problem))
    settings, coefs = problem.settings, problem.start()
    start = problem.at(coefs)
    residual = -start.gradient
    direction = scaled(residual)
    left = _dots(residual, direction)
    objectives, gains, objective = [], [], start.objective
    share = max(settings.tol**2, _FINEST)
    diagonal = problem.weight * problem.squares + problem.l2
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
        yardstick = max(objective, _EXACT_FIT * start.objective)
        is_last = _what_is_left(gains) <= share * yardstick
        is_last = is_last and most_left(problem, residual, diagonal) <= settings.tol * yardstick
        if is_last or left.sum() <= _FINEST * start.objective:
            return problem.solution(coefs, objectives)
        direction *= left / np.where(before > 0, before, np.inf)
        direction += step
    return problem.solution(coefs, objectives, problem.unfinished(len(objectives)))
