"""A table's columns as a model knows them: decided at `fit`, and used to read all later input."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hornbeam.data.columns import Numbers
from hornbeam.data.fields import Field, infer_field, is_blank
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.spelling import listed
from hornbeam.data.table import Table, require_distinct
from hornbeam.errors import InputError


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
        if table.given is not None and table.n_columns == len(self.fields) and self.is_numeric:
            return Matrix(table.n_rows, table.n_columns, table.numbers, {})
        places = self.places(table, owner)
        loose = {
            index: field.encode(table.column(places[index]))
            for index, field in enumerate(self.fields)
            if table.numbers is None or field.kind in (Kind.CATEGORY, Kind.DATE)
        }
        return Matrix(table.n_rows, len(self.fields), table.numbers, loose)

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


def _columns_with_gaps(numbers: Any) -> set[int]:
    if not isinstance(numbers, np.ndarray):
        entries = np.flatnonzero(np.isnan(numbers.data))
        return set((np.searchsorted(numbers.indptr, entries, side="right") - 1).tolist())
    if not np.isnan(numbers.min()):
        return set()
    return set(np.flatnonzero(np.isnan(numbers.min(axis=0))).tolist())


def infer_schema(table: Table, categorical_features: Any = None) -> Schema:
    """Each column is what its type says, unless `categorical_features` makes it a category."""
    shape = table.n_rows, table.n_columns
    for count, unit in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise InputError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    names = table.names or [f"x{index}" for index in range(table.n_columns)]
    require_distinct(names)

    is_by_type = isinstance(categorical_features, str | None)  # the one text is "from_dtype"
    chosen = [] if is_by_type else list(categorical_features)
    if chosen and all(isinstance(each, bool | np.bool_) for each in chosen):
        if len(chosen) != len(names):
            raise InputError(
                f"categorical_features has {len(chosen)} flags for {len(names)} columns."
            )
        chosen = list(np.flatnonzero(chosen))
    declared = set(find_columns(chosen, names, "categorical_features"))

    gaps = None if table.numbers is None else _columns_with_gaps(table.numbers)

    def field(index: int) -> Field:
        if gaps is not None and index not in declared:
            return Field(names[index], Kind.NUMBER, has_missing=index in gaps)
        column = table.column(index)
        if table.names and isinstance(column, Numbers) and is_blank(column):
            # Its type is a guess. A category without levels takes anything later.
            return Field(names[index], Kind.CATEGORY, has_missing=True)
        return infer_field(names[index], column, index in declared)

    return Schema(tuple(map(field, range(len(names)))), has_names=table.names is not None)
