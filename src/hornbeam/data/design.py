"""A table as real numbers, for models that do linear algebra on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Rows
from hornbeam.data.targets import LARGEST
from hornbeam.data.weaving import weave
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team

Floats = NDArray[np.float64]

_CELLS_PER_ENTRY = 16  # a dense kernel does about so many cells while a sparse one does an entry
_FEW_CELLS = 10**6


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
        """Read-only whether or not the user's array is, so that each kernel is compiled once."""
        view = self.lay_in_rows().view()
        view.flags.writeable = False
        return view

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
        return (
            self if self.dtype == np.float64 else Design(self.dense.astype(np.float64), self.sparse)
        )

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
        dense, sparse = self.dense.copy(), self.sparse
        np.copyto(dense, values[: self.n_dense], where=np.isnan(dense))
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

    def is_complete(self) -> bool:
        """Whether a quick pass shows that no cell is a gap, infinite or huge."""
        parts = [self.dense] if self.sparse is None else [self.dense, self.sparse.data]
        with np.errstate(all="ignore"):
            return sum(float(np.vdot(part, part)) for part in parts) < LARGEST**2
