"""How far a score might lie from the one that endless new rows would give.

Each score is, to first order, its true value plus one term for each row: that row's influence.
Rows of one unit, such as a customer's, err together, so their terms are summed before squaring.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from hornbeam.validation.findings import Estimate, Floats, Rows

CONFIDENCE = 0.95
ROUNDING = 1e-12
UNDEFINED = Estimate(math.nan, math.nan)


def count_in_effect(units: Rows) -> float:
    """The number of units of equal size that would tell as much as these."""
    sizes = np.bincount(units).astype(np.float64)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def margin_of(influence: Floats, units: Rows) -> float:
    if not np.ptp(units):
        return math.nan
    freedom = max(count_in_effect(units) - 1, 1)
    error = np.hypot.reduce(np.bincount(units, influence)) * math.sqrt(1 + 1 / freedom)
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * error)


def ratio_of(tops: Floats, bottoms: Floats, units: Rows) -> Estimate:
    """The sum of `tops` over the sum of `bottoms`."""
    if not (total := bottoms.sum()):
        return UNDEFINED
    ratio = tops.sum() / total
    return Estimate(float(ratio), margin_of((tops - ratio * bottoms) / total, units))


def mean_of(values: NDArray[Any], weights: Floats, units: Rows) -> Estimate:
    return ratio_of(values * weights, weights, units)


def root_of(square: Estimate) -> Estimate:
    root = math.sqrt(square.value)
    return Estimate(root, square.margin / (2 * root) if root else square.margin)


def share_of(is_hit: NDArray[np.bool_], weights: Floats, units: Rows) -> Estimate:
    is_tried = weights > 0
    share = mean_of(is_hit[is_tried], weights[is_tried], units[is_tried])
    return as_share(share, units[is_tried])


def as_share(found: Estimate, units: Rows) -> Estimate:
    """A margin that suits a share, where the rows are too few for their spread to give one.

    Three hits in three tries have no spread, and yet prove little. Nor can a share be further off
    than the further end of its range.
    """
    if min(found.value, 1 - found.value) < ROUNDING:
        return Estimate(found.value, 1 - (1 - CONFIDENCE) ** (1 / count_in_effect(units)))
    return Estimate(found.value, min(found.margin, max(found.value, 1 - found.value)))
