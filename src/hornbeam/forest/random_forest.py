"""The forest estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hornbeam.errors import InputError
from hornbeam.estimator.supervised import Regressor
from hornbeam.forest.base import TreeClassifier
from hornbeam.forest.ensemble import Forest
from hornbeam.forest.problem import Floats


@dataclass(kw_only=True, repr=False, eq=False)
class _ForestRegressor(Regressor, Forest):
    @property
    def oob_prediction_(self) -> Floats:
        """NaN for a row of weight 0, or one that every tree drew."""
        return self._out_of_bag("_oob_predictions")

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """A column for each of `quantiles`, which lie from 0 to 1. They never cross."""
        model, levels = self._fitted(), np.atleast_1d(quantiles)
        is_numbers = levels.ndim == 1 and levels.dtype.kind in "iuf"
        if not (is_numbers and ((levels >= 0) & (levels <= 1)).all()):
            raise InputError(f"quantiles must be numbers from 0 to 1; got {quantiles!r}.")
        member: Any = model.members[0]
        return member.quantiles(model.encode(X), levels.astype(np.float64), self.n_jobs)


@dataclass(kw_only=True, repr=False, eq=False)
class _ForestClassifier(TreeClassifier, Forest):
    criterion: str = "gini"
    class_weight: dict[Any, float] | str | None = None
    max_features: float | str | None = "sqrt"

    @property
    def oob_decision_function_(self) -> Floats:
        """Each training row's probabilities; NaN for one of weight 0, or that every tree drew."""
        return self._out_of_bag("_oob_predictions")


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestRegressor(_ForestRegressor):
    """The mean of many deep trees, each on its own draw of the rows and columns.

    Parameters not listed here are those of `DecisionTreeRegressor`.

    Parameters
    ----------
    n_estimators : "auto" or int
        "auto" adds trees, from 50 to 500, until more could remove under 1% of the out-of-bag loss.
    max_features : "third", "sqrt", "log2", int, float or None
        The columns drawn for each node. "third" is at least 2, and 1.0 is plain bagging.
    bootstrap : bool
        Whether each tree draws its rows with replacement, or takes them all.
    max_samples : int or float, optional
        How many rows each tree draws, or what share; by default as many as there are.
    oob_score : "auto" or bool
        False saves a little time, but leaves no out-of-bag results or calibrated quantiles.
    warm_start : bool
        Whether `fit` adds trees to the fitted forest, up to `n_estimators`.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    n_estimators_ : int
    feature_importances_ : array of shape (n_columns,)
    oob_score_ : float
    oob_prediction_ : array of shape (n_rows,)

    Examples
    --------
    >>> X = np.arange(200).reshape(-1, 1)
    >>> forest = RandomForestRegressor().fit(X, X[:, 0] // 100)
    >>> forest.predict([[20], [180]]), forest.oob_score_ > 0.95
    (array([0., 1.]), True)
    """


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(_ForestClassifier):
    """The mean of many deep trees' class shares.

    The parameters and attributes are those of `RandomForestRegressor` and
    `DecisionTreeClassifier`, with `oob_decision_function_` for the out-of-bag probabilities.
    """


@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesRegressor(_ForestRegressor):
    """A forest whose trees see every row, and try one random threshold for each drawn column.

    The parameters are those of `RandomForestRegressor`. Without a bootstrap no row is out of bag,
    so 20 pilot trees, grown without a fifth of the rows, choose the number of trees, calibrate the
    quantiles and give the diagnostics.
    """

    bootstrap: bool = False

    _draws_thresholds = True


@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesClassifier(_ForestClassifier):
    """As `ExtraTreesRegressor`, with the parameters of `RandomForestClassifier`."""

    bootstrap: bool = False

    _draws_thresholds = True
