"""Find the separator of delimited text, from its first rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from hornbeam.data.files.heading import HEAD_ROWS, Record, commonest, first_row, names_figures
from hornbeam.data.files.limits import require_few_columns

BLANKS = " "  # as a separator: any run of spaces and tabs
_SEPARATORS = "\t;|," + BLANKS  # a tie goes to the one that is least likely inside a cell
_ONE_COLUMN = "\x1f"  # a separator that no text contains
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n', re.IGNORECASE)  # for Excel
_NUMPY_HEADER = re.compile(rb"\A((?:#.*\n)*)# (?=.*\n[-\d])")


class Layout(NamedTuple):
    separator: str
    head: list[Record]  # the first rows that hold anything
    width: int  # cells in a usual row, counting any after trailing separators
    is_even: bool
    score: float  # how well the separator fits


def records(text: bytes, separator: str, first_line: int = 1) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for cells in reader:
        yield Record(line, first_line + reader.line_num - 1, cells)
        line = first_line + reader.line_num


def find_layout(name: str, text: bytes, separator: str | None) -> Layout | None:
    """The layout under which rows are most alike in width, or None if there are no rows."""
    if declared := _DECLARED.match(text):
        separator, text = separator or declared[1].decode(), text[declared.end() - 1 :]
    layouts = {}
    for candidate in separator or _ONE_COLUMN + _SEPARATORS:
        if head := _head(name, text, candidate):
            layouts[candidate] = _layout(head, candidate)
        elif candidate != _ONE_COLUMN:
            return None
    best = max(layouts.values(), key=lambda layout: layout.score, default=None)
    is_aligned = best and best.separator == "\t" and not best.is_even and BLANKS in layouts
    return layouts[BLANKS] if is_aligned and layouts[BLANKS].score > 0 else best


def _head(name: str, text: bytes, separator: str) -> list[Record]:
    """NumPy writes the names as a comment. One that is not as wide as the rows is only that."""
    for attempt in _NUMPY_HEADER.sub(rb"\1", text), text:
        head = list(islice(_filled(name, attempt, separator), HEAD_ROWS))
        uncommented = [row.extent for row in head if not row.filled[0].startswith("#")]
        if attempt == text or len(set(uncommented[:2])) == 1:
            break
    return head


def _filled(name: str, text: bytes, separator: str) -> Iterator[Record]:
    for row in records(text, separator):
        if separator != BLANKS:  # a long piece of text has any number of spaces
            require_few_columns(name, len(row.cells))
        if row.cells and row.extent:
            yield row


def _layout(head: list[Record], separator: str) -> Layout:
    split = [row for row in head if len(row.cells) > 1]
    if not split:
        return Layout(separator, head, width=1, is_even=True, score=0)
    start = first_row(head)
    header, table = head[start], head[start:]
    width = commonest(len(row.cells) for row in split)
    score: float = sum(len(row.cells) == width for row in table)
    is_even = score == len(table)
    if separator == BLANKS:  # most text has spaces, so they only ever beat a single column
        has_room = not start or len(table) > max(2, start)
        score = 0.5 if is_even and has_room and _has_figures(table, start) else -1
    elif names_figures(table):
        score += len(head) / 10  # outweighs a few ragged rows
    elif start and (score < max(2, len(head) / 2) or _is_lone_name(head, start)):
        score = -1  # one column, some of whose cells hold this character
    return Layout(separator, head, max(width, header.extent), is_even, score)


def _is_lone_name(head: list[Record], start: int) -> bool:
    """Whether a name stands above cells such as 1,5; and not a comment above rows of figures."""
    return head[start].n_figures == head[start].extent and not head[0].filled[0].startswith("#")


def _has_figures(table: list[Record], n_titles: int) -> bool:
    """Below a title, it takes more to tell rows from the cells of one column, as 4 May 2026."""
    last = table[-1]
    is_sure = names_figures(table) or (last.n_figures == last.extent and table[0].line > 2)
    return bool(last.n_figures) and (not n_titles or is_sure)
