"""A table's columns as a model knows them: decided at `fit`, and used to read all later input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Numbers
from hornbeam.data.field_list import FieldList
from hornbeam.data.fields import Field, infer_field, is_blank
from hornbeam.data.frames import as_one_array
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.spelling import listed
from hornbeam.data.table import Table, as_table, require_distinct
from hornbeam.errors import InputError

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Schema:
    fields: Sequence[Field]
    has_names: bool  # if not, the fields are called x0, x1… and matched by position

    def __post_init__(self) -> None:
        object.__setattr__(self, "fields", self.field_list)

    @cached_property
    def field_list(self) -> FieldList:
        return FieldList.of(self.fields, self.has_names)

    @property
    def names(self) -> list[str]:
        return self.field_list.names

    @cached_property
    def categories(self) -> list[int]:
        return [at for at, field in self.field_list.others.items() if field.kind is Kind.CATEGORY]

    @cached_property
    def is_numeric(self) -> bool:
        return all(field.kind is Kind.BOOLEAN for field in self.field_list.others.values())

    def read(self, X: Any, owner: str = "the model") -> Matrix:
        """New rows in any form, or a matrix that this schema has already made of them."""
        if isinstance(X, Matrix):
            return X
        if self.has_names and self.is_numeric and (rows := as_one_array(X, self.names)) is not None:
            return Matrix(len(rows), len(self.names), rows, {})
        return self.encode(as_table(X), owner)

    def encode(self, table: Table, owner: str = "the model") -> Matrix:
        if table.matrix and table.n_columns == len(self.fields) and self.is_numeric:
            return table.matrix
        places = self.places(table, owner)
        if table.matrix:
            loose = {
                index: field.encode(table.column(index))
                for index, field in self.field_list.others.items()
                if field.kind is not Kind.BOOLEAN
            }
            return replace(table.matrix, loose=loose)
        columns = map(Field.encode, self.fields, map(table.column, places))
        return Matrix(table.n_rows, len(self.fields), None, dict(enumerate(columns)))

    def with_new_levels(self, table: Table) -> "Schema":
        """For continued training: the same schema, with a table's new levels after the old."""
        places, fields = self.places(table, "the model"), list(self.fields)
        for index in self.categories:
            fields[index] = fields[index].with_new_levels(table.column(places[index]))
        return Schema(tuple(fields), self.has_names)

    def places(self, table: Table, owner: str) -> list[int]:
        """Where each field is in a table: by label if both sides have them, else by position."""
        if self.has_names and table.names == self.names:
            return list(range(table.n_columns))
        wanted = self.names if self.has_names else list(map(str, range(len(self.fields))))
        labels = list(map(str, range(table.n_columns))) if table.is_numbered else table.names or []
        place_of = {label: place for place, label in enumerate(labels)}
        absent = [name for name in wanted if name not in place_of]
        is_by_name = self.has_names and table.names is not None
        if is_by_name and absent:
            raise InputError(f"The model needs columns that the table lacks: {listed(absent)}.")
        if not absent and (self.has_names or table.names):
            if len(place_of) < len(labels):
                require_distinct([label for label in labels if label in wanted])
            return [place_of[name] for name in wanted]
        if table.n_columns != len(self.fields):
            raise InputError(
                f"X has {table.n_columns} features, but {owner} is expecting "
                f"{len(self.fields)} features as input."
            )
        return list(range(table.n_columns))


def find_columns(chosen: Iterable[Any], names: list[str], parameter: str) -> list[int]:
    """The positions of columns that a parameter gives by name or by position."""
    positions, place_of = [], {name: place for place, name in enumerate(names)}
    for column in chosen:
        if isinstance(column, str) and column in place_of:
            positions.append(place_of[column])
        elif isinstance(column, int | np.integer) and 0 <= column < len(names):
            positions.append(int(column))
        else:
            raise InputError(f"{parameter} names {column!r}; the columns are {listed(names)}.")
    return positions


@lru_cache(maxsize=4)
def plain_schema(n_columns: int) -> Schema:
    """Of an array of numbers with no gaps."""
    return Schema(FieldList(bytes(n_columns), None), has_names=False)


def _has_gaps(numbers: Any) -> NDArray[np.bool_]:
    """For each column of a float array or a sparse matrix."""
    is_dense = isinstance(numbers, np.ndarray)
    if not np.isnan(numbers.min() if is_dense else numbers.data.min(initial=0)):
        return np.zeros(numbers.shape[1], np.bool_)
    if is_dense:  # five times as quick as the least of each column
        blocks = np.array_split(numbers, 1 + numbers.size // _BLOCK_CELLS)
        return np.any([np.isnan(block).any(axis=0) for block in blocks], axis=0)
    cells = numbers.tocoo()
    return np.bincount(cells.col[np.isnan(cells.data)], minlength=numbers.shape[1]) > 0


def _declared_categories(categorical_features: Any, names: list[str]) -> list[int]:
    chosen = list(categorical_features)
    if chosen and all(isinstance(each, bool | np.bool_) for each in chosen):
        if len(chosen) != len(names):
            raise InputError(
                f"categorical_features has {len(chosen)} flags for {len(names)} columns."
            )
        chosen = list(np.flatnonzero(chosen))
    return find_columns(chosen, names, "categorical_features")


def infer_schema(table: Table, categorical_features: Any = None) -> Schema:
    """Each column is what its type says, unless `categorical_features` makes it a category."""
    shape = table.n_rows, table.n_columns
    for count, unit in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise InputError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    is_by_type = isinstance(categorical_features, str | None)  # the one text is "from_dtype"
    numbers = table.matrix and FieldList(_has_gaps(table.given).tobytes(), None)
    if numbers and is_by_type:
        return Schema(numbers, has_names=False)
    names = table.names or plain_schema(table.n_columns).names
    require_distinct(names)
    declared = set() if is_by_type else set(_declared_categories(categorical_features, names))

    def field(index: int) -> Field:
        if numbers and index not in declared:
            return numbers[index]
        column = table.column(index)
        if table.names and isinstance(column, Numbers) and is_blank(column):
            # Its type is a guess. A category without levels takes anything later.
            return Field(names[index], Kind.CATEGORY, has_missing=True)
        return infer_field(names[index], column, index in declared)

    return Schema(tuple(map(field, range(len(names)))), has_names=table.names is not None)
