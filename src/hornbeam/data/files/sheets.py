"""Open an xlsx workbook, choose a sheet, and get its rows."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import python_calamine as calamine

from hornbeam.data.files.archive import damaged, require_sound_archive
from hornbeam.data.files.heading import HEAD_ROWS, first_row
from hornbeam.data.files.records import Record
from hornbeam.data.files.source import Source
from hornbeam.data.files.stored import spelling
from hornbeam.data.spelling import listed, plain_text
from hornbeam.errors import InputError

Rows = list[list[Any]]

_MANY_CELLS = 8_000_000


def read_sheet(
    source: Source, asked: str | None, needs: Collection[str], notes: list[str]
) -> tuple[Rows, int]:
    """The rows, from the first that holds anything, and that one's number."""
    name, path = source.name, source.as_file()
    n_bytes = require_sound_archive(name, path)
    with _refusing_damage(name):
        with Path(path).open("rb") as stream:  # given a path, calamine would go by its suffix
            book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(name, book, asked, needs, notes)
        if _area(sheet) > max(_MANY_CELLS, n_bytes):  # a filled cell takes over 20 bytes
            raise _too_sparse(name)
        return _rows(sheet), sheet.start[0] + 1


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in Rust is no `Exception`, and its class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if isinstance(error, InputError | MemoryError) or not (
            is_panic or isinstance(error, Exception)
        ):
            raise
        if "Cell limit" in str(error):
            raise _too_sparse(name) from None
        raise damaged(name, error) from None


def _too_sparse(name: str) -> InputError:
    return InputError(
        f"{name} spans too many cells, most of them empty.\n"
        "Delete any that lie far from the table, or save it as CSV."
    )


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
    head = head_of(_rows(sheet, HEAD_ROWS), 1)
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


def head_of(rows: Rows, top: int) -> list[Record]:
    records = (
        Record(line, line, [_shown(cell) for cell in row])
        for line, row in enumerate(rows, top)
        if row.count(None) < len(row)
    )
    return list(islice((record for record in records if record.extent), HEAD_ROWS))


def _shown(cell: Any) -> str:
    return cell.value if isinstance(cell, calamine.CellError) else spelling(cell) or ""
