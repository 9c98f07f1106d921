"""Estimators that learn a target: what every classifier and regressor can do."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from hornbeam.estimator.base import TableEstimator
from hornbeam.estimator.examples import read_examples
from hornbeam.model.model import Model
from hornbeam.model.saving import model_from_parts, model_to_parts
from hornbeam.store.arrays import Arrays, take_array, under, within
from hornbeam.store.file import Header
from hornbeam.validation.intervals import Unseen, calibrate

Floats = NDArray[np.float64]


class Estimator(TableEstimator[Model]):
    n_jobs: int | None

    _records: ClassVar[tuple[str, ...]]  # fitted float vectors that a file keeps beside the model

    def predict(self, X: Any) -> NDArray[Any]:
        """The value or class of each row. A frame's columns are matched by name."""
        model = self._fitted()
        return model.prediction(model.scores(X, None, self.n_jobs))

    def shap_values(self, X: Any) -> Floats:
        """How far each column moves each row's raw score from `expected_value_`.

        The shape is (n_rows, n_columns), or (n_rows, n_columns, n_classes) past two classes.
        """
        from hornbeam.explain.shap import shap_values

        model = self._fitted()
        values = shap_values(model, model.encode(X), self.n_jobs)
        return values[..., -1] if _has_one_score(model) else values

    @property
    def expected_value_(self) -> Any:
        """The raw score of a row of which nothing is known: one for each class, past two."""
        from hornbeam.explain.shap import expected_value

        values = expected_value(self._fitted())
        return float(values[-1]) if _has_one_score(self._fitted()) else values

    def _to_parts(self) -> tuple[Header, Arrays]:
        header, arrays = model_to_parts(self._fitted())
        records = {name: getattr(self, name) for name in self._records}
        return header, arrays | under("records", records)

    def _restore(self, header: Header, arrays: Arrays) -> None:
        self.model_ = model_from_parts(header, arrays)
        records = within("records", arrays)
        for name in self._records:
            setattr(self, name, take_array(records, name, np.float64, None))


def _has_one_score(model: Model) -> bool:
    """Of two classes, the second's score says all."""
    return model.n_outputs == 1 if model.classes is None else len(model.classes) == 2


class Classifier(ClassifierMixin, Estimator):
    @property
    def classes_(self) -> NDArray[Any]:
        """The classes of the training rows, in sorted order."""
        return np.asarray(self._fitted().classes)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        model = self._fitted()
        return model.probabilities(model.scores(X, None, self.n_jobs))

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, Estimator):
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """A lower and an upper bound for each row, which hold `coverage` of new rows' targets."""
        model = self._fitted()
        return model.interval(model.encode(X), coverage, n_jobs=self.n_jobs)

    def calibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the widths of intervals from rows that `fit` did not see."""
        return self._calibrate(X, y, sample_weight, None)

    def _calibrate(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Self:
        model = self._fitted()
        model.require_one_target()
        examples = read_examples(X, y, sample_weight, offset, is_classifier=False)
        matrix = model.encode(examples.table)
        offsets = None if examples.offsets is None else examples.offsets[0]
        predicted = model.prediction(model.scores(matrix, offsets, self.n_jobs))
        unseen = Unseen(matrix, predicted, examples.targets, examples.weights)
        self.model_ = replace(model, intervals=calibrate(model.schema, unseen))
        return self
