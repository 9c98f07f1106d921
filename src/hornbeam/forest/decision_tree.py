"""The decision tree estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from hornbeam.estimator.parameters import check, one_of, whole
from hornbeam.estimator.supervised import Regressor
from hornbeam.forest.base import GrownToLimits, TreeClassifier
from hornbeam.forest.problem import Floats, Problem
from hornbeam.forest.pruning import pruning_path, root_impurity
from hornbeam.forest.settings import tree_settings
from hornbeam.forest.text import describe_tree
from hornbeam.losses.links import Link
from hornbeam.model.member import Member
from hornbeam.model.model import Model
from hornbeam.runtime.team import Team
from hornbeam.tree.format import LEAF
from hornbeam.tree.grove import Grove
from hornbeam.tree.ranked.finishing import pure_values


@dataclass(kw_only=True, repr=False, eq=False)
class _DecisionTree(GrownToLimits):
    _records = ("feature_importances_",)

    def _learn(self, problem: Problem, given: dict[str, Any], seed: int, team: Team) -> Model:
        grower = problem.grower(tree_settings(given, problem), team.board)
        grown = grower.grow(problem.examples.weights_or_ones()[None], seed)
        self.feature_importances_: Floats = problem.by_column(grown.gains[0])
        grove, baseline = Grove(pure_values(problem.n_classes)), np.zeros(problem.n_classes or 1)
        grove.add(grown.as_part())
        member = Member(problem.schema, problem.feature_map, baseline, grove.trees())
        return self._model_of(problem, member, Link.SHARES if problem.n_classes else Link.IDENTITY)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The number of each row's leaf. An unseen level counts as missing."""
        return self._leaves(X)[:, 0]

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return len(self._fitted().members[0].trees.nodes) // 2 + 1

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        nodes, level, depth = self._fitted().members[0].trees.nodes, np.zeros(1, np.intp), 0
        while len(splits := level[nodes["column"][level] != LEAF]):
            level, depth = np.add.outer(nodes["child"][splits], [0, 1]).ravel(), depth + 1
        return depth

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree's rules, by the names of its columns, levels and classes."""
        check({"max_depth": max_depth}, {"max_depth": one_of(None) | whole(1)})
        return describe_tree(self._fitted(), max_depth)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`ccp_alphas`, the prices at which the tree shrinks, and its `impurities` at each."""
        given = self._checked_params() | {"ccp_alpha": 0.0}
        with self._posed(given, X, y, sample_weight, None, None) as (problem, seed, team):
            grower = problem.grower(tree_settings(given, problem), team.board)
            grower.grow(problem.examples.weights_or_ones()[None], seed)
        nodes = grower.nodes_of(0)
        impurity = root_impurity(problem.examples, self.criterion, nodes[0]["value"])
        alphas, impurities = pruning_path(nodes, impurity)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeRegressor(Regressor, _DecisionTree):
    """One exact regression tree: every threshold of every column is tried.

    Parameters
    ----------
    criterion : "squared_error" or "absolute_error"
        The second is the mean deviation from the median, and puts the median in each leaf.
    max_depth, max_leaf_nodes : int, optional
        With a limit on leaves, the splits that gain most are made first.
    min_samples_split, min_samples_leaf : int or float
        Rows, whatever their weights, or a share of them.
    min_weight_fraction_leaf : float
        The least share of all the weight that a leaf may hold.
    min_impurity_decrease : float
        The least that a split must take off the whole tree's impurity.
    max_features : "sqrt", "log2", int or float, optional
        The columns drawn for each node; by default all.
    ccp_alpha : float
        The price of a leaf: the tree is pruned to the least impurity + `ccp_alpha` × leaves.
    categorical_features : list of names, positions or flags, optional
        Columns of numbers that are really codes. Text is always a category.
    n_jobs : int, optional
        Threads; by default every usable core. It never changes the model.
    random_state : int or None

    Attributes
    ----------
    feature_importances_ : array of shape (n_columns,)
        Each column's share of the drop in impurity on the training rows.

    Examples
    --------
    >>> tree = DecisionTreeRegressor(criterion="absolute_error", max_depth=1)
    >>> print(tree.fit([[1], [2], [3], [4], [5]], [1, 2, 50, 51, 70]).to_text())
    x0 <= 2.5: 1.5 (2 rows)
    x0 > 2.5: 51 (3 rows)
    """


@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeClassifier(TreeClassifier, _DecisionTree):
    """One exact classification tree. A leaf holds the shares of the classes among its rows.

    Parameters and attributes not listed here are those of `DecisionTreeRegressor`.

    Parameters
    ----------
    criterion : "gini" or "entropy"
        Entropy is in bits; "log_loss" is another name for it.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.

    Examples
    --------
    >>> X, y = [["red"], ["amber"], ["green"], ["green"]], ["stop", "stop", "go", "go"]
    >>> DecisionTreeClassifier().fit(X, y).predict([["amber"]]).tolist()
    ['stop']
    """

    criterion: str = "gini"
    class_weight: dict[Any, float] | str | None = None
