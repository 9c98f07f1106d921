"""One of a file's first or last rows as text, and what its cells look like."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from hornbeam.data.files.blocks import Block
from hornbeam.data.files.stored import spelling
from hornbeam.data.words import MISSING

_TYPICAL_ROWS = 30
_FIGURE = re.compile(r"[-+−<>$€£¥(.]*\d[-+\d.,:/ \xa0%€)eETZ]*")  # roughly, a number or a date
_DATE = re.compile(r"\d[-/:]\d|\d\.\d\d?\.\d")


class Shape(Enum):
    BLANK = auto()
    WORD = auto()
    NUMBER = auto()
    PERCENTAGE = auto()
    DATE = auto()


FIGURES = Shape.NUMBER, Shape.PERCENTAGE, Shape.DATE


def shape_of(cell: str) -> Shape:
    if _FIGURE.fullmatch(cell):
        if "%" in cell:
            return Shape.PERCENTAGE
        return Shape.DATE if _DATE.search(cell) else Shape.NUMBER
    return Shape.BLANK if not cell or cell.lower() in MISSING else Shape.WORD


@dataclass(frozen=True)
class Record:
    line: int  # where it starts, counted from 1
    last_line: int
    cells: list[str]
    is_prose: bool = False  # a space follows each separator, as in a sentence

    @cached_property
    def filled(self) -> list[str]:
        """The cells, unpadded, up to the last that holds anything."""
        cells = list(map(str.strip, self.cells))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @property
    def extent(self) -> int:
        return len(self.filled)

    @cached_property
    def shapes(self) -> list[Shape]:
        return list(map(shape_of, self.filled))

    @cached_property
    def n_figures(self) -> int:
        return sum(map(self.shapes.count, FIGURES))

    @property
    def is_comment(self) -> bool:
        return self.filled[0].startswith("#")

    def __str__(self) -> str:
        return repr(" ".join(filter(None, self.filled[:60]))[:60])


def record_at(block: Block, row: int, n_columns: int | None = None) -> Record:
    columns = range(block.cells.num_columns)[:n_columns]
    cells = [spelling(block.cells.column(place)[row].as_py()) or "" for place in columns]
    return Record(int(block.lines[row]), int(block.last_lines[row]), cells)


def as_spelled(row: Record, line: bytes, separator: str) -> Record:
    """With what its `line` shows and its cells do not."""
    mark = separator.encode()
    return replace(row, is_prose=mark in b",;" and 0 < line.count(mark) == line.count(mark + b" "))


def figure_columns(rows: Sequence[Record]) -> dict[int, Shape]:
    """The columns that nearly all hold numbers, or nearly all dates."""
    tally = Counter(cell for row in rows[:_TYPICAL_ROWS] for cell in enumerate(row.shapes))
    return {
        place: shape
        for (place, shape), n_cells in tally.items()
        if shape in FIGURES
        and n_cells
        > 4 * sum(tally[place, each] for each in (Shape.WORD, *FIGURES) if each != shape)
    }


def recurring(row: Record, rows: Sequence[Record]) -> set[int]:
    """The places of the cells of `row` that occur again in their columns, in other rows."""
    return {
        place
        for other in rows
        if other.filled != row.filled or row.n_figures  # a header may be repeated whole
        for place, (cell, below) in enumerate(zip(row.filled, other.filled, strict=False))
        if cell and cell == below
    }
