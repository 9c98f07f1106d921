"""A table on a cluster, once its partitions have agreed on a schema and on classes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray

from hornbeam.dask.census import Census, CensusTaker
from hornbeam.dask.partitions import Part, Partitions
from hornbeam.dask.slabs import Slab, SlabReader
from hornbeam.data.schema import Schema
from hornbeam.errors import InputError
from hornbeam.estimator.examples import Examples, class_factors, settle_classes


@dataclass(frozen=True)
class SpreadTable:
    partitions: Partitions
    census: Census
    reader: SlabReader
    first_row: int = 0  # the number of its first row, which may follow another table's

    @property
    def client(self) -> Client:
        return self.partitions.client

    @property
    def schema(self) -> Schema:
        return self.reader.schema

    @property
    def n_rows(self) -> int:
        return self.census.n_rows

    @property
    def class_counts(self) -> NDArray[np.intp] | None:
        return self.census.classes.counts if self.census.classes else None

    @property
    def keeps_every_row(self) -> bool:
        return all(kept == given for kept, given in self.census.sizes)

    @cached_property
    def _spans(self) -> dict[int, tuple[int, int]]:
        """The first row and the length of each partition that has rows."""
        sizes = [kept for kept, _ in self.census.sizes]
        starts = np.cumsum([self.first_row, *sizes]).tolist()
        return {number: (starts[number], size) for number, size in enumerate(sizes) if size}

    def bytes_by_partition(self, row_bytes: float) -> list[int]:
        return [math.ceil(size * row_bytes) for _, size in self._spans.values()]

    def tasks(self, work: Callable[..., Any], *shared: Any) -> list[Any]:
        """A delayed `work(slab, *shared)` for each partition that has rows, read anew."""
        job = partial(_on_slab, self.reader, work, shared)
        return self.partitions.tasks(job, self._spans, work.__name__)

    def merged(
        self, work: Callable[..., Any], *shared: Any, merge: Callable[[Any, Any], Any]
    ) -> Any:
        return self.partitions.merged(self.tasks(work, *shared), merge)

    def examples(self, slab: Slab) -> Examples:
        table, classes = slab.as_table(self.schema), self.reader.classes
        return Examples(table, slab.targets, classes, slab.weights, slab.offsets)


def _on_slab(
    reader: SlabReader, work: Callable[..., Any], shared: tuple[Any, ...], part: Part, *span: int
) -> Any:
    return work(reader(part, *span), *shared)


def _take_census(partitions: Partitions, taker: CensusTaker) -> Census:
    every = dict.fromkeys(range(len(partitions.parts)), ())
    census = partitions.merged(partitions.tasks(taker, every, "census"), Census.merged)
    if not any(given for _, given in census.sizes):
        raise InputError("X has 0 sample(s) while a minimum of 1 is required.")
    if not census.n_rows:
        raise InputError("Sample weights must contain at least one non-zero number.")
    return census


def survey(
    partitions: Partitions,
    categorical_features: Any,
    *,
    is_classifier: bool = False,
    class_weight: Any = None,
    keeps_weights: bool = False,  # as they are; otherwise their mean becomes 1
    after: SpreadTable | None = None,  # a training table, whose schema and classes these rows take
) -> SpreadTable:
    """One pass; or two, for `class_weight` or a column that is text in only some partitions."""
    declared = None if after else categorical_features
    taker, known = CensusTaker(is_classifier, declared), after.reader.classes if after else None
    census, factors = _take_census(partitions, taker), None
    if census.classes and class_weight is not None:
        labels, _, totals = census.classes
        by_class = class_factors(class_weight, labels, totals, known)
        factors = dict(zip(labels.tolist(), by_class.tolist(), strict=True))
    if factors or census.clashes:
        taker = replace(taker, class_factors=factors, categories=census.clashes)
        census = _take_census(partitions, taker)

    classes = None
    if census.classes:
        labels = census.classes.labels
        classes, _ = settle_classes(labels, np.arange(len(labels)), known, "y")
    lightest, heaviest = census.weight_range
    unit: float | None = 1.0
    if not keeps_weights:
        unit = None if lightest == heaviest else census.weight / census.n_rows
    schema = after.schema if after else census.schema
    assert schema is not None
    reader = SlabReader(schema, classes, factors, unit)
    return SpreadTable(partitions, census, reader, after.n_rows if after else 0)
