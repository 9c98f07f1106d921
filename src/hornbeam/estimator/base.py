"""The scikit-learn face of a fitted `Model`."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from hornbeam import __version__
from hornbeam.estimator.parameters import from_json, to_json
from hornbeam.model.model import Model
from hornbeam.model.saving import model_from_parts, model_to_parts
from hornbeam.store.arrays import Arrays, take_array, under, within
from hornbeam.store.file import FilePath, Header, write_file


class Estimator(BaseEstimator):
    model_: Model
    _records: ClassVar[tuple[str, ...]]  # fitted float vectors that a file keeps beside the model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags

    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:  # `check_is_fitted` would cost more than predicting a row
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call 'fit' first.") from None

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().schema.fields)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        schema = self._fitted().schema
        if not schema.has_names:
            raise AttributeError("The training data had no column names.")
        return np.array(schema.names, dtype=object)

    def save(self, path: FilePath) -> None:
        """Write the model to one file, which `hornbeam.load` opens. It holds no code."""
        header, arrays = model_to_parts(self._fitted())
        header["parameters"] = {name: to_json(each) for name, each in self.get_params().items()}
        header["written_by"] = __version__
        arrays |= under("records", {name: getattr(self, name) for name in self._records})
        write_file(path, header, arrays)

    @classmethod
    def _from_parts(cls, header: Header, arrays: Arrays) -> Self:
        estimator = cls(**{name: from_json(each) for name, each in header["parameters"].items()})
        estimator.model_ = model_from_parts(header, arrays)
        records = within("records", arrays)
        for name in cls._records:
            setattr(estimator, name, take_array(records, name, np.float64, None))
        return estimator
