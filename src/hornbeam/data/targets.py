"""What comes with the rows: targets, classes, weights and offsets."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.columns import Column, Numbers, is_missing, read_column
from hornbeam.data.frames import is_from
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import LARGEST
from hornbeam.data.spelling import listed
from hornbeam.data.table import as_array
from hornbeam.errors import InputError

_SMALL = 10_000


def name_of(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def read_per_row(values: Any, n_rows: int, what: str) -> Column:
    if is_from("pandas", "Series", values):
        values = values.array
    elif not (
        is_from("polars", "Series", values) or isinstance(values, pa.Array | pa.ChunkedArray)
    ):
        values = as_array(values, what)
        if values.ndim == 2 and values.shape[1] == 1 and what == "y":
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(f"{what} should be a 1d array, but its shape is {values.shape}.")
    if len(values) != n_rows:
        raise InputError(f"{what} has {len(values):,} values for {n_rows:,} rows.")
    return read_column(values, what)


def refuse_rows(is_bad: NDArray[np.bool_], what: str, fault: str) -> None:
    if is_bad.any():
        raise InputError(
            f"{what} is {fault} in {is_bad.sum():,} of {len(is_bad):,} rows, "
            f"first at position {is_bad.argmax()}."
        )


def read_numbers(values: Any, n_rows: int, what: str) -> NDArray[np.float64]:
    """One finite number for each row, in a fresh array."""
    column = read_per_row(values, n_rows, what)
    if isinstance(column, Numbers):
        if column.kind is Kind.DATE:
            raise InputError(f"{what} must be numbers, but holds dates.")
        numbers = column.values.astype(np.float64)
    else:
        try:
            meanings = [np.nan if is_missing(cell) else float(cell) for cell in column.cells]
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be numbers: {error}.") from None
        numbers = np.array([*meanings, np.nan])[column.codes]
    if n_rows and not -LARGEST < numbers.min() <= numbers.max() < LARGEST:
        refuse_rows(np.isnan(numbers), what, "missing (NaN)")
        refuse_rows(np.abs(numbers) >= LARGEST, what, f"infinite or past {LARGEST:g}")
    return numbers


def read_targets(values: Any, n_rows: int, what: str) -> NDArray[np.float64]:
    """As `read_numbers`; but a table gives a column for each of its own."""
    values = (
        values if hasattr(values, "shape") or hasattr(values, "type") else as_array(values, what)
    )
    if len(getattr(values, "shape", ())) != 2 or not values.shape[1]:
        return read_numbers(values, n_rows, what)
    columns = as_array(values, what).T
    return np.column_stack([read_numbers(column, n_rows, what) for column in columns])


def read_weights(values: Any, n_rows: int, what: str) -> NDArray[np.float64] | None:
    if values is None:
        return None
    weights = read_numbers(np.full(n_rows, values) if np.isscalar(values) else values, n_rows, what)
    refuse_rows(weights < 0, what, "negative")
    return weights


def read_offsets(values: Any, n_rows: int, n_outputs: int) -> NDArray[np.float64] | None:
    """Offsets as (n_outputs, n_rows)."""
    if values is None:
        return None
    if n_outputs == 1:
        return read_numbers(values, n_rows, "offset")[None]
    columns = as_array(values, "offset")
    if columns.shape != (n_rows, n_outputs):
        raise InputError(f"offset needs a column for each class: shape ({n_rows}, {n_outputs}).")
    return np.array([read_numbers(column, n_rows, "offset") for column in columns.T])


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted values and each row's place. Small whole numbers are counted, not sorted."""
    if len(values) and -_SMALL < (least := values.min().item()) <= values.max().item() < _SMALL:
        steps = values.astype(np.intp)
        if values.dtype.kind != "f" or (steps == values).all():
            if least:
                steps -= int(least)
            is_present = np.bincount(steps) > 0
            places = steps if is_present.all() else (np.cumsum(is_present) - 1)[steps]
            return (np.flatnonzero(is_present) + int(least)).astype(values.dtype), places
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values)


def read_classes(values: Any, n_rows: int, what: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's place among them."""
    column = read_per_row(values, n_rows, what)
    if isinstance(column, Numbers):
        if column.kind is Kind.DATE:
            raise InputError(f"Unknown label type: {what} holds dates. Turn them into text.")
        refuse_rows(column.values != column.values, what, "missing (NaN)")
        classes, codes = _distinct(column.values)
        as_files_hold = f"={classes.dtype.kind}{min(classes.itemsize, 8)}"
        classes = classes.astype(as_files_hold)
        if classes.dtype.kind == "f" and not all(each.is_integer() for each in classes):
            raise InputError(f"Unknown label type: {what} is continuous. Use a regressor for it.")
        return classes.astype(bool) if column.kind is Kind.BOOLEAN else classes, codes

    is_gap = np.array([*map(is_missing, column.cells), True])
    refuse_rows(is_gap[column.codes], what, "missing")
    used = column.in_use()
    cells = [column.cells[place] for place in used]
    is_text = all(isinstance(cell, str) for cell in cells)
    labels = np.array(list(map(str, cells)), dtype=object) if is_text else np.array(cells)
    if not is_text and labels.dtype.kind not in "biuf":
        raise InputError(
            f"Unknown label type: classes must be all text or all numbers, but {what} holds "
            f"{listed(cells, most=3)}. Turn them into text."
        )
    classes, ranks = np.unique(labels, return_inverse=True)
    rank_of_cell = np.zeros(len(column.cells), np.intp)
    rank_of_cell[used] = ranks
    return classes, rank_of_cell[column.codes]
