"""The first pass over the partitions: their sizes, their columns and their classes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.dask.partitions import Part
from hornbeam.data.fields import Field, infer_field
from hornbeam.data.kinds import Kind
from hornbeam.data.schema import Schema, infer_schema
from hornbeam.data.spelling import listed
from hornbeam.data.table import Table, as_table
from hornbeam.data.targets import name_of, read_classes, read_numbers, read_weights
from hornbeam.errors import InputError

Floats = NDArray[np.float64]


class Kept(NamedTuple):
    """A partition's rows, less those of weight 0."""

    table: Table
    targets: NDArray[Any]  # for a classifier, places in `classes`; zeros if there is no target
    classes: NDArray[Any] | None  # this partition's
    weights: Floats | None
    rows: NDArray[np.intp]  # their places in the partition
    n_given: int


def read_part(part: Part, is_classifier: bool, class_factors: dict[Any, float] | None) -> Kept:
    table, classes = as_table(part.X), None
    n_rows = table.n_rows
    weights = read_weights(part.sample_weight, n_rows, "sample_weight")
    targets: NDArray[Any] = np.zeros(n_rows)
    if is_classifier:
        classes, targets = read_classes(part.y, n_rows, "y")
        if class_factors:
            factors = np.array([class_factors.get(label, 0.0) for label in classes.tolist()])
            weights = factors[targets] * (1 if weights is None else weights)
    elif part.y is not None:
        targets = read_numbers(part.y, n_rows, "y")
    if weights is None or weights.all():
        return Kept(table, targets, classes, weights, np.arange(n_rows), n_rows)
    rows = np.flatnonzero(weights)
    return Kept(table.take(rows), targets[rows], classes, weights[rows], rows, n_rows)


class Classes(NamedTuple):
    labels: NDArray[Any]  # sorted
    counts: NDArray[np.intp]
    weights: Floats

    def merged(self, other: "Classes") -> "Classes":
        labels, counts, weights = map(np.concatenate, zip(self, other, strict=True))
        labels, places = read_classes(labels, len(labels), "y")
        counts = np.bincount(places, counts).astype(np.intp)
        return Classes(labels, counts, np.bincount(places, weights).astype(np.float64))


@dataclass(frozen=True)
class Census:
    sizes: list[tuple[int, int]]  # of each partition: the rows kept, and the rows given
    schema: Schema | None = None  # None if no row is kept, and then the rest mean nothing
    clashes: frozenset[int] = frozenset()  # columns whose kind differs between partitions
    target: str | None = None
    classes: Classes | None = None
    weight: float = 0.0
    weighted_targets: float = 0.0
    weight_range: tuple[float, float] = (1.0, 1.0)
    target_range: tuple[float, float] = (0.0, 0.0)
    n_bytes: int = 0  # about how many the columns take as numbers

    @property
    def n_rows(self) -> int:
        return sum(kept for kept, _ in self.sizes)

    def merged(self, other: "Census") -> "Census":
        sizes = self.sizes + other.sizes
        if self.schema is None or other.schema is None:
            return replace(self if self.schema else other, sizes=sizes)
        if self.schema.names != other.schema.names:
            raise InputError(
                f"Partitions differ in their columns: one has {listed(self.schema.names)}, "
                f"and another {listed(other.schema.names)}."
            )
        pairs = list(zip(self.schema.fields, other.schema.fields, strict=True))
        clashes = {index for index, pair in enumerate(pairs) if _kind_of_both(*pair) is None}
        return Census(
            sizes,
            replace(self.schema, fields=tuple(_field_of_both(*pair) for pair in pairs)),
            self.clashes | other.clashes | clashes,
            self.target,
            self.classes and other.classes and self.classes.merged(other.classes),
            self.weight + other.weight,
            self.weighted_targets + other.weighted_targets,
            _range_of([*self.weight_range, *other.weight_range]),
            _range_of([*self.target_range, *other.target_range]),
            self.n_bytes + other.n_bytes,
        )


def _range_of(values: Any) -> tuple[float, float]:
    return float(np.min(values)), float(np.max(values))


def _count_bytes(table: Table) -> int:
    if table.given is None:
        return 8 * table.n_rows * table.n_columns
    return table.given.nbytes if isinstance(table.given, np.ndarray) else 12 * table.given.nnz


def _kind_of_both(one: Field, other: Field) -> Kind | None:
    """A category with no levels is a column with no values, which suits any kind."""
    kinds = {each.kind for each in (one, other) if each.kind is not Kind.CATEGORY or each.levels}
    if len(kinds) > 1:
        return Kind.NUMBER if kinds == {Kind.NUMBER, Kind.BOOLEAN} else None
    return kinds.pop() if kinds else Kind.CATEGORY


def _field_of_both(one: Field, other: Field) -> Field:
    levels = tuple(sorted({*one.levels, *other.levels}))
    kind = _kind_of_both(one, other) or Kind.CATEGORY
    return Field(one.name, kind, levels, one.has_missing or other.has_missing)


@dataclass(frozen=True)
class CensusTaker:
    is_classifier: bool
    categorical_features: Any
    class_factors: dict[Any, float] | None = None
    categories: frozenset[int] = frozenset()  # more columns that are, whatever they hold here

    def __call__(self, part: Part) -> Census:
        table, targets, labels, weights, _, n_given = read_part(
            part, self.is_classifier, self.class_factors
        )
        if not table.n_rows:
            return Census([(0, n_given)])
        schema, classes = infer_schema(table, self.categorical_features), None
        fields = list(schema.fields)
        for index in self.categories:
            fields[index] = infer_field(fields[index].name, table.column(index), is_category=True)
        if labels is not None:
            counts = np.bincount(targets, minlength=len(labels))
            totals = np.bincount(targets, weights, len(labels)).astype(np.float64)
            classes = Classes(labels[counts > 0], counts[counts > 0], totals[counts > 0])
        return Census(
            [(table.n_rows, n_given)],
            replace(schema, fields=tuple(fields)),
            target=name_of(part.y),
            classes=classes,
            weight=float(table.n_rows if weights is None else weights.sum()),
            weighted_targets=float((targets if weights is None else targets * weights).sum()),
            weight_range=_range_of(1 if weights is None else weights),
            target_range=_range_of(targets),
            n_bytes=_count_bytes(table),
        )
