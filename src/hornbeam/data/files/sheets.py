"""Open an xlsx workbook, choose a sheet, and get its rows."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import python_calamine as calamine

from hornbeam.data.files.archive import damaged, require_sound_archive
from hornbeam.data.files.heading import HEAD_ROWS, first_row
from hornbeam.data.files.records import Record
from hornbeam.data.files.source import Source
from hornbeam.data.files.span import excessive_span
from hornbeam.data.files.stored import spelling
from hornbeam.data.spelling import listed, matched, plain_name
from hornbeam.errors import InputError

Rows = list[list[Any]]

_MANY_CELLS = 8_000_000


def read_sheet(
    source: Source, asked: str | None, needs: Collection[str], notes: list[str]
) -> tuple[Rows, int]:
    """The rows, from the first that holds anything, and that one's number."""
    name, path = source.name, source.as_file()
    # A filled cell takes over 20 bytes.
    most_cells = max(_MANY_CELLS, require_sound_archive(name, path))

    def load(title: str) -> Any:
        if span := excessive_span(path, title, most_cells):
            raise _too_sparse(name, f": the sheet {title!r} is filled from {span}")
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        if _area(sheet) > most_cells:  # though it stated less
            raise _too_sparse(name)
        return sheet

    with _refusing_damage(name):
        with Path(path).open("rb") as stream:  # given a path, calamine would go by its suffix
            book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(_titles(name, book, asked), load, needs, notes)
        if sheet is None:
            raise InputError(
                f"{name} is empty." if asked is None else f"{name}: {asked!r} is empty."
            )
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


def _too_sparse(name: str, detail: str = "") -> InputError:
    return InputError(
        f"{name} spans too many cells, most of them empty{detail}.\n"
        "Delete any that lie far from the table, or pick another sheet with --sheet."
    )


def _titles(name: str, book: Any, asked: str | None) -> list[str]:
    """The sheet asked for, or else the visible ones."""
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    titles = [each.name for each in sheets]
    if asked is not None:
        by_number = {str(number): title for number, title in enumerate(titles, 1)}
        if not (title := matched([asked], titles).get(asked) or by_number.get(asked.strip())):
            raise InputError(f"{name} has no sheet {asked!r}. It has {listed(titles)}.")
        return [title]
    shown = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
    return shown or titles


def _choose_sheet(
    titles: list[str], load: Callable[[str], Any], needs: Collection[str], notes: list[str]
) -> Any:
    """The first that has the names in `needs`; else the largest; None if all are empty."""
    wanted, best, empty, refusal = set(map(plain_name, needs)), None, [], None
    for title in titles:
        try:
            sheet = load(title)
        except InputError as error:  # which is no matter if another sheet has the names
            refusal = refusal or error
            continue
        if not sheet.height:
            empty.append(title)
        elif wanted and _has_names(sheet, wanted):
            best, refusal = sheet, None
            break
        elif best is None or _area(sheet) > _area(best):
            best = sheet
    if refusal:
        raise refusal
    if best and (others := [each for each in titles if each != best.name and each not in empty]):
        notes.append(f"Read the sheet {best.name!r}. --sheet picks another: {listed(others)}.")
    return best


def _area(sheet: Any) -> int:
    return sheet.height * sheet.width


def _has_names(sheet: Any, names: set[str]) -> bool:
    """As its header: a sheet that describes the columns has them further down."""
    head = head_of(_rows(sheet, HEAD_ROWS), 1)
    return bool(head) and names <= set(map(plain_name, head[first_row(head)].filled))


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
