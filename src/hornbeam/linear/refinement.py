"""Least squares on hundreds of dense columns, where XᵀX is nearly all of the work.

In float32 it takes half the time, and gives a solution with about half of the digits. A pass in
float64 finds that solution's exact gradient, and the same factor turns it into a correction with
as many digits again (iterative refinement). That needs columns that are far from collinear.
"""

import numpy as np
from scipy.linalg.lapack import dpotrs

from hornbeam.linear.budget import pass_cost, scatter_cost
from hornbeam.linear.collinear import Reduced, reduce_if_clear, solve_upper
from hornbeam.linear.gram import Gram, measure_gram
from hornbeam.linear.problem import Problem, Settings, Solution
from hornbeam.linear.shard import Rows, Thinned
from hornbeam.linear.summary import Glance, NotFinite, glance, with_intercept, without_intercept

_WORTH_SAVING = 1e7  # nanoseconds
_MOST_PASSES = 6
_WELL_CONDITIONED = 1e-4  # about the least eigenvalue, which float32 may move by 1e-6
_LEAST_VARIANCE = 1e-24  # the squares in a smaller one could underflow
_TRIAL_ROWS = 4  # for each column
_LEAST_THINNING = 4
_FINEST = 1e-13  # error in the scores, as a share of their spread


def _if_clear(
    rows: Rows, seen: Glance, settings: Settings, l2: float
) -> tuple[Gram, Reduced] | None:
    try:
        gram = measure_gram(rows, seen, settings.has_intercept, dtype=np.float32)
    except NotFinite:  # which may be true only of float32
        return None
    if gram.summary.variances.min() < _LEAST_VARIANCE:
        return None
    reduced = reduce_if_clear(gram, l2, _WELL_CONDITIONED)
    return (gram, reduced) if reduced else None


def _is_promising(rows: Rows, seen: Glance, settings: Settings) -> bool:
    """A long table is tried on a few rows first, so that a collinear one wastes little."""
    size = seen.size
    saving = size.n_rows * scatter_cost(size) / 2
    outlay = _MOST_PASSES * pass_cost(size, len(seen.target_sums))
    if size.n_dense < size.n_columns or settings.is_positive or saving < max(outlay, _WORTH_SAVING):
        return False
    every = size.n_rows // (_TRIAL_ROWS * size.n_columns) | 1
    if every < _LEAST_THINNING:
        return True
    few = Thinned(rows, every)
    return _if_clear(few, glance(few), settings, settings.l2 / every) is not None


def solve_by_refinement(
    rows: Rows, seen: Glance, settings: Settings
) -> tuple[Solution, Reduced] | None:
    """None, if it would not pay or does not reach float64's precision."""
    rough = _is_promising(rows, seen, settings) and _if_clear(rows, seen, settings, settings.l2)
    if not rough:
        return None
    gram, reduced = rough
    problem = Problem(rows, gram.summary, settings, is_log_loss=False)
    size, means = problem.size, without_intercept(problem.means, problem.size)
    slopes = solve_upper(reduced.factor, reduced.targets)
    coefs = with_intercept(slopes, gram.target_means - means[:, 0] @ slopes, size)
    spread = last_move = np.linalg.norm(reduced.targets, axis=0)  # of each target's scores
    for _ in range(_MOST_PASSES):
        point = problem.at(coefs)
        of_intercept = point.gradient[size.n_dense]
        centred = without_intercept(point.gradient, size) - means * of_intercept
        step = dpotrs(reduced.factor, centred)[0]
        coefs -= with_intercept(step, of_intercept / problem.weight - means[:, 0] @ step, size)
        move = np.sqrt(np.abs((step * centred).sum(axis=0)))
        if (move * (move / last_move) <= _FINEST * spread).all():  # the next would be so small
            return problem.solution(coefs, [max(point.objective - move @ move / 2, 0.0)]), reduced
        last_move = move
    return None
