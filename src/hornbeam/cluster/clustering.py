"""A fitted clustering, and its saved form. It needs no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import Labels, Ruler, label_rows
from hornbeam.cluster.shards import DenseShard, Grid, Points
from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.schema import Schema
from hornbeam.runtime.staffing import team_for
from hornbeam.runtime.team import Team
from hornbeam.store.arrays import Arrays, require, take_finite
from hornbeam.store.file import Header
from hornbeam.store.schema import encoding_from_parts, encoding_to_parts

NAME = "KMeans"
_FEW_STEPS = 500_000  # take less time in float64 than it takes to set up a shard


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

    @cached_property
    def _grid(self) -> Grid:
        return Grid.around(self.centres)

    @cached_property
    def _rulers(self) -> dict[int, Ruler]:
        return {}

    def _ruler(self, design: Design) -> Ruler:
        if design.n_dense not in self._rulers:
            self._rulers[design.n_dense] = Ruler(self.centres, design.n_dense)
        return self._rulers[design.n_dense]

    def _team(self, design: Design, n_jobs: int | None) -> Team:
        return team_for(n_jobs, (design.n_entries + 8 * design.n_rows) * (1 + self.n_outputs / 20))

    def _nearest(self, design: Design, team: Team) -> Labels:
        n_steps = design.n_rows * (design.n_dense + 16) * self.n_outputs
        if design.sparse is not None or n_steps < _FEW_STEPS:
            return self._ruler(design).nearest(design, team)
        shard = DenseShard(Points(design, None, self._grid), self.n_outputs, team)
        shard.assign(self.centres)
        return shard.labels

    def labels(self, X: Any, n_jobs: int | None) -> Labels:
        if (row := self.encoding.encode_row(X)) is not None:
            label_rows(row, self.centres, labels := np.empty(1, np.int32))
            return labels

        def fill(rows: Design, out: Labels, team: Team) -> None:
            out[:] = self._nearest(self.encoding.finish(rows), team)

        design = self.encoding.arrange(X, NAME)
        labels = np.empty(design.n_rows, np.int32)
        with self._team(design, n_jobs) as team:
            self.encoding.by_blocks(fill, design, labels, team)
        return labels

    def squared_errors(self, X: Any, n_jobs: int | None) -> Floats:
        """From each row to its nearest centre."""
        design = self.encoding.encode(X, NAME)
        with self._team(design, n_jobs) as team:
            return self._ruler(design).to_own(design, self._nearest(design, team), team)

    def transform(self, X: Any, n_jobs: int | None) -> NDArray[np.floating]:
        design = self.encoding.encode(X, NAME)
        with team_for(n_jobs, design.n_entries * self.n_outputs / 4) as team:
            squares = self._ruler(design).to_each(design, team)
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
