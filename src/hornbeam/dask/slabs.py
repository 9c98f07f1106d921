"""A slab is some of a table's rows as numbers: a partition on a worker, or a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from hornbeam.dask.census import read_part
from hornbeam.dask.partitions import Part
from hornbeam.data.columns import Coded, Column, Numbers, is_missing
from hornbeam.data.fields import spell
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.row_labels import read_labels
from hornbeam.data.schema import Schema
from hornbeam.data.table import Table
from hornbeam.data.targets import read_offsets, read_per_row, refuse_rows
from hornbeam.errors import InputError

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Slab:
    matrix: Matrix
    rows: NDArray[np.int64]  # their numbers in the whole table, not counting rows of weight 0
    targets: Floats
    weights: Floats | None
    offsets: Floats | None  # (n_outputs, n_rows)
    groups: NDArray[np.int64] | None  # equal where the labels are
    times: Floats | None

    @property
    def first_row(self) -> int:
        return int(self.rows[0])

    def _per_row(self) -> list[Any]:
        return [getattr(self, each.name) for each in fields(self)[1:]]

    def take(self, places: NDArray[np.intp]) -> "Slab":
        """A dense copy of some rows."""
        columns = dict(enumerate(np.ascontiguousarray(self.matrix.dense(places).T)))
        rest: Any = (None if each is None else each[..., places] for each in self._per_row())
        return Slab(Matrix(len(places), len(columns), None, columns), *rest)

    @staticmethod
    def joined(slabs: Sequence["Slab"]) -> "Slab":
        """Slabs that `take` made, end to end."""
        columns = {
            index: np.concatenate([each.matrix.loose[index] for each in slabs])
            for index in slabs[0].matrix.loose
        }
        per_row = zip(*(each._per_row() for each in slabs), strict=True)
        rest: Any = (None if each[0] is None else np.concatenate(each, -1) for each in per_row)
        return Slab(Matrix(len(columns[0]), len(columns), None, columns), *rest)

    def as_table(self, schema: Schema) -> Table:
        """What the schema would encode as these rows, with any unseen level as a gap."""

        def column(index: int) -> Column:
            field, values = schema.fields[index], self.matrix.column(index)
            if field.kind is not Kind.CATEGORY:
                return Numbers(values, field.kind)
            return Coded(list(field.levels), np.nan_to_num(values, nan=-1).astype(np.intp))

        names = schema.names if schema.has_names else None
        return Table(self.matrix.n_rows, len(schema.fields), names, None, column)


def number_groups(values: Any, n_rows: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """A number for each label that is the same in every partition, and where labels are missing."""
    column = read_per_row(values, n_rows, "groups")
    if isinstance(column, Numbers):
        labels, is_gap = column.values, column.values != column.values
        if labels.dtype.kind != "f":
            return labels.astype(np.int64), is_gap
        is_whole = (np.abs(labels) < 2**63) & (labels == np.floor(labels))
        whole = np.where(is_whole, labels, 0).astype(np.int64)
        return np.where(is_whole, whole, labels.astype(np.float64).view(np.int64)), is_gap
    hashes = hash_array(np.array([*map(spell, column.cells), ""], object)).view(np.int64)
    return hashes[column.codes], np.array([*map(is_missing, column.cells), True])[column.codes]


@dataclass(frozen=True)
class SlabReader:
    """What all the partitions have agreed, so that each can be read by itself."""

    schema: Schema
    classes: NDArray[Any] | None
    class_factors: dict[Any, float] | None
    weight_unit: float | None  # that weights are divided by; None to take all as 1

    @property
    def n_outputs(self) -> int:
        return 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)

    def __call__(self, part: Part, first_row: int, n_rows: int) -> Slab:
        table, targets, labels, weights, kept, n_given = read_part(
            part, self.classes is not None, self.class_factors
        )
        if table.n_rows != n_rows:
            raise InputError(
                f"there were {n_rows:,} rows, and are now {table.n_rows:,}. "
                "The data must stay the same while a model is fitted."
            )
        if self.classes is not None and labels is not None:
            place_of = {label: place for place, label in enumerate(self.classes.tolist())}
            targets = np.array([place_of.get(each, np.nan) for each in labels.tolist()])[targets]
            refuse_rows(np.isnan(targets), "y", "a class that was not there before")
        offsets, groups, times = read_offsets(part.offset, n_given, self.n_outputs), None, None
        if part.groups is not None:
            groups, is_gap = number_groups(part.groups, n_given)
            refuse_rows(is_gap[kept], "groups", "missing")
        if part.time is not None:
            kind, times = read_labels(part.time, n_given, "time")
            if kind is Kind.CATEGORY:
                raise InputError("time must be numbers or dates, but holds text.")
            refuse_rows(np.isnan(times := times[kept].astype(np.float64)), "time", "missing")
        return Slab(
            self.schema.encode(table),
            np.arange(first_row, first_row + n_rows),
            targets.astype(np.float64, copy=False),
            weights / self.weight_unit if self.weight_unit and weights is not None else None,
            None if offsets is None else offsets[:, kept],
            None if groups is None else groups[kept],
            times,
        )
