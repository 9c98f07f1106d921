"""Predicting with trees: chooses between walking and sweeping, and shares rows among threads."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.team import Team, count_threads
from hornbeam.tree.format import Trees
from hornbeam.tree.sweep_plan import SweepPlan, can_sweep, plan_sweep
from hornbeam.tree.sweeping import sweep
from hornbeam.tree.walking import blend, walk

MIN_SWEEP_ROWS = 48
_MAX_SPAN_ROWS = 16_384
_SPAN_BYTES = 4 * 2**20
_THREAD_WORK = 500_000  # rows × trees that pay for starting a thread


def rows_with_unknowns(
    matrix: Matrix, unknown_marks: dict[int, float], span: tuple[int, int]
) -> NDArray[np.intp]:
    """The rows of a span that no single path suits, and that need `blend`."""
    has_unknown = np.zeros(span[1] - span[0], np.bool_)
    for column, mark in unknown_marks.items():
        has_unknown |= matrix.loose[column][slice(*span)] == mark
    return span[0] + np.flatnonzero(has_unknown)


class Predictor:
    """Every route adds the trees in the same order, so all give the same bits."""

    def __init__(
        self, trees: Trees, n_levels: dict[int, int], unknown_marks: dict[int, float]
    ) -> None:
        self.trees, self._n_levels, self._unknown_marks = trees, n_levels, unknown_marks

    @cached_property
    def _plan(self) -> SweepPlan | None:
        return plan_sweep(self.trees, self._n_levels) if can_sweep(self.trees) else None

    def add_to(self, scores: NDArray[np.float64], matrix: Matrix, n_jobs: int | None = 1) -> None:
        """Add the trees' leaves to `scores`, of shape (n_rows, n_outputs)."""
        plan = self._plan if matrix.n_rows >= MIN_SWEEP_ROWS else None
        dense_rows = max(1, _SPAN_BYTES // (8 * matrix.n_columns))
        span_rows = dense_rows if plan is None else _SPAN_BYTES // (plan.n_binned_planes + 1)
        n_threads = matrix.n_rows * self.trees.n_trees // _THREAD_WORK
        n_threads = min(n_threads, count_threads(n_jobs)) if n_threads > 1 else 1
        span_rows = max(1, min(span_rows, _MAX_SPAN_ROWS, -(-matrix.n_rows // n_threads)))

        def add_span(span: tuple[int, int], seat: int) -> None:
            rows = slice(*span)
            unseen = rows_with_unknowns(matrix, self._unknown_marks, span)
            before = scores[unseen]
            if plan is None:
                walk(*self.trees, matrix.dense(rows), scores[rows])
            else:
                sweep(plan, matrix, span, scores[rows])
            for start, stop in spans(len(unseen), dense_rows):
                values = matrix.dense(unseen[start:stop])
                blend(self.trees, values, self._unknown_marks, before[start:stop])
            scores[unseen] = before

        with Team(n_threads) as team:
            team.map(add_span, spans(matrix.n_rows, span_rows))
