"""A spread table as real numbers, with the gaps filled and the moments of all its partitions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hornbeam.dask.slabs import Floats, Slab
from hornbeam.dask.table import SpreadTable
from hornbeam.data.design import Design
from hornbeam.data.encoding import Encoding, Measure, Survey, known_means
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import Layout
from hornbeam.data.moments import Moments
from hornbeam.runtime.team import Team


class _Known(NamedTuple):
    """Of each column's cells that are not gaps."""

    weights: Floats
    means: Floats

    def merged(self, other: "_Known") -> "_Known":
        weights = self.weights + other.weights
        moved = self.means + (other.means - self.means) * (
            other.weights / np.maximum(weights, 1e-300)
        )
        return _Known(weights, np.where(self.weights > 0, moved, other.means))


def _known(slab: Slab, layout: Layout) -> _Known:
    design = layout.arrange(slab.matrix).in_double()
    total = design.n_rows if slab.weights is None else slab.weights.sum()
    has_values = design.column_totals(np.isnan) < design.n_rows
    weights = (total - design.column_totals(np.isnan, slab.weights)) * has_values
    return _Known(weights, known_means(layout, design, slab.weights))


def filling(table: SpreadTable, layout: Layout) -> Encoding:
    """An encoding that fills gaps, and scales nothing. It takes a pass only if there are gaps."""
    means = np.zeros(len(layout.sources))
    if _has_gaps(layout):
        means = table.merged(_known, layout, merge=_Known.merged).means
    return Encoding(layout, means, np.ones(len(means)))


def _has_gaps(layout: Layout) -> bool:
    return any(each.has_missing and each.kind is not Kind.CATEGORY for each in layout.schema.fields)


class _Measured(NamedTuple):
    moments: Moments
    dtype: np.dtype
    n_dense: int
    n_entries: int

    def merged(self, other: "_Measured") -> "_Measured":
        return _Measured(
            self.moments.merged(other.moments),
            np.result_type(self.dtype, other.dtype),
            min(self.n_dense, other.n_dense),
            self.n_entries + other.n_entries,
        )


def _measure(slab: Slab, encoding: Encoding, measure: Measure) -> _Measured:
    design = encoding.encode(slab.matrix)
    moments = measure(design, slab.weights, Team(1))
    return _Measured(moments, design.dtype, design.n_dense, design.n_entries)


def measure_table(table: SpreadTable, measure: Measure) -> tuple[Survey, int]:
    """As `data.encoding.survey`, with a design of no rows; and the table's number of entries."""
    encoding = filling(table, Layout(table.schema))
    moments, dtype, n_dense, n_entries = table.merged(
        _measure, encoding, measure, merge=_Measured.merged
    )
    if _has_gaps(encoding.layout):  # to the last bit, so that a row is encoded the same way later
        moments = replace(moments, mean=encoding.means)
    return Survey(encoding.layout, Design(np.empty((0, n_dense), dtype)), moments), n_entries
