"""What the linear estimators share: their parameters, the course of a fit, and its results."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from hornbeam.data.design import Floats
from hornbeam.data.layout import Layout
from hornbeam.data.targets import name_of
from hornbeam.estimator.examples import Examples
from hornbeam.estimator.parameters import (
    FLAG,
    JOBS,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    SEQUENCE,
    Rule,
    check,
    one_of,
    whole,
)
from hornbeam.estimator.supervised import Estimator
from hornbeam.linear.budget import rows_cost
from hornbeam.linear.problem import Settings, Solution
from hornbeam.linear.reading import complete_design, read_matrix, without_empty_columns
from hornbeam.linear.shard import Rows, Shard
from hornbeam.linear.summary import NotFinite, Size
from hornbeam.linear.unseen import Sample
from hornbeam.losses.links import Link
from hornbeam.model.linear import Linear
from hornbeam.model.model import Model
from hornbeam.runtime.blas import one_blas_thread
from hornbeam.runtime.staffing import team_for

_SHARED_RULES = {
    "fit_intercept": FLAG,
    "learning_rate": POSITIVE,
    "max_iter": one_of(None) | whole(1),
    "tol": NOT_NEGATIVE,
    "categorical_features": one_of(None) | SEQUENCE,
    "n_jobs": JOBS,
    "random_state": SEED,
}
_TOO_FEW_FOR_THREADS = 32  # coefficients, for which BLAS uses one thread unasked
_USUAL_PASSES = 20
_WIDE_ROW = 5000  # columns
_MAX_ITER = 10_000
_MAX_DESCENT_STEPS = 1000


class Facts(NamedTuple):
    """What a fit needs to know besides sums over the rows."""

    layout: Layout  # a `linear_layout`
    classes: NDArray[Any] | None
    weight_unit: float  # the rows' weights times this are the user's
    target: str | None  # its name
    sample: Sample | None = None  # from which least squares calibrates its intervals
    is_used: NDArray[np.bool_] | None = None  # the layout's columns that the rows have, if not all


def solver_rule(*aliases: str) -> Rule:
    """scikit-learn's solvers all seek the same optimum, so each of their names means "auto"."""
    return Rule("'auto' or 'gd'", one_of("auto", "gd", *aliases).accepts)


def _read_only(array: Floats) -> Floats:
    """To change it would not change the model."""
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(kw_only=True, repr=False, eq=False)
class LinearEstimator(Estimator):
    fit_intercept: bool = True
    solver: str = "auto"
    learning_rate: float = 0.1
    max_iter: int | None = None
    tol: float = 1e-4
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    _records = ("loss_curve_",)
    _rules: ClassVar[dict[str, Rule]]

    def check_params(self) -> None:
        """Raise an error that names the first parameter with a value that it cannot have."""
        rules = _SHARED_RULES | self._rules
        check({name: getattr(self, name) for name in rules}, rules)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients. The columns need no scaling, and `X` is left as it is."""
        self.check_params()
        examples = self._read(X, y, sample_weight)
        with np.errstate(all="ignore"):
            try:
                self._fit_table(examples, name_of(y), is_wary=False)
            except NotFinite:
                self._fit_table(examples, name_of(y), is_wary=True)
        return self

    def _fit_table(self, examples: Examples, target: str | None, is_wary: bool) -> None:
        layout, matrix = read_matrix(examples.table, self.categorical_features, is_wary)
        design = complete_design(layout, matrix, examples.weights, is_wary)
        design, is_used = without_empty_columns(design)
        sample = Sample(matrix, examples.targets, examples.weights)
        facts = Facts(layout, examples.classes, examples.weight_unit, target, sample, is_used)
        size, n_outputs = Size.of(design), examples.n_outputs
        limit = nullcontext() if self._frees_blas(size, n_outputs) else one_blas_thread()
        with team_for(self.n_jobs, self._cost(size, n_outputs)) as team, limit:
            design.lay_in_rows(team)
            self._learn(Shard(design, examples.targets, examples.weights, team), facts)

    def _cost(self, size: Size, n_outputs: int) -> float:
        """Rough nanoseconds of the work that threads can share."""
        return _USUAL_PASSES * rows_cost(size, n_outputs)

    def _frees_blas(self, size: Size, n_outputs: int) -> bool:
        """Its idle threads would slow our passes. To hold it back slows a tiny fit."""
        return size.n_columns * n_outputs < _TOO_FEW_FOR_THREADS

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        raise NotImplementedError

    def _learn(self, rows: Rows, facts: Facts) -> None:
        """All of a fit that follows reading. It sets `model_`."""
        raise NotImplementedError

    def _settings(self, l2: float, l1: float = 0.0, is_positive: bool = False) -> Settings:
        rate = float(self.learning_rate) if self.solver == "gd" else None
        max_iter = int(self.max_iter or (_MAX_DESCENT_STEPS if rate else _MAX_ITER))
        tol = float(self.tol)
        return Settings(bool(self.fit_intercept), l2, l1, max_iter, tol, rate, is_positive)

    def _keep(
        self, solution: Solution, linear: Linear, link: Link, facts: Facts, **more: Any
    ) -> None:
        name, schema = type(self).__name__, facts.layout.schema
        self.model_ = Model(name, schema, (linear,), link, facts.classes, facts.target, **more)
        self.loss_curve_ = np.array(solution.losses)
        if solution.complaint:
            warnings.warn(solution.complaint, ConvergenceWarning, stacklevel=5)

    def _scores(self, X: Any) -> Floats:
        model = self._fitted()
        # The short cut for one row would fill it in, and its entries alone are quicker to read.
        is_wide = type(X) is not np.ndarray and hasattr(X, "tocsr") and X.shape[-1] > _WIDE_ROW
        return model.scores(model.encode(X) if is_wide else X, None, self.n_jobs)

    def predict(self, X: Any) -> NDArray[Any]:
        """The value or class of each row. A frame's columns are matched by name."""
        scores = self._scores(X)
        return self.model_.prediction(scores)

    @property
    def _linear(self) -> Linear:
        return self._fitted().members[0]

    @property
    def _coefs(self) -> Floats:
        return _read_only(self._linear.coefs.T)

    @property
    def _intercepts(self) -> Floats:
        return _read_only(self._linear.intercepts * self.fit_intercept + 0.0)

    @property
    def encoded_names_(self) -> NDArray[np.object_]:
        """The column of each coefficient, such as "price" or "colour=red"."""
        return np.array(self._linear.layout.names, dtype=object)

    @property
    def named_coef_(self) -> dict[str, Any]:
        """Each coefficient by name: a number, or an array with one for each class or target."""
        coefs = self._coefs.T
        values = coefs[:, 0].tolist() if coefs.shape[1] == 1 else coefs
        return dict(zip(self._linear.layout.names, values, strict=True))

    @property
    def scale_(self) -> Floats:
        """The standard deviation in training of each coefficient's column."""
        return _read_only(self._linear.deviations)
