"""The bytes of a file or of standard input, unpacked if they are gzipped."""

import gzip
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from hornbeam.data.files.limits import is_absurd
from hornbeam.errors import InputError

_START_BYTES = 16  # enough for any format's signature


class Source:
    """Can be read once, by `chunks` or by `as_file`. `resources` closes what it opens."""

    def __init__(self, path: str | os.PathLike[str], resources: ExitStack) -> None:
        piped = os.fspath(path) == "-"
        self.name = "standard input" if piped else os.fspath(path)
        self._resources = resources
        try:
            stream = sys.stdin.buffer if piped else resources.enter_context(Path(path).open("rb"))  # noqa: SIM115
            self._stored = _Peeked(stream)
        except OSError as error:
            raise self._unreadable(error) from None
        self._is_packed = self._stored.start.startswith(b"\x1f\x8b")
        self.is_file = not (piped or self._is_packed) and Path(path).is_file()
        self._stream: Any = gzip.GzipFile(fileobj=self._stored) if self._is_packed else self._stored  # type: ignore[call-overload]
        self._n_bytes = 0
        self.start = self._read(_START_BYTES)

    def chunks(self, size: int) -> Iterator[bytes]:
        """Most end with a line, which saves their readers a copy."""
        return chain([self.start], iter(lambda: self._read(size, to_line_end=True), b""))

    def as_file(self) -> str:
        """A path to the bytes, for a format that is not read from front to back."""
        if self.is_file:
            return self.name
        copy = Path(self._resources.enter_context(tempfile.TemporaryDirectory()), "table")
        with copy.open("wb") as stream:
            stream.writelines(self.chunks(1 << 20))
        return os.fspath(copy)

    def _read(self, size: int, to_line_end: bool = False) -> bytes:
        try:
            if to_line_end and self.is_file:
                size, to_line_end = self._stored.size_to_line_end(size), False
            chunk = self._stream.read(size)
            chunk += self._stream.readline(size) if to_line_end else b""
        except (OSError, EOFError, zlib.error) as error:
            raise self._unreadable(error) from None
        self._n_bytes += len(chunk)
        if is_absurd(self._n_bytes, self._stored.n_bytes):
            raise InputError(
                f"{self.name} unpacks to {self._n_bytes // self._stored.n_bytes:,} times its size, "
                "which is past the limit.\nIf it really is a table, unpack it first."
            )
        return chunk

    def _unreadable(self, error: Exception) -> InputError:
        reason = getattr(error, "strerror", None) or error
        return InputError(f"{self.name} cannot be read: {reason}.")


class _Peeked:
    """A stream, perhaps a pipe, whose first bytes can be seen before they are read."""

    def __init__(self, stream: BinaryIO) -> None:
        self.start = self._unread = stream.read(2)
        self.n_bytes = 0
        self._stream = stream

    def read(self, size: int) -> bytes:
        chunk, self._unread = self._unread[:size], self._unread[size:]
        chunk += self._stream.read(size - len(chunk))
        self.n_bytes += len(chunk)
        return chunk

    def size_to_line_end(self, size: int) -> int:
        """For a file, which can be asked without joining two reads."""
        place = self._stream.tell()
        self._stream.seek(place + size)
        size += len(self._stream.readline(size))
        self._stream.seek(place)
        return size

    def readline(self, size: int) -> bytes:
        """Only after the first bytes have been read."""
        self.n_bytes += len(line := self._stream.readline(size))
        return line
