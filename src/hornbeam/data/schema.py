"""A table's columns as a model knows them. Decided once, at `fit`; later input is read through it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.columns import Numbers
from hornbeam.data.fields import Field, infer_field, is_blank
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.table import Table, is_from, require_distinct
from hornbeam.errors import InputError

_PLAIN_CELLS = {float, int, bool}


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    has_names: bool  # if not, the fields are called x0, x1… and matched by position

    @cached_property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def categories(self) -> list[int]:
        return [index for index, field in enumerate(self.fields) if field.kind is Kind.CATEGORY]

    @cached_property
    def is_numeric(self) -> bool:
        return all(field.kind in (Kind.NUMBER, Kind.BOOLEAN) for field in self.fields)

    def encode(self, table: Table, owner: str = "the model") -> Matrix:
        places = self._places(table.names, table.n_columns, owner)
        loose = {}
        for index, field in enumerate(self.fields):
            if table.numbers is None or field.kind in (Kind.CATEGORY, Kind.DATE):
                column = table.column(places[index])
                loose[index] = field.encode(column)
                is_bare = table.names is None and isinstance(column, Numbers)
                if is_bare and field.levels and not field.codes_by_value and not is_blank(column):
                    raise InputError(
                        f"Column {field.name!r} held text in training, but now holds numbers. "
                        "Pass its levels, not their codes."
                    )
        return Matrix(table.n_rows, len(self.fields), table.numbers, loose)

    def encode_row(self, X: Any) -> NDArray[np.float64] | None:
        """A frame of one row, encoded cell by cell, which is far quicker. Otherwise None."""
        labels, cells = _only_row(X)
        if not cells or any(type(label) is not str for label in labels):
            return None
        if labels != self.names:
            if not self.has_names:
                return None
            cells = [cells[place] for place in self._places(labels, len(labels), "")]
        if self.is_numeric and _PLAIN_CELLS.issuperset(map(type, cells)):
            return np.array([cells], np.float64)
        row = []
        for field, cell in zip(self.fields, cells, strict=True):
            if type(cell) in _PLAIN_CELLS and field.kind is Kind.NUMBER:
                row.append(cell)
            elif field.kind is Kind.DATE or not (cell is None or np.isscalar(cell)):
                return None
            else:
                row.append(field.encode_cell(cell))
        return np.array([row], np.float64)

    def count_unseen(self, matrix: Matrix) -> dict[str, int]:
        """For each column that has them, how many rows hold a level that training did not."""
        counts = {self.names[j]: int((matrix.loose[j] == UNSEEN).sum()) for j in self.categories}
        return {name: count for name, count in counts.items() if count}

    def _places(self, names: list[str] | None, n_columns: int, owner: str) -> list[int]:
        """Where each field is among the columns given."""
        if names is None or not self.has_names:
            if n_columns != len(self.fields):
                raise InputError(
                    f"X has {n_columns} features, but {owner} is expecting "
                    f"{len(self.fields)} features as input."
                )
            return list(range(n_columns))
        place_of = {name: place for place, name in enumerate(names)}
        if len(place_of) < len(names):
            require_distinct([name for name in names if name in self.names])
        if absent := [name for name in self.names if name not in place_of]:
            raise InputError(f"The model needs columns that the table lacks: {listed(absent)}.")
        return [place_of[name] for name in self.names]


def _only_row(X: Any) -> tuple[list[Any], list[Any]]:
    if is_from("pandas", "DataFrame", X) and len(X) == 1:
        if X._is_homogeneous_type and X._get_column_array(0).dtype == np.float64:
            return X.columns.tolist(), X.to_numpy()[0].tolist()
        cells = [array[0] for array in X._iter_column_arrays()]
        return X.columns.tolist(), [c.item() if isinstance(c, np.number) else c for c in cells]
    if is_from("polars", "DataFrame", X) and X.height == 1:
        return X.columns, list(X.row(0))
    if isinstance(X, pa.Table) and X.num_rows == 1:
        return X.column_names, [column[0].as_py() for column in X.columns]
    return [], []


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def find_columns(chosen: Iterable[Any], names: list[str], parameter: str) -> list[int]:
    """The positions of columns that a parameter gives by name or by position."""
    positions = []
    for column in chosen:
        if isinstance(column, str) and column in names:
            positions.append(names.index(column))
        elif isinstance(column, int | np.integer) and 0 <= column < len(names):
            positions.append(int(column))
        else:
            raise InputError(f"{parameter} names {column!r}; the columns are {listed(names)}.")
    return positions


def infer_schema(table: Table, categorical_features: Any = None) -> Schema:
    """Each column is what its type says, unless `categorical_features` makes it a category."""
    shape = table.n_rows, table.n_columns
    for count, unit in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise InputError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    names = table.names or [f"x{index}" for index in range(table.n_columns)]
    require_distinct(names)

    chosen = [] if categorical_features is None else list(categorical_features)
    if chosen and all(isinstance(each, bool | np.bool_) for each in chosen):
        if len(chosen) != len(names):
            raise InputError(
                f"categorical_features has {len(chosen)} flags for {len(names)} columns."
            )
        chosen = list(np.flatnonzero(chosen))
    declared = set(find_columns(chosen, names, "categorical_features"))

    def field(index: int) -> Field:
        if table.numbers is not None and index not in declared:
            return Field(names[index], Kind.NUMBER)
        column = table.column(index)
        if table.names and isinstance(column, Numbers) and is_blank(column):
            return Field(names[index], Kind.CATEGORY)  # its type is a guess, so take anything later
        return infer_field(names[index], column, index in declared)

    return Schema(tuple(map(field, range(len(names)))), has_names=table.names is not None)
