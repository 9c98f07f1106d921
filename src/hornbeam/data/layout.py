"""Where each column of a table goes when it becomes real numbers.

A number, boolean or date is one column. A category is a column of 0 or 1 for each level, and one
more if it had gaps in training. Categories with many levels come last, and are sparse.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design
from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import LARGEST, UNSEEN, Matrix
from hornbeam.data.schema import Schema
from hornbeam.errors import InputError
from hornbeam.runtime.memory import require_memory

MAX_DENSE_LEVELS = 32
MISSING_LEVEL = "(missing)"


def _width(column: Field) -> int:
    return len(column.levels) + column.has_missing if column.kind is Kind.CATEGORY else 1


@dataclass(frozen=True)
class Layout:
    """Where each of a schema's columns goes."""

    schema: Schema
    most_dense_levels: int = MAX_DENSE_LEVELS

    @cached_property
    def wide(self) -> list[int]:
        fields, most = self.schema.fields, self.most_dense_levels
        return [at for at in self.schema.categories if _width(fields[at]) > most]

    @cached_property
    def sources(self) -> NDArray[np.intp]:
        """For each encoded column, the schema's column that it comes from."""
        widths = np.ones(len(self.schema.fields), np.intp)
        widths[self.schema.categories] = [
            _width(self.schema.fields[at]) for at in self.schema.categories
        ]
        order = np.append(np.delete(np.arange(len(widths)), self.wide), self.wide).astype(np.intp)
        return np.repeat(order, widths[order])

    @cached_property
    def places(self) -> list[slice]:
        """For each of the schema's columns, its encoded ones."""
        _, starts, widths = np.unique(self.sources, return_index=True, return_counts=True)
        return list(map(slice, starts.tolist(), (starts + widths).tolist()))

    @property
    def n_dense(self) -> int:
        return self.places[self.wide[0]].start if self.wide else len(self.sources)

    @cached_property
    def names(self) -> list[str]:
        """Such as "price" and "colour=red"."""
        names = [self.schema.names[source] for source in self.sources]
        for index in self.schema.categories:
            column = self.schema.fields[index]
            levels = column.levels + (MISSING_LEVEL,) * column.has_missing
            names[self.places[index]] = [f"{column.name}={level}" for level in levels]
        return names

    def arrange(self, matrix: Matrix) -> Design:
        """The encoded columns, with NaN wherever a mean should go."""
        if not matrix.loose and not matrix.is_sparse:
            return Design(matrix.given)
        if not matrix.is_sparse:
            wide = self._indicators(matrix, self.wide) if self.wide else None
            return Design(self._dense(matrix), wide)
        if not self.schema.categories:
            parts = [matrix.by_row]
        else:
            parts = [
                self._indicators(matrix, [index])
                if index in matrix.loose
                else matrix.base[:, [index]]
                for index in dict.fromkeys(self.sources.tolist())
            ]
        return Design(np.empty((matrix.n_rows, 0)), _side_by_side(parts))

    def _codes(self, matrix: Matrix, index: int) -> NDArray[np.int32]:
        """Each row's place among a category's encoded columns, or −1."""
        column = self.schema.fields[index]
        missing = len(column.levels) if column.has_missing else UNSEEN
        codes = matrix.loose[index]
        return np.where(np.isnan(codes), missing, codes).astype(np.int32)

    def _indicators(self, matrix: Matrix, indexes: list[int]) -> Any:
        from scipy import sparse  # slow to import, and most tables have no use for it

        columns, width = np.empty((len(indexes), matrix.n_rows), np.int32), 0
        for place, index in enumerate(indexes):
            codes = matrix.loose[index]
            if codes.min(initial=0) >= 0:  # so no gap, and no unseen level
                np.add(codes, width, out=columns[place], casting="unsafe")
            else:
                places = self._codes(matrix, index)
                columns[place] = np.where(places < 0, -1, places + width)
            width += _width(self.schema.fields[index])
        known, starts = columns.T.ravel(), np.arange(matrix.n_rows + 1) * len(indexes)
        if known.min(initial=0) < 0:
            known, starts = known[known >= 0], np.append(0, np.cumsum((columns >= 0).sum(axis=0)))
        starts = starts.astype(np.int32 if len(known) < 2**31 else np.int64)
        return sparse.csr_array((np.ones(len(known)), known, starts), (matrix.n_rows, width))

    def _dense(self, matrix: Matrix) -> NDArray[np.floating] | list[NDArray[np.floating]]:
        columns: list[NDArray[np.floating]] = []
        if self.schema.categories:
            require_memory(12 * matrix.n_rows * self.n_dense, "This table, as numbers,")
        for index, column in enumerate(self.schema.fields):
            if column.kind is not Kind.CATEGORY:
                columns.append(matrix.column(index))
            elif index not in self.wide:
                codes = self._codes(matrix, index)
                indicators = (codes == np.arange(_width(column))[:, None]).astype(np.float32)
                indicators[:, codes < 0] = np.nan
                columns.extend(indicators)
        if columns and self.schema.categories:  # the table is float32 only if the user's is
            columns[0] = columns[0].astype(np.float64)
        return columns or np.empty((matrix.n_rows, 0))

    def refuse_huge(self, design: Design) -> None:
        if design.count_odd_cells()[1]:
            counts = design.column_totals(lambda cells: np.abs(cells) >= np.float64(LARGEST))
            raise InputError(
                f"Column {self.names[counts.argmax()]!r} is infinite (inf) or past {LARGEST:g} in "
                f"{counts.max():,.0f} of {design.n_rows:,} rows. Make those cells missing."
            )


def _side_by_side(parts: list[Any]) -> Any:
    from scipy import sparse

    whole = parts[0] if len(parts) == 1 else sparse.hstack(parts)
    return whole if isinstance(whole, sparse.csr_array) else sparse.csr_array(whole)
