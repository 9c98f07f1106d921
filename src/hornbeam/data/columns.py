"""One column of any library, as either numbers or codes for its distinct cells."""

import datetime
import numbers
import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.buffers import null_flags, stored_values
from hornbeam.data.frames import POLARS_NUMBERS, as_written, categories_of, is_from
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_FEW_ROWS = 64  # of text, which Python codes before Arrow would have begun
_TEXT_TYPES = pa.large_string(), pa.string(), pa.large_binary(), pa.binary()
_VIEW_TYPES = pa.string_view(), pa.binary_view()
_CELL_TYPES = str, bytes, numbers.Real, Decimal, np.bool_, datetime.date, np.datetime64, UUID


class CellTypeError(InputError, TypeError):
    """A cell holds something like a list or a dict. scikit-learn expects a TypeError for that."""


@dataclass(frozen=True)
class Numbers:
    values: NDArray[Any]  # NaN is missing; a date is seconds since 1970, in UTC
    kind: Kind = Kind.NUMBER

    def take(self, rows: NDArray[np.intp]) -> "Numbers":
        return Numbers(self.values[rows], self.kind)

    def coded(self) -> "Coded":
        cells, codes = np.unique(self.values, return_inverse=True)
        if self.kind is Kind.BOOLEAN:
            return Coded([bool(cell) if cell == cell else None for cell in cells], codes)
        if self.kind is Kind.DATE:
            return Coded((cells * 1e6).round().astype("datetime64[us]").tolist(), codes)
        return Coded(as_written(cells), codes)


@dataclass(frozen=True)
class Coded:
    cells: list[Any]  # Python values; some may not be in use
    codes: NDArray[np.integer]  # each row's place in `cells`, or -1 for missing
    may_be_numbers: bool = False  # its container cannot tell 1.5 from "1.5", or mixes the two
    is_categorical: bool = False  # by its type, so its cells are levels whatever they look like

    def take(self, rows: NDArray[np.intp]) -> "Coded":
        return Coded(self.cells, self.codes[rows], self.may_be_numbers, self.is_categorical)

    def coded(self) -> "Coded":
        return self

    def without_spare_cells(self) -> "Coded":
        """If most cells cannot be in use, as in a few rows of a category: then one for each row."""
        if 2 * len(self.codes) >= len(self.cells):
            return self
        cells = [self.cells[code] if code >= 0 else None for code in self.codes.tolist()]
        return replace(self, cells=cells, codes=np.arange(len(cells)))

    def in_use(self) -> NDArray[np.intp]:
        is_used = np.zeros(len(self.cells) + 1, np.bool_)
        is_used[self.codes] = True
        return np.flatnonzero(is_used[:-1])


Column = Numbers | Coded


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell
    is_null = cell is None or ("pandas" in sys.modules and cell is sys.modules["pandas"].NA)
    return is_null or bool(cell != cell)


def _seconds(ticks: NDArray[np.int64], unit: str, is_gap: NDArray[np.bool_]) -> NDArray[np.float64]:
    # Whole seconds and the rest apart, so that an instant is the same float in every unit.
    whole, rest = np.divmod(ticks, _PER_SECOND[unit])
    return np.where(is_gap, np.nan, whole + rest / _PER_SECOND[unit])


def _from_texts(texts: list[Any], is_categorical: bool) -> Coded:
    places = {None: -1}
    codes = [places.setdefault(text, len(places) - 1) for text in texts]
    return Coded(list(places)[1:], np.array(codes, np.intp), is_categorical=is_categorical)


def _from_dictionary(array: pa.DictionaryArray, is_categorical: bool) -> Coded:
    if 2 * len(array) < len(array.dictionary) and array.type.value_type in _TEXT_TYPES:
        array = array.dictionary_decode().dictionary_encode()  # only the cells in use
    codes = stored_values(array.indices).astype(np.int32, copy=False)
    codes = np.where(null_flags(array), -1, codes) if array.null_count else codes
    levels = array.dictionary
    cells = as_written(stored_values(levels)) if levels.type == pa.float32() else levels.to_pylist()
    return Coded(cells, codes, is_categorical=is_categorical)


def _from_times(array: pa.Array) -> Numbers:
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    elif pa.types.is_time(array.type):
        array = array.cast(pa.time64("ns"))
    seconds = _seconds(stored_values(array.view(pa.int64())), array.type.unit, null_flags(array))
    return Numbers(seconds, Kind.DATE if pa.types.is_timestamp(array.type) else Kind.NUMBER)


def _from_arrow_numbers(array: pa.Array, what: str, kind: Kind = Kind.NUMBER) -> Column:
    values = stored_values(array)
    if not array.null_count:
        return Numbers(values, kind)
    if values.dtype.kind != "f" and max(-values.min().item(), values.max().item()) >= 2**53:
        return _from_cells(array.to_pylist(), what)  # beside NaN, long ids would be rounded
    return Numbers(np.where(null_flags(array), np.nan, values), kind)


def _whole(array: Any) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _is_nested(stored: pa.DataType) -> bool:
    return pa.types.is_nested(getattr(stored, "storage_type", stored))  # such as pandas' intervals


