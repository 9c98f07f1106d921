"""The AdaBoost estimators."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.profile import profile_of
from hornbeam.estimator.parameters import whole
from hornbeam.estimator.supervised import Regressor
from hornbeam.forest.base import TreeClassifier, TreeEstimator
from hornbeam.forest.problem import Floats, Problem
from hornbeam.forest.reweighting import boost
from hornbeam.forest.settings import ROWS_PER_LEVEL, count_of
from hornbeam.losses.links import Link
from hornbeam.model.member import Member
from hornbeam.model.model import Model, squeezed
from hornbeam.model.pooling import Median
from hornbeam.runtime.team import Team
from hornbeam.tree.format import LEAF, Trees, join
from hornbeam.tree.ranked.finishing import as_shares
from hornbeam.tree.ranked.grower import RankedSettings


@dataclass(kw_only=True, repr=False, eq=False)
class _AdaBoost(TreeEstimator):
    n_estimators: int = 50
    learning_rate: float = 1.0
    max_depth: int | None = 3
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    verbose: bool | int = False

    _own_rules = {"n_estimators": whole(1)}  # noqa: RUF012
    _records = (
        "feature_importances_",
        "estimator_errors_",
        "estimator_weights_",
        "training_error_bound_",
    )

    def _boost(self, problem: Problem, given: dict[str, Any], team: Team) -> Trees:
        settings = RankedSettings(
            "gini" if problem.n_classes else "squared_error",
            max_depth=given["max_depth"],
            min_rows=max(1, count_of(given["min_samples_leaf"], problem.ranks.n_rows)),
            min_weight_share=given["min_weight_fraction_leaf"],
            rows_per_level=0 if given["max_depth"] == 1 else ROWS_PER_LEVEL,
            is_voter=True,
        )
        steps = given["n_estimators"], given["learning_rate"], given.get("loss", "mistake")
        rounds = boost(problem, problem.grower(settings, team.board), *steps, bool(self.verbose))
        self.estimator_errors_ = np.array([each.error for each in rounds])
        self.estimator_weights_ = np.array([each.say for each in rounds])
        self.training_error_bound_ = np.exp(np.minimum([each.log_bound for each in rounds], 0))
        shares = as_shares(np.concatenate([each.tree.gains for each in rounds]))
        by_say = np.einsum("i,ij", self.estimator_weights_, shares)  # BLAS would use threads
        self.feature_importances_ = problem.by_column(by_say)
        return join([each.tree.as_part() for each in rounds])

    @property
    def n_estimators_(self) -> int:
        """The number of rounds in the model."""
        return self._fitted().members[0].trees.n_trees

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        return self._fitted().staged_scores(X, None, self.n_jobs)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """What `predict` would give after each round."""
        return map(self._fitted().prediction, self._staged_scores(X))


@dataclass(kw_only=True, repr=False, eq=False)
class AdaBoostClassifier(TreeClassifier, _AdaBoost):
    """SAMME: a weighted vote of small trees, each fitted to the mistakes of those before it.

    Parameters not listed here are those of `DecisionTreeRegressor`.

    Parameters
    ----------
    n_estimators : int
        The most rounds. It stops at a perfect tree, or at one no better than chance.
    learning_rate : float
        Multiplies each tree's say in the vote.
    max_depth : int or None
        Of each tree; 1 is a stump.
    class_weight : dict or "balanced", optional
        Multiplies the weights that each class's rows start with, and so the cost of their mistakes.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    n_estimators_ : int
    estimator_errors_, estimator_weights_ : arrays of shape (n_estimators_,)
        Each round's weighted error, and its say.
    training_error_bound_ : array of shape (n_estimators_,)
        At most this share of the training rows, by weight, is voted wrong after each round.
    feature_importances_ : array of shape (n_columns,)

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 1, 0, 0]
    >>> AdaBoostClassifier(n_estimators=3).fit(X, y).predict(X)
    array([0, 0, 1, 1, 0, 0])
    """

    max_depth: int | None = 1
    class_weight: dict[Any, float] | str | None = None

    def _learn(self, problem: Problem, given: dict[str, Any], seed: int, team: Team) -> Model:
        trees, n_classes = self._boost(problem, given, team), problem.n_classes
        votes = np.array([[-1.0], [1.0]]) if n_classes == 2 else np.eye(n_classes)
        trees = _voting(trees, self.estimator_weights_, votes)
        member = Member(problem.schema, problem.feature_map, np.zeros(trees.values.shape[1]), trees)
        return self._model_of(problem, member, Link.LOGIT if n_classes == 2 else Link.SOFTMAX)

    def decision_function(self, X: Any) -> Floats:
        """The say for each class, or with two the second's less the first's, as log-odds."""
        return squeezed(self._fitted().scores(X, None, self.n_jobs))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """What `decision_function` would give after each round."""
        return map(squeezed, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """What `predict_proba` would give after each round."""
        return map(self._fitted().probabilities, self._staged_scores(X))


def _voting(trees: Trees, says: Floats, votes: Floats) -> Trees:
    """Give each leaf, in place of its class, a row of values: its tree's say for that class."""
    leaves = np.flatnonzero(trees.nodes["column"] == LEAF)
    own_says = says[np.searchsorted(trees.starts, leaves, side="right") - 1]
    values = own_says[:, None] * votes[trees.nodes["child"][leaves]]
    trees.nodes["child"][leaves] = np.arange(len(leaves))
    return trees._replace(values=values)


@dataclass(kw_only=True, repr=False, eq=False)
class AdaBoostRegressor(Regressor, _AdaBoost):
    """R2: the weighted median of small trees, each fitted most to the rows with large errors.

    Parameters and attributes not listed here are those of `AdaBoostClassifier`. This one's
    `training_error_bound_` bounds the share of rows whose loss, averaged by say, is at least ½.

    Parameters
    ----------
    loss : "linear", "square" or "exponential"
        How a row's error, as a share of the largest, becomes its loss.
    """

    loss: str = "linear"

    def _learn(self, problem: Problem, given: dict[str, Any], seed: int, team: Team) -> Model:
        trees, says = self._boost(problem, given, team), self.estimator_weights_
        weights = np.where(says, says, 1.0)  # a lone tree needs no say
        member = Median(problem.schema, problem.feature_map, np.zeros(1), trees, weights)
        profile = profile_of(problem.matrix, problem.examples.weights)  # for explanations
        return replace(self._model_of(problem, member, Link.IDENTITY), profile=profile)

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        model = self._fitted()
        member: Any = model.members[0]
        return member.staged_scores(model.encode(X), self.n_jobs)
