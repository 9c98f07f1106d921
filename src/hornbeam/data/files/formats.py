"""Tell a file's format by its content, and hand it to that format's reader."""

import os
import re
from collections.abc import Collection
from contextlib import ExitStack

from hornbeam.data.files.body import Body
from hornbeam.data.files.delimited import delimited_blocks
from hornbeam.data.files.heading import find_heading
from hornbeam.data.files.layout import find_layout
from hornbeam.data.files.limits import require_few_columns
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.source import Source
from hornbeam.data.files.table_file import Contents, Format, Origin
from hornbeam.data.files.text import decoded, peeked
from hornbeam.errors import InputError

CHUNK_BYTES = 1 << 22

_PARQUET = rb"PAR1[\x10-\x1f]"  # a control byte tells it from a column named PAR1
_JSON = rb'(\s*(//|#|```).*\n)*\s*((\[\s*)?\{\s*["}]|\[\s*[\["])'
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an xls workbook, or has a password. Save the table as xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b": "packed. Unpack it first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|ARROW1|SQLite format|\x93NUMPY|(?i:<!doctype|<html|<\?xml)": (
        "no table file. Save the table as CSV or Parquet"
    ),
}


def open_contents(
    path: str | os.PathLike[str],
    options: ReadOptions,
    needs: Collection[str],
    notes: list[str],
    resources: ExitStack,
    is_streamed: bool,
) -> Contents:
    """Each reader but the commonest is imported when needed, which saves 50 ms."""
    source = Source(path, resources)
    name = source.name
    if source.start.startswith(b"PK\x03\x04"):
        from hornbeam.data.files.workbook import workbook_contents

        return workbook_contents(source, options, needs, notes)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if re.match(_PARQUET, source.start):
        from hornbeam.data.files.parquet import parquet_contents

        return parquet_contents(source, CHUNK_BYTES if is_streamed else None, notes, resources)
    for signature, description in _OTHER_FORMATS.items():
        if re.match(signature, source.start):
            raise InputError(f"{name} is {description}.")

    chunks = decoded(name, source.chunks(CHUNK_BYTES), options.encoding or "utf-8")
    head, text = peeked(name, chunks)
    if options.separator is None and re.match(_JSON, head[:4096]):
        from hornbeam.data.files.json_records import json_contents

        return json_contents(name, head, text)
    if (layout := find_layout(name, head, options.separator)) is None:
        raise InputError(f"{name} is empty.")
    require_few_columns(name, layout.width)
    heading = find_heading(layout.head, options.header, needs, "line")
    origin = Origin(name, Format.DELIMITED, "line", layout.separator, heading.header is not None)
    body = Body(heading, "line", needs, notes)
    blocks = delimited_blocks(name, text, layout, heading, body.misfits)
    return Contents(origin, body.blocks(blocks), source.is_file)
