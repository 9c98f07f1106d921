"""A schema, then members whose raw scores are averaged, then a link."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import Matrix
from hornbeam.data.one_row import encode_row
from hornbeam.data.profile import Profile
from hornbeam.data.schema import Schema
from hornbeam.data.targets import read_offsets
from hornbeam.errors import InputError
from hornbeam.losses.links import Link, probabilities
from hornbeam.model.member import Member
from hornbeam.model.scorer import Scorer
from hornbeam.validation.intervals import Intervals, Pending

Scores = NDArray[np.float64]  # (n_rows, n_outputs)
M = TypeVar("M", bound=Scorer)
_FLOAT = np.dtype(np.float64)


@dataclass(frozen=True)
class Model(Generic[M]):
    estimator: str  # the name of the class that fitted it
    schema: Schema
    members: tuple[M, ...]
    link: Link
    classes: NDArray[Any] | None
    target: str | None  # the name of the target column, if it had one
    # By column: cells of the training file that were read as missing, besides the usual words.
    blanks: dict[str, list[str]] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)  # what training chose, as plain JSON
    profile: Profile | None = None
    intervals: Intervals | Pending | None = None
    # By column: the decimal mark or the order of dates in the training file.
    conventions: dict[str, str] = field(default_factory=dict)

    @property
    def n_outputs(self) -> int:
        return self.members[0].n_outputs

    def encode(self, X: Any) -> Matrix:
        return self.schema.read(X, self.estimator)

    def scores(self, X: Any, offset: Any = None, n_jobs: int | None = None) -> Scores:
        """Raw scores of a table, or of a matrix that `encode` made."""
        # One row takes a short cut, because the Python around the kernel is most of its cost.
        if type(X) is not np.ndarray:
            row = encode_row(self.schema, X)
        else:
            row = X.astype(_FLOAT) if X.shape == self._row_shape and X.dtype.kind == "f" else None
        if row is not None and offset is None:
            if len(self.members) == 1:
                return self.members[0].score_row(row)
            return _mean([member.score_row(row) for member in self.members])

        matrix = self.encode(X)
        offsets = read_offsets(offset, matrix.n_rows, self.n_outputs)
        return _mean([member.scores(matrix, offsets, n_jobs) for member in self.members])

    def staged_scores(
        self: "Model[Member]", X: Any, offset: Any, n_jobs: int | None
    ) -> Iterator[Scores]:
        """The scores after each round, where a round adds once to each output."""
        matrix, per_round = self.encode(X), self.members[0].trees_per_round
        offsets = read_offsets(offset, matrix.n_rows, self.n_outputs)
        inner = [member.feature_map.apply(matrix) for member in self.members]
        scores = [member.start(matrix.n_rows, offsets) for member in self.members]
        for first in range(0, max(member.trees.n_trees for member in self.members), per_round):
            for member, columns, running in zip(self.members, inner, scores, strict=True):
                if first < member.trees.n_trees:
                    trees = member.trees.part(first, first + per_round)
                    member.predictor_of(trees).add_to(running, columns, n_jobs)
            yield _mean(scores).copy()

    def probabilities(self, scores: Scores) -> Scores:
        """A column for each class."""
        return scores if self.link is Link.SHARES else probabilities(scores)

    def likeliest(self, scores: Scores) -> NDArray[Any]:
        """Each row's class, as its place in `classes`."""
        if self.link is not Link.LOGIT:
            return scores.argmax(axis=1)
        # At exactly ½, logistic regression says the second class, and a tied vote the first.
        return scores[:, 0] >= 0 if self.members[0].family == "linear" else scores[:, 0] > 0

    def prediction(self, scores: Scores) -> NDArray[Any]:
        """The likeliest class, or the value in the target's units."""
        if self.classes is not None:
            return self.classes.take(self.likeliest(scores))
        return squeezed(scores if self.link is Link.IDENTITY else np.exp(scores))

    def require_one_target(self) -> None:
        if self.classes is not None or self.n_outputs > 1:
            raise InputError("Intervals are for a model of one number.")

    def interval(
        self, matrix: Matrix, coverage: float, offset: Any = None, n_jobs: int | None = None
    ) -> Scores:
        """A lower and an upper bound for each row."""
        self.require_one_target()
        if self.intervals is None:
            raise InputError(
                f"This {self.estimator} has not been tried on unseen rows, so it has no intervals. "
                "Call calibrate(X, y) with rows that fit did not see."
            )
        predicted = self.prediction(self.scores(matrix, offset, n_jobs))
        return self.intervals.settled().around(predicted, matrix, coverage)

    @cached_property
    def _row_shape(self) -> tuple[int, int] | None:
        """The shape of an array that is one row, and already encoded."""
        return (1, len(self.schema.fields)) if self.schema.is_numeric else None


def squeezed(scores: Scores) -> Scores:
    """As scikit-learn's `decision_function` gives them: a vector, if there is one output."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _mean(scores: list[Scores]) -> Scores:
    return scores[0] if len(scores) == 1 else np.mean(scores, axis=0)
