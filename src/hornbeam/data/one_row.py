"""A table of one row, encoded cell by cell: for serving, that is far quicker than by column."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN
from hornbeam.data.schema import Schema
from hornbeam.data.table import is_from

_NUMBERS = {float, int, bool}
_MOST_COLUMNS_TO_FILL = 200_000


def _pandas_cells(frame: Any) -> list[Any]:
    """Read from pandas' blocks, since each public way builds a Series or costs as much."""
    cells: list[Any] = [None] * frame.shape[1]
    for block in frame._mgr.blocks:
        values, places = block.values, block.mgr_locs.as_array.tolist()
        if values.ndim == 1:
            cells[places[0]] = values[0]
        elif type(values) is np.ndarray:
            for place, cell in zip(places, values.ravel().tolist(), strict=True):
                cells[place] = cell
        else:  # dates
            return []
    return cells


def _names_and_cells(X: Any) -> tuple[list[Any], list[Any]]:
    if is_from("pandas", "DataFrame", X) and len(X) == 1:
        try:
            return np.asarray(X.columns.array).tolist(), _pandas_cells(X)
        except AttributeError:  # those blocks are private, and may move
            return [], []
    if is_from("polars", "DataFrame", X) and X.height == 1:
        return X.columns, list(X.row(0))
    if isinstance(X, pa.Table) and X.num_rows == 1:
        return X.column_names, [column[0].as_py() for column in X.columns]
    if type(X) is dict:
        return list(X), list(X.values())
    return [], []


def _sparse_row(schema: Schema, X: Any) -> NDArray[np.float64] | None:
    is_row = hasattr(X, "tocsc") and X.shape == (1, len(schema.fields)) and X.dtype.kind in "biuf"
    if is_row and X.shape[1] <= _MOST_COLUMNS_TO_FILL and schema.is_numeric:
        return X.toarray().astype(np.float64, order="C", copy=False)
    return None


def encode_row(schema: Schema, X: Any) -> NDArray[np.float64] | None:
    """The encoded row, of shape (1, n_columns); or None, to take the general route."""
    names, cells = _names_and_cells(X)
    if not cells:
        return _sparse_row(schema, X)
    if names != schema.names:
        cell_named = dict(zip(names, cells, strict=True))
        is_enough = len(cell_named) == len(names) and cell_named.keys() >= set(schema.names)
        if not (schema.has_names and is_enough):
            return None
        cells = [cell_named[name] for name in schema.names]
    if not (schema.is_numeric and _NUMBERS.issuperset(map(type, cells))):
        for index, (field, cell) in enumerate(zip(schema.fields, cells, strict=True)):
            if type(cell) in _NUMBERS and field.kind is Kind.NUMBER:
                continue
            if field.kind is Kind.DATE or not (
                type(cell) is str or cell is None or np.isscalar(cell)
            ):
                return None
            cells[index] = field.encode_cell(cell)
            if cells[index] == UNSEEN and field.kind is Kind.CATEGORY:
                return None
    return np.array([cells], np.float64)
