"""One view of every table that users pass: arrays, sparse matrices, pandas, polars and Arrow."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.columns import Column, Numbers, read_column
from hornbeam.data.frames import is_from, labels_of, pandas_columns
from hornbeam.data.matrix import Matrix
from hornbeam.errors import InputError

# Arrow and Parquet keep the row labels of a pandas frame under such a name. They are not data,
# and in a sorted table they give the target away.
_INDEX = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class Table:
    n_rows: int
    n_columns: int
    names: list[str] | None
    matrix: Matrix | None  # all of it, where it came as one float array or sparse matrix
    column: Callable[[int], Column]
    is_numbered: bool = False  # a frame labelled 0, 1, 2…, which may be names or only positions

    @property
    def given(self) -> Any:
        return self.matrix and self.matrix.given

    @property
    def numbers(self) -> Any:
        return self.matrix and self.matrix.base

    @property
    def numbers_by_row(self) -> Any:
        return self.matrix and self.matrix.by_row

    def take(self, rows: NDArray[np.intp]) -> "Table":
        if self.given is not None:
            return _from_numbers(self.numbers_by_row[rows])
        return replace(self, n_rows=len(rows), column=lambda index: self.column(index).take(rows))


def is_dask(value: object) -> bool:
    return type(value).__module__.startswith("dask.")


def _tidied(matrix: Any) -> Any:
    """CSR or CSC in float64, sorted and with no cell twice. The user's is never changed."""
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.astype(np.float64)
        matrix.sum_duplicates()
    if matrix.dtype != np.float64:
        matrix = type(matrix)(
            (matrix.data.astype(np.float64), matrix.indices, matrix.indptr), matrix.shape
        )
    return matrix


def _from_numbers(numbers: Any) -> Table:
    n_rows, n_columns = numbers.shape
    matrix = Matrix(n_rows, n_columns, numbers, {})
    return Table(n_rows, n_columns, None, matrix, lambda index: Numbers(matrix.column(index)))


def _from_frame(n_rows: int, labels: list[Any], raw_column: Callable[[int], Any]) -> Table:
    is_numbered = labels == list(range(len(labels)))
    names = None if is_numbered else [str(label) for label in labels]

    @cache  # a fit reads each column twice: for its kind, then for its values
    def column(index: int) -> Column:
        return read_column(raw_column(index), f"Column {names[index] if names else index!r}")

    return Table(n_rows, len(labels), names, None, column, is_numbered)


def _from_array(X: Any) -> Table:
    array = as_array(X, "X")
    if array.dtype.names and array.ndim == 1:
        fields = array.dtype.names
        return _from_frame(len(array), list(fields), lambda index: array[fields[index]])
    _require_two_dimensions(array)
    if array.dtype in (np.float32, np.float64):
        return _from_numbers(np.require(array, requirements="A"))
    table = _from_frame(len(array), list(range(array.shape[1])), lambda index: array[:, index])
    return replace(table, is_numbered=False)


def as_array(values: Any, what: str) -> NDArray[Any]:
    """`np.asarray`, except that masked cells go missing and a list's numbers stay numbers."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} has rows of different lengths.") from error
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported, and {what} holds complex numbers.")
    if isinstance(values, np.ma.MaskedArray):
        gap: Any = np.nan if array.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(values), gap, array)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return array


def _require_two_dimensions(array: Any) -> None:
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape your "
            "data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row. "
            "Of a pandas frame, take X[[name]] or X.iloc[[row]]."
        )


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    """Each name has a column, or else each has the cell of a single row."""
    arrays = [
        each if hasattr(each, "__len__") and not isinstance(each, str | bytes) else [each]
        for each in columns.values()
    ]
    if len(lengths := set(map(len, arrays))) > 1:
        raise InputError(f"X has columns of different lengths: {min(lengths)} and {max(lengths)}.")
    arrays = [getattr(each, "array", each) for each in arrays]  # a pandas Series has one
    arrays = [each if hasattr(each, "dtype") else np.fromiter(each, object) for each in arrays]
    return _from_frame(min(lengths, default=0), list(columns), arrays.__getitem__)


def _from_records(records: Sequence[Any]) -> Table:
    """A name that some rows lack is missing in them."""
    if not all(isinstance(each, Mapping) for each in records):
        raise InputError("X mixes dicts with rows of another kind.")
    names = dict.fromkeys(name for record in records for name in record)
    return _from_columns({name: [record.get(name) for record in records] for name in names})


def as_table(X: Any) -> Table:
    if isinstance(X, Table):
        return X
    if is_from("pandas", "DataFrame", X):
        return _from_frame(len(X), labels_of(X.columns), pandas_columns(X).__getitem__)
    if is_from("polars", "DataFrame", X):
        names = [name for name in X.columns if not _INDEX.fullmatch(name)]
        return _from_frame(X.height, names, lambda index: X.get_column(names[index]))
    if is_from("polars", "LazyFrame", X):
        return as_table(X.collect())
    if is_dask(X):
        return as_table(X.compute())
    if isinstance(X, pa.Table | pa.RecordBatch):
        kept = X.select([j for j, name in enumerate(X.column_names) if not _INDEX.fullmatch(name)])
        return _from_frame(kept.num_rows, kept.column_names, kept.column)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_records(X)
    if isinstance(X, Mapping) and not hasattr(X, "tocsc"):  # SciPy's DOK is a dict too
        return _from_columns(X)
    if hasattr(X, "tocsc"):
        _require_two_dimensions(X)
        if X.dtype.kind == "c":
            raise InputError("Complex data not supported, and X holds complex numbers.")
        return _from_numbers(_tidied(X))
    return _from_array(X)


def require_distinct(names: list[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f"{count} columns are named {name!r}. Give each a name of its own.")
