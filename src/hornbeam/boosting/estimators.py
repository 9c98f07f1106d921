"""The gradient boosting estimators."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hornbeam.boosting.base import GradientBoosting
from hornbeam.estimator.supervised import Classifier, Regressor
from hornbeam.losses.choice import CLASS_LOSSES, REGRESSION_LOSSES
from hornbeam.losses.evaluation import Floats
from hornbeam.losses.links import probabilities
from hornbeam.model.model import squeezed


@dataclass(kw_only=True, repr=False, eq=False)
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """Boosted regression trees.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma" or function
        A function takes `(y, raw_score)`, and returns the gradient or `(gradient, hessian)`.
    quantile : float, optional
        For "quantile", the one to predict. For "huber", the share of residuals that count as
        squared error (0.9 if not given).
    n_estimators : "auto" or int
        A number is exactly that many rounds. "auto" races several kinds of booster on held-out
        rows, and averages the winners, fitted on all rows. It also chooses each parameter below
        that is left at "auto"; the values given for those are a plain model's.
    learning_rate : "auto" or float
        The share of each tree's step that is taken. "auto" is 0.1.
    max_leaf_nodes, max_depth : "auto", None or int
        "auto" is 31 leaves at any depth. None is no limit.
    min_samples_leaf : "auto", int or float
        Rows, whatever their weights, or a share of them. "auto" is 20, or fewer on a tiny table.
    l2_regularization : "auto" or float
        Added to each leaf's sum of hessians. "auto" is 0.
    max_bins : "auto" or int
        At most 255, besides the bin for missing values.
    subsample : "auto" or float
        The share of rows drawn for each tree. "auto" is all.
    max_features : "auto", "sqrt", "log2", int or float
        The columns drawn for each node. "auto" is all.
    monotonic_cst : dict or list, optional
        1 where the prediction may only rise with a column, -1 where it may only fall.
    categorical_features : list of names, positions or flags, optional
        Columns of numbers that are really codes. Text is always a category.
    early_stopping : "auto" or bool
        "auto" stops early only if `n_estimators` is "auto" or `n_iter_no_change` is set.
    validation_fraction : "auto" or float
        The share of rows held out for early stopping, unless `fit` is given `X_val`. "auto" is
        0.1, or up to 0.3 where few rows are outside the commonest class.
    n_iter_no_change : int, optional
        Rounds without improvement before stopping. The model ends at the best round.
    warm_start : bool
        Whether `fit` adds rounds to the fitted model, up to `n_estimators`.
    step : "newton" or "gradient"
        "gradient" fits each tree to the negative gradient by least squares, and no more.
    init : "mean" or "zero"
        Start from the constant with the lowest loss, or from 0.
    n_jobs : int, optional
        Threads; by default every usable core. It never changes the model.
    random_state : int or None
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    n_estimators_ : int
    choices_ : dict
        What an automatic fit tried and chose.
    held_out_ : HeldOut or None
        An automatic fit's predictions for the rows that it held out.
    feature_importances_ : array of shape (n_columns,)
    train_score_, validation_loss_ : arrays of shape (n_estimators_,)
        The mean loss after each round. The second is empty if no rows were held out.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4]], [10, 10, 20, 20]
    >>> GradientBoostingRegressor().fit(X, y).predict([[0], [5]]).round(2)
    array([10., 20.])
    """

    loss: str | Callable[..., Any] = "squared_error"
    quantile: float | None = None

    _losses = REGRESSION_LOSSES

    def predict_interval(self, X: Any, coverage: float = 0.9, offset: Any = None) -> Floats:
        """A lower and an upper bound for each row, which hold `coverage` of new rows' targets."""
        model = self._fitted()
        return model.interval(model.encode(X), coverage, offset, self.n_jobs)

    def calibrate(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn the widths of intervals from rows that `fit` did not see."""
        return self._calibrate(X, y, sample_weight, offset)


@dataclass(kw_only=True, repr=False, eq=False)
class GradientBoostingClassifier(GradientBoosting, Classifier):
    """Boosted trees for two or more classes.

    Past two, a plain round has a tree for each class, and an automatic one a tree for them all.

    Parameters and attributes not listed here are those of `GradientBoostingRegressor`.

    Parameters
    ----------
    loss : "log_loss" or function
        A function takes `(class_number, raw_score)`, and returns the gradient or
        `(gradient, hessian)`, shaped like the scores.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.

    Examples
    --------
    >>> X, y = [["red"], ["red"], ["green"], ["green"]], ["stop", "stop", "go", "go"]
    >>> GradientBoostingClassifier().fit(X, y).predict([["green"]]).tolist()
    ['go']
    """

    loss: str | Callable[..., Any] = "log_loss"
    class_weight: dict[Any, float] | str | None = None

    _losses = CLASS_LOSSES

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log-odds of the second of two classes, or else a raw score for each class."""
        return squeezed(self._fitted().scores(X, offset, self.n_jobs))

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return probabilities(self._fitted().scores(X, offset, self.n_jobs))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """The natural logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X, offset))

    def staged_decision_function(self, X: Any, offset: Any = None) -> Iterator[Floats]:
        """What `decision_function` would give after each round."""
        return map(squeezed, self._fitted().staged_scores(X, offset, self.n_jobs))

    def staged_predict_proba(self, X: Any, offset: Any = None) -> Iterator[Floats]:
        """What `predict_proba` would give after each round."""
        return map(probabilities, self._fitted().staged_scores(X, offset, self.n_jobs))
