"""A fitted clustering, and its saved form. It needs no scikit-learn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import Labels, squared_distances
from hornbeam.cluster.shards import Grid, Points, Shard, new_shard
from hornbeam.data.design import Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.schema import Schema
from hornbeam.runtime.staffing import team_for
from hornbeam.store.arrays import Arrays, require, take_finite
from hornbeam.store.file import Header
from hornbeam.store.schema import encoding_from_parts, encoding_to_parts

NAME = "KMeans"


@dataclass(frozen=True)
class Clustering:
    encoding: Encoding
    centres: Floats  # (k, n_encoded), in the model's units
    inertia: float
    n_iter: int
    inertia_curve: Floats  # for k = 1, 2…; empty unless k was chosen

    @property
    def schema(self) -> Schema:
        return self.encoding.schema

    @property
    def n_outputs(self) -> int:
        return len(self.centres)

    @contextmanager
    def _assigned(self, X: Any, n_jobs: int | None) -> Iterator[Shard]:
        design, k = self.encoding.encode(X, NAME), len(self.centres)
        with team_for(n_jobs, design.n_entries * (1 + k / 50)) as team:
            shard = new_shard(Points(design, None, Grid.around(self.centres)), k, team)
            shard.assign(self.centres)
            yield shard

    def labels(self, X: Any, n_jobs: int | None) -> Labels:
        with self._assigned(X, n_jobs) as shard:
            return shard.labels

    def squared_errors(self, X: Any, n_jobs: int | None) -> Floats:
        """From each row to its nearest centre."""
        with self._assigned(X, n_jobs) as shard:
            return shard.squared_errors(self.centres)

    def transform(self, X: Any, n_jobs: int | None) -> NDArray[np.floating]:
        design = self.encoding.encode(X, NAME)
        with team_for(n_jobs, design.n_entries * len(self.centres) / 4) as team:
            squares = squared_distances(design, self.centres, team)
        return np.sqrt(squares, out=squares).astype(design.dtype, copy=False)

    def to_parts(self) -> tuple[Header, Arrays]:
        header, arrays = encoding_to_parts(self.encoding)
        header |= {"class": NAME, "inertia": self.inertia, "n_iter": self.n_iter}
        return header, arrays | {"centres": self.centres, "inertia_curve": self.inertia_curve}

    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays) -> Self:
        encoding = encoding_from_parts(header, arrays)
        centres = take_finite(arrays, "centres", None, len(encoding.scales))
        require(len(centres) > 0, "centres")
        curve = take_finite(arrays, "inertia_curve", None)
        return cls(encoding, centres, float(header["inertia"]), int(header["n_iter"]), curve)
