"""Any table as real numbers: the one encoding of every model that is not made of trees.

The `Layout` places the columns. Then a gap, or a level never seen, gets its column's mean (among
sparse columns an unknown level is all zeros), and columns are divided by their scales.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from hornbeam.data.design import Design, Floats
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import Layout
from hornbeam.data.matrix import Matrix
from hornbeam.data.moments import Moments, column_moments
from hornbeam.data.plain import plain_schema
from hornbeam.data.schema import Schema, infer_schema
from hornbeam.data.table import Table, as_table
from hornbeam.runtime.team import Team

Measure = Callable[[Design, Floats | None, Team], Moments]

_UNDERFLOW = 1e-25  # squares in float32 so small may have lost digits
_ROUNDING = 1e-13  # a column that varies by less than this share of its mean is constant


@dataclass(frozen=True)
class Encoding:
    layout: Layout
    means: Floats  # of the encoded columns in training, in the user's units
    scales: Floats  # that they are divided by
    # By column: cells of the training file that were read as missing, besides the usual words.
    blanks: dict[str, list[str]] = field(default_factory=dict)
    # By column: the decimal mark or the order of dates in the training file.
    conventions: dict[str, str] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:
        return self.layout.schema

    def encode(self, X: Any, owner: str = "the model") -> Design:
        """A table, or a matrix that the schema made of one, filled and scaled."""
        return self.finish(self.arrange(X, owner))

    def arrange(self, X: Any, owner: str) -> Design:
        matrix = X if isinstance(X, Matrix) else self.schema.encode(as_table(X), owner)
        return self.layout.arrange(matrix)

    def finish(self, design: Design) -> Design:
        """Fill and scale arranged rows."""
        if not design.is_complete():
            self.layout.refuse_huge(design)
            design = design.in_double().filled(self.means)
        return design.divided(self.scales)


@dataclass(frozen=True)
class Survey:
    """Training rows with their gaps filled, and their moments, all in the user's units."""

    layout: Layout
    design: Design
    moments: Moments

    def encoding(self, standardize: bool) -> Encoding:
        """A date has no unit of its own, so it is always scaled. Levels never are: that would
        blow up the rare ones.
        """
        if self.layout.schema.is_numeric and not standardize:
            return Encoding(self.layout, self.moments.mean, np.ones(len(self.moments.mean)))
        kinds = (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE) if standardize else (Kind.DATE,)
        is_scaled = np.array([column.kind in kinds for column in self.layout.schema.fields])
        means, spreads = self.moments.mean, np.sqrt(self.moments.variances)
        is_scaled = is_scaled[self.layout.sources] & (spreads > _ROUNDING * np.abs(means))
        return Encoding(self.layout, means, np.where(is_scaled, spreads, 1.0))


@lru_cache(maxsize=4)  # to make one takes longer than to fit a small table
def _plain_layout(n_columns: int) -> Layout:
    """Of a float array with no gaps."""
    return Layout(plain_schema(n_columns))


def survey(
    table: Table,
    categorical_features: Any,
    weights: Floats | None,
    team: Team,
    measure: Measure = column_moments,
) -> Survey:
    """Decide a table's schema, and measure it.

    The moments come first. If they are finite then so is every cell, and one pass was enough.
    """
    if (
        table.numbers is not None
        and categorical_features is None
        and table.n_rows * table.n_columns
    ):
        layout = _plain_layout(table.n_columns)
    else:
        layout = Layout(infer_schema(table, categorical_features))
    design = layout.arrange(layout.schema.encode(table)).densified_if_cheap()
    with np.errstate(all="ignore"):
        moments = measure(design, weights, team)
        size = moments.variances.sum() + moments.mean @ moments.mean
        if (_UNDERFLOW if design.dtype == np.float32 else 0) <= size < np.inf:
            return Survey(layout, design, moments)
    design = design.in_double()  # the squares of float32 may be what went out of range
    means = known_means(layout, design, weights)
    design = design.filled(means)
    if table.numbers is not None:
        layout = Layout(infer_schema(table, categorical_features))
    # The same means to the last bit, so that a training row is encoded the same way later.
    return Survey(layout, design, replace(measure(design, weights, team), mean=means))


def known_means(
    layout: Layout, design: Design, weights: Floats | None, earlier: Moments | None = None
) -> Floats:
    """The mean of each column's cells that are not gaps, and of any `earlier` rows."""
    layout.refuse_huge(design)
    weight = design.n_rows if weights is None else weights.sum()
    known = weight - design.column_totals(np.isnan, weights)
    # Summed about one of its own cells, a constant column's mean is that very constant.
    origin = np.zeros(design.n_columns)
    origin[: design.n_dense] = np.nan_to_num(np.fmin.reduce(design.dense, axis=0))
    steps = Design(design.dense - origin[: design.n_dense], design.sparse)
    totals = steps.column_totals(np.nan_to_num, weights)
    if earlier:
        totals, known = totals + earlier.weight * (earlier.mean - origin), known + earlier.weight
    return origin + totals / np.where(known > 0, known, 1)
