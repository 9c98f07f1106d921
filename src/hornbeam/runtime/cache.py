"""Compiled kernels on disk, never stale.

Numba's own cache watches only the file that defines a kernel, so it misses edits to a callee,
and two processes can race on its index. Here each compilation is one file, written atomically
and named after everything that it depends on.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from hornbeam.runtime.atomic_file import replacing

_PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from hornbeam\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def _source_stamp(file: Path) -> str:
    """A hash of a source file and, in turn, of each of our modules that it imports."""
    source = file.read_bytes()
    imported = []
    for module, names in _OWN_IMPORT.findall(source):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        imported.append(place.with_suffix(".py"))
        imported += [place / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    stamps = [_source_stamp(other) for other in imported if other.is_file()]
    return _digest(hashlib.sha256(source).digest(), stamps)


def _folders() -> Iterator[Path]:
    """Where kernels may be kept, best first."""
    this_install = _digest(str(_PACKAGE))
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "hornbeam", this_install)
    else:
        yield _PACKAGE / "__pycache__" / "kernels"
        yield Path(user_cache_dir("hornbeam", appauthor=False), this_install)


class KernelCache(NullCache):
    """Loads and saves one function's compilations. Where nothing is writable it keeps none."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Stamped at import: an edit made while we run must not lend its stamp to the old code.
        self._stamp = _source_stamp(Path(function.__code__.co_filename))
        self._on_miss = on_miss

    def _file_name(self, signature: Any, context: Any) -> str:
        tools = sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
        target = _digest(str(signature), context.codegen().magic_tuple(), tools)
        return f"{self._name}-{self._stamp}-{target}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for folder in _folders():
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                saved = (folder / self._file_name(sig, target_context)).read_bytes()
                return CompileResult._rebuild(target_context, *pickle.loads(saved))
        self._on_miss()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # its addresses mean nothing to another process
            return
        for folder in _folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / self._file_name(sig, cres.target_context)) as stream:
                    stream.write(dumps(cres._reduce()))
                for other in folder.glob(f"{self._name}-*.kernel"):
                    if self._stamp not in other.name:
                        other.unlink()
                return
