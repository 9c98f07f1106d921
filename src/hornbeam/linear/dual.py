"""Dense tables with more columns than rows. The shortest coefficients are a mix of the rows."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.linalg import svd
from scipy.linalg.lapack import dpotrf, dpotrs

from hornbeam.data.design import Design, Floats
from hornbeam.linear.collinear import solve_upper
from hornbeam.linear.problem import Problem, Solution
from hornbeam.linear.shard import Shard
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team

_CLEAR = 1e-8  # of a row's squares, left over by the rows before it
_EXACT = 1e-14  # a singular value under this share of the largest is rounding
_FAR = 1e4  # variances: so large a squared mean has a rounding error that matters


def _centred(shard: Shard, origin: Floats) -> tuple[Floats, Floats, Floats]:
    weights = np.ones(shard.design.n_rows) if shard.weights is None else shard.weights
    return shard.design.dense - origin, shard.targets, weights


def _gather(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """All the rows, centred if there is an intercept, with their targets and weights."""
    summary, size, has_intercept = problem.summary, problem.size, problem.settings.has_intercept
    require_memory(8 * size.n_rows * (3 * size.n_columns + 3 * size.n_rows), "This linear model")
    parts = problem.rows.each(_centred, summary.means * has_intercept)
    table, targets, weights = (
        parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    )
    if has_intercept and (summary.means**2 > _FAR * summary.variances).any():
        table -= weights @ table / problem.weight
    return table, targets, weights


def _factor_rows(problem: Problem, table: Floats, constant: Floats, l2: float) -> Floats | None:
    """Cholesky's factor of XXᵀ + l2, or None if that has too few digits left.

    Centred rows are never independent, so X gains a `constant` column, which the intercept undoes.
    """
    team = problem.rows.team if isinstance(problem.rows, Shard) else Team(1)
    parts = np.array_split(table, team.size, axis=1)
    products = reduce(np.add, team.map(lambda part, _: part @ part.T, parts)).T
    products += products.trace() / len(table) ** 2 * constant[:, None] * constant
    products.flat[:: len(table) + 1] += l2
    squares = products.diagonal().copy()
    factor, failed = dpotrf(products, overwrite_a=True)
    return None if failed or (factor.diagonal() ** 2 <= _CLEAR * squares).any() else factor


def _thin_svd(table: Floats) -> tuple[Floats, Floats, Floats]:
    """`table = left * values @ right.T`, without the values that are only rounding."""
    right, values, left = svd(table.T, full_matrices=False)
    rank = np.count_nonzero(values > _EXACT * values[0])
    return left[:rank].T, values[:rank], right[:, :rank]


def solve_by_rows(problem: Problem) -> Solution:
    """Least squares."""
    (table, targets, weights), settings = _gather(problem), problem.settings
    roots, targets = np.sqrt(weights), targets.reshape(len(table), -1)
    means = np.average(targets, axis=0, weights=weights) * settings.has_intercept
    targets = (targets - means) * roots[:, None]
    if (roots != 1).any():
        table *= roots[:, None]
    factor = _factor_rows(problem, table, roots * settings.has_intercept, settings.l2)
    if factor is not None:
        mix = dpotrs(factor, targets)[0]
        coefs, errors = table.T @ mix, settings.l2 * mix
    else:
        left, values, right = _thin_svd(table)
        coefs = right @ ((values / (values**2 + settings.l2))[:, None] * (left.T @ targets))
        errors = targets - table @ coefs
    loss = (np.vdot(errors, errors) + settings.l2 * np.vdot(coefs, coefs)) / 2 / problem.weight
    expected = means if settings.has_intercept else problem.summary.means @ coefs
    return Solution(problem.summary, coefs, expected, [float(loss)])


def in_row_space(problem: Problem) -> tuple[Shard, Callable[[Floats], Floats]]:
    """The rows, turned so that they need only as many columns; and how to turn coefficients back.

    A turn changes neither the scores nor the L2 penalty.
    """
    table, targets, weights = _gather(problem)
    constant = np.full(len(table), float(problem.settings.has_intercept))
    factor = _factor_rows(problem, table, constant, 0.0)
    if factor is not None:
        turned = Shard(Design(factor.T), targets, weights, Team(1))
        return turned, lambda coefs: table.T @ solve_upper(factor, coefs)
    left, values, right = _thin_svd(table)
    return Shard(Design(left * values), targets, weights, Team(1)), right.__matmul__
