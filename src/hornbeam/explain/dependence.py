"""Partial dependence: the mean prediction when one column is given each of some values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.explain.probing import predictions, with_column
from hornbeam.explain.rows import Floats, weighted_sample
from hornbeam.model.model import Model
from hornbeam.runtime.blocks import spans

_TAIL = 0.01  # of the rows at each end, which would stretch the grid and tell little
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Dependence:
    """A prediction is in the target's units, or is a probability for each of `classes`."""

    name: str
    kind: Kind
    values: NDArray[Any]  # ascending numbers, booleans or UTC dates; or levels, commonest first
    average: Floats  # (n_values,), or (n_values, n_classes)
    shares: Floats  # of the rows: those at each level, or nearest to each other kind of value
    missing: Floats | None  # the average with the cell left empty, if any row's is
    missing_share: float
    classes: NDArray[Any] | None


def _commonest_levels(codes: Floats, weights: Floats, most: int) -> tuple[Floats, Floats]:
    is_level = codes >= 0
    shares = np.bincount(codes[is_level].astype(np.intp), weights[is_level])
    chosen = np.argsort(-shares, kind="stable")[: min(most, np.count_nonzero(shares))]
    return chosen.astype(np.float64), shares[chosen].astype(np.float64)


def _spread_numbers(values: Floats, weights: Floats, most: int) -> tuple[Floats, Floats]:
    """Values that rows have: all of them, or else at even steps of rank."""
    is_finite = np.isfinite(values)
    grid, places = np.unique(values[is_finite], return_inverse=True)
    shares = np.bincount(places, weights[is_finite]).astype(np.float64)
    if len(grid) <= most:
        return grid, shares
    # A value that most rows have, such as 0, takes only one step.
    reached = np.cumsum(np.minimum(shares, shares[shares < shares.max()].sum() / most or 1))
    levels = np.linspace(_TAIL, 1 - _TAIL, most) * reached[-1]
    chosen = np.unique(grid[np.searchsorted(reached, levels)])
    nearest = np.searchsorted(chosen[:-1] / 2 + chosen[1:] / 2, grid)
    return chosen, np.bincount(nearest, shares).astype(np.float64)


def _in_users_terms(field: Field, encoded: Floats) -> NDArray[Any]:
    """Cells that are present and known, as the user would have given them."""
    if field.kind is Kind.CATEGORY:
        return np.array([field.levels[int(code)] for code in encoded.tolist()], dtype=object)
    if field.kind is Kind.DATE:
        return np.rint(encoded * 1000).astype(np.int64).view("datetime64[ms]")
    is_truth = field.kind is Kind.BOOLEAN and np.isin(encoded, (0, 1)).all()
    return encoded.astype(np.bool_) if is_truth else encoded


def partial_dependence(
    model: Model[Any],
    matrix: Matrix,
    column: int,
    weights: Floats | None = None,
    *,
    n_values: int = 25,  # at most
    max_rows: int | None = 1_000,  # to average over; the values are chosen from all
    seed: int = 0,
    n_jobs: int | None = None,
) -> Dependence:
    field, rng = model.schema.fields[column], np.random.default_rng(seed)
    rows, row_shares = weighted_sample(matrix.n_rows, weights, None, rng)
    cells = matrix.column(column)[rows].astype(np.float64)
    choose = _commonest_levels if field.kind is Kind.CATEGORY else _spread_numbers
    grid, shares = choose(cells, row_shares, n_values)
    missing_share = float(row_shares[np.isnan(cells)].sum())
    tried = np.append(grid, np.nan) if missing_share else grid

    rows, row_shares = weighted_sample(matrix.n_rows, weights, max_rows, rng)
    average = np.empty(len(tried) if model.classes is None else (len(tried), len(model.classes)))
    width = matrix.n_columns + model.n_outputs
    for start, stop in spans(len(tried), max(1, _BATCH_CELLS // (len(rows) * width))):
        copies = matrix.take(np.tile(rows, stop - start))
        copies = with_column(copies, column, tried[start:stop].repeat(len(rows)))
        predicted = predictions(model, model.scores(copies, None, n_jobs))
        by_value = predicted.reshape(stop - start, len(rows), *average.shape[1:])
        average[start:stop] = np.einsum("r,vr...->v...", row_shares, by_value)
    return Dependence(
        field.name,
        field.kind,
        _in_users_terms(field, grid),
        average[: len(grid)],
        shares,
        average[-1] if missing_share else None,
        missing_share,
        model.classes,
    )
