"""The group and the time of each row, which say how rows may be held out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Numbers
from hornbeam.data.fields import infer_field
from hornbeam.data.kinds import Kind
from hornbeam.data.targets import read_per_row, refuse_rows
from hornbeam.errors import InputError


def read_labels(values: Any, n_rows: int, what: str) -> tuple[Kind, NDArray[Any]]:
    column = read_per_row(values, n_rows, what)
    if isinstance(column, Numbers):  # as they are: a float would merge long ids
        return column.kind, column.values
    field = infer_field(what, column, is_category=what == "groups")
    return field.kind, field.encode(column)


def _ranks(labels: NDArray[Any], is_kept: NDArray[np.bool_], what: str) -> NDArray[np.intp]:
    refuse_rows(is_kept & (labels != labels), what, "missing")
    ranks = np.unique(labels[is_kept], return_inverse=True)[1]
    if not ranks.any():
        raise InputError(f"{what} is the same in every row, so no row can be held out.")
    return ranks


def read_groups(values: Any, is_kept: NDArray[np.bool_]) -> NDArray[np.intp] | None:
    """A number from 0 up for each row that is kept."""
    if values is None:
        return None
    return _ranks(read_labels(values, len(is_kept), "groups")[1], is_kept, "groups")


def read_times(values: Any, is_kept: NDArray[np.bool_]) -> NDArray[np.intp] | None:
    """The rank of the time of each row that is kept."""
    if values is None:
        return None
    kind, times = read_labels(values, len(is_kept), "time")
    if kind is Kind.CATEGORY:
        raise InputError("time must be numbers or dates, but holds text. Convert it to dates.")
    return _ranks(times, is_kept, "time")
