"""Linear models, as scikit-learn estimators."""

import numbers
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.errors import InputError
from hornbeam.estimator.examples import Examples, read_examples
from hornbeam.estimator.parameters import (
    FLAG,
    MAPPING,
    NOT_NEGATIVE,
    SEQUENCE,
    Rule,
    one_of,
    whole,
)
from hornbeam.estimator.supervised import Classifier, Regressor
from hornbeam.linear.base import Facts, LinearEstimator
from hornbeam.linear.budget import scatter_cost
from hornbeam.linear.least_squares import (
    ALWAYS_DIRECT,
    MANY_COLUMNS,
    fit_least_squares,
    is_direct,
    refit_by_target,
)
from hornbeam.linear.logistic import fit_logistic
from hornbeam.linear.shard import Rows
from hornbeam.linear.summary import Size
from hornbeam.linear.unseen import FEWEST_ROWS, unseen_rows
from hornbeam.losses.links import Link, probabilities
from hornbeam.model.model import squeezed
from hornbeam.validation.intervals import Pending

_STRENGTH = Rule(
    "above 0, or inf", lambda value: isinstance(value, numbers.Real) and float(value) > 1e-100
)
_IS_TABLE = "y_was_a_table"
_EACH = Rule(
    "a list of those",
    lambda value: (
        SEQUENCE.accepts(value) and len(value) > 0 and all(map(NOT_NEGATIVE.accepts, value))
    ),
)
_RATIO = Rule("from 0 to 1", lambda value: NOT_NEGATIVE.accepts(value) and value <= 1)
# scikit-learn's solvers all seek the same optimum, so each of their names means "auto".
_RIDGE_SOLVERS = "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"
_NEWTONS = "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"
_LOGISTIC_SOLVERS = "lbfgs", "liblinear", "sag", "saga", *_NEWTONS


def _solver_rule(aliases: tuple[str, ...]) -> Rule:
    return Rule("'auto' or 'gd'", one_of("auto", "gd", *aliases).accepts)


@dataclass(kw_only=True, repr=False, eq=False)
class _LeastSquares(Regressor, LinearEstimator):
    positive: bool = False
    copy_X: bool = True

    _rules: ClassVar = {"positive": FLAG, "copy_X": FLAG, "solver": _solver_rule(_RIDGE_SOLVERS)}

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
        """No pass follows the one big factorisation of a direct fit."""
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
        linear, seen, intervals = (
            solution.as_model(facts.layout, facts.is_used),
            solution.summary.seen,
            None,
        )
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


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegression(Classifier, LinearEstimator):
    """Logistic regression for two classes, and softmax regression for more.

    It minimises C·Σ weight·log loss + ½(1 − l1_ratio)·‖coef‖² + l1_ratio·‖coef‖₁, in the user's
    units. With `solver="gd"` there is no penalty while the four parameters for one are at their
    defaults. The other parameters are those of `LinearRegression`.

    >>> model = LogisticRegression().fit([[1.0], [2.0], [3.0], [4.0]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.0], [5.0]]).tolist()
    ['no', 'yes']

    Parameters
    ----------
    C
        The inverse of the penalty's strength. Infinity means no penalty.
    alpha
        The strength itself, 1/C. Set one or the other.
    l1_ratio
        0 is the L2 penalty, 1 is L1, and between them is the elastic net.
    penalty
        The older way to choose: "l2", "l1" or None overrule `l1_ratio`, and "elasticnet" uses it.
    class_weight
        A dict from class to weight, or "balanced".
    warm_start
        Whether to start from the last fit's coefficients, if its columns and classes were the same.
    verbose
        Has no effect.
    """

    C: float = 1.0
    alpha: float | None = None
    l1_ratio: float | None = 0.0
    penalty: str | None = "auto"
    class_weight: Any = None
    warm_start: bool = False
    verbose: int = 0

    _rules: ClassVar = {
        "C": _STRENGTH,
        "alpha": NOT_NEGATIVE | one_of(None),
        "l1_ratio": _RATIO | one_of(None),
        "penalty": one_of("auto", "l2", "l1", "elasticnet", None),
        "class_weight": one_of(None, "balanced") | MAPPING,
        "warm_start": FLAG,
        "verbose": FLAG | whole(0),
        "solver": _solver_rule(_LOGISTIC_SOLVERS),
    }

    def check_params(self) -> None:
        """Raise an error that names the first parameter with a value that it cannot have."""
        super().check_params()
        if self.alpha is not None and self.C != 1:
            raise InputError("Set either C or alpha, which is 1/C, but not both.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise InputError("penalty='elasticnet' needs an l1_ratio, such as 0.5.")

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        weights = self.class_weight
        return read_examples(X, y, sample_weight, None, is_classifier=True, class_weight=weights)

    def _learn(self, rows: Rows, facts: Facts) -> None:
        assert facts.classes is not None
        alpha = 1 / float(self.C) if self.alpha is None else float(self.alpha)
        is_unasked = (self.penalty, self.C, self.alpha) == ("auto", 1, None) and not self.l1_ratio
        is_free = self.penalty is None or (self.solver == "gd" and is_unasked)
        strength = 0.0 if is_free else alpha / facts.weight_unit
        ratio = {"l2": 0.0, "l1": 1.0}.get(self.penalty or "", float(self.l1_ratio or 0))
        settings = self._settings(strength * (1 - ratio), strength * ratio)
        solution = fit_logistic(rows, len(facts.classes), settings, self._start(facts))
        link = Link.LOGIT if len(facts.classes) == 2 else Link.SOFTMAX
        self._keep(solution, solution.as_model(facts.layout, facts.is_used), link, facts)

    def _start(self, facts: Facts) -> tuple[Floats, Floats] | None:
        if not (self.warm_start and hasattr(self, "model_")):
            return None
        is_alike = self._linear.layout.names == facts.layout.names
        is_alike = is_alike and np.array_equal(self.classes_, np.asarray(facts.classes))
        if not is_alike:
            return None
        coefs = self._linear.coefs
        return coefs if facts.is_used is None else coefs[facts.is_used], self._linear.intercepts

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return probabilities(self._scores(X))

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or a score for each of more."""
        return squeezed(self._scores(X))

    @property
    def coef_(self) -> Floats:
        """In the user's units and the order of `encoded_names_`: one row, or one for each class."""
        return self._coefs

    @property
    def intercept_(self) -> Floats:
        """The scores where every column is 0."""
        return self._intercepts

    @property
    def n_iter_(self) -> NDArray[np.int32]:
        """The number of steps taken, in an array of one."""
        self._fitted()
        return np.array([len(self.loss_curve_)], np.int32)
