"""Shapley values of trees that are added up or averaged: cuts the work into jobs for threads."""

import math
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.explain.quadrature import add_trees
from hornbeam.explain.stack import LANES, MAX_OUTPUTS, new_stack
from hornbeam.explain.survey import Floats, Integers, survey_of
from hornbeam.model.member import Member
from hornbeam.model.pooling import Average
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.staffing import team_for
from hornbeam.tree.predictor import Predictor, Span

_BLOCK_ROWS = 128  # that go through a tree together
_SPAN_ROWS, _SPAN_CELLS = 512, 2**18
# A step is one node, point and output.
_RUN_STEPS, _STEPS_PER_COLUMN = 300_000, 100  # on a wide table, a job's results take time too
_JOB_STEPS = 400_000_000  # over all its rows: a tenth of a second, so that Ctrl-C is heard
_WAVE_JOBS = 8  # for each thread, before their results are added in order
_ROWS_OF_OVERHEAD = 32  # visiting a node takes as long as this many rows there


class Run(NamedTuple):
    """Sums are rounded run by run, so the runs must not depend on the rows or the threads."""

    outputs: range
    trees: Integers  # some of those that add to these outputs


class TreeExplainer:
    def __init__(self, member: Member) -> None:
        self._trees, self._feature_map = member.trees, member.feature_map
        self._divisor = member.trees.n_trees if isinstance(member, Average) else 1
        self._n_inner = len(member.schema.fields) + member.feature_map.n_derived
        self._survey = survey_of(member.trees, self._n_inner, member.n_outputs)
        self._marks = np.full(self._n_inner, np.nan)
        for column, mark in member.feature_map.unknown_marks(member.schema).items():
            self._marks[column] = mark
        self._steps = np.diff(member.trees.starts) * self._survey.n_points
        self._runs: dict[range, list[Run]] = {}
        self.expected_scores = (member.baseline + self._survey.expected) / self._divisor

    def _cut_runs(self, outputs: range) -> list[Run]:
        firsts, width, runs = self._trees.outputs, self._trees.values.shape[1], []
        most_steps = max(_RUN_STEPS, _STEPS_PER_COLUMN * self._n_inner)
        for start, stop in spans(len(outputs), MAX_OUTPUTS):
            group = outputs[start:stop]
            chosen = np.flatnonzero((firsts < group.stop) & (firsts + width > group.start))
            steps = np.cumsum(self._steps[chosen]) * min(width, len(group))
            cuts = np.flatnonzero(np.diff(steps // most_steps)) + 1
            runs += [Run(group, each) for each in np.split(chosen, cuts)]
        return runs

    def _span_rows(self, n_outputs: int, wanted: int) -> int:
        """Whole vectors of rows: few enough to stay in the cache, and to pass any tree quickly."""
        steps = int(self._steps.max(initial=1)) * min(self._trees.values.shape[1], n_outputs)
        most = min(_SPAN_ROWS, _SPAN_CELLS // (self._n_inner * n_outputs), _JOB_STEPS // steps)
        return max(min(padded(wanted, LANES), most) // LANES, 1) * LANES

    def add_to(self, out: Floats, matrix: Matrix, outputs: range, n_jobs: int | None) -> None:
        """`out` has the shape (n_rows, n_columns, len(outputs))."""
        if outputs not in self._runs:
            self._runs[outputs] = self._cut_runs(outputs)
        trees, survey, n_inner, runs = self._trees, self._survey, self._n_inner, self._runs[outputs]
        team = team_for(n_jobs, (matrix.n_rows + _ROWS_OF_OVERHEAD) * len(trees.nodes))
        n_spans = math.ceil(team.size / len(runs))  # at least, to give every thread a job
        span_rows = self._span_rows(len(runs[0].outputs), math.ceil(matrix.n_rows / n_spans))
        size = n_inner, len(runs[0].outputs), min(span_rows, _BLOCK_ROWS)
        stacks = [new_stack(survey, *size) for _ in range(team.size)]

        @lru_cache(team.size)
        def cells_of(start: int, stop: int) -> Floats:
            inner = self._feature_map.apply(matrix.take(np.arange(start, stop)))
            cells = aligned_zeros((n_inner, padded(stop - start, LANES)), np.float64)
            cells[:, : stop - start] = inner.dense().T
            return cells

        def values_of(job: tuple[Span, Run], seat: int) -> Floats:
            (start, stop), (group, chosen) = job
            cells = cells_of(start, stop)
            sums = aligned_zeros((n_inner, len(group), cells.shape[1]), np.float64)
            add_trees(trees, survey, chosen, group.start, stacks[seat], cells, self._marks, sums)
            shares = self._feature_map.share_out(sums.T[: stop - start])
            return shares.swapaxes(1, 2) / self._divisor

        jobs = product(spans(matrix.n_rows, span_rows), runs)
        with team:
            while wave := list(islice(jobs, _WAVE_JOBS * team.size)):
                for (span, run), values in zip(wave, team.map(values_of, wave), strict=True):
                    first = run.outputs.start - outputs.start
                    out[slice(*span), :, first : first + len(run.outputs)] += values


# A member's arrays cannot be hashed, so its predictor stands for it.
_explainers: WeakKeyDictionary[Predictor, TreeExplainer] = WeakKeyDictionary()


def tree_explainer(member: Member) -> TreeExplainer:
    """Kept for as long as the member lives, as making one costs as much as explaining a row."""
    if member.predictor not in _explainers:
        _explainers[member.predictor] = TreeExplainer(member)
    return _explainers[member.predictor]
