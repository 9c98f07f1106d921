"""From a matrix to a mixture's inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.matrix import ALL, Matrix
from hornbeam.data.weaving import rows_per_block, weave
from hornbeam.model.mixture.codebook import NONE, Codebook, Floats, encode_cells, new_inputs
from hornbeam.model.mixture.networks import Indices, Inputs
from hornbeam.model.mixture.scattered import Entries, entries_of_row, entries_of_rows, join_entries
from hornbeam.runtime.blocks import spans


@dataclass(frozen=True)
class Encoder:
    """The codebook reads every column, unless the training table was a wide sparse matrix.

    Then most are *scattered*: each is a sparse input, so a row costs only what it holds.
    """

    feature_map: FeatureMap  # target statistics, which extend the matrix
    sources: Indices  # the columns of the extended matrix that are the codebook's cells
    book: Codebook
    n_booked: int  # the codebook's sparse inputs, which come first
    scattered: Indices
    scattered_scales: Floats

    @property
    def n_dense(self) -> int:
        return len(self.book.numbers)

    @property
    def n_sparse(self) -> int:
        return self.n_booked + len(self.scattered)

    def owners(self, n_columns: int) -> Indices:
        """Which of the user's columns each input comes from: dense inputs, then sparse ones."""
        book, statistics = self.book, [each.source for each in self.feature_map.statistics]
        columns = np.array([*range(n_columns), *statistics])[self.sources]
        numbers, categories = columns[book.numbers], columns[book.categories]
        booked = np.zeros(self.n_booked + 1, np.int64)  # NONE leads to the spare one
        booked[book.knot_inputs], booked[book.gap_inputs] = numbers[:, None], numbers
        levels = book.level_inputs[book.level_starts[0] : book.level_starts[-1]]
        booked[levels] = categories.repeat(np.diff(book.level_starts))
        return np.concatenate([numbers, booked[:-1], self.scattered])

    def new_inputs(self, n_rows: int) -> Inputs:
        """Room for what the codebook makes of so many rows."""
        dense = np.empty((n_rows, self.n_dense), np.float32)
        return new_inputs(dense, n_rows * self.book.most_entries)

    def inputs(self, matrix: Matrix, start: int, stop: int) -> Inputs:
        """Some rows of a matrix that the feature map has extended."""
        booked = self.new_inputs(stop - start)
        for first, last in spans(stop - start, rows_per_block(len(self.sources))):
            cells = self._cells(matrix, slice(start + first, start + last))
            encode_cells(self.book, cells, booked, first)
        if not len(self.scattered):
            return booked
        return self._joined(booked, entries_of_rows(matrix, start, stop, self.scattered))

    def inputs_of_row(self, row: Floats, booked: Inputs) -> Inputs:
        """Of a row that has not been extended. `booked` is room from `new_inputs(1)`."""
        cells = self.feature_map.apply_to_row(row) if self.feature_map.statistics else row
        if not len(self.scattered):
            encode_cells(self.book, cells, booked, 0)
            return booked
        encode_cells(self.book, cells.take(self.sources, axis=1), booked, 0)
        return self._joined(booked, entries_of_row(row[0]))

    def _cells(self, matrix: Matrix, rows: slice) -> Floats:
        if len(self.sources) == matrix.n_columns:
            if matrix.given is not None:
                return matrix.dense(rows)
            columns = [matrix.loose[source][rows] for source in range(matrix.n_columns)]
            return cast(Floats, weave(columns, rows.stop - rows.start, np.dtype(np.float64), None))
        cells = np.empty((rows.stop - rows.start, len(self.sources)))
        if matrix.is_sparse and len(self.sources):  # or each block would read whole columns
            matrix, rows = matrix.take(np.arange(rows.start, rows.stop)), ALL
        for place, source in enumerate(self.sources.tolist()):
            cells[:, place] = matrix.column(source)[rows]
        return cells

    @cached_property
    def _by_column(self) -> tuple[Indices, Floats]:
        """Each column's input and scale, as far as the last that is scattered."""
        n_columns = self.scattered.max() + 1
        inputs, scales = np.full(n_columns, NONE), np.zeros(n_columns)
        inputs[self.scattered] = np.arange(self.n_booked, self.n_sparse)
        scales[self.scattered] = self.scattered_scales
        return inputs, scales

    def _joined(self, booked: Inputs, entries: Entries) -> Inputs:
        out = new_inputs(booked.dense, booked.starts[-1] + len(entries.values))
        join_entries(booked, entries, *self._by_column, out)
        return out
