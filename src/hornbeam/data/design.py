"""A table as real numbers, for models that do linear algebra on it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.gaps import count_odd_cells, fill_gaps
from hornbeam.data.matrix import Rows
from hornbeam.data.weaving import weave
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team

Floats = NDArray[np.float64]

_CELLS_PER_ENTRY = 16  # a dense kernel does about so many cells while a sparse one does an entry
_FEW_CELLS = 10**6


class Entries(NamedTuple):
    """Sparse columns as kernels take them: CSR, sorted. With no such columns, all are empty."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    cells: Floats


def _read_only(array: Any, dtype: Any) -> Any:
    """Whether or not the user's array is, so that each kernel is compiled once."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _entries(*parts: Any) -> Entries:
    return Entries(*map(_read_only, parts, (np.int64, np.int32, np.float64)))


_NO_ENTRIES = _entries([], [], [])


class Design:
    """Dense columns, then sparse ones. Nothing here is centred: that would fill the sparse ones.

    The dense ones may be the user's own array or list of columns. They are put in C order only
    when `dense` is asked for, so one pass can `take` a block at a time and never copy the table.
    """

    def __init__(
        self, dense: NDArray[np.floating] | list[NDArray[np.floating]], sparse: Any = None
    ) -> None:
        self._given, self.sparse = dense, sparse  # float64 CSR, or None
        if isinstance(dense, list):
            self.n_rows, self.n_dense = len(dense[0]), len(dense)
            self.dtype = np.result_type(*{column.dtype for column in dense})
        else:
            (self.n_rows, self.n_dense), self.dtype = dense.shape, dense.dtype

    @property
    def is_in_rows(self) -> bool:
        return not isinstance(self._given, list) and self._given.flags.c_contiguous

    def lay_in_rows(self, team: Team | None = None) -> NDArray[np.floating]:
        given = self._given
        if isinstance(given, list):
            given = weave(given, self.n_rows, self.dtype, team)
        elif not given.flags.c_contiguous and given.strides[0] == given.itemsize:
            given = weave(given.T, self.n_rows, self.dtype, team)
        self._given = np.ascontiguousarray(given)
        return self._given

    @property
    def dense(self) -> NDArray[np.floating]:
        return _read_only(self.lay_in_rows(), self.dtype)

    @cached_property
    def entries(self) -> Entries:
        if self.sparse is None:
            return _NO_ENTRIES
        return _entries(self.sparse.indptr, self.sparse.indices, self.sparse.data)

    @property
    def n_columns(self) -> int:
        return self.n_dense + (0 if self.sparse is None else self.sparse.shape[1])

    @property
    def n_entries(self) -> int:
        return self.n_rows * self.n_dense + (0 if self.sparse is None else self.sparse.nnz)

    def take(self, rows: Rows, is_dense_only: bool = False) -> "Design":
        given = self._given
        dense = [column[rows] for column in given] if isinstance(given, list) else given[rows]
        return Design(dense, None if self.sparse is None or is_dense_only else self.sparse[rows])

    def in_double(self) -> "Design":
        if self.dtype == np.float64:
            return self
        return Design(self.dense.astype(np.float64), self.sparse)

    def to_array(self) -> NDArray[np.floating]:
        if self.sparse is None:
            return self.dense
        require_memory(16 * self.n_rows * self.n_columns, "A dense copy of this table")
        return np.hstack([self.dense, self.sparse.toarray()])

    def densified_if_cheap(self) -> "Design":
        n_cells = self.n_rows * self.n_columns
        is_cheap = n_cells <= max(_FEW_CELLS, _CELLS_PER_ENTRY * self.n_entries)
        return Design(self.to_array()) if is_cheap and self.sparse is not None else self

    def divided(self, scales: Floats) -> "Design":
        if (scales == 1).all():
            return self
        sparse = self.sparse
        if sparse is not None:
            sparse = sparse.copy()
            sparse.data /= scales[self.n_dense :][sparse.indices]
        return Design(self.dense / scales[: self.n_dense], sparse)

    def filled(self, values: Floats) -> "Design":
        """With each NaN replaced by its column's value."""
        dense, sparse = np.empty_like(self.dense), self.sparse
        fill_gaps(self.dense, np.array(values[: self.n_dense], np.float64), dense)
        if sparse is not None:
            sparse, gaps = sparse.copy(), np.isnan(sparse.data)
            sparse.data[gaps] = values[self.n_dense :][sparse.indices[gaps]]
        return Design(dense, sparse)

    def column_totals(self, function: Any, weights: Floats | None = None) -> Floats:
        """The weighted sum of `function(cell)` down each column. It must take 0 to 0."""
        weights = np.ones(self.n_rows) if weights is None else weights
        totals = np.einsum("i,ij->j", weights, function(self.dense))
        if self.sparse is None:
            return totals
        entries = function(self.sparse.data) * np.repeat(weights, np.diff(self.sparse.indptr))
        return np.append(totals, np.bincount(self.sparse.indices, entries, self.sparse.shape[1]))

    def count_odd_cells(self) -> tuple[int, int]:
        """The gaps, and the cells that are infinite or huge."""
        n_gaps, n_huge = count_odd_cells(self.dense.ravel())
        more = (0, 0) if self.sparse is None else count_odd_cells(self.entries.cells)
        return n_gaps + more[0], n_huge + more[1]

    def is_complete(self) -> bool:
        return not any(self.count_odd_cells())
