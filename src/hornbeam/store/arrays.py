"""Named arrays of a saved model. Kernels trust every index, so loading checks each one."""

import json
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hornbeam.errors import ModelFileError

Arrays = dict[str, NDArray[Any]]


def require(condition: Any, what: str) -> None:
    """Refuse the file unless `condition` holds everywhere."""
    if condition is not True and not np.asarray(condition).all():
        raise ModelFileError(f"it has invalid {what}")


def take_array(arrays: Arrays, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
    """A writable copy of an array with this type and shape; None stands for any length."""
    array = arrays[name]
    require(array.dtype == dtype and array.ndim == len(shape), name)
    require(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), name)
    return array.copy()


def take_finite(arrays: Arrays, name: str, *shape: int | None) -> NDArray[np.float64]:
    array = take_array(arrays, name, np.float64, *shape)
    require(np.isfinite(array), name)
    return array


def within(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays of one part of a model, by their names inside it."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)
    }


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def pack_texts(texts: list[str] | tuple[str, ...]) -> NDArray[np.uint8]:
    """Texts as an array, because a header is limited to 100 MB."""
    return np.frombuffer(json.dumps(texts).encode(), np.uint8)


def take_texts(arrays: Arrays, name: str) -> list[str]:
    texts = json.loads(take_array(arrays, name, np.uint8, None).tobytes())
    require(isinstance(texts, list) and set(map(type, texts)) <= {str}, name)
    return texts