def _from_arrow(array: Any, what: str) -> Column:
    types, stored = pa.types, array.type
    if types.is_floating(stored) or types.is_integer(stored):
        return _from_arrow_numbers(_whole(array), what)
    if stored in _TEXT_TYPES and len(array) <= _FEW_ROWS:
        return _from_texts(array.to_pylist(), is_categorical=False)
    if stored in _TEXT_TYPES:
        return _from_dictionary(_whole(array.dictionary_encode()), is_categorical=False)
    if types.is_dictionary(stored) and not _is_nested(stored.value_type):
        return _from_dictionary(_whole(array), is_categorical=True)
    if types.is_boolean(stored):
        return _from_arrow_numbers(_whole(array.cast(pa.uint8())), what, Kind.BOOLEAN)
    if types.is_temporal(stored) and not types.is_interval(stored):
        return _from_times(_whole(array))
    if types.is_decimal(stored):  # through text, which rounds as `float` does
        return _from_arrow(array.cast(pa.string()).cast(pa.float64()), what)
    if stored in _VIEW_TYPES:
        return _from_arrow(array.cast(pa.large_string()), what)
    if types.is_null(stored):
        return Coded([], np.full(len(array), -1), is_categorical=True)
    if getattr(stored, "extension_name", None) == "arrow.uuid":
        return _from_cells(array.to_pylist(), what)
    raise CellTypeError(_unreadable(what, stored))


def _unreadable(what: str, found: object) -> str:
    return f"{what} holds {found}; each cell of the argument must be a string, a number or a date."


def _from_cells(cells: Any, what: str) -> Coded:
    """The slow way, for cells of several types, or of one that Arrow lacks."""
    places: dict[Any, int] = {}
    codes = np.full(len(cells), -1)
    for row, cell in enumerate(cells):
        if isinstance(cell, _CELL_TYPES):
            codes[row] = places.setdefault(cell, len(places))
        elif isinstance(cell, np.ndarray) or not is_missing(cell):
            raise CellTypeError(_unreadable(what, f"a {type(cell).__name__}"))
    return Coded(list(places), codes, may_be_numbers=True)


def _from_objects(values: NDArray[Any], what: str) -> Column:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return _from_cells(values, what)
    if pa.types.is_date(array.type) and any(isinstance(cell, datetime.datetime) for cell in values):
        return _from_cells(values, what)  # Arrow goes by the first cell, and would drop the times
    return _from_arrow(array, what)


def _from_numpy(values: NDArray[Any], what: str) -> Column:
    match values.dtype.kind:
        case "b" | "i" | "u" | "f":
            return Numbers(values, Kind.BOOLEAN if values.dtype.kind == "b" else Kind.NUMBER)
        case "M" | "m" as letter:
            unit = np.datetime_data(values.dtype)[0]
            unit = unit if unit in _PER_SECOND else "s"
            ticks = values.astype(f"{letter}8[{unit}]").view(np.int64)
            kind = Kind.DATE if letter == "M" else Kind.NUMBER
            return Numbers(_seconds(ticks, unit, np.isnat(values)), kind)
        case "U" | "S":
            cells, codes = np.unique(values, return_inverse=True)
            return Coded(cells.tolist(), codes, may_be_numbers=True)
        case "c":
            raise InputError(f"Complex data not supported. {what} holds complex numbers.")
    return _from_objects(values.astype(object, copy=False), what)


def _from_polars(series: Any, what: str) -> Column:
    name = type(series.dtype).__name__
    if name in POLARS_NUMBERS and (name.startswith("Float") or not series.null_count()):
        return Numbers(series.to_numpy())
    if name in ("String", "Categorical", "Enum") and len(series) <= _FEW_ROWS:
        return _from_texts(series.to_list(), is_categorical=name != "String")
    try:
        return _from_arrow(series.to_arrow(), what)
    except pa.ArrowException:
        return _from_cells(series.to_list(), what)


def _from_pandas(raw: Any, what: str) -> Column:
    if hasattr(raw, "codes"):
        return Coded(categories_of(raw.dtype), raw.codes, is_categorical=True)
    if getattr(raw.dtype, "storage", None) == "pyarrow":
        return _from_arrow(raw.__arrow_array__(), what)
    if hasattr(raw, "to_dense"):
        return _from_numpy(raw.to_dense(), what)
    if raw.dtype.kind in "Mm" or (hasattr(raw, "__arrow_array__") and raw.dtype.kind != "O"):
        return _from_arrow(pa.array(raw, from_pandas=True), what)
    if hasattr(raw, "to_timestamp"):  # periods, such as months
        return read_column(raw.to_timestamp(), what)
    return _from_numpy(np.asarray(raw), what)


def read_column(raw: Any, what: str) -> Column:
    """Read a NumPy, pandas, polars or Arrow array. `what` names it in errors."""
    if isinstance(raw, np.ndarray):
        return _from_numpy(raw, what)
    if isinstance(raw, (pa.Array, pa.ChunkedArray)):
        return _from_arrow(raw, what)
    return _from_polars(raw, what) if is_from("polars", "Series", raw) else _from_pandas(raw, what)
