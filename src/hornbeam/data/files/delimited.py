"""Split delimited text into columns of text, losing no row and keeping track of lines."""

import csv
import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from hornbeam.data.files.arrays import count, from_numpy, matches, to_numpy, trimmed
from hornbeam.data.files.layout import Layout, find_layout, records
from hornbeam.data.files.table_file import TableFile, distinct_names
from hornbeam.errors import InputError

_BLOCK_BYTES = 1 << 22
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)

Lines = NDArray[np.int64]


def read_delimited(name: str, content: bytes, separator: str | None) -> TableFile:
    """`content` is UTF-8, and its lines end in line feeds."""
    layout = find_layout(content, separator)
    if layout is None:
        raise InputError(f"{name} is empty.")
    header = layout.header
    notes = [
        f"Skipped line {title.line}, above the column names: {' '.join(title.cells).strip()!r:.60}"
        for title in layout.titles
    ]
    if header.n_figures > header.extent / 2:
        notes.append(
            f"Line {header.line} gives the column names, but looks like data. "
            "If it is, add a line of names above it."
        )

    cells, lines = _parse_regular(content, layout) or _parse_irregular(name, content, layout)
    if count(empty := _empty_rows(cells)):
        is_empty = to_numpy(empty).astype(bool)
        if layout.width == 1:  # an empty line among the others is how a lone cell goes missing
            is_empty &= lines > content.rstrip().count(b"\n") + 1
        cells, lines, skipped = (
            cells.filter(from_numpy(~is_empty)),
            lines[~is_empty],
            lines[is_empty],
        )
        if n_inside := np.count_nonzero(skipped < lines.max(initial=0)):
            notes.append(f"Skipped {n_inside} empty row(s), the first on line {skipped[0]}.")

    names = [cell.strip() for cell in header.cells[: header.extent]]
    names += [""] * (layout.width - len(names))
    used = [i for i, name in enumerate(names) if name or count(trimmed(cells[i]).is_valid())]
    cells = cells.select(used).rename_columns(distinct_names([names[i] for i in used], notes))
    if len(cells) and any(_TOTAL.fullmatch(column[-1].as_py() or "") for column in cells.columns):
        notes.append(f"Line {lines[-1]} is read as data. If it is a row of totals, delete it.")
    return TableFile(name, cells, notes, cells, layout.separator, lines)


def _parse_regular(content: bytes, layout: Layout) -> tuple[pa.Table, Lines] | None:
    """The rows below the header and their lines, if pyarrow can be trusted with the text."""
    stream = io.BytesIO(content)
    for _ in range(layout.header.last_line):
        stream.readline()
    start = stream.tell()
    body = pa.py_buffer(content)[start:]
    quoted = content.find(b'"', start) >= 0
    if quoted and f'{layout.separator} "'.encode() in content[start : start + _BLOCK_BYTES]:
        return None  # pyarrow takes a quote that follows padding for part of the cell
    try:
        cells = _arrow_parse(body, layout, _BLOCK_BYTES, quoted)
    except pa.ArrowInvalid:
        return None
    if len(layout.header.cells) < layout.width and cells[-1].null_count < len(cells):
        return None  # the rows have more cells than the header

    lines = layout.header.last_line + 1 + np.arange(len(cells))
    if quoted and content.count(b"\n", start, -1) >= len(cells):  # some cells span lines
        if not _quotes_are_paired(body, layout.separator):
            return None
        for column in cells.columns:
            lines[1:] += np.cumsum(to_numpy(pc.count_substring(column, "\n")))[:-1]
    return cells, lines


def _quotes_are_paired(body: pa.Buffer, separator: str) -> bool:
    """Given a quote that is never closed, pyarrow takes the rows that follow for one cell."""
    ends = rf"\x{ord(separator):02x}\n"
    cell = rf'( *"([^"]|"")*" *|[^"{ends}][^{ends}]*|)'
    offsets = pa.py_buffer(np.array([0, body.size], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return bool(count(matches(whole, f"^{cell}([{ends}]{cell})*$")))


def _parse_irregular(name: str, content: bytes, layout: Layout) -> tuple[pa.Table, Lines]:
    """Go row by row: mend what is harmless, and name the line of what is not."""
    header, source = layout.header, content.split(b"\n")
    mended = io.StringIO()
    writer = csv.writer(mended, delimiter=layout.separator, lineterminator="\n")
    lines = []
    for row in records(content, layout.separator):
        if row.line <= header.last_line:
            continue
        if row.last_line > row.line and not _quotes_are_paired(
            pa.py_buffer(b"\n".join(source[row.line - 1 : row.last_line])), layout.separator
        ):
            raise InputError(
                f"{name}, line {row.line}: a quote is opened and not closed.\n"
                'Close it, or write a quote inside a quoted cell twice: "5"" nail".'
            )
        if row.extent > min(len(header.cells), layout.width) or (
            row.extent and len(row.cells) < header.extent
        ):
            raise InputError(
                f"{name}, line {row.line} has {len(row.cells)} cell(s), but line {header.line} "
                f"names {header.extent} columns.\nMend or delete the line, and quote any cell "
                f"that holds {layout.separator!r}; or give the right --separator."
            )
        writer.writerow((row.cells + [""] * layout.width)[: layout.width])
        lines.append(row.line)
    body = pa.py_buffer(mended.getvalue().encode() or b"\n")
    cells = _arrow_parse(body, layout, block_size=min(body.size, 1 << 30), quoted=True)
    return cells[: len(lines)], np.array(lines, np.int64)


def _arrow_parse(body: pa.Buffer, layout: Layout, block_size: int, quoted: bool) -> pa.Table:
    names = [str(position) for position in range(layout.width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=quoted, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _empty_rows(cells: pa.Table) -> pa.ChunkedArray:
    empty = None
    for column in cells.columns:
        blank = pc.or_kleene(column.is_null(), pc.utf8_is_space(column))
        empty = blank if empty is None else pc.and_(empty, blank)
        if not count(empty):
            break
    return empty
