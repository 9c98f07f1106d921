"""Held-out predictions about as good as the final model's, for its intervals.

A booster in the race takes large steps, so its errors overstate those of the slow refit. A blend
of all of them averages that noise away, as small steps do.
"""

import numpy as np
from scipy.optimize import nnls

from hornbeam.losses.evaluation import Floats

MIN_ROWS = 200  # on fewer, the shares would be fitted to these very rows


def blend(predictions: Floats, targets: Floats, weights: Floats, start: Floats) -> Floats:
    """The least-squares mix, with no negative share, of what each booster added to `start`."""
    added, roots = predictions - start, np.sqrt(weights)
    unit = np.abs(targets - start).max() or 1.0
    shares, _ = nnls((added * roots).T / unit, (targets - start) * roots / unit)
    return start + shares @ added
