"""The numbers that a model sees, left in the user's own memory wherever possible."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = slice | NDArray[np.intp]
ALL = slice(None)

# In a category column a level is its position among the column's levels, or this.
UNSEEN = -1.0
LARGEST = 1e150  # of numbers that are squared: its square is still a float


@dataclass(frozen=True)
class Matrix:
    """A float array or CSC matrix, and columns that replace or extend it. NaN is missing."""

    n_rows: int
    n_columns: int
    base: Any  # None if every column is loose, as from a frame
    loose: dict[int, NDArray[np.floating]]

    @property
    def is_sparse(self) -> bool:
        return self.base is not None and not isinstance(self.base, np.ndarray)

    @cached_property
    def _by_row(self) -> Any:
        return self.base.tocsr() if self.is_sparse else self.base

    @cached_property
    def _by_column(self) -> Any:
        return self.base.tocsc()

    def extended(self, columns: list[NDArray[np.float64]]) -> "Matrix":
        loose = self.loose | dict(enumerate(columns, self.n_columns))
        return Matrix(self.n_rows, self.n_columns + len(columns), self.base, loose)

    def take(self, rows: NDArray[np.intp]) -> "Matrix":
        """A copy of some rows, which is sparse if this is."""
        base: Any = None if self.base is None else self._by_row[rows]
        loose = {index: values[rows] for index, values in self.loose.items()}
        return Matrix(len(rows), self.n_columns, base.tocsc() if self.is_sparse else base, loose)

    def column(self, index: int) -> NDArray[np.floating]:
        if index in self.loose:
            return self.loose[index]
        if not self.is_sparse:
            return self.base[:, index]
        cells, values = self._by_column, np.zeros(self.n_rows, self.base.dtype)
        entries = slice(*cells.indptr[index : index + 2])  # far quicker than SciPy's slicing
        values[cells.indices[entries]] = cells.data[entries]
        return values

    def fullest_columns(self, most: int) -> NDArray[np.int64]:
        """Every column, unless a sparse matrix has over `most`: then those with most entries."""
        if not self.is_sparse:
            return np.arange(self.n_columns)
        return np.sort(np.argsort(-np.diff(self.base.indptr), kind="stable")[:most])

    def dense(self, rows: Rows = ALL) -> NDArray[np.float64]:
        """A copy of a few rows, in C order."""
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        out = np.empty((n_rows, self.n_columns))
        if self.base is not None:
            taken = self._by_row[rows]
            out[:, : taken.shape[1]] = taken.toarray() if self.is_sparse else taken
        for index, values in self.loose.items():
            out[:, index] = values[rows]
        return out
