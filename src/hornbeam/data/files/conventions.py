"""Choose between the two readings of a cell such as 1,234 or 03/04/2026."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, only_where, texts, trimmed
from hornbeam.data.files.dates import read_dates
from hornbeam.data.files.numbers import read_numbers
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.table_file import TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.words import MISSING

Readings = dict[str, pa.Array]  # the same cells under each of two conventions

_WITNESS_ROWS = 1000


class Notation(NamedTuple):
    read: Callable[[pa.Array], Readings]
    question: str


NOTATIONS = {
    Kind.NUMBER: Notation(
        read_numbers,
        "may have a decimal mark or a thousands separator.\n"
        "Name the file's decimal mark: --decimal . or --decimal ,",
    ),
    Kind.DATE: Notation(
        read_dates,
        "may have the day or the month first.\nSay which: --date-order dmy or --date-order mdy",
    ),
}


def shown_by(readings: Readings) -> set[str]:
    """The conventions that some cell needs, because it fits no other."""
    n_readable = count(pc.coalesce(*readings.values()).is_valid())
    return {
        convention
        for convention, other in zip(readings, reversed(readings.values()), strict=True)
        if count(other.is_valid()) < n_readable
    }


class Conventions:
    """What the user, the rest of the file and custom say about how cells are written."""

    def __init__(self, file: TableFile, options: ReadOptions) -> None:
        self._file = file
        words = [*MISSING, "NaN"]
        self._missing = texts(*words, *map(str.lower, words), *map(str.upper, words))
        self._stated = {Kind.NUMBER: options.decimal, Kind.DATE: options.date_order}
        # Where cells are split by semicolons, 1.234 is as likely to be over a thousand.
        self._with_dots = {Kind.NUMBER: None if file.separator == ";" else ".", Kind.DATE: "dmy"}
        self._shown_by_file: dict[Kind, set[str]] = {}

    def normalised(self, cells: pa.Array) -> pa.Array:
        """Cells as the readers take them: unpadded, in lower case, null where missing."""
        return self.without_missing(pc.utf8_lower(trimmed(cells)))

    def without_missing(self, cells: pa.Array) -> pa.Array:
        """Null where a cell is a word for "missing", unpadded and in a usual letter case."""
        return only_where(pc.invert(pc.is_in(cells, self._missing)), cells)

    def choose(self, kind: Kind, shown: set[str], dotted: bool) -> str | None:
        """The convention of a column whose own cells have `shown` these; None if it is open.

        `dotted` says that the cells in doubt are written with dots, as 1.234 or 03.04.2026.
        """
        if self._stated[kind]:
            return self._stated[kind]
        if len(shown) > 1:
            return None
        if len(shown := shown or self._shown_elsewhere(kind)) == 1:
            return next(iter(shown))
        return self._with_dots[kind] if dotted else None

    def _shown_elsewhere(self, kind: Kind) -> set[str]:
        if kind not in self._shown_by_file:
            shown: set[str] = set()
            for name in self._file.text_columns():
                head = self._file.cells[name][:_WITNESS_ROWS].cast(pa.string())
                cells = self.normalised(pc.unique(head))
                readings = NOTATIONS[kind].read(cells)
                if pc.coalesce(*readings.values()).null_count == cells.null_count:
                    shown |= shown_by(readings)
            self._shown_by_file[kind] = shown
        return self._shown_by_file[kind]
