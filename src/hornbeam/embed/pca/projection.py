"""Fitted principal components, and their saved form. They need no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.moments import Moments
from hornbeam.data.schema import Schema
from hornbeam.runtime.blocks import spans
from hornbeam.store.arrays import Arrays, require, take_finite
from hornbeam.store.file import Header
from hornbeam.store.schema import encoding_from_parts, encoding_to_parts

NAME = "PCA"
_BLOCK_CELLS = 1 << 17  # are centred in cache, then multiplied


@dataclass(frozen=True)
class Projection:
    encoding: Encoding
    components: Floats  # (n_components, n_encoded), in the model's units
    variances: Floats
    total_variance: float
    n_rows: int
    is_whitened: bool
    moments: Moments | None = None  # with the whole scatter, in the user's units, to go on from

    @property
    def schema(self) -> Schema:
        return self.encoding.schema

    @property
    def n_outputs(self) -> int:
        return len(self.components)

    @cached_property
    def _spreads(self) -> Floats:
        return np.sqrt(self.variances) if self.is_whitened else np.ones(self.n_outputs)

    def transform(self, X: Any, n_jobs: int | None = None) -> NDArray[np.floating]:
        design = self.encoding.encode(X, NAME)
        dense, n_dense = design.dense, design.n_dense
        axes = self.components.T / np.where(self._spreads > 0, self._spreads, np.inf)
        mean = self.encoding.means / self.encoding.scales
        shift, dense_axes = mean[:n_dense].astype(dense.dtype), axes[:n_dense].astype(dense.dtype)
        scores = np.empty((design.n_rows, self.n_outputs), dense.dtype)
        for start, stop in spans(design.n_rows, max(_BLOCK_CELLS // (n_dense + 1), 256)):
            np.matmul(dense[start:stop] - shift, dense_axes, out=scores[start:stop])
        if design.sparse is not None:
            scores += design.sparse @ axes[n_dense:]
        mean[:n_dense] -= shift
        if mean.any():
            scores -= (mean @ axes).astype(scores.dtype)
        return scores

    def restore(self, scores: Floats) -> Floats:
        """The encoded columns, in the user's units."""
        return scores * self._spreads @ self.components * self.encoding.scales + self.encoding.means

    def to_parts(self) -> tuple[Header, Arrays]:
        header, arrays = encoding_to_parts(self.encoding)
        header |= {"class": NAME, "total_variance": self.total_variance}
        header |= {"n_rows": self.n_rows, "is_whitened": self.is_whitened}
        arrays |= {"components": self.components, "variances": self.variances}
        if self.moments:
            header["weight"], arrays["scatter"] = self.moments.weight, self.moments.scatter
        return header, arrays

    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays) -> Self:
        encoding, n_rows, moments = encoding_from_parts(header, arrays), int(header["n_rows"]), None
        n_columns, total = len(encoding.scales), float(header["total_variance"])
        components = take_finite(arrays, "components", None, n_columns)
        variances = take_finite(arrays, "variances", len(components))
        require(variances >= 0, "variances")
        require(len(components) > 0 and n_rows > 0 and 0 <= total < np.inf, "sizes")
        if "scatter" in arrays:
            scatter = take_finite(arrays, "scatter", n_columns, n_columns)
            moments = Moments(n_rows, float(header["weight"]), encoding.means, scatter)
            require(0 < moments.weight < np.inf, "weight")
        return cls(
            encoding, components, variances, total, n_rows, bool(header["is_whitened"]), moments
        )
