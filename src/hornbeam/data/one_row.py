"""A table of one row, encoded cell by cell: for serving, that is far quicker than by column."""

import datetime
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.frames import is_from, labels_of, pandas_row
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN
from hornbeam.data.schema import Schema

_NUMBERS = {float, int, bool}
_LEVELS = {str, int}
_SCALARS = str, float, int, np.number, np.bool_, datetime.date, type(None)
_MOST_COLUMNS_TO_FILL = 200_000


def _names_and_cells(X: Any) -> tuple[list[Any], list[Any]]:
    if is_from("pandas", "DataFrame", X) and len(X) == 1:
        return labels_of(X.columns), pandas_row(X)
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
    unread = set()  # the places of cells that are neither plain numbers nor known levels
    for index, field in schema.field_list.others.items():
        if type(cell := cells[index]) in _LEVELS and cell in field.usual_codes:
            cells[index] = field.usual_codes[cell]
        elif field.kind is not Kind.BOOLEAN:
            unread.add(index)
    if not _NUMBERS.issuperset(map(type, cells)):
        unread |= {index for index, cell in enumerate(cells) if type(cell) not in _NUMBERS}
    for index in unread:
        field, cell = schema.fields[index], cells[index]
        if not isinstance(cell, _SCALARS) or isinstance(cell, np.timedelta64):  # a NumPy integer
            return None
        cells[index] = field.encode_cell(cell)
        if cells[index] == UNSEEN and field.kind is Kind.CATEGORY:
            return None
    return np.array([cells], np.float64)
