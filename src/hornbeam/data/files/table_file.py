"""A table that remembers the file it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.files.arrays import is_text, trimmed


@dataclass(frozen=True)
class TableFile:
    name: str  # of the file, for messages
    table: pa.Table
    notes: list[str]  # sentences that the user should be shown
    cells: pa.Table  # `table` before any column was typed
    separator: str | None = None  # None, as is `lines`, unless the file is delimited text
    lines: NDArray[np.int64] | None = None  # the line on which each row starts
    # By column: the stated words for "missing", and any stray cells that were read as missing.
    blanks: dict[str, list[str]] = field(default_factory=dict)

    def spelled(self, column: str) -> pa.ChunkedArray:
        """A column as the file has it: text less its padding, or as Parquet stores it."""
        cells = self.cells[column]
        return cells if self.lines is None else trimmed(cells)

    def place(self, row: int) -> str:
        """Where a user would look for the row of this index: "line 17", or "row 16"."""
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def text_columns(self) -> list[str]:
        return [each.name for each in self.cells.schema if is_text(each.type)]


def distinct_names(header: Sequence[str], notes: list[str]) -> list[str]:
    """Give every column a name of its own, and note each change."""
    names: dict[str, None] = {}
    taken = set(header)
    for position, name in enumerate(header, start=1):
        if not name or name in names:
            reason = f"repeats the name {name!r}" if name else "has no name"
            stem, number = (name, 2) if name else ("column", position)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
            notes.append(f"Column {position} {reason}, and is called {name!r}.")
        names[name] = None
    return list(names)
