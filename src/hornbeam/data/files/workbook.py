"""A sheet of an xlsx workbook as a table."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pyarrow as pa
import python_calamine as calamine

from hornbeam.data.files.blocks import Block
from hornbeam.data.files.body import Body
from hornbeam.data.files.heading import find_heading
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.sheets import head_of, read_sheet
from hornbeam.data.files.source import Source
from hornbeam.data.files.stored import column_of
from hornbeam.data.files.table_file import Contents, Format, Origin
from hornbeam.data.spelling import listed
from hornbeam.errors import InputError


def workbook_contents(
    source: Source, options: ReadOptions, needs: Collection[str], notes: list[str]
) -> Contents:
    rows, top = read_sheet(source, options.sheet, needs, notes)
    if not (head := head_of(rows, top)):
        raise InputError(f"{source.name} is empty.")
    heading = find_heading(head, options.header, needs, "row")
    errors: list[tuple[int, str]] = []
    columns = [
        _column(each, errors) for each in zip(*rows[heading.first_line - top :], strict=True)
    ]
    if errors:
        row, error_text = min(errors)
        notes.append(
            f"Read {len(errors):,} error cell(s) as missing; the first is {error_text} "
            f"on row {heading.first_line + row}."
        )
    named = zip(heading.names, columns, strict=False)
    if empty := [name for name, column in named if name and column.null_count == len(column) > 1]:
        notes.append(
            f"There are no values under {listed(empty)}. If there are formulas, open the workbook "
            "in a spreadsheet program and save it, so that their results are stored."
        )
    cells = pa.Table.from_arrays(columns, list(map(str, range(len(columns)))))
    origin = Origin(source.name, Format.WORKBOOK, "row", has_header=heading.header is not None)
    blocks = iter([Block.of(cells, heading.first_line)])
    return Contents(origin, Body(heading, "row", needs, notes).blocks(blocks))


def _column(cells: Any, errors: list[tuple[int, str]]) -> pa.Array:
    """Adds each error cell's row and text to `errors`."""
    types = set(map(type, cells))
    if calamine.CellError in types:
        found = {row: cell for row, cell in enumerate(cells) if type(cell) is calamine.CellError}
        errors += [(row, cell.value) for row, cell in found.items()]
        cells = [None if row in found else cell for row, cell in enumerate(cells)]
    column = column_of([None if cell == "" else cell for cell in cells] if str in types else cells)
    if column.type == pa.float64():  # a workbook has no integers of its own
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column
