"""Find the separator of delimited text, from its first rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from hornbeam.data.files.heading import (
    HEAD_ROWS,
    MOST_TITLES,
    commonest,
    first_row,
    names_figures,
)
from hornbeam.data.files.limits import require_few_columns
from hornbeam.data.files.records import Record, Shape, as_spelled

BLANKS = " "  # as a separator: any run of spaces and tabs
_SEPARATORS = "\t;|," + BLANKS  # a tie goes to the one that is least likely inside a cell
_ONE_COLUMN = "\x1f"  # a separator that no text contains
_TITLE_BYTES = 1 << 14
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n', re.IGNORECASE)  # for Excel
_NUMPY_HEADER = re.compile(rb"((?:#.*\n)*)# (?=.*\n *[-\d])")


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
    if found := _NUMPY_HEADER.match(text):
        rows = _filled(name, found[1] + text[found.end() :], separator)
        head = list(islice(rows, HEAD_ROWS))
        extents = [row.extent for row in head if not row.is_comment]
        if len(extents) > 1 and extents[0] == extents[1] > 1:
            return head
    return list(islice(_filled(name, text, separator), HEAD_ROWS))


def _filled(name: str, text: bytes, separator: str) -> Iterator[Record]:
    lines = text[:_TITLE_BYTES].split(b"\n", MOST_TITLES + 2)[:-1]
    for row in records(text, separator):
        if separator != BLANKS:  # a long piece of text has any number of spaces
            require_few_columns(name, len(row.cells))
        if row.cells and row.extent:
            yield as_spelled(row, lines[row.line - 1], separator) if row.line <= len(lines) else row


def _layout(head: list[Record], separator: str) -> Layout:
    split = [row for row in head if len(row.cells) > 1]
    if not split:
        return Layout(separator, head, width=1, is_even=True, score=0)
    start = first_row(head)
    header, table = head[start], head[start:]
    width = commonest(len(row.cells) for row in split)
    score: float = sum(len(row.cells) == width for row in table)
    is_even = score == len(table)
    is_titled = not all(row.is_comment for row in head[:start])
    if separator == BLANKS:  # most text has spaces, so they only ever beat a single column
        # A title may be the name of one column, whose cells are such as 4 May 2026.
        is_table = not is_titled or (names_figures(table) and len(table) > max(2, start))
        score = 0.5 if is_even and is_table and Shape.NUMBER in table[-1].shapes else -1
    elif names_figures(table):
        score += len(head) / 10  # outweighs a few ragged rows
    elif is_titled and (score < max(2, len(head) / 2) or _is_lone_name(head, start)):
        score = -1  # one column, some of whose cells hold this character
    return Layout(separator, head, max(width, header.extent), is_even, score)


def _is_lone_name(head: list[Record], start: int) -> bool:
    """Whether a name stands above cells such as 1,5; and not a title above rows of figures."""
    row = head[start]
    is_set_off = row.extent > 2 and row.line > head[start - 1].last_line + 1
    return row.n_figures == row.extent and not is_set_off
