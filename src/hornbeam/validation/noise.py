"""How large a row's error is likely to be: a product of step functions of a few columns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema

Floats = NDArray[np.float64]
Bins = NDArray[np.uint8]

PREDICTION = -1  # stands among the columns for the prediction itself
N_EDGES = 32  # the last is always infinite, so NaN, which sorts after it, has a bin of its own
_N_CANDIDATES = 16
_MAX_SPARSE_COLUMNS = 200
_MAX_STEPS = 16
_LARGE = 2.2  # times the median: where errors begin to count as large
_LARGE_SHARE = 0.2  # an interval's end lies among the large errors, so they are what is modelled
_STRIDE = 2.0  # about how far the logarithm of the size must move to change that share by 1


@dataclass(frozen=True)
class Noise:
    columns: NDArray[np.int64]
    edges: Floats  # (n_columns, N_EDGES)
    effects: Floats  # (n_columns, N_EDGES + 1), on the logarithm of the size

    def sizes(self, predicted: Floats, matrix: Matrix) -> Floats:
        logs = np.zeros(len(predicted))
        for column, edges, effects in zip(self.columns, self.edges, self.effects, strict=True):
            logs += effects[np.searchsorted(edges, _values(column, predicted, matrix))]
        return np.exp(logs)


def _values(column: int, predicted: Floats, matrix: Matrix) -> NDArray[np.floating]:
    return predicted if column == PREDICTION else matrix.column(column)


def _edges(values: NDArray[np.floating], is_category: bool) -> Floats:
    """Around each of the commonest levels, or at quantiles: the more rows, the more steps."""
    present = np.sort(values[np.isfinite(values)]).astype(np.float64)
    if is_category:
        codes, counts = np.unique(present, return_counts=True)
        commonest = codes[np.argsort(-counts, kind="stable")[: N_EDGES // 2 - 1]]
        edges = np.union1d(commonest - 0.5, commonest + 0.5)
    else:
        n_bins = min(int(np.cbrt(len(present))), N_EDGES)
        edges = np.unique(present[len(present) * np.arange(1, n_bins) // max(n_bins, 1)])
        if len(edges) == 1 and edges[0] == present[-1]:  # the top value fills most rows
            edges = np.nextafter(edges, -np.inf)
    return np.append(edges, np.full(N_EDGES - len(edges), np.inf))


def _bin_effects(bins: Bins, surprises: Floats, weights: Floats) -> tuple[float, Floats]:
    """How much the bins' means differ beyond chance, and those means, shrunk to match.

    The surprises have mean 0 and variance 1, so chance gives each bin's weight·mean² about 1.
    """
    totals = np.bincount(bins, weights, N_EDGES + 1)
    sums = np.bincount(bins, weights * surprises, N_EDGES + 1)
    is_used = totals > 0
    freedom = np.count_nonzero(is_used) - 1
    excess = np.sum(sums[is_used] ** 2 / totals[is_used]) - freedom
    evidence = excess - 3 * np.sqrt(2 * freedom) - 1  # three deviations of χ²
    return evidence, sums / (totals + totals.sum() / max(excess, 1e-9))


def _largeness(errors: Floats) -> Floats:
    """From 0 to 1, smoothly. It is bounded, so a wild error counts no more than a large one."""
    return 1 - 1 / (1 + np.minimum(errors / _LARGE, 1e3) ** 4)


def _fit_effects(bins: Bins, errors: Floats, weights: Floats) -> Floats:
    """Again and again, correct the sizes along the column that tells most about what is left."""
    effects, logs = np.zeros((len(bins), N_EDGES + 1)), np.zeros(len(errors))
    weights = weights * weights.sum() / (weights @ weights)  # now they count effective rows
    candidates = np.arange(len(bins))
    for _ in range(_MAX_STEPS):
        surprises = _largeness(errors / np.exp(logs)) - _LARGE_SHARE
        centre = np.average(surprises, weights=weights)
        spread = np.sqrt(np.average((surprises - centre) ** 2, weights=weights))
        if spread < 1e-9:
            break
        surprises = (surprises - centre) / spread
        found = [_bin_effects(bins[each], surprises, weights) for each in candidates]
        order = np.argsort([-evidence for evidence, _ in found], kind="stable")
        (evidence, means), best = found[order[0]], candidates[order[0]]
        if evidence <= 0:
            break
        effects[best] += _STRIDE * spread * means
        logs += centre + _STRIDE * spread * means[bins[best]]
        candidates = candidates[order[:_N_CANDIDATES]]
    return effects


def fit_noise(
    schema: Schema,
    matrix: Matrix,
    predicted: Floats,
    errors: Floats,
    weights: Floats,
    folds: NDArray[np.intp],
) -> tuple[Noise, Floats]:
    """The mean of the folds' models, and each row's size by the model that did not see it."""
    columns = np.append(PREDICTION, matrix.fullest_columns(_MAX_SPARSE_COLUMNS))
    edges = np.empty((len(columns), N_EDGES))
    bins = np.empty((len(columns), len(errors)), np.uint8)
    for place, column in enumerate(columns.tolist()):
        values = _values(column, predicted, matrix)
        is_category = column != PREDICTION and schema.fields[column].kind is Kind.CATEGORY
        edges[place] = _edges(values, is_category)
        bins[place] = np.searchsorted(edges[place], values)

    errors = errors / (np.median(errors) or errors.mean() or 1)
    fitted, logs = [], np.zeros(len(errors))
    for fold in np.unique(folds):
        seen = folds != fold
        effects = np.zeros((len(columns), N_EDGES + 1))
        if seen.any():
            effects = _fit_effects(bins[:, seen], errors[seen], weights[seen])
        for place in np.flatnonzero(effects.any(axis=1)).tolist():
            logs[~seen] += effects[place, bins[place, ~seen]]
        fitted.append(effects)
    effects = np.mean(fitted, axis=0)
    used = effects.any(axis=1)
    return Noise(columns[used], edges[used], effects[used]), np.exp(logs)
