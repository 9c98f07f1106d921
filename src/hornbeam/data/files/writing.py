"""Write a table as Parquet, or as CSV that is safe to open in a spreadsheet."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, matches, replace, text, texts
from hornbeam.errors import InputError
from hornbeam.runtime.atomic_file import replacing

_OTHER_SUFFIXES = ".gz", ".json", ".jsonl", ".tsv", ".xls", ".xlsx", ".zip"
_BATCH_ROWS = 1 << 16
_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*(?:[-+]+|[-+]\p{Sc}?[\d.,]+(?:[eE][-+]?\d+)? ?[%\p{Sc}]?|-[iI]nf)\s*$"
_NEEDS_QUOTES = r'[",;\t\r\n]'  # some spreadsheets split at semicolons and tabs too


def is_parquet(path: str | os.PathLike[str] | None) -> bool:
    return path is not None and Path(path).suffix.lower() in (".parquet", ".pq")


def write_table(table: pa.Table, path: str | os.PathLike[str] | None) -> int:
    """Write Parquet if the suffix says so, else CSV; to standard output if `path` is None.

    Returns the number of cells that were given a leading apostrophe, lest they run as formulas.
    """
    if path is None:
        sys.stdout.flush()
        n_escaped = _write_csv(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return n_escaped
    if Path(path).suffix.lower() in _OTHER_SUFFIXES:
        raise InputError(f"{path} cannot be written: the output is .csv or .parquet.")
    try:
        with replacing(path) as stream:
            if not is_parquet(path):
                return _write_csv(table, stream)
            import pyarrow.parquet as pq  # 25 ms that a CSV file need not wait

            pq.write_table(table, stream)
            return 0
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no mistake
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def _write_csv(table: pa.Table, stream: BinaryIO) -> int:
    """Rows are joined here because pyarrow's writer quotes every piece of text."""
    names = table.column_names
    columns = [_printable(name, column) for name, column in zip(names, table.columns, strict=True)]
    n_escaped = _write_rows([texts(name) for name in names], stream)
    for batch in pa.Table.from_arrays(columns, names).to_batches(_BATCH_ROWS):
        if batch.num_rows:
            n_escaped += _write_rows(batch.columns, stream)
    return n_escaped


def _printable(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column as text, unless it holds numbers, which need neither quotes nor escapes."""
    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64()):
        return column
    if pa.types.is_timestamp(column.type):
        with suppress(pa.ArrowInvalid):  # fractions of a second are shown only if there are any
            column = column.cast(pa.timestamp("s", column.type.tz))
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(
            f"Column {name!r} holds {column.type}, which CSV cannot. Write a .parquet file."
        ) from None


def _write_rows(columns: list[pa.Array], stream: BinaryIO) -> int:
    n_escaped, fields = 0, []
    for cells in columns:
        if cells.type == pa.string():
            if count(formulas := matches(cells, _FORMULA)):
                formulas = pc.and_not(formulas, matches(cells, _HARMLESS))
                cells = pc.if_else(formulas, _enclosed("'", cells, ""), cells)
                n_escaped += count(formulas)
            if count(special := matches(cells, _NEEDS_QUOTES)):
                cells = pc.if_else(special, _enclosed('"', replace(cells, '"', '""'), '"'), cells)
        fields.append(pc.coalesce(cells.cast(pa.string()), text("")))
    rows = pc.binary_join_element_wise(*fields, text(","))
    if len(fields) == 1:  # other programs would skip an empty line
        rows = pc.if_else(pc.equal(rows, text("")), text('""'), rows)
    lines = _enclosed("", rows, "\n")
    stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
    return n_escaped


def _enclosed(before: str, cells: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(text(before), cells, text(after), text(""))
