"""Among the first rows of a file or a sheet, find the titles, the column names and the data."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from hornbeam.data.files.records import Record, Shape, figure_columns, recurring
from hornbeam.data.spelling import plain_name

HEAD_ROWS = 100
MOST_TITLES = 10  # that are as wide as the table
_YEAR = re.compile(r"(19|20)\d\d")
_DECIMAL = re.compile(r"\d+(\.\d+)?")
_UNIT = re.compile(r"[^\d<>]\S{0,2}|[(\[].*[)\]]|\D*[/%°²³$€£].*|(int|float)\d*|years|days")
_RULE = re.compile(r"[-=+:| ]*(---|===)[-=+:| ]*")


class Heading(NamedTuple):
    names: list[str]
    header: Record | None  # the row that gave the names, if one did
    first_line: int  # of the data
    notes: list[str]


def find_heading(
    head: list[Record], has_header: bool | None, needs: Collection[str], unit: str
) -> Heading:
    """`needs` are names that the file should have, and `unit` is "line" or "row"."""
    start = first_row(head)
    if has_header is not False and (named := _row_that_names(head, start, needs)) is not None:
        start, has_header = named, True
    is_guess = has_header is None
    if is_guess:
        is_numbered = needs and all(re.fullmatch(r"column_\d+", name) for name in needs)
        has_header = not _is_data(head[start], head[start + 1 :], bool(is_numbered))
    while not has_header and start and _fits(head[start - 1], head[start:]):
        start -= 1  # a row whose last cells are empty

    row, below = head[start], head[start + 1 :]
    where = "column names" if has_header else "table"
    notes = [f"Skipped {unit} {title.line}, above the {where}: {title}" for title in head[:start]]
    if not has_header:
        if is_guess:
            notes.append(
                f"{unit.title()} {row.line} looks like data, so the columns are called column_1, "
                "column_2 and so on. If it holds their names, pass --header."
            )
        n_cells = commonest(len(each.cells) for each in head[start:])
        n_names = min(n_cells, max(each.extent for each in head[start:]))
        return Heading([numbered(place) for place in range(n_names)], None, row.line, notes)

    if is_guess and row.n_figures > row.extent / 2:
        notes.append(
            f"{unit.title()} {row.line} is read as column names. If it is data, pass --no-header."
        )
    last = row
    if len(below) > 2 and _holds_units(below[0], below[1:]):
        last = below[0]
        notes.append(f"Skipped {unit} {last.line}, which looks like a row of units: {last}")
    elif below and all(_RULE.fullmatch(cell) for cell in below[0].filled if cell):
        last = below[0]
        notes.append(f"Skipped {unit} {last.line}, which only underlines the names.")
    elif len(below) > 2 and _are_names(below[0]) and _has_words_for_figures(below[0], below[1:]):
        notes.append(
            f"{unit.title()} {below[0].line} is read as data. If it holds the column names, "
            f"delete what is above it: {below[0]}"
        )
    return Heading(row.filled, row, last.last_line + 1, notes)


def numbered(place: int) -> str:
    return f"column_{place + 1}"


def first_row(head: list[Record]) -> int:
    """The first row as wide as the table, unless its neighbour is plainly the header."""
    usual = commonest([row.extent for row in head if len(row.cells) > 1] or [1])
    n_cells = commonest(len(row.cells) for row in head)
    start = next(
        index
        for index, row in enumerate(head)
        if row.extent == usual
        or (row.extent > usual and (len(row.cells) == n_cells or not row.is_comment))
    )
    row = head[start]
    rest = head[start + 1 :]
    if names_figures(rest) and _are_names(rest[0]) and not recurring(rest[0], rest[1:]):
        if rest[0].line > row.last_line + 1:
            return start + 1  # a wide title, set off by an empty line
        if not (_are_names(row) or row.n_figures) and rest[1].n_figures > 1:
            return start + 1  # the names of groups of columns, or a comment with separators
    for index in range(start + 1, min(start + MOST_TITLES, len(head) - 2)):
        if not _may_be_title(head[index - 1]):
            break
        if _are_titles(head[start:index], head[index], head[index + 1 :]):
            return index
    if start and not names_figures(head[start:]):
        above = head[start - 1]
        nearly_as_wide = above.extent > max(1, usual / 2)
        if nearly_as_wide and not above.is_comment and above.last_line + 1 == row.line:
            return start - 1  # a header that lacks its last names
    return start


def _may_be_title(row: Record) -> bool:
    is_irregular = row.is_prose or row.n_figures or not all(row.filled[1:])
    return bool(is_irregular) and Shape.WORD in row.shapes


def _are_titles(titles: list[Record], row: Record, below: list[Record]) -> bool:
    """Whether `row` names the columns, though the rows above it are as wide."""
    columns = figure_columns(below)
    if row.is_prose and titles[-1].is_prose and not titles[-1].n_figures:
        return False  # the whole file is padded
    if not _are_names(row) or row.extent < below[0].extent or recurring(row, below):
        return False
    is_prose = all(title.is_prose for title in titles) and not row.is_prose
    if row.n_figures:
        return is_prose and row.n_figures > 1 and _are_labels(row, below)
    if not columns:
        return is_prose and all(title.n_figures for title in titles)
    # Figures above all of the table's own are data, or names such as years.
    return _has_words_for_figures(row, below) and (
        is_prose or not any(_fits(title, below) for title in titles)
    )


def _has_words_for_figures(row: Record, below: list[Record]) -> bool:
    """In every column of figures, and where no row below has one."""
    columns = figure_columns(below).keys()

    def words(each: Record) -> set[int]:
        return {place for place, shape in enumerate(each.shapes) if shape == Shape.WORD}

    is_alone = not any(columns & words(each) for each in below[:MOST_TITLES])
    return bool(columns) and columns <= words(row) and is_alone


def names_figures(rows: list[Record]) -> bool:
    """Whether a row of names alone is followed by a row with figures."""
    if len(rows) < 2 or rows[0].n_figures or not rows[1].n_figures:
        return False
    return Shape.BLANK not in rows[0].shapes[1:]  # an index column has no name


def commonest(sizes: Iterable[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))


def _are_names(row: Record) -> bool:
    names = row.filled
    return all(names[1:]) and len(set(names)) == len(names) and not row.is_comment


def _row_that_names(head: list[Record], likeliest: int, needs: Collection[str]) -> int | None:
    wanted = set(map(plain_name, needs))
    for index in [likeliest, *range(len(head))] if wanted else ():
        is_likely = index == likeliest or (
            names_figures(head[index:]) and head[index].extent > head[index + 1].extent / 2
        )
        if is_likely and wanted <= set(map(plain_name, head[index].filled)):
            return index
    return None


def _fits(row: Record, rows: Sequence[Record]) -> bool:
    """Whether `row` has figures where `rows` do, and nothing else there."""
    columns = figure_columns(rows)
    found = [(shape, columns[place]) for place, shape in enumerate(row.shapes) if place in columns]
    filled = [own == usual for own, usual in found if own != Shape.BLANK]
    return bool(filled) and all(filled)


def _is_data(row: Record, below: list[Record], is_likely: bool) -> bool:
    if not below:
        return bool(row.n_figures) or is_likely
    if _fits(row, below):
        return is_likely or not _are_labels(row, below)
    words = {place for place, shape in enumerate(row.shapes) if shape == Shape.WORD}
    if words & figure_columns(below).keys():
        return False
    return is_likely or len(recurring(row, below)) > max(1, row.extent / 2)


def _are_labels(row: Record, below: list[Record]) -> bool:
    """Whether the figures in a row name columns: years, 0, 1, 2…, or wavelengths."""
    places = [place for place, shape in enumerate(row.shapes) if shape == Shape.NUMBER]
    own, under = (
        [each.filled[place] for place in places if place < each.extent] for each in (row, below[0])
    )
    if own and all(map(_YEAR.fullmatch, own)):
        return not any(map(_YEAR.fullmatch, under))
    if own and own == [str(number) for number in range(len(own))]:
        return len(own) > 3 or not recurring(row, below)
    if len(own) > 2 and own == [str(number + 1) for number in range(len(own))]:
        return row.shapes[0] == Shape.WORD and 0 not in recurring(row, below)
    return len(own) >= 8 and _rise(own) and not _rise(under)


def _rise(cells: list[str]) -> bool:
    if not all(map(_DECIMAL.fullmatch, cells)):
        return False
    return all(low < high for low, high in pairwise(map(float, cells)))


def _holds_units(row: Record, below: list[Record]) -> bool:
    """Whether a row has short words above figures, and nothing that a row of data would have."""
    columns = figure_columns(below)
    words = {place for place, shape in enumerate(row.shapes) if shape == Shape.WORD}
    if row.n_figures or len(columns) < 2 or words & recurring(row, below):
        return False
    units = [row.filled[place] for place in words & columns.keys()]
    has_text = any(row.filled[place][0] not in "([" for place in words - columns.keys())
    return not has_text and 2 * sum(bool(_UNIT.fullmatch(each)) for each in units) >= len(units) > 0
