"""Fitted principal components, and their saved form. They need no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.moments import Moments
from hornbeam.data.schema import Schema
from hornbeam.errors import InputError
from hornbeam.runtime.blas import one_blas_thread
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.staffing import team_for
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

    @cached_property
    def _axes(self) -> Floats:
        spreads = np.where(self._spreads > 0, self._spreads, np.inf)
        return np.ascontiguousarray(self.components.T / spreads)

    def transform(self, X: Any, n_jobs: int | None = None) -> NDArray[np.floating]:
        design = self.encoding.arrange(X, NAME)
        blocks = spans(design.n_rows, max(_BLOCK_CELLS // (design.n_dense + 1), 256))
        if len(blocks) <= 1 or design.sparse is not None:
            return self._project(self.encoding.finish(design)).astype(design.dtype, copy=False)
        scores = np.empty((design.n_rows, self.n_outputs), design.dtype)

        def fill(span: tuple[int, int], _: int) -> None:
            scores[slice(*span)] = self._project(self.encoding.finish(design.take(slice(*span))))

        try:
            with team_for(n_jobs, 2 * design.n_entries) as team, one_blas_thread():
                team.map(fill, blocks)
        except InputError:
            self.encoding.finish(design)  # for the same error, but counted over all the rows
            raise
        return scores

    def _project(self, design: Design) -> NDArray[np.floating]:
        dense, n_dense, axes = design.dense, design.n_dense, self._axes
        mean = self.encoding.means / self.encoding.scales
        shift = mean[:n_dense].astype(dense.dtype)
        scores = (dense - shift) @ axes[:n_dense].astype(dense.dtype, copy=False)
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
