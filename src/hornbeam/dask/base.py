"""What the estimators for a cluster share."""

import copy
from typing import Any

from hornbeam.dask.partitions import Partitions, partitions_of
from hornbeam.data.table import is_dask
from hornbeam.errors import InputError


class OnCluster:
    """Comes first among the bases of an estimator, and the one-machine class second."""

    def __getstate__(self) -> dict[str, Any]:
        """Without lazy results, which belong to a cluster."""
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if not is_dask(value)}

    def to_local(self) -> Any:
        """The same model as the class of `hornbeam`, whose pickle opens without Dask."""
        local = copy.copy(self)
        local.__class__ = type(self).__bases__[-1]
        return local


def labelled(X: Any, y: Any, suffix: str = "", **others: Any) -> Partitions:
    if y is None and not isinstance(X, Partitions):
        raise InputError(f"fit requires y{suffix} to be passed, but the target y is None.")
    return partitions_of(X, y=y, **others)
