"""A linear model: each column's distance from its mean, times a coefficient, added up.

A gap, or a level never seen, is at the mean and so adds nothing. Each term is that column's exact
SHAP value, taking the columns as independent.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.layout import Layout
from hornbeam.data.matrix import Matrix
from hornbeam.data.products import times
from hornbeam.data.schema import Schema
from hornbeam.losses.links import probabilities
from hornbeam.model.linear_terms import add_cells, add_column, add_entries, add_row
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.jit import bound
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.staffing import team_for
from hornbeam.runtime.team import Team
from hornbeam.store.arrays import Arrays, require, take_finite
from hornbeam.store.file import Header

_SPAN_CELLS, _LEAST_SPAN_ROWS = 1 << 20, 2048
_CELLS_PER_ENTRY = 4  # a sparse entry takes as long as so many dense cells
_MANY_OUTPUTS = 6  # for which it pays to centre a copy, and multiply that by tiles
_FAR = 1e4  # deviations: so large a mean would cost a product four digits


def linear_layout(schema: Schema) -> Layout:
    """Numbers, then every category's levels, which are all sparse."""
    return Layout(schema, most_dense_levels=0)


@dataclass(frozen=True)
class Linear:
    family: ClassVar[str] = "linear"

    layout: Layout
    means: Floats  # of the encoded columns, in training
    deviations: Floats
    coefs: Floats  # (n_encoded, n_outputs), in the user's units
    expected_scores: Floats  # (n_outputs,): of a row of means

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    @property
    def n_outputs(self) -> int:
        return len(self.expected_scores)

    @cached_property
    def intercepts(self) -> Floats:
        return self.expected_scores - np.einsum("j,jk->k", self.means, self.coefs)

    @cached_property
    def _terms(self) -> tuple[NDArray[np.int64], Floats, Floats]:
        """For each of the user's columns, where its entries start in a table, and its mean.

        The table has a row for each output. A number has one entry, its coefficient. A category's
        mean is NaN, and its entries are the whole terms of a gap, an unseen level and each level.
        """
        schema, n_dense = self.layout.schema, self.layout.n_dense
        starts, means = np.empty(len(schema.fields), np.int64), np.full(len(schema.fields), np.nan)
        numbers = self.layout.sources[:n_dense]
        starts[numbers], means[numbers] = np.arange(n_dense), self.means[:n_dense]
        tables, end = [self.coefs[:n_dense]], n_dense
        for index in schema.categories:
            place, column = self.layout.places[index], schema.fields[index]
            terms = self.coefs[place] - self.means[place] @ self.coefs[place]
            tables += [terms[-1:] * column.has_missing, 0 * terms[:1], terms]
            starts[index], end = end, end + 2 + len(terms)
        return starts, means, np.vstack(tables).T.copy()

    @cached_property
    def score_row(self) -> Callable[[Floats], Floats]:
        start = np.array(self.expected_scores[None]).copy
        add_terms = partial(bound(add_row, *self._terms, start(), start()), *self._terms)

        def score_row(row: Floats) -> Floats:
            scores = start()
            if not add_terms(row, scores):
                self._refuse_huge(Matrix(1, row.shape[1], None, dict(enumerate(row.T))))
            return scores

        return score_row

    def scores(self, matrix: Matrix, offsets: Floats | None, n_jobs: int | None) -> Floats:
        scores = self._by_spans(matrix, n_jobs, np.asarray, self.n_outputs)
        return scores if offsets is None else scores + offsets.T

    def probabilities(self, matrix: Matrix, n_jobs: int | None) -> Floats:
        """Of each class. Each thread turns its own scores into them, while those are in cache."""
        return self._by_spans(matrix, n_jobs, probabilities, max(self.n_outputs, 2))

    def _by_spans(
        self, matrix: Matrix, n_jobs: int | None, link: Callable[[Floats], Floats], width: int
    ) -> Floats:
        n_rows, n_read = matrix.n_rows, matrix.n_columns
        scores_of: Callable[[slice], Floats] = partial(self._dense_scores, matrix)
        if matrix.is_sparse:
            scores_of = self._sparse_scorer(matrix)
            n_read = len(matrix.loose) + _CELLS_PER_ENTRY * len(matrix.given.data) // (n_rows or 1)

        def linked(rows: slice) -> Floats:
            scores = scores_of(rows)
            if not np.isfinite(scores).all():
                self._refuse_huge(matrix)
            return link(scores)

        size = max(_SPAN_CELLS // (n_read + 8 * width), _LEAST_SPAN_ROWS)
        if n_rows <= size:
            return linked(slice(0, n_rows))
        out = np.empty((n_rows, width))
        with team_for(n_jobs, out.size * (n_read + 4) / 4) as team:
            parts = [slice(*span) for span in spans(n_rows, size)]
            team.map(lambda rows, _: np.copyto(out[rows], linked(rows)), parts)
        return out

    def _dense_scores(self, matrix: Matrix, rows: slice) -> Floats:
        """By row or by column, as the table lies."""
        (_, means, table), given = self._terms, matrix.given
        if self.n_outputs >= _MANY_OUTPUTS and not self.layout.wide:
            steps = matrix.dense(rows)
            steps -= means
            np.copyto(steps, 0, where=np.isnan(steps))
            return times(Design(steps), self.coefs, Team(1)) + self.expected_scores
        if matrix.loose or abs(given.strides[0]) < abs(given.strides[1]):
            return self._column_terms(matrix, range(matrix.n_columns), rows) + self.expected_scores
        scores = self.expected_scores[None].repeat(rows.stop - rows.start, axis=0)
        add_cells(Design(given[rows]).dense, means[None], table, scores)
        return scores

    def _column_terms(self, matrix: Matrix, columns: Iterable[int], rows: slice) -> Floats:
        starts, means, table = self._terms
        sums = np.zeros((self.n_outputs, rows.stop - rows.start))
        for index in columns:
            cells = Design(matrix.column(index)[rows, None]).dense
            add_column(cells, starts[index], means[index], table, sums)
        return np.ascontiguousarray(sums.T)

    @cached_property
    def _far(self) -> list[int]:
        """The user's columns whose means must be taken away before any product."""
        n_dense = self.layout.n_dense
        is_far = np.abs(self.means[:n_dense]) > _FAR * self.deviations[:n_dense]
        return self.layout.sources[:n_dense][is_far & self.coefs[:n_dense].any(axis=1)].tolist()

    def _sparse_scorer(self, matrix: Matrix) -> Callable[[slice], Floats]:
        """Entries are not centred, so columns that must be are taken apart, as loose ones are."""
        means, coefs, at_zero, cells = self.means, self.coefs, self.intercepts, matrix.by_row
        if matrix.loose or self._far:
            matrix = replace(
                matrix, loose={at: matrix.column(at) for at in self._far} | matrix.loose
            )
            starts, means, table = self._terms
            coefs, means = table.T[starts], np.nan_to_num(means)
            coefs[list(matrix.loose)] = 0
            at_zero = self.expected_scores - means @ coefs

        def scores_of(rows: slice) -> Floats:
            scores = at_zero[None].repeat(rows.stop - rows.start, axis=0)
            if matrix.loose:
                scores += self._column_terms(matrix, matrix.loose, rows)
            add_entries(cells.indptr[rows.start :], cells.indices, cells.data, means, coefs, scores)
            return scores

        return scores_of

    def _refuse_huge(self, matrix: Matrix) -> None:
        self.layout.refuse_huge(self.layout.arrange(matrix))

    def contributions(self, matrix: Matrix) -> Floats:
        """Each of the user's columns' part in each score: (n_rows, n_columns, n_outputs)."""
        size = matrix.n_rows * matrix.n_columns * (self.n_outputs + 1)
        require_memory(8 * size, "A value for every cell")
        (starts, means, table), cells = self._terms, matrix.dense()
        table, categories = table.T, self.layout.schema.categories
        codes = np.nan_to_num(cells[:, categories] + 2, nan=0).astype(np.intp)
        cells -= means
        np.copyto(cells, 0, where=np.isnan(cells))
        if np.isinf(cells).any():
            self._refuse_huge(matrix)
        terms = cells[:, :, None] * table[starts]
        terms[:, categories] = table[starts[categories] + codes]
        return terms

    def to_parts(self) -> tuple[Header, Arrays]:
        names = "means", "deviations", "coefs", "expected_scores"
        return {}, {name: getattr(self, name) for name in names}

    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays, schema: Schema, n_outputs: int) -> Self:
        for index in schema.categories:
            require(schema.fields[index].levels or schema.fields[index].has_missing, "levels")
        layout = linear_layout(schema)
        width = len(layout.sources)
        return cls(
            layout,
            take_finite(arrays, "means", width),
            take_finite(arrays, "deviations", width),
            take_finite(arrays, "coefs", width, n_outputs),
            take_finite(arrays, "expected_scores", n_outputs),
        )
