"""Predicting with trees: chooses how to follow them, and shares rows among threads."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.team import Team, count_threads
from hornbeam.tree.descending import descend
from hornbeam.tree.format import Trees
from hornbeam.tree.marching import Route, march, plan_march
from hornbeam.tree.skipping import Chains, plan_skips, skip
from hornbeam.tree.sweep_plan import SweepPlan, can_sweep, plan_sweep
from hornbeam.tree.sweeping import sweep
from hornbeam.tree.walking import blend, walk

Floats = NDArray[np.float64]
Span = tuple[int, int]

MIN_SWEEP_ROWS = 48
_MAX_SPAN_ROWS = 16_384
_SPAN_BYTES = 4 * 2**20
_THREAD_WORK = 500_000  # rows × trees that pay for starting a thread
_DEEP_TREE_WORK = 16  # small trees that take as long
_SKIPPED_CELLS = 12  # for each entry of a sparse matrix, past which it is not made dense


class _Way(NamedTuple):
    """Of following the trees, for one matrix."""

    add_span: Callable[[Span, Floats], None]
    row_bytes: int  # of scratch
    tree_work: int = _DEEP_TREE_WORK


def rows_with_unknowns(
    matrix: Matrix, unknown_marks: dict[int, float], span: Span
) -> NDArray[np.intp]:
    """The rows of a span that no single path suits, and that need `blend`."""
    has_unknown = np.zeros(span[1] - span[0], np.bool_)
    for column, mark in unknown_marks.items():
        has_unknown |= matrix.loose[column][slice(*span)] == mark
    return span[0] + np.flatnonzero(has_unknown)


class Predictor:
    """Every route adds the trees in the same order, so all give the same bits."""

    def __init__(
        self,
        trees: Trees,
        n_levels: dict[int, int],
        unknown_marks: dict[int, float],
        draws_branches: bool = False,  # see `blend`
    ) -> None:
        self.trees, self._n_levels, self._unknown_marks = trees, n_levels, unknown_marks
        self._draws_branches = draws_branches
        self._chains: list[Chains] = []

    @cached_property
    def _is_small(self) -> bool:
        return can_sweep(self.trees)

    @cached_property
    def _sweep_plan(self) -> SweepPlan:
        return plan_sweep(self.trees, self._n_levels)

    @cached_property
    def _route(self) -> Route | None:
        return plan_march(self.trees, self._n_levels)

    def _way_for(self, matrix: Matrix) -> _Way:
        trees, is_many = self.trees, matrix.n_rows >= MIN_SWEEP_ROWS
        is_one, n_cells = trees.n_trees == 1, matrix.n_rows * matrix.n_columns
        if is_one and not (matrix.loose or matrix.is_sparse):
            return _Way(lambda span, out: descend(trees, matrix.given[slice(*span)], out), 1)
        is_thin = matrix.is_sparse and _SKIPPED_CELLS * matrix.given.nnz < n_cells
        if is_thin and is_many and not matrix.loose and (is_one or not self._is_small):
            self._chains = self._chains or plan_skips(trees, matrix.n_columns)
            return _Way(partial(skip, self._chains, matrix.by_row), 1)
        if is_many and self._is_small:
            plan = self._sweep_plan
            return _Way(partial(sweep, plan, matrix), plan.n_binned_planes + 1, 1)
        copied = 8 * matrix.n_columns
        if is_one:
            return _Way(lambda span, out: descend(trees, matrix.dense(slice(*span)), out), copied)
        if is_many and self._route:
            return _Way(partial(march, trees, self._route, matrix), copied)
        return _Way(lambda span, out: walk(*trees, matrix.dense(slice(*span)), out), copied)

    def add_to(self, scores: Floats, matrix: Matrix, n_jobs: int | None = 1) -> None:
        """Add the trees' leaves to `scores`, of shape (n_rows, n_outputs)."""
        self._for_spans(matrix, lambda span: scores[slice(*span)], None, 0, n_jobs)

    def summarise(
        self, matrix: Matrix, summary: Callable[[Floats], Floats], out: Floats, n_jobs: int | None
    ) -> Floats:
        """Fill `out` with a summary of each row's scores, which are never all in memory at once."""
        n_outputs = int(self.trees.outputs.max()) + self.trees.values.shape[1]

        def write(span: Span, scores: Floats) -> None:
            out[slice(*span)] = summary(scores)

        def zeros(span: Span) -> Floats:
            return np.zeros((span[1] - span[0], n_outputs))

        self._for_spans(matrix, zeros, write, 8 * n_outputs, n_jobs)
        return out

    def _for_spans(
        self,
        matrix: Matrix,
        start: Callable[[Span], Floats],
        finish: Callable[[Span, Floats], None] | None,
        score_bytes: int,  # for each row of a span
        n_jobs: int | None,
    ) -> None:
        way = self._way_for(matrix)
        n_deserved = matrix.n_rows * self.trees.n_trees * way.tree_work // _THREAD_WORK
        n_threads = min(n_deserved, count_threads(n_jobs)) if n_deserved > 1 else 1
        most_rows = max(1, min(_SPAN_BYTES // max(way.row_bytes, score_bytes), _MAX_SPAN_ROWS))
        n_spans = n_threads * -(-matrix.n_rows // (most_rows * n_threads))

        def do_span(span: Span, seat: int) -> None:
            scores = start(span)
            self._add_span(way, matrix, span, scores)
            if finish:
                finish(span, scores)

        with Team(n_threads) as team:
            team.map(do_span, spans(matrix.n_rows, max(1, -(-matrix.n_rows // max(n_spans, 1)))))

    def _add_span(self, way: _Way, matrix: Matrix, span: Span, scores: Floats) -> None:
        if not self._unknown_marks:
            way.add_span(span, scores)
            return
        unseen = rows_with_unknowns(matrix, self._unknown_marks, span)
        before = scores[unseen - span[0]]
        way.add_span(span, scores)
        for start, stop in spans(len(unseen), max(1, _SPAN_BYTES // (8 * matrix.n_columns))):
            values = matrix.dense(unseen[start:stop])
            blend(self.trees, values, self._unknown_marks, before[start:stop], self._draws_branches)
        scores[unseen - span[0]] = before
