"""Estimated Shapley values, for a member of which only its scores are known.

A walk turns a made-up reference row into the row to explain, one column at a time, and credits each
column with the change that it makes. The credits of a walk add up to the difference of its ends, so
their mean over the walks adds up to the row's score less the references' mean score.

Each reference is walked in a random order and in its reverse, which is exact for effects of one
column or two. Every row gets the same walks, so its values do not depend on the other rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.data.profile import Profile
from hornbeam.data.schema import Schema
from hornbeam.model.scorer import Floats, Scorer
from hornbeam.runtime.jit import kernel

Integers = NDArray[np.int64]

_SEED = 0
_STEPS = 1_024  # for one row, within these limits:
_LEAST_REFERENCES, _MOST_REFERENCES = 16, 64
_BATCH_CELLS = 2**20


@kernel
def _take_steps(
    rows: Floats,
    references: Floats,
    orders: Integers,  # (n_walks, n_steps): columns. Walks 2i and 2i + 1 start from reference i
    place: Integers,  # the row, walk and step to go on from, which this moves
    current: Floats,  # where the walk has come to
    visited: Floats,  # (most, n_columns): filled with the row after each step
    labels: Integers,  # (most, 3): filled with the step's row, walk and column
) -> int:
    """Return how many steps were taken. One that would change nothing is skipped."""
    row, walk, step, count = place[0], place[1], place[2], 0
    while row < len(rows) and count < len(labels):
        if step == 0:
            for column in range(len(current)):
                current[column] = references[walk // 2, column]
        column = orders[walk, step]
        old, new = current[column], rows[row, column]
        if old != new and (old == old or new == new):
            current[column] = new
            for each in range(len(current)):
                visited[count, each] = current[each]
            labels[count, 0], labels[count, 1], labels[count, 2] = row, walk, column
            count += 1
        step += 1
        if step == orders.shape[1]:
            step, walk = 0, walk + 1
        if walk == len(orders):
            walk, row = 0, row + 1
    place[0], place[1], place[2] = row, walk, step
    return count


@kernel
def _credit(
    scores: Floats,  # after each step
    labels: Integers,
    starts: Floats,  # the references' scores
    last_label: Integers,  # of the step before these, with its scores; both are moved on
    last_scores: Floats,
    out: Floats,  # (n_rows, n_columns, n_outputs), added to
) -> None:
    for step in range(len(scores)):
        row, walk, column = labels[step, 0], labels[step, 1], labels[step, 2]
        is_first = row != last_label[0] or walk != last_label[1]
        for output in range(scores.shape[1]):
            before = starts[walk // 2, output] if is_first else last_scores[output]
            out[row, column, output] += scores[step, output] - before
            last_scores[output] = scores[step, output]
        last_label[0], last_label[1] = row, walk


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
        self._starts = self._scores(self._references, 1)

    @property
    def expected_scores(self) -> Floats:
        return self._starts.mean(axis=0)

    def _scores(self, rows: Floats, n_jobs: int | None) -> Floats:
        codes: dict[int, Any] = {each: rows[:, each].copy() for each in self._schema.categories}
        matrix = Matrix(len(rows), rows.shape[1], rows, codes)
        return np.ascontiguousarray(self._member.scores(matrix, None, n_jobs))

    def values(self, rows: Floats, n_jobs: int | None) -> Floats:
        (n_rows, n_columns), n_outputs = rows.shape, self._member.n_outputs
        out = np.zeros((n_rows, n_columns, n_outputs))
        most = min(max(_BATCH_CELLS // max(n_columns, n_outputs), 1), n_rows * self._orders.size)
        visited, labels = np.empty((most, n_columns)), np.empty((most, 3), np.int64)
        place, current = np.zeros(3, np.int64), np.empty(n_columns)
        last = np.full(2, -1, np.int64), np.empty(n_outputs)
        walks = rows, self._references, self._orders, place, current
        while count := _take_steps(*walks, visited, labels):
            _credit(self._scores(visited[:count], n_jobs), labels, self._starts, *last, out)
        return out / len(self._orders)
