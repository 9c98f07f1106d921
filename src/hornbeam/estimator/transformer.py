"""What the estimators that need no target share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin

from hornbeam.data.design import Floats
from hornbeam.data.encoding import Encoding
from hornbeam.data.schema import Schema
from hornbeam.data.table import Table, as_table
from hornbeam.data.targets import read_weights
from hornbeam.errors import InputError
from hornbeam.estimator.base import TableEstimator
from hornbeam.estimator.parameters import FLAG, JOBS, SEED, SEQUENCE, Rule, check, one_of
from hornbeam.store.arrays import Arrays
from hornbeam.store.file import Header

_SHARED_RULES = {
    "standardize": FLAG,
    "categorical_features": one_of(None) | SEQUENCE,
    "n_jobs": JOBS,
    "random_state": SEED,
}


class EncodedModel(Protocol):
    @property
    def encoding(self) -> Encoding: ...
    @property
    def schema(self) -> Schema: ...
    @property
    def n_outputs(self) -> int: ...
    def transform(self, X: Any, n_jobs: int | None) -> NDArray[np.floating]: ...
    def to_parts(self) -> tuple[Header, Arrays]: ...
    @classmethod
    def from_parts(cls, header: Header, arrays: Arrays) -> Self: ...


Fitted = TypeVar("Fitted", bound=EncodedModel)


@dataclass(kw_only=True, repr=False, eq=False)
class Transformer(TransformerMixin, TableEstimator[Fitted]):
    standardize: bool = False
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    _model_type: ClassVar[Any]
    _rules: ClassVar[dict[str, Rule]]
    _kept_dtypes: ClassVar[tuple[str, ...]] = "float64", "float32"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = list(self._kept_dtypes)
        return tags

    def check_params(self) -> None:
        """Raise an error that names the first parameter with a value that it cannot have."""
        rules = _SHARED_RULES | self._rules
        check({name: getattr(self, name) for name in rules}, rules)

    def transform(self, X: Any) -> NDArray[np.floating]:
        """A row for each row of `X`. A frame's columns are matched by name."""
        return self._fitted().transform(X, self.n_jobs)

    @property
    def encoded_names_(self) -> NDArray[np.object_]:
        """The columns that the model sees, such as "price" and "colour=red"."""
        return np.array(self._fitted().encoding.layout.names, dtype=object)

    @property
    def scale_(self) -> Floats:
        """What each encoded column is divided by."""
        return self._fitted().encoding.scales

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The class's name in lower case and a number, such as "pca0", for each output."""
        model = self._fitted()
        if input_features is not None:
            if model.schema.has_names and list(input_features) != model.schema.names:
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    f"input_features should have length equal to {self.n_features_in_}."
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(model.n_outputs)], dtype=object)

    def _to_parts(self) -> tuple[Header, Arrays]:
        return self._fitted().to_parts()

    def _restore(self, header: Header, arrays: Arrays) -> None:
        self.model_ = self._model_type.from_parts(header, arrays)


def rows_with_weight(X: Any, sample_weight: Any) -> tuple[Table, Floats | None]:
    """Rows of weight 0 are dropped here, so that nothing after can depend on them."""
    table = as_table(X)
    weights = read_weights(sample_weight, table.n_rows, "sample_weight")
    if weights is None or weights.all():
        return table, weights
    if not weights.any():
        raise InputError("Sample weights must contain at least one non-zero number.")
    return table.take(np.flatnonzero(weights)), weights[weights > 0]
