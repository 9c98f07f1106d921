"""Least squares and ridge, as scikit-learn estimators."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.estimator.examples import Examples, read_examples
from hornbeam.estimator.parameters import FLAG, NOT_NEGATIVE, SEQUENCE, Rule
from hornbeam.estimator.supervised import Regressor
from hornbeam.linear.base import Facts, LinearEstimator, solver_rule
from hornbeam.linear.budget import scatter_cost
from hornbeam.linear.least_squares import (
    ALWAYS_DIRECT,
    MANY_COLUMNS,
    fit_least_squares,
    is_direct,
    refit_by_target,
)
from hornbeam.linear.shard import Rows
from hornbeam.linear.summary import Size
from hornbeam.linear.unseen import FEWEST_ROWS, unseen_rows
from hornbeam.losses.links import Link
from hornbeam.validation.intervals import Pending

_IS_TABLE = "y_was_a_table"
_SOLVER = solver_rule("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")
_EACH = Rule(
    "a list of those",
    lambda value: (
        SEQUENCE.accepts(value) and len(value) > 0 and all(map(NOT_NEGATIVE.accepts, value))
    ),
)


@dataclass(kw_only=True, repr=False, eq=False)
class _LeastSquares(Regressor, LinearEstimator):
    positive: bool = False
    copy_X: bool = True

    _rules: ClassVar = {"positive": FLAG, "copy_X": FLAG, "solver": _SOLVER}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        return read_examples(X, y, sample_weight, None, is_classifier=False, allows_many=True)

    def _penalties(self) -> list[float]:
        """One for all the targets, or one for each."""
        return [0.0]

    def _frees_blas(self, size: Size, n_outputs: int) -> bool:
        """Few passes follow the one big factorisation of a direct fit, if any."""
        if size.n_columns < MANY_COLUMNS or self.n_jobs not in (None, -1) or self.solver == "gd":
            return super()._frees_blas(size, n_outputs)
        return is_direct(size, self._settings(self._penalties()[0]))

    def _cost(self, size: Size, n_outputs: int) -> float:
        if self.solver != "gd" and size.n_columns <= ALWAYS_DIRECT:
            return size.n_rows * scatter_cost(size)
        return super()._cost(size, n_outputs)

    def _learn(self, rows: Rows, facts: Facts) -> None:
        penalties = [each / facts.weight_unit for each in self._penalties()]
        settings = self._settings(penalties[0], 0.0, bool(self.positive))
        solution, leverage = fit_least_squares(rows, settings)
        if len(penalties) > 1:
            solution = refit_by_target(rows, settings, penalties, solution)
        linear, seen = solution.as_model(facts.layout, facts.is_used), solution.summary.seen
        intervals = None
        leverage = leverage if facts.is_used is None else None
        if facts.sample and linear.n_outputs == 1 and len(facts.sample.targets) >= FEWEST_ROWS:
            sample = facts.sample.bounded(seen.size, leverage is not None)
            unseen = partial(unseen_rows, linear, sample, settings, leverage, seen.weight)
            intervals = Pending(facts.layout.schema, unseen)
        choices = {_IS_TABLE: True} if facts.sample and facts.sample.targets.ndim > 1 else {}
        self._keep(solution, linear, Link.IDENTITY, facts, intervals=intervals, choices=choices)

    def _has_table_of_targets(self) -> bool:
        return self._fitted().n_outputs > 1

    @property
    def coef_(self) -> Floats:
        """In the user's units and the order of `encoded_names_`; a row for each of many targets."""
        return self._coefs if self._has_table_of_targets() else self._coefs[0]

    @property
    def intercept_(self) -> Any:
        """The prediction where every column is 0: a number, or one for each of many targets."""
        return self._intercepts if self._has_table_of_targets() else self._intercepts[0]

    @property
    def n_iter_(self) -> int:
        """The number of steps taken, which is 1 for a direct solution."""
        self._fitted()
        return len(self.loss_curve_)


@dataclass(kw_only=True, repr=False, eq=False)
class LinearRegression(_LeastSquares):
    """Ordinary least squares. Of coefficients that fit equally well, it gives the shortest.

    >>> model = LinearRegression().fit([[1.0], [2.0], [3.0]], [5.0, 7.0, 9.0])
    >>> model.coef_.round(9), float(model.intercept_.round(9))
    (array([2.]), 3.0)

    Parameters
    ----------
    fit_intercept
        Whether to add a constant, which is never penalised.
    solver
        "auto" finds the optimum. "gd" is plain gradient descent on standardised columns.
    learning_rate
        For "gd". It is halved whenever a step would raise the loss.
    max_iter
        The most steps, where there are any. None means 1,000 for "gd", and 10,000 otherwise.
    tol
        How near to the optimum those steps must come. The objective's error goes as its square.
    positive
        Whether to forbid negative coefficients.
    categorical_features
        Columns of numbers to take as categories, by name or position.
    n_jobs
        Threads. None means every core that the process may use.
    copy_X
        Has no effect: `X` is never changed.
    random_state
        Has no effect: nothing is drawn at random.
    """

    def predict(self, X: Any) -> Floats:
        """The value of each row, shaped as `y` was. A frame's columns are matched by name."""
        scores = self._scores(X)
        return scores if self._has_table_of_targets() else scores[:, 0]

    def _has_table_of_targets(self) -> bool:
        """As in scikit-learn, a table of one column stays a table here, but not for `Ridge`."""
        return super()._has_table_of_targets() or _IS_TABLE in self.model_.choices


@dataclass(repr=False, eq=False)
class Ridge(_LeastSquares):
    """Least squares that minimises Σ weight·error² + alpha·‖coef‖², in the user's units.

    The other parameters are those of `LinearRegression`.

    Parameters
    ----------
    alpha
        The strength of the penalty, or a list with one for each target.
    """

    alpha: Any = 1.0

    _rules = _LeastSquares._rules | {"alpha": NOT_NEGATIVE | _EACH}

    def _penalties(self) -> list[float]:
        return [float(each) for each in np.atleast_1d(self.alpha)]
