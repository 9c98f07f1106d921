"""From a matrix to a mixture's inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.matrix import ALL, Matrix
from hornbeam.data.weaving import rows_per_block, weave
from hornbeam.model.mixture.codebook import Codebook, Floats, encode_cells, new_inputs
from hornbeam.model.mixture.networks import Indices, Inputs
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import bound_at_first_call

_BLOCK_CELLS = 2**20
_MOST_SIZES = 10.0  # an entry of a sparse matrix counts as at most so many times its usual size

encode = bound_at_first_call(encode_cells)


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

    @cached_property
    def most_entries(self) -> int:
        return self.book.most_entries

    def inputs(self, matrix: Matrix, start: int, stop: int) -> Inputs:
        """Some rows of a matrix that the feature map has extended."""
        n_rows = stop - start
        inputs = new_inputs(n_rows, self.n_dense, self.most_entries)
        for first, last in spans(n_rows, rows_per_block(len(self.sources))):
            cells = self._cells(matrix, slice(start + first, start + last))
            encode(self.book, cells, inputs, first)
        if not len(self.scattered):
            return inputs
        return _joined(inputs, self.n_booked, self._scattered(matrix, slice(start, stop)))

    def _cells(self, matrix: Matrix, rows: slice) -> Floats:
        if len(self.sources) == matrix.n_columns:
            if matrix.base is not None:
                return matrix.dense(rows)
            columns = [matrix.loose[source][rows] for source in range(matrix.n_columns)]
            return cast(Floats, weave(columns, rows.stop - rows.start, np.dtype(np.float64), None))
        cells = np.empty((rows.stop - rows.start, len(self.sources)))
        if matrix.is_sparse and len(self.sources):  # or each block would read whole columns
            matrix, rows = matrix.take(np.arange(rows.start, rows.stop)), ALL
        for place, source in enumerate(self.sources.tolist()):
            cells[:, place] = matrix.column(source)[rows]
        return cells

    def _scattered(self, matrix: Matrix, rows: slice) -> Any:
        """In compressed rows. A gap counts as 0."""
        from scipy import sparse  # slow to import, and most tables have no use for it

        if matrix.is_sparse and not np.isin(self.scattered, list(matrix.loose)).any():
            taken = matrix.take(np.arange(rows.start, rows.stop)).base
            entries = sparse.csr_array(taken[:, self.scattered], dtype=np.float64)
        else:
            blocks = spans(rows.stop - rows.start, _BLOCK_CELLS // matrix.n_columns + 1)
            parts = (matrix.dense(slice(rows.start + a, rows.start + b)) for a, b in blocks)
            entries = sparse.vstack([sparse.csr_array(each[:, self.scattered]) for each in parts])
        entries.sort_indices()
        sizes = np.nan_to_num(entries.data * self.scattered_scales[entries.indices])
        entries.data = sizes.clip(-_MOST_SIZES, _MOST_SIZES)
        return entries


def _joined(inputs: Inputs, n_booked: int, scattered: Any) -> Inputs:
    from scipy import sparse

    used, n_rows = slice(inputs.starts[-1]), len(inputs.dense)
    parts: tuple[NDArray[Any], ...] = inputs.values[used], inputs.columns[used], inputs.starts
    both = sparse.hstack([sparse.csr_array(parts, (n_rows, n_booked)), scattered], format="csr")
    starts, columns = both.indptr.astype(np.int64), both.indices.astype(np.uint32)
    return Inputs(inputs.dense, starts, columns, both.data.astype(np.float32))
