"""Write a table as Parquet, or as CSV that is safe to open in a spreadsheet."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import bytes_of, count, matches, replace, text, texts
from hornbeam.errors import InputError
from hornbeam.runtime.atomic_file import replacing

_BATCH_ROWS = 1 << 16
_HELD_BYTES = 1 << 22
_FORMULA = r"^[\s\p{Zs}]*[-+=@－＋＝＠]"
_HARMLESS = r"^\s*(?:[-+]+|[-+]\p{Sc}?[\d.,]+(?:[eE][-+]?\d+)? ?[%\p{Sc}]?|-[iI]nf)\s*$"
_SPECIAL = '",;\t\r\n'  # some spreadsheets split at semicolons and tabs too


def is_parquet(path: str | os.PathLike[str] | None) -> bool:
    return path is not None and Path(path).suffix.lower() in (".parquet", ".pq")


class Writer:
    """Takes one block of rows after another, all with the same columns."""

    def __init__(self, stream: BinaryIO, as_parquet: bool, resources: ExitStack) -> None:
        self.n_escaped = 0  # cells given a leading apostrophe, lest they run as formulas
        self._stream, self._as_parquet, self._resources = stream, as_parquet, resources
        self._parquet: Any = None
        self._has_names = False

    def write(self, table: pa.Table) -> None:
        (self._write_parquet if self._as_parquet else self._write_csv)(table)

    def _write_parquet(self, table: pa.Table) -> None:
        if self._parquet is None:
            import pyarrow.parquet as pq  # 25 ms that a CSV file need not wait

            # Looking for repeats among floats would take most of the time, and find none.
            repeating = [each.name for each in table.schema if not pa.types.is_floating(each.type)]
            writer = pq.ParquetWriter(self._stream, table.schema, use_dictionary=repeating)
            self._parquet = self._resources.enter_context(writer)
        self._parquet.write_table(table)

    def _write_csv(self, table: pa.Table) -> None:
        """Rows are joined here because pyarrow's writer quotes every piece of text."""
        names = table.column_names
        if not self._has_names:
            self.n_escaped += _write_rows([texts(name) for name in names], self._stream)
            self._has_names = True
        for batch in table.to_batches(_BATCH_ROWS):
            if batch.num_rows:
                columns = list(map(_printable, names, batch.columns))
                self.n_escaped += _write_rows(columns, self._stream)


@contextmanager
def writing(path: str | os.PathLike[str] | None) -> Iterator[Writer]:
    """Write Parquet if the suffix says so, else CSV; to standard output if `path` is None.

    Nothing appears there until all is written, and nothing at all after an error.
    """
    try:
        with _all_or_nothing(path) as stream, ExitStack() as resources:
            yield Writer(stream, is_parquet(path), resources)
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no mistake
    except OSError as error:
        name = path or "The output"
        raise InputError(f"{name} cannot be written: {error.strerror or error}.") from None


@contextmanager
def _all_or_nothing(path: str | os.PathLike[str] | None) -> Iterator[BinaryIO]:
    """A pipe cannot be renamed over, so its bytes wait in a temporary file."""
    if path is not None and (Path(path).is_file() or not Path(path).exists()):
        with replacing(path) as stream:
            yield stream
        return
    with tempfile.SpooledTemporaryFile(_HELD_BYTES) as draft:
        yield cast(BinaryIO, draft)
        draft.seek(0)
        sys.stdout.flush()
        with nullcontext(sys.stdout.buffer) if path is None else replacing(path) as stream:
            shutil.copyfileobj(draft, stream)
            stream.flush()


def _printable(name: str, column: pa.Array) -> pa.Array:
    """The column as text, unless it holds numbers, which need neither quotes nor escapes."""
    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64()):
        return column
    try:
        if pa.types.is_timestamp(column.type):  # a fraction of a second is shown only if it is one
            return replace(column.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(
            f"Column {name!r} holds {column.type}, which CSV cannot. Write a .parquet file."
        ) from None


def _write_rows(columns: list[pa.Array], stream: BinaryIO) -> int:
    n_escaped, fields = 0, []
    for cells in columns:
        if cells.type == pa.string():
            may_be_formula, may_need_quotes = _suspicions(cells)
            if may_be_formula and count(formulas := matches(cells, _FORMULA)):
                formulas = pc.and_not(formulas, matches(cells, _HARMLESS))
                cells = pc.if_else(formulas, _enclosed("'", cells, ""), cells)
                n_escaped += count(formulas)
            if may_need_quotes and count(special := matches(cells, f"[{_SPECIAL}]")):
                cells = pc.if_else(special, _enclosed('"', replace(cells, '"', '""'), '"'), cells)
        fields.append(pc.coalesce(cells.cast(pa.string()), text("")))
    rows = pc.binary_join_element_wise(*fields, text(","))
    if len(fields) == 1:  # other programs would skip an empty line
        rows = pc.if_else(pc.equal(rows, text("")), text('""'), rows)
    lines = _enclosed("", rows, "\n")
    stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
    return n_escaped


def _suspicions(cells: pa.Array) -> tuple[bool, bool]:
    """Whether any cell could be a formula, and whether any needs quotes. Patterns are slower."""
    data, bounds = bytes_of(cells)
    if not len(data):
        return False, False
    content = data.tobytes()
    starts_plainly = data.take(bounds[:-1], mode="clip").tobytes().isalnum()
    return not starts_plainly, any(special in content for special in _SPECIAL.encode())


def _enclosed(before: str, cells: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(text(before), cells, text(after), text(""))
