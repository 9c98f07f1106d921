"""What trees, forests and AdaBoost have in common as estimators."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from hornbeam.data.schema import infer_schema
from hornbeam.data.targets import name_of
from hornbeam.estimator.examples import read_examples
from hornbeam.estimator.parameters import Rule, as_python, check, seed_from
from hornbeam.estimator.supervised import Classifier, Estimator
from hornbeam.forest.problem import Problem, pose
from hornbeam.forest.settings import CLASS_CRITERIA, NUMBER_CRITERIA, RULES
from hornbeam.losses.links import Link
from hornbeam.model.member import Member
from hornbeam.model.model import Model
from hornbeam.model.pooling import side_by_side
from hornbeam.runtime.random import seed_for
from hornbeam.runtime.team import Team, count_threads
from hornbeam.tree.format import LEAF, copy_nodes
from hornbeam.tree.predictor import Predictor

_CELLS_WORTH_A_THREAD = 20_000


@dataclass(kw_only=True, repr=False, eq=False)
class TreeEstimator(Estimator):
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    _own_rules: ClassVar[dict[str, Rule]] = {}
    _shares_trees: ClassVar[bool] = False  # among threads, which pays even on a tiny table

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : NumPy array, SciPy sparse matrix, or pandas, polars or Arrow table
            Numbers, booleans, strings, categories, dates and missing values, as they are.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Only their ratios matter. A row of weight 0 is as if absent.
        groups, time : arrays of shape (n_rows,), optional
            Labels such as customers; numbers or dates. No inner split parts a group, or looks
            into the future.
        """
        given = self._checked_params()
        with self._posed(given, X, y, sample_weight, groups, time) as (problem, seed, team):
            self.model_ = replace(self._learn(problem, given, seed, team), target=name_of(y))
        return self

    @contextmanager
    def _posed(
        self, given: dict[str, Any], X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> Iterator[tuple[Problem, int, Team]]:
        """The problem, the first tree's seed, and threads to work on them."""
        earlier, seed = self._earlier(), seed_from(self.random_state)
        examples = read_examples(
            X,
            y,
            sample_weight,
            None,
            is_classifier=is_classifier(self),
            class_weight=given.get("class_weight"),
            known_classes=earlier.classes if earlier else None,
        )
        table, splitter = examples.table, examples.splitter(groups, time, seed)
        if earlier:
            schema = earlier.schema.with_new_levels(table)
        else:
            schema = infer_schema(table, self.categorical_features)
        is_large = self._shares_trees or table.n_rows * table.n_columns > _CELLS_WORTH_A_THREAD
        with Team(count_threads(self.n_jobs) if is_large else 1) as team:
            yield pose(examples, schema, splitter, team), seed_for(seed, "trees") // 2, team

    def _earlier(self) -> Model | None:
        """The model that `fit` adds to."""
        return None

    def _learn(self, problem: Problem, given: dict[str, Any], seed: int, team: Team) -> Model:
        """Fit the trees, and set every other fitted attribute."""
        raise NotImplementedError

    def _model_of(self, problem: Problem, member: Member, link: Link) -> Model:
        classes = problem.examples.classes
        return Model(type(self).__name__, problem.schema, (member,), link, classes, None)

    def check_params(self) -> None:
        """Raise an error that names the first parameter with a value that it cannot have."""
        self._checked_params()

    def _checked_params(self) -> dict[str, Any]:
        given = self.get_params()
        criteria = CLASS_CRITERIA if is_classifier(self) else NUMBER_CRITERIA
        check(given, RULES | {"criterion": criteria} | self._own_rules)
        return {name: as_python(value) for name, value in given.items()}

    def _leaves(self, X: Any) -> NDArray[np.intp]:
        """For each row and tree, the number of its leaf among that tree's nodes."""
        model = self._fitted()
        member = model.members[0]
        nodes, starts = copy_nodes(member.trees.nodes), member.trees.starts
        leaves = np.flatnonzero(nodes["column"] == LEAF)
        nodes["child"][leaves] = np.arange(len(leaves))
        numbers = leaves - starts[np.searchsorted(starts, leaves, side="right") - 1]
        trees = side_by_side(member.trees)._replace(nodes=nodes, values=1.0 * numbers[:, None])
        matrix = member.feature_map.apply(model.encode(X))
        predictor = Predictor(trees, member.feature_map.splittable(model.schema), {})
        out: Any = np.empty((matrix.n_rows, trees.n_trees), np.intp)
        return predictor.summarise(matrix, lambda each: each, out, self.n_jobs).astype(np.intp)


class TreeClassifier(Classifier, TreeEstimator):
    @property
    def n_classes_(self) -> int:
        """How many classes the training rows had."""
        return len(self.classes_)


@dataclass(kw_only=True, repr=False, eq=False)
class GrownToLimits(TreeEstimator):
    """The parameters of one tree, which a forest's trees have too."""

    criterion: str = "squared_error"
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: float | str | None = None
    ccp_alpha: float = 0.0
