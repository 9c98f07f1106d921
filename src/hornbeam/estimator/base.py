"""The scikit-learn face of a fitted model."""

from functools import cache
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from hornbeam import __version__
from hornbeam.data.schema import Schema
from hornbeam.estimator.lazy import ROW_BY_ROW, lazy_on_dask
from hornbeam.estimator.parameters import from_json, to_json
from hornbeam.store.arrays import Arrays
from hornbeam.store.file import FilePath, Header, write_file


class HasSchema(Protocol):
    @property
    def schema(self) -> Schema: ...


Fitted = TypeVar("Fitted", bound=HasSchema)


class TableEstimator(BaseEstimator, Generic[Fitted]):
    """All that it learns is in `model_`, which reads new tables through its schema."""

    model_: Fitted

    def __init_subclass__(cls, **options: Any) -> None:
        for name in vars(cls).keys() & ROW_BY_ROW:
            setattr(cls, name, lazy_on_dask(vars(cls)[name]))
        super().__init_subclass__(**options)

    @classmethod
    @cache  # scikit-learn would inspect the signature at each fit and each save
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags

    def _fitted(self) -> Fitted:
        try:
            return self.model_
        except AttributeError:  # `check_is_fitted` would cost more than predicting a row
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call 'fit' first.") from None

    @property
    def n_features_in_(self) -> int:
        """How many columns the training table had."""
        return len(self._fitted().schema.fields)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of those columns. After a fit on an array there is no such attribute."""
        schema = self._fitted().schema
        if not schema.has_names:
            raise AttributeError("The training data had no column names.")
        return np.array(schema.names, dtype=object)

    def save(self, path: FilePath) -> None:
        """Write the model to one file, which `hornbeam.load` opens. It holds no code."""
        header, arrays = self._to_parts()
        header["parameters"] = {name: to_json(each) for name, each in self.get_params().items()}
        header["written_by"] = __version__
        write_file(path, header, arrays)

    @classmethod
    def _from_parts(cls, header: Header, arrays: Arrays) -> Self:
        estimator = cls(**{name: from_json(each) for name, each in header["parameters"].items()})
        estimator._restore(header, arrays)
        return estimator

    def _to_parts(self) -> tuple[Header, Arrays]:
        raise NotImplementedError

    def _restore(self, header: Header, arrays: Arrays) -> None:
        raise NotImplementedError
