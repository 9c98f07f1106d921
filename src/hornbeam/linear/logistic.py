"""A logistic regression from start to end: where to begin, which method, and what to report."""

from dataclasses import replace

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.linear.budget import gram_cost, pass_cost
from hornbeam.linear.collinear import least_norm, reduce_columns
from hornbeam.linear.descent import descend
from hornbeam.linear.dual import in_row_space
from hornbeam.linear.gram import measure_gram
from hornbeam.linear.guides import Guide, Scaled, balanced
from hornbeam.linear.lasso import minimise_l1
from hornbeam.linear.newton import minimise
from hornbeam.linear.problem import SEPARATED, Problem, Settings, Solution
from hornbeam.linear.shard import Rows, Shard, Thinned
from hornbeam.linear.summary import glance, summarise

_ROWS_PER_COEFFICIENT = 500  # of the rarest class, in a rehearsal
_REHEARSAL_TOL = 3e-3
_LEAST_THINNING = 8
_WORTH_REHEARSING = 3e6  # nanoseconds a pass
_AFFORDABLE = 2e8  # nanoseconds, to look for collinear columns
_FEW_COLUMNS, _FEW_ROWS = 100, 2000
_FAINT = 1e-9  # a penalty, as a share of a column's squares, that rounding can outweigh
_SEPARABLE = (
    "The classes are separable, so with no penalty the coefficients could grow for ever. "
    "The fit stopped with every row classified rightly. Set a penalty, such as C=0.5."
)


def _rehearse(problem: Problem, coefs: Floats) -> tuple[Floats, Guide | None]:
    """On a long table, take the first steps on a few of the rows."""
    seen = problem.summary.seen
    n_rarest = seen.size.n_rows * seen.target_sums.min() / seen.weight
    every = int(n_rarest / (_ROWS_PER_COEFFICIENT * len(coefs))) | 1
    if every < _LEAST_THINNING or pass_cost(seen.size, coefs.shape[1]) < _WORTH_REHEARSING:
        return coefs, None
    rows = Thinned(problem.rows, every)
    few = replace(glance(rows, len(seen.target_sums)), origin=seen.origin)
    share = few.weight / seen.weight
    if (few.target_sums < seen.target_sums * share / 2).any():  # the rows have a period
        return coefs, None
    rehearsal = Problem(rows, replace(problem.summary, seen=few), problem.settings, True)
    # A small penalty keeps a level that is rare among these rows from running away.
    rehearsal.l2 = problem.l2 * share + problem.by_row(problem.summary.variances, 0)
    descent = minimise(rehearsal, coefs, None, _REHEARSAL_TOL)
    return descent.coefs, descent.guide and Scaled(descent.guide, 1 / share)


def _with_least_norm(problem: Problem, solution: Solution, guide: Guide | None) -> Solution:
    """Of the coefficients that give the same scores, the shortest. A firm penalty sees to that."""
    settings, size = problem.settings, problem.size
    if guide is None or settings.l2 > _FAINT * problem.weight * problem.spreads.max():
        return solution
    is_dear = gram_cost(size) > max(_AFFORDABLE, problem.n_passes * pass_cost(size, 1))
    if is_dear or guide.least_pivot() > _FAINT:
        return solution
    gram = measure_gram(problem.rows, problem.summary.seen, settings.has_intercept, False)
    return replace(solution, coefs=least_norm(reduce_columns(problem.rows, gram), solution.coefs))


def _if_separable(problem: Problem, solution: Solution) -> Solution:
    """A row on the wrong side costs at least log 2 times its weight."""
    settings, total_loss = problem.settings, solution.losses[-1] * problem.weight
    if settings.l1 or settings.l2:
        return solution
    bound = max(np.log(2) * min(problem.rows.each(_least_weight)), SEPARATED)
    return replace(solution, complaint=_SEPARABLE) if total_loss < bound else solution


def _least_weight(shard: Shard) -> float:
    return 1.0 if shard.weights is None else float(shard.weights.min())


def _is_short_and_wide(problem: Problem) -> bool:
    n_rows, n_dense, n_columns, _ = problem.size
    is_wide = n_dense == n_columns > max(2 * n_rows, _FEW_COLUMNS)
    return is_wide and n_rows <= _FEW_ROWS and bool(problem.spreads[:-1].any())


def _fit_in_row_space(problem: Problem, n_classes: int) -> Solution:
    turned, turn_back = in_row_space(problem)
    solution = fit_logistic(turned, n_classes, problem.settings)
    coefs = turn_back(solution.coefs) * (problem.spreads[:-1] > 0)
    return replace(solution, summary=problem.summary, coefs=coefs)


def fit_logistic(
    rows: Rows, n_classes: int, settings: Settings, start: tuple[Floats, Floats] | None = None
) -> Solution:
    """`start` has earlier coefficients and intercepts."""
    problem = Problem(rows, summarise(rows, glance(rows, n_classes)), settings, is_log_loss=True)
    coefs = problem.coefs_of(*start) if start else problem.start()
    if settings.learning_rate:
        return _if_separable(problem, descend(problem, coefs if start else np.zeros_like(coefs)))
    if not settings.l1 and _is_short_and_wide(problem):
        return _fit_in_row_space(problem, n_classes)
    if settings.l1:
        descent = minimise_l1(problem, coefs)
        balanced(descent.coefs[problem.size.n_dense, None])
    else:
        coefs, guide = (balanced(coefs), None) if start else _rehearse(problem, coefs)
        descent = minimise(problem, coefs, guide, settings.tol)
    complaint = "" if descent.is_converged else problem.unfinished(len(descent.objectives))
    solution = problem.solution(descent.coefs, descent.objectives, complaint)
    return _with_least_norm(problem, _if_separable(problem, solution), descent.guide)
