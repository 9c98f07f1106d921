"""Least squares and ridge: directly from one pass, unless the table is too wide for that."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import qr
from scipy.optimize import nnls

from hornbeam.data.design import Floats
from hornbeam.errors import InputError
from hornbeam.linear.budget import factor_cost, gram_cost, pass_cost
from hornbeam.linear.collinear import (
    Reduced,
    least_norm,
    reduce_columns,
    reduce_if_clear,
    solve_upper,
)
from hornbeam.linear.conjugate import conjugate_gradients
from hornbeam.linear.descent import descend
from hornbeam.linear.dual import solve_by_rows
from hornbeam.linear.gram import Gram, measure_gram
from hornbeam.linear.problem import Problem, Settings, Solution
from hornbeam.linear.refinement import solve_by_refinement
from hornbeam.linear.shard import Rows
from hornbeam.linear.summary import Size, glance, summarise

# From rows less the means, x(XᵀX + l2)⁻¹xᵀ for each.
Leverage = Callable[[Floats], Floats]

ALWAYS_DIRECT = 100  # columns
MANY_COLUMNS = 1000  # to factor so many is slow; if they are sparse, some are surely collinear
_MOST_DIRECT = 5000
_LIKELY_PASSES = 30, 500  # of conjugate gradients, with a penalty and without


def _with_penalty(reduced: Reduced, l2: float) -> Reduced:
    """Fold in l2·‖w‖², where w is u spread over the following columns too, at the least norm."""
    rank = len(reduced.kept)
    spread = np.eye(rank)
    if n_following := len(reduced.following):
        spread = np.eye(n_following + rank, rank, -n_following)
        spread -= reduced.idle @ reduced.idle[n_following:].T
    turn, factor = qr(np.vstack([reduced.factor, l2**0.5 * spread]), mode="economic")
    return replace(reduced, factor=factor, targets=turn[:rank].T @ reduced.targets)


def _leverage(reduced: Reduced, centred: Floats) -> Floats:
    return (solve_upper(reduced.factor, centred[:, reduced.kept].T, True) ** 2).sum(axis=0)


def _positive(reduced: Reduced, l2: float, coefs: Floats) -> None:
    """Fill in the best coefficients that are not negative."""
    order = np.append(reduced.kept, reduced.following)
    matrix = np.hstack([reduced.factor, reduced.factor @ reduced.recipes])
    matrix = np.vstack([matrix, l2**0.5 * np.eye(len(order))])
    lengths = np.linalg.norm(matrix, axis=0)
    for output, target in enumerate(reduced.targets.T if len(order) else ()):
        wanted = np.append(target, np.zeros(len(order)))
        coefs[order, output] = nnls(matrix / lengths, wanted, maxiter=30 * len(order))[0] / lengths


def _solve_directly(rows: Rows, gram: Gram, settings: Settings) -> tuple[Solution, Leverage | None]:
    coefs, l2, leverage = np.zeros(gram.targets.shape), settings.l2, None
    if settings.is_positive:
        _positive(reduce_columns(rows, gram), l2, coefs)
        gained = np.vdot(coefs, 2 * gram.targets - gram.columns @ coefs - l2 * coefs)
    else:
        is_hopeful = l2 or len(coefs) < MANY_COLUMNS or not gram.summary.seen.size.n_sparse_entries
        reduced = reduce_if_clear(gram, l2) if is_hopeful else None
        if reduced is None:
            reduced = reduce_columns(rows, gram)
            reduced = _with_penalty(reduced, l2) if l2 else reduced
        coefs[reduced.kept] = solve_upper(reduced.factor, reduced.targets)
        coefs, leverage = least_norm(reduced, coefs), partial(_leverage, reduced)
        gained = np.vdot(reduced.targets, reduced.targets)
    summary = gram.summary
    expected = gram.target_means if gram.has_intercept else summary.means @ coefs
    loss = max(gram.target_squares - gained, 0.0) / 2 / summary.seen.weight
    return Solution(summary, coefs, expected, [loss]), leverage


def is_direct(size: Size, settings: Settings) -> bool:
    if size.n_columns <= ALWAYS_DIRECT or settings.is_positive:
        return True
    if size.n_dense == size.n_columns:
        return size.n_columns <= size.n_rows
    iterating = _LIKELY_PASSES[not settings.l2] * pass_cost(size, 1)
    return size.n_columns <= _MOST_DIRECT and gram_cost(size) <= max(iterating, factor_cost(1000))


def fit_least_squares(rows: Rows, settings: Settings) -> tuple[Solution, Leverage | None]:
    seen = glance(rows)
    if settings.learning_rate and settings.is_positive:
        raise InputError("positive=True needs solver='auto'.")
    if not settings.learning_rate and is_direct(seen.size, settings):
        if refined := solve_by_refinement(rows, seen, settings):
            return refined[0], partial(_leverage, refined[1])
        return _solve_directly(rows, measure_gram(rows, seen, settings.has_intercept), settings)
    problem = Problem(rows, summarise(rows, seen), settings, is_log_loss=False)
    if settings.learning_rate:
        return descend(problem, problem.start()), None
    if seen.size.n_dense == seen.size.n_columns:
        return solve_by_rows(problem), None
    return conjugate_gradients(problem), None


def refit_by_target(
    rows: Rows, settings: Settings, penalties: list[float], first: Solution
) -> Solution:
    """Give each target its own penalty. `first` had the first for all, and keeps its losses."""
    if len(penalties) != len(first.expected):
        raise InputError(f"alpha has {len(penalties)} values for {len(first.expected)} target(s).")
    for l2 in set(penalties) - {settings.l2}:
        other, _ = fit_least_squares(rows, replace(settings, l2=l2))
        own = np.equal(penalties, l2)
        first.coefs[:, own], first.expected[own] = other.coefs[:, own], other.expected[own]
        first = replace(first, complaint=first.complaint or other.complaint)
    return first
