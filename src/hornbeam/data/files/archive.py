"""Check the zip archive that a workbook is, before a reader that would trust it."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from hornbeam.data.files.limits import is_absurd
from hornbeam.errors import InputError

_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ >/]")
_USE_OF_TEXT = re.compile(rb"""t=["']s["'][^<]*<(?:\w+:)?v>(\d{1,9})<""")
_PLACE = rb"([A-Z]{1,3})(\d{1,9})"
_DIMENSION = re.compile(rb"""<(?:\w+:)?dimension\s+ref=["']%s:%s""" % (_PLACE, _PLACE))
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']%s[^<>]*(?<!/)>\s*<[^/]""" % _PLACE)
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
        for chunk in _chunks(archive, part)
    )
    return sum(int(sizes.take(each, mode="clip").sum()) for each in uses)


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(part) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk


def excessive_span(path: str, title: str, most_cells: int) -> str | None:
    """Such as "A1 to J1048576", if a sheet's filled cells span more. The reader would hold all."""
    with zipfile.ZipFile(path) as archive:
        if (part := _part_of_sheet(archive, title)) is None:
            return None
        with archive.open(part) as stream:
            stated = _DIMENSION.search(stream.read(1 << 12))
        # What a sheet states also counts cells that only have a format, so it may be too much.
        if stated and _n_cells(*stated.groups()) <= most_cells:
            return None
        columns, rows = set[bytes](), set[bytes]()
        for chunk in _chunks(archive, part):
            for column, row in _FILLED_CELL.findall(chunk):
                columns.add(column)
                rows.add(row)
    if not rows:
        return None
    left, right = min(columns, key=_column_number), max(columns, key=_column_number)
    corners = left, min(rows, key=int), right, max(rows, key=int)
    return (b"%s%s to %s%s" % corners).decode() if _n_cells(*corners) > most_cells else None


def _part_of_sheet(archive: zipfile.ZipFile, title: str) -> zipfile.ZipInfo | None:
    parts = {part.filename.lower(): part for part in archive.infolist()}
    book, links = (
        ElementTree.fromstring(archive.read(parts[name]))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): link.get("Target", "").lower() for link in links}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        for key, value in sheet.items() if sheet.get("name") == title else ():
            if key.endswith("}id"):
                return parts.get(posixpath.join("/xl", targets.get(value, "")).lstrip("/"))
    return None


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(letters[::-1]))


def _n_cells(left: bytes, top: bytes, right: bytes, bottom: bytes) -> int:
    return (_column_number(right) - _column_number(left) + 1) * (int(bottom) - int(top) + 1)
