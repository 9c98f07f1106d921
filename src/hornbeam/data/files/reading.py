"""From a path to a typed table: tell the format by its content, read it, type its columns."""

import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import webencodings

from hornbeam.data.files.arrays import arrow_reader
from hornbeam.data.files.columns import with_typed_columns
from hornbeam.data.files.delimited import read_delimited
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.table_file import TableFile, distinct_names
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

_OTHER_FORMATS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet workbook or a zip archive",
    rb'\s*(\[\s*)?\{\s*"': "JSON",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|ARROW1|SQLite format|\x93NUMPY": "a binary file",
}


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    *,
    kinds: Mapping[str, Kind] | None = None,
    only: Collection[str] | None = None,
    blanks: Mapping[str, Sequence[str]] | None = None,
) -> TableFile:
    """Read delimited text or Parquet; the path "-" is standard input.

    Columns named in `kinds` are read as that kind, and the rest are typed from their values.
    Given `only`, all other columns stay untyped, and nothing in them is an error.
    `blanks` are those of an earlier file, which are then missing in this one too.
    """
    piped = os.fspath(path) == "-"
    name = "standard input" if piped else os.fspath(path)
    try:
        content = sys.stdin.buffer.read() if piped else Path(path).read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {reason}.") from None

    if re.match(rb"PAR1[\x10-\x1f]", content):  # a control byte tells it from a column named PAR1
        file = _read_parquet(name, content)
    else:
        content = _as_utf8(name, content, options.encoding or "utf-8")
        file = read_delimited(name, content, options.separator)
    if not file.table.num_rows:
        raise InputError(f"{name} has column names but no rows.")
    return with_typed_columns(file, options, kinds or {}, only, blanks or {})


def _read_parquet(name: str, content: bytes) -> TableFile:
    import pyarrow.parquet as pq  # 25 ms that a CSV file need not wait

    try:
        table = pq.ParquetFile(arrow_reader(content)).read()
    except (pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged Parquet file; export it again.\n{reason}") from None
    notes: list[str] = []
    table = table.rename_columns(distinct_names(table.column_names, notes))
    return TableFile(name, table, notes, cells=table)


def _as_utf8(name: str, content: bytes, label: str) -> bytes:
    """Text in UTF-8, with no byte-order mark, and with every line break a line feed."""
    for signature, description in _OTHER_FORMATS.items():
        if re.match(signature, content):
            raise InputError(f"{name} is {description}. Save the table as CSV or Parquet.")
    cure = "If it is a table, name its encoding, such as --encoding windows-1252 or utf-16."
    try:
        text, _ = webencodings.decode(content, _encoding(label), errors="strict")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"{name}, line {line}: this is not {label} text.\n{cure}") from None
    if "\0" in text:
        raise InputError(f"{name} is a binary file, or is not {label} text.\n{cure}")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode()


def _encoding(label: str) -> webencodings.Encoding:
    """An encoding by its name on the web or in Python."""
    try:
        return webencodings.lookup(label) or webencodings.Encoding(label, codecs.lookup(label))
    except LookupError:
        raise InputError(f"--encoding {label} is not known; try utf-8 or windows-1252.") from None
