"""What a model said of some rows, beside the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.spelling import listed
from hornbeam.errors import InputError
from hornbeam.estimator.examples import read_examples
from hornbeam.model.model import Model

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Outcomes:
    targets: NDArray[Any]  # numbers, or places in `classes`, where -1 is a class that it lacks
    predicted: Floats  # a value for each row, or a probability for each row and class
    weights: Floats
    classes: list[Any]  # empty in regression
    target: str

    def class_totals(self) -> Floats:
        return np.bincount(self.targets + 1, self.weights, len(self.classes) + 1)[1:].astype(float)


def fitted_part(estimator: Any, attribute: str, plot: str, wanted: str) -> Any:
    """What a plot needs of an estimator, or an error that says which kind has it."""
    if hasattr(estimator, "_fitted"):
        estimator._fitted()
    if not hasattr(estimator, attribute):
        raise InputError(f"{plot} needs {wanted}; got a {type(estimator).__name__}.")
    return getattr(estimator, attribute)


def supervised_model(estimator: Any, plot: str) -> Model:
    model = fitted_part(estimator, "model_", plot, "one of hornbeam's estimators")
    if not isinstance(model, Model):
        raise InputError(f"{plot} needs a classifier or regressor; got {type(estimator).__name__}.")
    return model


def outcomes_of(
    estimator: Any, X: Any, y: Any, sample_weight: Any, plot: str, *, of_classes: bool | None = None
) -> Outcomes:
    model = supervised_model(estimator, plot)
    if of_classes not in (None, model.classes is not None):
        wanted = "classifier" if of_classes else "regressor"
        raise InputError(f"{plot} needs a {wanted}; got a {type(estimator).__name__}.")
    kind: Any = {"is_classifier": model.classes is not None, "known_classes": model.classes}
    examples, name = read_examples(X, y, sample_weight, None, **kind), model.target or "y"
    scores = model.scores(examples.table, None, estimator.n_jobs)
    weights = examples.weights_or_ones()
    if model.classes is None:
        return Outcomes(examples.targets, model.prediction(scores), weights, [], name)
    targets = examples.targets.astype(np.intp)
    return Outcomes(targets, model.probabilities(scores), weights, model.classes.tolist(), name)


def place_of(label: Any, classes: Any) -> int | None:
    """Of the class that the user names. If none is named, the second of two, and else None."""
    classes = [] if classes is None else np.array(classes, object).tolist()
    if label is None:
        return 1 if len(classes) == 2 else None
    if not classes:
        raise InputError("label names a class, and a regressor has none.")
    if label not in classes:
        raise InputError(f"label is {label!r}; the classes are {listed(classes)}.")
    return classes.index(label)
