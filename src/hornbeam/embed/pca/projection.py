"""Fitted principal components, and their saved form. They need no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.moments import Moments
from hornbeam.data.products import sparse_times
from hornbeam.data.schema import Schema
from hornbeam.embed.pca.scoring import Plan, fill_scores, new_plan
from hornbeam.runtime.staffing import team_for
from hornbeam.runtime.team import Team
from hornbeam.store.arrays import Arrays, require, take_finite
from hornbeam.store.file import Header
from hornbeam.store.schema import encoding_from_parts, encoding_to_parts

NAME = "PCA"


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

    @cached_property
    def _plans(self) -> dict[tuple[int, np.dtype], Plan]:
        return {}

    def _plan(self, n_dense: int, dtype: np.dtype) -> Plan:
        if (n_dense, dtype) not in self._plans:
            parts = self.encoding.means, self.encoding.scales, self._axes
            means, scales, axes = (each[:n_dense] for each in parts)
            self._plans[n_dense, dtype] = new_plan(means, scales, axes, dtype)
        return self._plans[n_dense, dtype]

    def transform(self, X: Any, n_jobs: int | None = None) -> NDArray[np.floating]:
        design = self.encoding.arrange(X, NAME)
        scores = np.empty((design.n_rows, self.n_outputs), design.dtype)
        with team_for(n_jobs, design.n_entries * (1 + self.n_outputs / 16)) as team:
            self.encoding.by_blocks(self._project, design, scores, team)
        return scores

    def _project(self, design: Design, out: NDArray[np.floating], team: Team) -> None:
        """Dense columns are centred first. For sparse ones, the mean's score is taken off after."""
        encoding, rest = self.encoding, slice(design.n_dense, None)
        if not fill_scores(design.dense, self._plan(design.n_dense, design.dtype), out):
            encoding.layout.refuse_huge(design)
        if design.sparse is not None:
            axes, mean = self._axes[rest], encoding.means[rest] / encoding.scales[rest]
            out += sparse_times(encoding.finish(design), axes, team)
            out -= np.einsum("j,jk->k", mean, axes)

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
