"""Check the zip archive that a workbook is, before a reader that would trust it."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hornbeam.data.files.limits import is_absurd
from hornbeam.errors import InputError

_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ >/]")
_USE_OF_TEXT = re.compile(rb"""t=["']s["'][^<]*<(?:\w+:)?v>(\d{1,9})<""")
_SHORT_TEXT = 1000
_CHUNK_BYTES = 1 << 24


def require_sound_archive(name: str, path: str) -> int:
    """Returns the size of its unpacked parts."""
    try:
        with zipfile.ZipFile(path) as archive:
            if not any(part.lower() == "xl/workbook.xml" for part in archive.namelist()):
                raise InputError(
                    f"{name} is a zip archive, but no xlsx workbook.\n"
                    "Unpack it, or save the table as xlsx or CSV."
                )
            n_bytes = sum(part.file_size for part in archive.infolist())
            is_bomb = is_absurd(n_bytes, Path(path).stat().st_size)
            # Unpacking proves the stated sizes: zipfile stops at them, and then fails its checksum.
            if not is_bomb and (faulty := archive.testzip()):
                raise zipfile.BadZipFile(f"Its part {faulty} fails its checksum.")
            if is_bomb or is_absurd(_repeated_text_bytes(archive), n_bytes):
                raise InputError(
                    f"{name} unpacks to hundreds of times its size, which is past the limit.\n"
                    "If it really is a table, save it as CSV."
                )
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise damaged(name, error) from None
    return n_bytes


def damaged(name: str, error: BaseException) -> InputError:
    reason = str(error).partition("\n")[0]
    return InputError(f"{name} is a damaged workbook; save it again.\n{reason:.200}")


def _repeated_text_bytes(archive: zipfile.ZipFile) -> int:
    """A workbook stores each text once, and the reader copies it into every cell that uses it."""
    parts = {part.filename.lower(): part for part in archive.infolist()}
    shared = archive.read(parts.pop(key)) if (key := "xl/sharedstrings.xml") in parts else b""
    sizes = np.diff([*(found.start() for found in _SHARED_TEXT.finditer(shared)), len(shared)])
    if sizes.max(initial=0) < _SHORT_TEXT:
        return 0
    uses = (
        np.array([*map(int, _USE_OF_TEXT.findall(chunk))], np.intp)
        for part in parts.values()
        for chunk in chunks_in(archive, part)
    )
    return sum(int(sizes.take(each, mode="clip").sum()) for each in uses)


def chunks_in(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(part) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk
