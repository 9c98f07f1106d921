"""Which columns are independent, and how the others follow from them.

Cholesky's method with pivots tells from XᵀX, but squaring has cost half of the digits: it cannot
tell a column that follows exactly, as a category's last level does, from one that nearly does, as
an end time follows a start time. A few rows can. If one only nearly follows, QR reads every row.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr
from scipy.linalg.lapack import dpocon, dpotrf, dpstrf, dtrtrs

from hornbeam.data.design import Floats
from hornbeam.linear.gram import Gram
from hornbeam.linear.shard import Rows, Shard
from hornbeam.linear.summary import ROUNDING
from hornbeam.runtime.blocks import spans

# Shares of a column's variance that the other columns leave unexplained:
_CLEAR = 1e-8  # with so much, XᵀX still gives half of the digits
_UNSEEN = 1e-12  # XᵀX rounds by up to so much
_EXACT = 1e-20  # this is none

_WELL_CONDITIONED = 1e-10  # about the least eigenvalue; coefficients then keep six digits
_SINGLE_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_WITNESS_ROWS = 64
_QR_CELLS = 1 << 17


@dataclass(frozen=True)
class Reduced:
    """The problem ‖factor @ u − targets‖² for the kept columns, in the user's units."""

    kept: NDArray[np.intp]
    following: NDArray[np.intp]  # constant columns are in neither list
    recipes: Floats  # X[:, following] = X[:, kept] @ recipes
    factor: Floats  # upper triangular
    targets: Floats

    @cached_property
    def idle(self) -> Floats:
        """Orthonormal changes of the coefficients, `following` then `kept`, that move no score."""
        return qr(np.vstack([np.eye(len(self.following)), -self.recipes]), mode="economic")[0]


def solve_upper(factor: Floats, right: Floats, is_transposed: bool = False) -> Floats:
    return dtrtrs(factor, right, trans=is_transposed)[0] if right.size else right


def least_norm(reduced: Reduced, coefs: Floats) -> Floats:
    """The shortest coefficients that give the same scores as these."""
    if not len(reduced.following):
        return coefs
    order, shortest = np.append(reduced.following, reduced.kept), coefs.copy()
    shortest[order] -= reduced.idle @ (reduced.idle.T @ coefs[order])
    return shortest


def _unit_diagonal(gram: Gram, l2: float) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """XᵀX + l2 for columns of length 1, those lengths, and which columns vary.

    One that does not is made unrelated to the others.
    """
    is_varied = gram.summary.spreads(gram.has_intercept) > 0
    lengths = np.sqrt(np.where(is_varied, gram.columns.diagonal() + l2, 1))
    shrink = is_varied / lengths
    unit = gram.columns * shrink
    unit *= shrink[:, None]
    unit.flat[:: len(unit) + 1] = 1
    return unit.T, lengths, is_varied


def reduce_if_clear(gram: Gram, l2: float, least: float = _WELL_CONDITIONED) -> Reduced | None:
    """The usual case: with its penalty folded in, the problem is far from singular."""
    unit, lengths, is_varied = _unit_diagonal(gram, l2)
    factor, failed = dpotrf(unit, overwrite_a=True)
    if failed or not dpocon(factor, 1.0)[0] > least:
        return None
    factor *= lengths
    order, targets = np.arange(len(factor)), gram.targets * is_varied[:, None]
    return Reduced(order, order[:0], factor[:, :0], factor, solve_upper(factor, targets, True))


def _pivoted_cholesky(gram: Gram) -> tuple[NDArray[np.intp], Floats]:
    """The columns that vary, most independent first, and the rows of the factor for clear ones."""
    unit, lengths, is_varied = _unit_diagonal(gram, 0.0)
    if not is_varied.any():
        return np.empty(0, np.intp), np.empty((0, 0))
    unit.flat[:: len(unit) + 1] = is_varied
    factor, order, rank, _ = dpstrf(unit, tol=_CLEAR, overwrite_a=True)
    order = order.astype(np.intp) - 1
    factor *= lengths[order]
    return order[is_varied[order]], np.triu(factor[:rank])[:, is_varied[order]]


