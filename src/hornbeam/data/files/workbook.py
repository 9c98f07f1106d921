"""A sheet of an xlsx workbook."""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import python_calamine as calamine

from hornbeam.data.files.archive import require_sound_archive
from hornbeam.data.files.blocks import Block
from hornbeam.data.files.body import Body
from hornbeam.data.files.heading import HEAD_ROWS, Record, find_heading, first_row
from hornbeam.data.files.limits import is_absurd
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.source import Source
from hornbeam.data.files.stored import column_of, spelling
from hornbeam.data.files.table_file import Contents, Format, Origin
from hornbeam.data.spelling import listed, plain_text
from hornbeam.errors import InputError

Rows = list[list[Any]]


def workbook_contents(
    source: Source, options: ReadOptions, needs: Collection[str], notes: list[str]
) -> Contents:
    name, path = source.name, source.as_file()
    n_bytes = require_sound_archive(name, path)
    try:
        with Path(path).open("rb") as stream:  # given a path, calamine would go by its suffix
            book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(name, book, options.sheet, needs, notes)
        if is_absurd(8 * sheet.height * sheet.width, n_bytes // 32):
            raise calamine.CalamineError("Cell limit exceeded")
        rows = _rows(sheet)
    except BaseException as error:
        # A panic in Rust is no `Exception`, and its class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if isinstance(error, InputError) or not (is_panic or isinstance(error, Exception)):
            raise
        if "Cell limit" in str(error):
            raise InputError(
                f"{name} spans too many cells, most of them empty.\n"
                "Delete any that lie far from the table, or save it as CSV."
            ) from None
        raise InputError(f"{name} is a damaged workbook; save it again.\n{error!s:.200}") from None

    top = sheet.start[0] + 1
    if not (head := _head(rows, top)):
        raise InputError(f"{name}: the sheet {sheet.name!r} is empty.")
    heading = find_heading(head, options.header, needs, "row")
    columns = zip(*rows[heading.first_line - top :], strict=True)
    errors: list[tuple[int, str]] = []
    cells = pa.table({str(place): _column(each, errors) for place, each in enumerate(columns)})
    if errors:
        row, error_text = min(errors)
        notes.append(
            f"Read {len(errors):,} error cell(s) as missing; the first is {error_text} "
            f"on row {heading.first_line + row}."
        )
    if len(cells) > 1 and (
        empty := [
            each for place, each in enumerate(heading.names) if each and _is_empty(cells, place)
        ]
    ):
        notes.append(
            f"There are no values under {listed(empty)}. If there are formulas, open the workbook "
            "in a spreadsheet program and save it, so that their results are stored."
        )
    origin = Origin(name, Format.WORKBOOK, "row", has_header=heading.header is not None)
    blocks = iter([Block.of(cells, heading.first_line)])
    return Contents(origin, Body(heading, "row", needs, notes).blocks(blocks))


def _is_empty(cells: pa.Table, place: int) -> bool:
    return cells[place].type == pa.null()


def _choose_sheet(
    name: str, book: Any, asked: str | None, needs: Collection[str], notes: list[str]
) -> Any:
    """The one asked for; else the first that has the names in `needs`; else the largest."""
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    titles = [each.name for each in sheets]
    if asked is not None:
        by_number = {str(number): title for number, title in enumerate(titles, 1)}
        by_name = by_number | {plain_text(title): title for title in titles}
        if plain_text(asked) not in by_name:
            raise InputError(f"{name} has no sheet {asked!r}. It has {listed(titles)}.")
        titles = [by_name[plain_text(asked)]]
    else:
        shown = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
        titles = shown or titles

    wanted, best, empty = set(map(plain_text, needs)), None, []
    for title in titles:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        if not sheet.height:
            empty.append(title)
        elif wanted and _has_names(sheet, wanted):
            best = sheet
            break
        elif best is None or _area(sheet) > _area(best):
            best = sheet
    if best is None:
        raise InputError(f"{name} is empty." if asked is None else f"{name}: {asked!r} is empty.")
    if others := [title for title in titles if title != best.name and title not in empty]:
        notes.append(f"Read the sheet {best.name!r}. --sheet picks another: {listed(others)}.")
    return best


def _area(sheet: Any) -> int:
    return sheet.height * sheet.width


def _has_names(sheet: Any, names: set[str]) -> bool:
    """As its header: a sheet that describes the columns has them further down."""
    head = _head(_rows(sheet, HEAD_ROWS), 1)
    return bool(head) and names <= set(map(plain_text, head[first_row(head)].filled))


def _rows(sheet: Any, n_rows: int | None = None) -> Rows:
    """A cell that is merged down a column counts for each of its rows."""
    rows = sheet.to_python(nrows=n_rows, preserve_errors=True, empty_as_none=True)
    (top, left), n_filled = sheet.start, 0
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            merged = rows[first - top : last - top + 1]
            if (n_filled := n_filled + len(merged)) > _area(sheet):
                raise calamine.CalamineError("Its merged cells overlap.")
            for row in merged:
                row[column - left] = merged[0][column - left]
    return rows


def _head(rows: Rows, top: int) -> list[Record]:
    records = (
        Record(line, line, [_shown(cell) for cell in row])
        for line, row in enumerate(rows, top)
        if row.count(None) < len(row)
    )
    return list(islice((record for record in records if record.extent), HEAD_ROWS))


def _shown(cell: Any) -> str:
    return cell.value if isinstance(cell, calamine.CellError) else spelling(cell) or ""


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
