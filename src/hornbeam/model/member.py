"""One member of a model: a feature map, a starting score and trees."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.runtime.jit import bound
from hornbeam.tree.format import Trees
from hornbeam.tree.predictor import Predictor
from hornbeam.tree.walking import walk


@dataclass(frozen=True)
class Member:
    schema: Schema
    feature_map: FeatureMap
    baseline: NDArray[np.float64]  # (n_outputs,)
    trees: Trees

    family: ClassVar[str] = "trees"

    def __post_init__(self) -> None:
        # Memory-mapped or otherwise read-only arrays would each compile the kernels again.
        arrays = (np.require(np.asarray(each), requirements=["C", "A", "W"]) for each in self.trees)
        object.__setattr__(self, "trees", Trees._make(arrays))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    @property
    def n_outputs(self) -> int:
        return len(self.baseline)

    @property
    def trees_per_round(self) -> int:
        return len(self.baseline) // self.trees.values.shape[1]

    @property
    def n_rounds(self) -> int:
        return self.trees.n_trees // self.trees_per_round

    @cached_property
    def predictor(self) -> Predictor:
        return self.predictor_of(self.trees)

    def predictor_of(self, trees: Trees, draws_branches: bool = False) -> Predictor:
        schema, feature_map = self.schema, self.feature_map
        columns = feature_map.splittable(schema), feature_map.unknown_marks(schema)
        return Predictor(trees, *columns, draws_branches)

    @cached_property
    def score_row(self) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
        """A function from one encoded row, with no unseen level, to its scores."""
        return self.row_adder(self.trees, self.baseline)

    def row_adder(
        self, trees: Trees, baseline: NDArray[np.float64]
    ) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
        start = baseline[None].copy
        derive = self.feature_map.apply_to_row if self.feature_map.n_derived else None
        add_leaves = partial(bound(walk, *trees, start(), start()), *trees)

        def score_row(row: NDArray[np.float64]) -> NDArray[np.float64]:
            scores = start()
            add_leaves(derive(row) if derive else row, scores)
            return scores

        return score_row

    def with_schema(self, schema: Schema) -> "Member":
        """The same member, for a schema that may have gained levels."""
        return Member(schema, self.feature_map.with_new_levels(schema), self.baseline, self.trees)

    def start(self, n_rows: int, offsets: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """The scores before any tree, as (n_rows, n_outputs)."""
        scores = np.empty((n_rows, len(self.baseline)))
        scores[:] = self.baseline if offsets is None else self.baseline + offsets.T
        return scores

    def scores(
        self, matrix: Matrix, offsets: NDArray[np.float64] | None, n_jobs: int | None
    ) -> NDArray[np.float64]:
        scores = self.start(matrix.n_rows, offsets)
        self.predictor.add_to(scores, self.feature_map.apply(matrix), n_jobs)
        return scores
