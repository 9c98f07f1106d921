"""Replace a file all at once, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, and rename it to `path` once it is whole and on disk."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a pipe or /dev/null must not be renamed over
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()  # write through a symbolic link
    draft = target.with_name(f".hornbeam-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):  # the user has never heard of the draft
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
