"""Least squares with more columns than rows. The shortest coefficients are a mix of the rows."""

import numpy as np
from scipy.linalg import svd
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrf, dpotrs

from hornbeam.data.design import Floats
from hornbeam.linear.problem import Problem, Solution
from hornbeam.linear.shard import Shard
from hornbeam.runtime.memory import require_memory

_CLEAR = 1e-8  # of a row's squares, left over by the rows before it
_EXACT = 1e-14  # a singular value under this share of the largest is rounding


def _weighed(shard: Shard, origin: Floats, target_means: Floats) -> tuple[Floats, Floats, Floats]:
    n_rows = shard.design.n_rows
    table, targets = shard.design.dense - origin, shard.targets.reshape(n_rows, -1) - target_means
    if shard.weights is None:
        return table, targets, np.ones((n_rows, 1))
    roots = np.sqrt(shard.weights)[:, None]
    table *= roots
    return table, targets * roots, roots


def _by_cholesky(table: Floats, targets: Floats, idle: Floats, l2: float) -> Floats | None:
    """`idle` is the mix of centred rows that is 0. Left as it is, it makes XXᵀ singular."""
    products = dsyrk(1.0, table.T, trans=True)
    products += products.trace() / len(table) ** 2 * idle * idle.T
    products.flat[:: len(table) + 1] += l2
    squares = products.diagonal().copy()
    factor, failed = dpotrf(products, overwrite_a=True)
    if failed or (factor.diagonal() ** 2 <= _CLEAR * squares).any():
        return None
    return table.T @ dpotrs(factor, targets)[0]


def _by_svd(table: Floats, targets: Floats, l2: float) -> Floats:
    right, values, left = svd(table.T, full_matrices=False)
    rank = np.count_nonzero(values > _EXACT * values[0])
    factors = values[:rank] / (values[:rank] ** 2 + l2)
    return right[:, :rank] @ (factors[:, None] * (left[:rank] @ targets))


def solve_by_rows(problem: Problem) -> Solution:
    settings, summary, size = problem.settings, problem.summary, problem.size
    require_memory(8 * size.n_rows * (2 * size.n_columns + 3 * size.n_rows), "Least squares")
    target_means = problem.best_constant()[size.n_dense]
    parts = problem.rows.each(_weighed, summary.means * settings.has_intercept, target_means)
    table, targets, roots = (
        parts[0] if len(parts) == 1 else map(np.vstack, zip(*parts, strict=True))
    )
    if settings.has_intercept:  # the means were rounded
        shares = roots.T / problem.weight
        target_means = target_means + (shares @ targets)[0]
        if (summary.means**2 > 100 * summary.variances).any():
            table -= roots * (shares @ table)
    coefs = _by_cholesky(table, targets, roots * settings.has_intercept, settings.l2)
    coefs = _by_svd(table, targets, settings.l2) if coefs is None else coefs
    errors = table @ coefs - targets
    loss = (np.vdot(errors, errors) + settings.l2 * np.vdot(coefs, coefs)) / 2 / problem.weight
    expected = target_means if settings.has_intercept else summary.means @ coefs
    return Solution(summary, coefs, expected, [float(loss)])
