"""A table as real numbers, for models that do linear algebra on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Rows
from hornbeam.runtime.memory import require_memory

Floats = NDArray[np.float64]

_CELLS_PER_ENTRY = 16  # a dense kernel does about so many cells while a sparse one does an entry
_FEW_CELLS = 10**6


@dataclass(frozen=True)
class Design:
    """Dense columns, then sparse ones. Nothing here is centred: that would fill the sparse ones."""

    dense: NDArray[np.floating]  # float32 or float64, in C order; it may be the user's own array
    sparse: Any = None  # float64 CSR, or None

    def __post_init__(self) -> None:
        # Read-only whether or not the user's array is, so that each kernel is compiled once.
        view = np.ascontiguousarray(self.dense).view()
        view.flags.writeable = False
        object.__setattr__(self, "dense", view)

    @property
    def n_rows(self) -> int:
        return len(self.dense)

    @property
    def n_dense(self) -> int:
        return self.dense.shape[1]

    @property
    def n_columns(self) -> int:
        return self.n_dense + (0 if self.sparse is None else self.sparse.shape[1])

    @property
    def n_entries(self) -> int:
        return self.dense.size + (0 if self.sparse is None else self.sparse.nnz)

    def take(self, rows: Rows) -> "Design":
        return Design(self.dense[rows], None if self.sparse is None else self.sparse[rows])

    def in_double(self) -> "Design":
        return Design(self.dense.astype(np.float64, copy=False), self.sparse)

    def to_array(self) -> NDArray[np.floating]:
        if self.sparse is None:
            return self.dense
        require_memory(16 * self.n_rows * self.n_columns, "A dense copy of this table")
        return np.hstack([self.dense, self.sparse.toarray()])

    def densified_if_cheap(self) -> "Design":
        n_cells = self.n_rows * self.n_columns
        is_cheap = n_cells <= max(_FEW_CELLS, _CELLS_PER_ENTRY * self.n_entries)
        return Design(self.to_array()) if is_cheap else self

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

    def largest(self) -> float:
        """The size of the largest cell, or NaN if there is a gap."""
        parts = [self.dense] if self.sparse is None else [self.dense, self.sparse.data]
        return np.abs([(part.min(initial=0), part.max(initial=0)) for part in parts]).max()
