"""A fitted eigenmap, and its saved form. It needs no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.schema import Schema
from hornbeam.embed.eigenmap.placement import Places
from hornbeam.embed.neighbours.duplicates import Fingerprints, fingerprints
from hornbeam.embed.neighbours.index import Index, nearest_by_every_distance
from hornbeam.errors import InputError
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.staffing import team_for
from hornbeam.store.arrays import Arrays, require, take_array, take_finite, under, within
from hornbeam.store.design import design_from_arrays, design_to_arrays
from hornbeam.store.file import Header
from hornbeam.store.schema import encoding_from_parts, encoding_to_parts

NAME = "SpectralEmbedding"
_BLOCK_CELLS = 1 << 20
_ROWS_WORTH_AN_INDEX = 32  # to build one takes about as long as to measure so many rows plainly


@dataclass(frozen=True)
class Eigenmap:
    encoding: Encoding
    nodes: Design | None  # the distinct training rows, encoded; None if the graph was given
    marks: Fingerprints  # of each node's row
    places: Places
    node_of_row: NDArray[np.int64]
    n_neighbours: int
    sigma: float | None  # None if all neighbours weigh the same

    @property
    def schema(self) -> Schema:
        return self.encoding.schema

    @property
    def n_outputs(self) -> int:
        return self.places.points.shape[1]

    @cached_property
    def _by_mark(self) -> NDArray[np.intp]:
        return np.argsort(self.marks, kind="stable")

    @cached_property
    def _index(self) -> Index:
        assert self.nodes is not None
        return Index.of(self.nodes)

    @cached_property
    def _rows_placed(self) -> list[int]:
        return [0]

    def transform(self, X: Any, n_jobs: int | None) -> Floats:
        design = self.encoding.encode(X, NAME)
        marks = fingerprints(design)
        ranks = self.marks.searchsorted(marks, sorter=self._by_mark)
        nodes = self._by_mark.take(ranks, mode="clip")
        points, new = self.places.points[nodes], np.flatnonzero(self.marks[nodes] != marks)
        if len(new):
            rows, known = design.take(new), self.nodes
            points[new] = (
                self._by_neighbours(known, rows, n_jobs) if known else self._by_affinity(rows)
            )
        return points

    def _by_neighbours(self, nodes: Design, rows: Design, n_jobs: int | None) -> Floats:
        with team_for(n_jobs, rows.n_rows * (2000 + nodes.n_entries / 100)) as team:
            rows = Design(rows.to_array()) if nodes.sparse is None else rows
            self._rows_placed[0] += rows.n_rows
            is_dense = rows.n_dense == nodes.n_dense > 0
            if is_dense and (
                nodes.sparse is not None or self._rows_placed[0] > _ROWS_WORTH_AN_INDEX
            ):
                neighbours, squares = self._index.nearest(rows, self.n_neighbours, team)
            else:
                neighbours, squares = nearest_by_every_distance(
                    nodes, rows, self.n_neighbours, team
                )
        # Only their ratios matter, and so those of a far row do not all round to 0.
        weights = np.exp((squares[:, :1] - squares) / (self.sigma or np.inf) ** 2)
        return self.places.of_new_nodes(neighbours, weights)

    def _by_affinity(self, rows: Design) -> Floats:
        points = np.empty((rows.n_rows, self.n_outputs))
        for start, stop in spans(rows.n_rows, _BLOCK_CELLS // rows.n_columns + 1):
            weights = rows.take(slice(start, stop)).to_array().astype(np.float64)
            if weights.min() < 0 or not weights.any(axis=1).all():
                raise InputError("A new row's affinities must be 0 or more, and not all 0.")
            neighbours = np.argsort(-weights, axis=1)[:, : np.count_nonzero(weights, axis=1).max()]
            points[start:stop] = self.places.of_new_nodes(
                neighbours, np.take_along_axis(weights, neighbours, axis=1)
            )
        return points

    def to_parts(self) -> tuple[Header, Arrays]:
        header, arrays = encoding_to_parts(self.encoding)
        header |= {"class": NAME, "n_neighbours": self.n_neighbours, "sigma": self.sigma}
        arrays |= {"marks": self.marks, "node_of_row": self.node_of_row, **self.places._asdict()}
        return header, arrays | (under("nodes", design_to_arrays(self.nodes)) if self.nodes else {})

    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays) -> Self:
        encoding = encoding_from_parts(header, arrays)
        points = take_finite(arrays, "points", None, None)
        n_nodes, n_outputs = points.shape
        n_pieces, n_columns = len(arrays["centres"]), len(encoding.scales)
        pieces = take_array(arrays, "pieces", np.int32, n_nodes)
        require((pieces >= 0) & (pieces < n_pieces), "pieces")
        by_piece = [take_finite(arrays, name, n_pieces, n_outputs) for name in Places._fields[2:]]
        node_of_row = take_array(arrays, "node_of_row", np.int64, None)
        require((node_of_row >= 0) & (node_of_row < n_nodes), "node_of_row")
        stored, count, sigma = within("nodes", arrays), int(header["n_neighbours"]), header["sigma"]
        nodes = design_from_arrays(stored, n_nodes, encoding.layout) if stored else None
        require(n_outputs > 0 and 0 < count <= n_nodes and (nodes or n_columns == n_nodes), "sizes")
        require(sigma is None or 0 < sigma < np.inf, "sigma")
        marks = take_array(arrays, "marks", np.int64, n_nodes)
        return cls(
            encoding, nodes, marks, Places(points, pieces, *by_piece), node_of_row, count, sigma
        )
