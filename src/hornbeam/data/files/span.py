"""How far a sheet's cells reach, from its XML. The reader would allocate every cell between."""

import posixpath
import re
import zipfile
from xml.etree import ElementTree

from hornbeam.data.files.archive import chunks_in

_PLACE = rb"([A-Z]{1,3})(\d{1,9})"
_DIMENSION = re.compile(rb"""<(?:\w+:)?dimension\s+ref=["']%s:%s""" % (_PLACE, _PLACE))
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']%s[^<>]*(?<!/)>\s*<[^/]""" % _PLACE)


def excessive_span(path: str, title: str, most_cells: int) -> str | None:
    """Such as "A1 to J1048576", if a sheet's filled cells span more."""
    with zipfile.ZipFile(path) as archive:
        if (part := _part_of_sheet(archive, title)) is None:
            return None
        with archive.open(part) as stream:
            stated = _DIMENSION.search(stream.read(1 << 12))
        # What a sheet states also counts cells that only have a format, so it may be too much.
        if stated and _n_cells(*stated.groups()) <= most_cells:
            return None
        columns, rows = set[bytes](), set[bytes]()
        for chunk in chunks_in(archive, part):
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
