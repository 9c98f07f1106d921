"""The container: one safetensors file, with a JSON header and a checksum over everything."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hornbeam.errors import ModelFileError
from hornbeam.runtime.atomic_file import replacing
from hornbeam.store.arrays import Arrays

FORMAT_VERSION = 2
_KEY = "hornbeam"
_NONSENSE = LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError

Header = dict[str, Any]
FilePath = str | os.PathLike[str]


def _checksum(header: Header, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.data)
    return digest.hexdigest()


def write_file(path: FilePath, header: Header, arrays: Arrays) -> None:
    # safetensors would save the wrong values of an array that is not contiguous.
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    header = {"format": FORMAT_VERSION, **header}
    text = json.dumps({**header, "checksum": _checksum(header, arrays)}, allow_nan=False)
    with replacing(path) as stream:
        stream.write(safetensors.numpy.save(arrays, metadata={_KEY: text}))


@contextmanager
def reading_file(path: FilePath) -> Iterator[tuple[Header, Arrays]]:
    """A file's header and arrays. If the block cannot make sense of them, the file is at fault."""
    Path(path).open("rb").close()  # for Python's own error if it is absent, or is a folder
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if _KEY not in metadata:
                raise ModelFileError("it is not a hornbeam model")
            header = json.loads(metadata[_KEY])
            if header["format"] > FORMAT_VERSION:
                raise ModelFileError(f"it has format {header['format']}: upgrade hornbeam")
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        if header.pop("checksum") != _checksum(header, arrays):
            raise ModelFileError("its checksum is wrong, so it was altered after it was saved")
        yield header, arrays
    except ModelFileError as error:
        raise ModelFileError(f"Cannot open {path}: {error}.") from None
    except safetensors.SafetensorError as error:
        reason = f"it is cut short, damaged or not a model file ({error})"
        raise ModelFileError(f"Cannot open {path}: {reason}.") from error
    except _NONSENSE as error:
        raise ModelFileError(f"Cannot open {path}: it is damaged ({error!r}).") from error
