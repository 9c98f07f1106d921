"""A table that remembers the file it came from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import pyarrow as pa

from hornbeam.data.files.arrays import is_text, trimmed
from hornbeam.data.files.blocks import Block, Lines
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.stored import as_text
from hornbeam.data.kinds import Kind

WITNESS_ROWS = 1000  # the rows that speak for a file, so that it need not all be in memory


class Format(Enum):
    DELIMITED = auto()
    JSON = auto()
    WORKBOOK = auto()
    PARQUET = auto()


class Origin(NamedTuple):
    name: str  # of the file, for messages
    format: Format
    unit: str  # what its rows are counted in: "line", "row" or "record"
    separator: str | None = None
    has_header: bool | None = None  # None if the format always has names


class Contents(NamedTuple):
    origin: Origin
    blocks: Iterator[Block]
    is_quick_to_reread: bool = False


@dataclass(frozen=True)
class TableFile:
    """All of a file's rows, or a block of them."""

    origin: Origin
    table: pa.Table
    cells: Callable[[str], pa.ChunkedArray]  # a column as it was before it was typed
    lines: Lines  # where each row starts, in the origin's unit
    notes: list[str] = field(default_factory=list)  # sentences that the user should be shown
    # By column: the stated words for "missing", and any stray cells that were read as missing.
    blanks: dict[str, list[str]] = field(default_factory=dict)
    # By column: the decimal mark or the order of dates that it was read by, if there was one.
    conventions: dict[str, str] = field(default_factory=dict)
    # As given, and with what this file settled: for reading others like it.
    options: ReadOptions = field(default_factory=ReadOptions)

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def names(self) -> list[str]:
        return self.table.column_names

    @property
    def kinds(self) -> dict[str, Kind]:
        """Of each column that holds anything."""
        columns = zip(self.names, self.table.columns, strict=True)
        return {name: _kind(each.type) for name, each in columns if each.null_count < len(each)}

    def spelled(self, column: str) -> pa.ChunkedArray:
        """A column as the file has it: text less its padding, or values as they are stored."""
        cells = self.cells(column)
        if self.origin.format is Format.JSON:  # where one block's types may not be the next's
            cells = as_text(cells)
        is_exact = self.origin.format is Format.PARQUET or not is_text(cells.type)
        return cells if is_exact else trimmed(cells)

    def place(self, row: int) -> str:
        """Where a user would look for the row of this index: "line 17", or "row 16"."""
        return f"{self.origin.unit} {self.lines[row]}"


def _kind(dtype: pa.DataType) -> Kind:
    if is_text(dtype) or pa.types.is_dictionary(dtype):
        return Kind.CATEGORY
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        return Kind.DATE
    return Kind.BOOLEAN if pa.types.is_boolean(dtype) else Kind.NUMBER


def distinct_names(header: Mapping[int, str], notes: list[str]) -> list[str]:
    """Give the column at each place a name of its own, and note each change."""
    names: dict[str, None] = {}
    taken, next_number = set(header.values()), dict[str, int]()
    for place, name in header.items():
        if not name or name in names:
            reason = f"repeats the name {name!r}" if name else "has no name"
            stem, number = (name, next_number.get(name, 2)) if name else ("column", place + 1)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
            next_number[stem] = number + 1
            notes.append(f"Column {place + 1} {reason}, and is called {name!r}.")
        names[name] = None
    return list(names)
