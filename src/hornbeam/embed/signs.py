"""An eigenvector's sign is arbitrary, so fix it."""

import numpy as np

from hornbeam.data.design import Floats

_TIE = 1 - 1e-9  # two standardised columns have equal weights, and rounding must not choose


def with_fixed_signs(vectors: Floats) -> Floats:
    """Each row, negated if need be so that its largest entry is positive."""
    sizes = np.abs(vectors)
    largest = (sizes >= _TIE * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return vectors * np.where(vectors[np.arange(len(vectors)), largest] < 0, -1.0, 1.0)[:, None]
