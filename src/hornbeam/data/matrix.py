"""The numbers that a model sees, left in the user's own memory wherever possible."""

from dataclasses import dataclass, field, replace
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
    """A float array or sparse matrix, and columns that replace or extend it. NaN is missing."""

    n_rows: int
    n_columns: int
    given: Any  # dense, or CSR or CSC with no cell twice; None if every column is loose
    loose: dict[int, NDArray[np.floating]]
    # To change a sparse format costs as much as many products, so it is done once, if at all.
    _formats: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def is_sparse(self) -> bool:
        return self.given is not None and not isinstance(self.given, np.ndarray)

    @property
    def base(self) -> Any:
        """`given`, but CSC if it is sparse."""
        return self._in_format("csc") if self.is_sparse else self.given

    @property
    def by_row(self) -> Any:
        """`given`, but CSR if it is sparse."""
        return self._in_format("csr") if self.is_sparse else self.given

    def _in_format(self, name: str) -> Any:
        if name not in self._formats:
            self._formats[name] = self.given.asformat(name)
        return self._formats[name]

    def extended(self, columns: list[NDArray[np.float64]]) -> "Matrix":
        if not columns:
            return self
        loose = self.loose | dict(enumerate(columns, self.n_columns))
        return replace(self, n_columns=self.n_columns + len(columns), loose=loose)

    def take(self, rows: NDArray[np.intp]) -> "Matrix":
        """A copy of some rows, which is sparse if this is."""
        loose = {index: values[rows] for index, values in self.loose.items()}
        taken = None if self.given is None else self.by_row[rows]
        return Matrix(len(rows), self.n_columns, taken, loose)

    def column(self, index: int) -> NDArray[np.floating]:
        if index in self.loose:
            return self.loose[index]
        if not self.is_sparse:
            return self.given[:, index]
        cells, values = self.base, np.zeros(self.n_rows, self.given.dtype)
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
        if self.given is not None:
            taken = self.by_row[rows]
            out[:, : taken.shape[1]] = taken.toarray() if self.is_sparse else taken
        for index, values in self.loose.items():
            out[:, index] = values[rows]
        return out
