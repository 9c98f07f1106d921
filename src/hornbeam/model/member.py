"""One member of a model: a feature map, a starting score and trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap
from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.tree.format import Trees
from hornbeam.tree.predictor import Predictor


@dataclass(frozen=True)
class Member:
    schema: Schema
    feature_map: FeatureMap
    baseline: NDArray[np.float64]  # (n_outputs,)
    trees: Trees

    def __post_init__(self) -> None:
        # Memory-mapped or otherwise read-only arrays would each compile the kernels again.
        arrays = (np.require(array, requirements="CWE") for array in self.trees)
        object.__setattr__(self, "trees", Trees(*arrays))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Member, (self.schema, self.feature_map, self.baseline, self.trees)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.trees, self.feature_map.splittable(self.schema))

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
