"""Find the separator and the header of delimited text, from its first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from hornbeam.data.words import MISSING

_SEPARATORS = "\t;|, "  # a tie goes to the one that is least likely inside a cell
_ONE_COLUMN = "\x1f"  # a separator that no text contains
_HEAD_ROWS = 100
_FIGURE = re.compile(r"[-+$€£(.]*\d[-+\d.,:/ %€)eETZ]*")  # roughly, a number or a date


class Record(NamedTuple):
    line: int  # where it starts, counted from 1
    last_line: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells up to the last that holds anything."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def n_figures(self) -> int:
        return sum(bool(_FIGURE.fullmatch(cell.strip())) for cell in self.cells)


class Layout(NamedTuple):
    separator: str
    titles: list[Record]
    header: Record
    width: int  # cells in a usual row, counting any after trailing separators
    score: float  # how well the separator fits


def records(content: bytes, separator: str) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield Record(line, reader.line_num, cells)
        line = reader.line_num + 1


def find_layout(content: bytes, separator: str | None) -> Layout | None:
    """The layout under which rows are most alike in width, or None if there are no rows."""
    declared = re.match(rb'"?sep=([ -~\t])"?[,;\t]*\n', content, re.IGNORECASE)  # for Excel
    separator = separator or (declared[1].decode() if declared else None)
    layouts = []
    for candidate in separator or _ONE_COLUMN + _SEPARATORS:
        rows = islice(records(content, candidate), bool(declared), None)
        if head := list(islice((row for row in rows if row.extent), _HEAD_ROWS)):
            layouts.append(_layout(head, candidate))
        elif candidate != _ONE_COLUMN:
            return None
    return max(layouts, key=lambda layout: layout.score)


def _layout(head: list[Record], separator: str) -> Layout:
    split = [row for row in head if len(row.cells) > 1]
    if not split:
        return Layout(separator, [], head[0], width=1, score=0)
    start = _header_index(head, _commonest(row.extent for row in split))
    header, table = head[start], head[start:]
    width = _commonest(len(row.cells) for row in split)
    score: float = sum(len(row.cells) == width for row in table)
    if separator == " ":  # most text has spaces, so they only ever beat a single column
        score = 0.5 if score == len(head) and head[-1].n_figures else -1
    elif _names_figures(table):
        score += len(head) / 10  # outweighs a few ragged rows
    elif start and (score < max(2, len(head) / 2) or header.n_figures == header.extent):
        score = -1  # one column, some of whose cells hold this character
    return Layout(separator, head[:start], header, max(width, header.extent), score)


def _header_index(head: list[Record], usual_extent: int) -> int:
    """The first row as wide as the table, unless its neighbour is plainly the header."""
    start = next(index for index, row in enumerate(head) if row.extent >= usual_extent)
    row = head[start]
    if _names_figures(head[start + 1 :]) and head[start + 1].line > row.last_line + 1:
        return start + 1  # a wide title, set off by an empty line
    if start and not _names_figures(head[start:]):
        above = head[start - 1]
        nearly_as_wide = above.extent > max(1, usual_extent / 2)
        if nearly_as_wide and above.last_line + 1 == row.line:
            return start - 1  # a header that lacks its last names
    return start


def _names_figures(rows: list[Record]) -> bool:
    """Whether a row of names alone is followed by a row with figures."""
    if len(rows) < 2 or rows[0].n_figures or not rows[1].n_figures:
        return False
    names = rows[0].cells[1 : rows[0].extent]  # an index column has no name
    return all(name.strip().lower() not in ("", *MISSING) for name in names)


def _commonest(sizes: Iterable[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))
