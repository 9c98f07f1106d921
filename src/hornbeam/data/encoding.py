"""Any table as real numbers: the one encoding of every model that is not made of trees.

The `Layout` places the columns. Then a gap, or a level never seen, gets its column's mean (among
sparse columns an unknown level is all zeros), and columns are divided by their scales.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.gaps import add_known, count_odd_cells
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import Layout
from hornbeam.data.moments import NO_WEIGHTS, Moments, column_moments
from hornbeam.data.one_row import encode_row
from hornbeam.data.schema import Schema, infer_schema, plain_schema
from hornbeam.data.table import Table
from hornbeam.errors import InputError
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.team import Team

Measure = Callable[[Design, Floats | None, Team], Moments]

_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 1 << 19, 256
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
        return self.layout.arrange(self.schema.read(X, owner))

    def finish(self, design: Design) -> Design:
        """Fill and scale arranged rows."""
        if not design.is_complete():
            self.layout.refuse_huge(design)
            design = design.in_double().filled(self.means)
        return design.divided(self.scales) if self._is_scaled else design

    @cached_property
    def _is_scaled(self) -> bool:
        return bool((self.scales != 1).any())

    def encode_row(self, X: Any) -> Floats | None:
        """A short cut for one dense row of numbers with no gap, of shape (1, n_encoded)."""
        if type(X) is np.ndarray:
            is_row = X.shape == (1, len(self.scales)) and X.dtype.kind == "f"
            row = X.astype(np.float64) if is_row and self.schema.is_numeric else None
        else:
            is_plain = self.schema.is_numeric and not hasattr(X, "tocsr")
            row = encode_row(self.schema, X) if is_plain else None
        if row is None or any(count_odd_cells(row[0])):
            return None
        return row / self.scales if self._is_scaled else row

    def by_blocks(
        self,
        work: Callable[[Design, NDArray[Any], Team], None],
        design: Design,
        out: NDArray[Any],
        team: Team,
    ) -> None:
        """`work(block, its part of out, team)`, for arranged rows in blocks that stay in cache."""
        blocks = spans(design.n_rows, max(_BLOCK_CELLS // (design.n_dense + 1), _LEAST_BLOCK_ROWS))
        if len(blocks) <= 1 or design.sparse is not None:
            work(design, out, team)
            return
        alone = [Team(1) for _ in range(team.size)]

        def do_block(span: tuple[int, int], seat: int) -> None:
            work(design.take(slice(*span)), out[slice(*span)], alone[seat])

        try:
            team.map(do_block, blocks)
        except InputError:
            self.layout.refuse_huge(design)  # the same error, but counted over all the rows
            raise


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
    if table.given is not None and categorical_features is None and table.n_rows * table.n_columns:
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
    if table.given is not None:
        layout = Layout(infer_schema(table, categorical_features))
    # The same means to the last bit, so that a training row is encoded the same way later.
    return Survey(layout, design, replace(measure(design, weights, team), mean=means))


def known_means(
    layout: Layout, design: Design, weights: Floats | None, earlier: Moments | None = None
) -> Floats:
    """The mean of each column's cells that are not gaps, and of any `earlier` rows."""
    layout.refuse_huge(design)
    origin, totals, known = np.zeros((3, design.n_columns))
    add_known(design.dense, NO_WEIGHTS if weights is None else weights, origin, totals, known)
    if design.sparse is not None:
        rest, columns = Design(design.dense[:, :0], design.sparse), slice(design.n_dense, None)
        weight = design.n_rows if weights is None else weights.sum()
        known[columns] = weight - rest.column_totals(np.isnan, weights)
        totals[columns] = rest.column_totals(np.nan_to_num, weights)
    if earlier:
        totals, known = totals + earlier.weight * (earlier.mean - origin), known + earlier.weight
    return origin + totals / np.where(known > 0, known, 1)
