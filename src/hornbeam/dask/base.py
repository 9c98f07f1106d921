"""What the estimators for a cluster share."""

import copy
from typing import Any, Self, SupportsIndex

from hornbeam.dask.partitions import Partitions, partitions_of
from hornbeam.data.table import is_dask
from hornbeam.errors import InputError


class OnCluster:
    """Comes first among the bases of an estimator, and the one-machine class second."""

    def to_local(self) -> Any:
        """The same model, as an instance of the class of `hornbeam`."""
        local = object.__new__(
            next(each for each in type(self).__mro__ if not issubclass(each, OnCluster))
        )
        vars(local).update({name: each for name, each in vars(self).items() if not is_dask(each)})
        return local

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Once fitted it is pickled as an ordinary model, which opens where there is no Dask."""
        if not hasattr(self, "model_"):
            return super().__reduce_ex__(protocol)
        return copy.copy, (self.to_local(),)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def labelled(X: Any, y: Any, suffix: str = "", **others: Any) -> Partitions:
    if y is None and not isinstance(X, Partitions):
        raise InputError(f"fit requires y{suffix} to be passed, but the target y is None.")
    return partitions_of(X, y=y, **others)
