"""A regression's targets, as a network can learn them: near 0, with a spread of 1.

A few targets far from the rest would set that spread, and leave the rest too close to tell apart.
Then the far ones are drawn in. What was cut from them is added back at the end, as its mean among
the rows with like scores, so predictions are still means.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression

from hornbeam.model.mixture.readout import Floats, Readout

_FAR = 10  # targets are drawn in if their spread is so many times the reach of the nearest 90%
_KNEE = 2  # in reaches: nearer targets stay as they are, and further ones grow as a logarithm


@dataclass(frozen=True)
class Standardised:
    targets: Floats
    readout: Readout
    cut: Floats | None = None  # from each of `targets`


def standardise(targets: Floats, weights: Floats) -> Standardised:
    median = float(np.median(targets))
    offsets, unit = targets - median, float(np.abs(targets - median).max())
    if not unit:
        return Standardised(offsets, Readout(median, 0.0))
    given = drawn = offsets / unit  # so that no square leaves the range of floats
    sizes = np.abs(given)
    reach = np.quantile(sizes[sizes > 0], 0.9, method="lower")
    if given.std() > _FAR * reach:
        knee = _KNEE * reach
        drawn = np.sign(given) * np.minimum(sizes, knee * (1 + np.log(np.maximum(sizes / knee, 1))))
    mean = np.average(drawn, weights=weights)
    spread = np.sqrt(np.average((drawn - mean) ** 2, weights=weights))
    readout = Readout(float(median + unit * mean), float(unit * spread))
    cut = None if drawn is given else (given - drawn) / spread
    return Standardised((drawn - mean) / spread, readout, cut)


def with_cuts_restored(readout: Readout, scores: Floats, cut: Floats, weights: Floats) -> Readout:
    """The mean of what was cut, as a step function that rises with the score."""
    distinct, groups = np.unique(scores, return_inverse=True)
    totals = np.bincount(groups, weights)
    steps = isotonic_regression(np.bincount(groups, weights * cut) / totals, weights=totals)
    starts = steps.blocks[:-1]
    thresholds = (distinct[starts[1:] - 1] + distinct[starts[1:]]) / 2
    return replace(readout, thresholds=thresholds, additions=steps.x[starts])
