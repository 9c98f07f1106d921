"""Logistic regression, as a scikit-learn estimator."""

import numbers
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Floats
from hornbeam.errors import InputError
from hornbeam.estimator.examples import Examples, read_examples
from hornbeam.estimator.parameters import FLAG, MAPPING, NOT_NEGATIVE, Rule, one_of, whole
from hornbeam.estimator.supervised import Classifier
from hornbeam.linear.base import Facts, LinearEstimator, solver_rule
from hornbeam.linear.logistic import fit_logistic
from hornbeam.linear.shard import Rows
from hornbeam.losses.links import Link, probabilities
from hornbeam.model.model import squeezed

_STRENGTH = Rule(
    "above 0, or inf", lambda value: isinstance(value, numbers.Real) and float(value) > 1e-100
)
_RATIO = Rule("from 0 to 1", lambda value: NOT_NEGATIVE.accepts(value) and value <= 1)
_NEWTONS = "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"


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
        "solver": solver_rule("lbfgs", "liblinear", "sag", "saga", *_NEWTONS),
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
        if getattr(X, "shape", ())[:1] in ((), (1,)):  # one row has a short cut
            return probabilities(self._scores(X))
        return self._linear.probabilities(self.model_.encode(X), self.n_jobs)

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
