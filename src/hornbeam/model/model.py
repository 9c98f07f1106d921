"""A schema, then members whose raw scores are averaged, then a link."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.schema import Schema
from hornbeam.data.table import as_table
from hornbeam.data.targets import read_offsets
from hornbeam.losses.links import Link
from hornbeam.model.member import Member
from hornbeam.tree.predictor import Predictor
from hornbeam.tree.walking import walk

Scores = NDArray[np.float64]  # (n_rows, n_outputs)


@dataclass(frozen=True)
class Model:
    estimator: str  # the name of the class that fitted it
    schema: Schema
    members: tuple[Member, ...]
    link: Link
    classes: NDArray[Any] | None
    target: str | None  # the name of the target column, if it had one

    @property
    def n_outputs(self) -> int:
        return len(self.members[0].baseline)

    def encode(self, X: Any) -> Matrix:
        return self.schema.encode(as_table(X), self.estimator)

    def scores(self, X: Any, offset: Any = None, n_jobs: int | None = None) -> Scores:
        """Raw scores of a table, or of a matrix that `encode` made."""
        if offset is None and (scores := self._score_one_row(X)) is not None:
            return scores
        matrix = X if isinstance(X, Matrix) else self.encode(X)
        offsets = read_offsets(offset, matrix.n_rows, self.n_outputs)
        return _mean([member.scores(matrix, offsets, n_jobs) for member in self.members])

    def staged_scores(self, X: Any, offset: Any, n_jobs: int | None) -> Iterator[Scores]:
        """The scores after each round, where a round is a tree for each output."""
        matrix, per_round = self.encode(X), self.n_outputs
        offsets = read_offsets(offset, matrix.n_rows, per_round)
        inner = [member.feature_map.apply(matrix) for member in self.members]
        scores = [member.start(matrix.n_rows, offsets) for member in self.members]
        for first in range(0, max(member.trees.n_trees for member in self.members), per_round):
            for member, columns, running in zip(self.members, inner, scores, strict=True):
                if first < member.trees.n_trees:
                    trees = member.trees.part(first, first + per_round)
                    splittable = member.feature_map.splittable(self.schema)
                    Predictor(trees, splittable).add_to(running, columns, n_jobs)
            yield _mean(scores).copy()

    def prediction(self, scores: Scores) -> NDArray[Any]:
        """The likeliest class, or the value in the target's units."""
        if self.classes is None:
            return np.exp(scores[:, 0]) if self.link is Link.LOG else scores[:, 0]
        return self.classes.take(scores[:, 0] > 0 if self.link is Link.LOGIT else scores.argmax(1))

    @cached_property
    def _row_shape(self) -> tuple[int, int] | None:
        """The shape of an array that is one row, and already encoded."""
        return (1, len(self.schema.fields)) if self.schema.is_numeric else None

    def _score_one_row(self, X: Any) -> Scores | None:
        """A short cut for serving, where the Python around the kernel is most of the cost."""
        if type(X) is np.ndarray:
            if X.shape != self._row_shape or X.dtype.char not in "df":
                return None
            row = X.astype(np.float64)
        else:
            row = self.schema.encode_row(X)
            if row is None or any(row[0, column] == UNSEEN for column in self.schema.categories):
                return None
        each = []
        for member in self.members:
            scores = member.baseline[None].copy()
            walk(*member.trees, member.feature_map.apply_to_row(row), scores)
            each.append(scores)
        return _mean(each)


def _mean(scores: list[Scores]) -> Scores:
    return scores[0] if len(scores) == 1 else np.mean(scores, axis=0)
