"""Estimated Shapley values, for a member of which only its scores are known.

A walk turns a made-up reference row into the row to explain, one column at a time, and credits each
column with the change that it makes. The credits of a walk add up to the difference of its ends, so
their mean over the walks adds up to the row's score less the references' mean score.

Each reference is walked in a random order and in its reverse, which is exact for effects of one
column or two. Every row gets the same walks, so its values do not depend on the other rows.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.data.profile import Profile
from hornbeam.data.schema import Schema
from hornbeam.explain.running import RunningSums
from hornbeam.explain.steps import STEP, Steps, credit, list_steps, visit
from hornbeam.model.mixture import Mixture
from hornbeam.model.scorer import Floats, Scorer
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.staffing import team_for

_SEED = 0
_STEPS = 1_024  # for one row, within these limits:
_LEAST_REFERENCES, _MOST_REFERENCES = 16, 64
_BATCH_CELLS = 2**18
_STEP_COST, _JOB_COST = 200, 2e8  # nanoseconds. Ctrl-C is heard between jobs


class Walks:
    def __init__(
        self, member: Scorer, schema: Schema, profile: Profile, columns: NDArray[np.intp]
    ) -> None:
        """Only `columns` can change the member's scores."""
        self._member, self._schema = member, schema
        count = np.clip(_STEPS // max(2 * len(columns), 1), _LEAST_REFERENCES, _MOST_REFERENCES)
        self._references = np.ascontiguousarray(profile.made_up_rows(count, _SEED))
        orders = np.random.default_rng(_SEED).permuted(np.tile(columns, (count, 1)), axis=1)
        self._orders = np.hstack([orders, orders[:, ::-1]]).reshape(2 * count, len(columns))
        # Running sums are kept for every expert, so they pay only where columns are more.
        is_wide = isinstance(member, Mixture) and len(columns) > member.n_experts
        self._mixture: Any = member if is_wide else None

    @property
    def expected_scores(self) -> Floats:
        return self._scores(self._references).mean(axis=0)

    def values(self, rows: Floats, n_jobs: int | None) -> Floats:
        row_cost = self._orders.size * (_STEP_COST + (0 if self._mixture else rows.shape[1])) + 1
        with team_for(n_jobs, len(rows) * row_cost) as team:
            size = math.ceil(min(len(rows) / team.size, _JOB_COST / row_cost))
            parts = team.map(lambda span, _: self._walk(rows[slice(*span)]), spans(len(rows), size))
        return np.concatenate(parts)

    def _walk(self, rows: Floats) -> Floats:
        table, (n_walks, n_steps) = np.vstack([self._references, rows]), self._orders.shape
        ends, out = self._scores(table), np.zeros((*table.shape, self._member.n_outputs))
        follow: Callable[[Steps], Floats] = partial(self._scores_of_whole_rows, table)
        if self._mixture:
            follow = RunningSums(self._mixture, self._matrix(table)).scores
        at_once = _BATCH_CELLS // ((n_steps + 1) * (ends.shape[1] + 4)) + 1
        room = np.empty(at_once * n_steps, STEP)
        for walks in spans(len(rows) * n_walks, at_once):
            steps = room[: list_steps(table, self._orders, walks, room)]
            credit(steps, follow(steps), ends, out)
        return out[len(self._references) :] / n_walks

    def _scores_of_whole_rows(self, table: Floats, steps: Steps) -> Floats:
        scores = np.empty((len(steps), self._member.n_outputs))
        visited = np.empty((_BATCH_CELLS // table.shape[1] + 1, table.shape[1]))
        for start, stop in spans(len(steps), len(visited)):
            visit(table, steps[start:stop], visited)
            scores[start:stop] = self._scores(visited[: stop - start])
        return scores

    def _matrix(self, rows: Floats) -> Matrix:
        codes: dict[int, Any] = {each: rows[:, each].copy() for each in self._schema.categories}
        return Matrix(len(rows), rows.shape[1], rows, codes)

    def _scores(self, rows: Floats) -> Floats:
        return np.ascontiguousarray(self._member.scores(self._matrix(rows), None, 1))
