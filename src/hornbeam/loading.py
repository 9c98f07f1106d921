"""Opening a saved estimator."""

from typing import Any

import hornbeam
from hornbeam.errors import ModelFileError
from hornbeam.store.file import FilePath, reading_file


def load(path: FilePath) -> Any:
    """Open a file that `save` wrote. Nothing in it is run, and a damaged one is refused."""
    with reading_file(path) as (header, arrays):
        name = header["class"]
        estimator = getattr(hornbeam, name) if name in hornbeam.__all__ else None
        if not hasattr(estimator, "_from_parts"):
            raise ModelFileError(f"it holds a {name}, which this release lacks: upgrade hornbeam")
        return getattr(hornbeam, name)._from_parts(header, arrays)
