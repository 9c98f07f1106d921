"""Quick ways into pandas and polars frames, where their usual ones cost more than a prediction.

Every use of pandas' private names is here, and falls back on a slower way should they move.
"""

import sys
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW_ROWS, _FEW_CELLS = 2048, 1 << 20  # to copy so few costs less than to visit each column
POLARS_NUMBERS = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt32", "UInt8"}
_categories: dict[int, list[Any]] = {}  # by the identity of each living type that has them


def is_from(library: str, name: str, value: object) -> bool:
    """Whether `value` is a `library.name`, without importing a library that nobody uses."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def labels_of(index: Any) -> list[Any]:
    """A pandas index as a list. Its own `tolist` would take Arrow's texts one at a time."""
    if getattr(index.dtype, "storage", None) == "pyarrow":
        return index.array.__arrow_array__().to_pylist()
    return index.tolist()


def as_written(values: NDArray[Any]) -> list[Any]:
    """Python's numbers. A float32 goes by way of text, so that 0.1 stays 0.1."""
    is_single = values.dtype == np.float32
    return (values.astype(str).astype(np.float64) if is_single else values).tolist()


def categories_of(dtype: Any) -> list[Any]:
    """Of a pandas categorical type. It never changes and slices share it, so it is listed once."""
    if (key := id(dtype)) not in _categories:
        levels = dtype.categories
        _categories[key] = as_written(levels.values) if levels.dtype == "f4" else labels_of(levels)
        weakref.finalize(dtype, _categories.pop, key, None)
    return _categories[key]


def pandas_columns(frame: Any) -> list[Any]:
    try:  # to make a Series of each column takes 30 times as long
        manager = frame._mgr
        blocks = [block.values for block in manager.blocks]
        places = zip(manager.blknos.tolist(), manager.blklocs.tolist(), strict=True)
    except AttributeError:
        return [series.array for _, series in frame.items()]
    return [blocks[at] if blocks[at].ndim == 1 else blocks[at][place] for at, place in places]


def pandas_row(frame: Any) -> list[Any]:
    """The cells of a frame of one row."""
    categorical = sys.modules["pandas"].Categorical
    try:
        manager, blocks = frame._mgr, []
        for block in manager.blocks:
            if type(values := block.values) is categorical:
                code = values._ndarray.item()
                blocks.append([categories_of(values._dtype)[code] if code >= 0 else None])
            elif type(values) is np.ndarray:
                blocks.append(values.ravel().tolist())
            elif hasattr(values, "_pa_array"):
                blocks.append(values._pa_array.to_pylist())
            elif values.ndim == 1:
                blocks.append([values[0]])
            else:  # dates
                blocks.append([values[place, 0] for place in range(len(values))])
        places = zip(manager.blknos.tolist(), manager.blklocs.tolist(), strict=True)
    except AttributeError:
        return [column[0] for column in pandas_columns(frame)]
    return [blocks[at][place] for at, place in places]


def as_one_array(X: Any, names: list[str]) -> NDArray[np.floating] | None:
    """A small frame that has just these columns, all of plain numbers; else None."""
    is_pandas = is_from("pandas", "DataFrame", X)
    if not (is_pandas or is_from("polars", "DataFrame", X)):
        return None
    if not 0 < len(X) <= min(_FEW_ROWS, _FEW_CELLS // len(names)):
        return None
    if (labels_of(X.columns) if is_pandas else X.columns) != names:
        return None
    if is_pandas:
        types = {block.dtype for block in getattr(getattr(X, "_mgr", None), "blocks", ())}
        if not (
            types and all(isinstance(each, np.dtype) and each.kind in "biuf" for each in types)
        ):
            return None
        dtype = np.float32 if types == {np.dtype(np.float32)} else np.float64
        return np.array(X.to_numpy(dtype), order="C")
    types = {each.__name__ for each in set(map(type, X.dtypes))}
    if not types <= POLARS_NUMBERS:
        return None
    return np.array(X.to_numpy(), np.float32 if types == {"Float32"} else np.float64, order="C")
