"""Products with a centred table. The mean is taken off afterwards, so sparse stays sparse."""

from typing import Any

import numpy as np

from hornbeam.data.design import Design, Floats
from hornbeam.data.products import times, transposed_times
from hornbeam.runtime.team import Team

_FAR = 10  # spreads: so large a mean would cost a product too many digits


class Centred:
    """The matrix √w(x − mean) / unit. The unit makes its length 1, so no product can overflow.

    `spread` is the rows' root mean square distance from their mean.
    """

    def __init__(
        self, design: Design, weights: Floats | None, mean: Floats, spread: float, team: Team
    ) -> None:
        if mean @ mean > (_FAR * spread) ** 2:
            shift = mean[: design.n_dense].astype(design.dtype)
            design = Design(design.dense - shift, design.sparse)
            mean = mean - np.pad(shift, (0, len(mean) - len(shift)))
        self.unit = spread * np.sqrt(design.n_rows if weights is None else weights.sum()) or 1.0
        self._roots = (1.0 if weights is None else np.sqrt(weights)[:, None]) / self.unit
        self._design, self._mean, self._team = design, mean, team

    def scores(self, vectors: Floats) -> Floats:
        """(x − mean) · each column of `vectors`, with no weight and no unit."""
        return times(self._design, vectors, self._team) - self._mean @ vectors

    def times(self, vectors: Floats) -> Floats:
        return self.scores(vectors) * self._roots

    def transposed_times(self, vectors: Floats) -> Floats:
        vectors = vectors * self._roots
        product = transposed_times(self._design, vectors, self._team)
        product -= np.outer(self._mean, vectors.sum(axis=0))
        return product


def orthonormal(vectors: Floats) -> tuple[Any, Any]:
    """Rows Q and a matrix R with `vectors = R @ Q`, by Cholesky's method where that is safe."""
    try:
        factor = np.linalg.cholesky(vectors @ vectors.T)
        if factor.diagonal().min() > 1e-5 * np.abs(factor).max():
            return np.linalg.inv(factor) @ vectors, factor
    except np.linalg.LinAlgError:
        pass
    columns, factor = np.linalg.qr(vectors.T)
    return columns.T, factor.T