def _noise(gram: Gram) -> Floats:
    """How far rounding may have moved a cell of each column."""
    summary = gram.summary
    share = _SINGLE_ROUNDING if summary.seen.is_single else _EXACT**0.5 / 100
    return share * np.sqrt(summary.spreads(gram.has_intercept)) + ROUNDING * np.abs(summary.means)


def _split(gram: Gram, order: NDArray[np.intp], factor: Floats, targets: Floats) -> Reduced:
    rank = len(factor)
    kept, following = order[:rank], order[rank:]
    recipes = solve_upper(factor[:, :rank], factor[:, rank:])
    # A trace of rounding in a recipe would count for much, if its column's unit is small.
    sizes, noise = np.sqrt(gram.summary.spreads(gram.has_intercept)), _noise(gram)
    traces = np.maximum(_EXACT**0.5 * sizes[following], noise[following])
    recipes[np.abs(recipes) * sizes[kept, None] < traces] = 0
    return Reduced(kept, following, recipes, factor[:, :rank], targets)


def _witnesses(shard: Shard, origin: Floats) -> Floats:
    every = -(-shard.design.n_rows // _WITNESS_ROWS)
    return shard.design.take(slice(None, None, every)).to_array() - origin


def _follow_exactly(rows: Rows, gram: Gram, reduced: Reduced, explained: Floats) -> bool:
    kept, following, recipes = reduced.kept, reduced.following, reduced.recipes
    spreads, noise = gram.summary.spreads(gram.has_intercept), _noise(gram)
    sizes = np.sqrt(spreads[following]) + np.sqrt(spreads[kept]) @ np.abs(recipes)
    slack = noise[following] + noise[kept] @ np.abs(recipes)
    left = spreads[following] - explained / gram.summary.seen.weight
    if (left > _UNSEEN * sizes**2 + slack**2).any():
        return False
    few = np.vstack(rows.each(_witnesses, gram.summary.means * gram.has_intercept))
    errors = few[:, following] - few[:, kept] @ recipes
    return bool(((errors**2).mean(axis=0) <= _EXACT * sizes**2 + slack**2).all())


def _upper(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _triangle(shard: Shard, origin: Floats, target_means: Floats) -> Floats:
    """R of the QR decomposition of [1, X, y]. That of several R's stacked is that of all rows."""
    width = 1 + len(origin) + len(target_means)
    triangle = np.empty((0, width))
    for span in spans(shard.design.n_rows, max(_QR_CELLS // width, 4 * width)):
        part = shard.take(slice(*span))
        n_rows = part.design.n_rows
        targets = part.targets.reshape(n_rows, -1) - target_means
        block = np.hstack([np.ones((n_rows, 1)), part.design.to_array() - origin, targets])
        if part.weights is not None:
            block *= np.sqrt(part.weights)[:, None]
        triangle = _upper(np.vstack([triangle, block]))
    return triangle


def _reduce_by_qr(rows: Rows, gram: Gram, varied: NDArray[np.intp]) -> Reduced:
    summary, first = gram.summary, int(gram.has_intercept)
    triangles = rows.each(_triangle, summary.means * gram.has_intercept, gram.target_means)
    triangle = _upper(np.vstack(triangles)[:, 1 - first :])[first:, first:]
    noise = _noise(gram)[varied] * summary.seen.weight**0.5
    turn, factor, order = qr(triangle[:, varied] / noise, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(factor.diagonal()) > 2)
    targets = turn.T[:rank] @ triangle[:, len(summary.means) :]
    return _split(gram, varied[order], factor[:rank] * noise[order], targets)


def reduce_columns(rows: Rows, gram: Gram) -> Reduced:
    order, factor = _pivoted_cholesky(gram)
    rank = len(factor)
    targets = solve_upper(factor[:, :rank], gram.targets[order[:rank]], True)
    reduced = _split(gram, order, factor, targets)
    explained = (factor[:, rank:] ** 2).sum(axis=0)
    if rank == len(order) or _follow_exactly(rows, gram, reduced, explained):
        return reduced
    return _reduce_by_qr(rows, gram, order)
