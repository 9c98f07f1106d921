"""Turn a column of text into numbers, booleans or dates, judging by all of its cells."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import (
    count,
    first,
    holds_byte,
    is_number,
    is_text,
    matches,
    only_where,
    trimmed,
)
from hornbeam.data.files.booleans import read_booleans
from hornbeam.data.files.cleaning import normalised, without_words
from hornbeam.data.files.conventions import (
    NOTATIONS,
    Conventions,
    Doubt,
    Readings,
    shown_by,
)
from hornbeam.data.files.levels import composed, lookalikes
from hornbeam.data.files.numbers import to_numbers, units
from hornbeam.data.files.plain import read_plain, survey_marks
from hornbeam.data.files.serials import (
    are_named_serials,
    as_dates,
    can_be_serials,
    names_a_date,
    read_serials,
    resemble_serials,
)
from hornbeam.data.files.stored import as_text, spelling
from hornbeam.data.files.table_file import Format, TableFile
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

# With this many distinct values for each distinct cell that is none, the others are slips.
# With fewer, as in 1, 2, 3, "4+", the column loses nothing by staying a category.
_VALUES_PER_SLIP = 10
_SAMPLE_RUNS, _RUN_ROWS = 50, 200
_MANY_WORDS = 100
_KINDS = [Kind.BOOLEAN, *NOTATIONS]
_CODE = r"^0\d+$"


class ColumnReader:
    """Reads one column: by a plain cast if it can, else by working on its distinct cells.

    Given its `kind`, it can be fed one block of rows after another.
    """

    def __init__(
        self, name: str, kind: Kind | None, blanks: Sequence[str], conventions: Conventions
    ) -> None:
        self.blanks = list(blanks)  # and then any stray cells that were read as missing
        self._name, self.expected, self._conventions = name, kind, conventions
        self._remarks: list[str] = []
        self._units: dict[str, None] = {}
        self._serial: str | None = None  # the first that was read as a date

    @property
    def notes(self) -> list[str]:
        remarks, signs = self._remarks.copy(), sorted(self._units)
        if len(signs) > 1 + ("" in signs and "%" not in signs):
            listed = ", ".join(sign or "none" for sign in signs)
            remarks.append(
                f"mixes units ({listed}): 5% is read as 0.05, and no currency is converted"
            )
        if self._serial:
            cure = ". If they are not dates, rename the column" * (not self.expected)
            remarks.append(f"has a spreadsheet's numbers for dates: {self._serial}{cure}")
        for kind, notation in NOTATIONS.items():
            option = "--" + notation.option.replace("_", "-")
            if choice := self._conventions.recalled(self._name, kind):
                remarks.append(
                    f"follows the training file: {choice}. If that is wrong, pass {option}"
                )
            if doubt := self._conventions.overruled(self._name, kind):
                remarks.append(f"has cells that contradict {option}, which decided {doubt.example}")
        return [f"Column {self._name!r} {remark}." for remark in remarks]

    @property
    def may_be_plain(self) -> bool:
        return self.expected != Kind.CATEGORY and not self.blanks

    def accepts(self, mark: str) -> bool:
        """Whether a decimal mark that the column's cells have shown is the one to read it by."""
        self._conventions.choose(self._name, Kind.NUMBER, {mark}, None)
        return self._conventions.stated(Kind.NUMBER) in (None, mark)

    def read(self, file: TableFile) -> pa.ChunkedArray:
        cells, form = without_words(file.cells(self._name), self.blanks), file.origin.format
        if form is Format.JSON and self.expected == Kind.CATEGORY:
            cells = as_text(cells)
        if pa.types.is_null(cells.type) and form is not Format.PARQUET:
            return cells.cast(pa.float64())
        is_meant_as_text = form is Format.PARQUET and self.expected in (None, Kind.CATEGORY)
        if is_meant_as_text or not is_text(cells.type):
            return cells
        self._file, self._cells = file, cells.cast(pa.string())
        values = None if self.expected == Kind.CATEGORY else self._read_plain()
        if values is None and (kinds := self._possible_kinds()):
            values = self._read_distinct(kinds)
        return self._text() if values is None else values

    def with_serials_as_dates(self, values: pa.ChunkedArray, file: TableFile) -> pa.ChunkedArray:
        """A column of numbers is dates if the model says so, or its name and its range do."""
        if self.expected not in (None, Kind.DATE) or not is_number(values.type) or any(self._units):
            return values
        if can_be_serials(values) if self.expected else are_named_serials(values, self._name):
            dates = pa.chunked_array([as_dates(values.combine_chunks())])
            row = first(dates.is_valid())
            self._note_serial(f"{values[row]} on {file.place(row)}", dates[row])
            return dates
        if not self.expected and resemble_serials(values):
            self._remarks.append(
                "is read as numbers. If they are a spreadsheet's dates, format them as dates, "
                'or put "date" in its name'
            )
        return values

    def _note_serial(self, example: str, date: pa.Scalar) -> None:
        self._serial = self._serial or f"{example} is read as {spelling(date.as_py())}"

    def _text(self) -> pa.ChunkedArray:
        cells = composed(trimmed(self._cells))
        if not self.expected and (pair := lookalikes(cells)):
            self._remarks.append(f"has both {pair[0]!r} and {pair[1]!r}, which are kept apart")
        return cells

    def _read_plain(self) -> pa.ChunkedArray | None:
        if (plain := read_plain(self._cells, self.expected)) is None:
            return None
        if mark := plain.cast.mark:
            minds_doubt = self._conventions.minds_doubt(self._name, mark)
            is_shown, row = survey_marks(plain, minds_doubt)
            shown = {mark} if is_shown else set()
            doubt = None if row is None else Doubt(self._cell(row), is_dotted=mark == ".")
            chosen = self._conventions.choose(self._name, Kind.NUMBER, shown, doubt)
            if chosen not in (None, mark):
                return None
        self._units[""] = None
        return plain.values

    def _possible_kinds(self) -> list[Kind]:
        """A long column may have millions of distinct cells, so a sample rules out what it can."""
        if self.expected:
            return [] if self.expected == Kind.CATEGORY else [self.expected]
        kinds = _KINDS[::-1] if names_a_date(self._name) else _KINDS
        if len(self._cells) <= _SAMPLE_RUNS * _RUN_ROWS:
            return kinds
        starts = np.linspace(0, len(self._cells) - _RUN_ROWS, _SAMPLE_RUNS).astype(int).tolist()
        runs = [chunk for start in starts for chunk in self._cells.slice(start, _RUN_ROWS).chunks]
        cells = normalised(pc.unique(pa.chunked_array(runs)))
        n_filled = count(cells.is_valid())

        def is_possible(kind: Kind) -> bool:
            n_read = count(_any(self._readings(kind, cells)).is_valid())
            return n_read > 0 and n_filled - n_read <= max(n_read, _MANY_WORDS)

        return [kind for kind in kinds if not n_filled or is_possible(kind)]

    def _readings(self, kind: Kind, cells: pa.Array) -> Readings:
        if kind == Kind.BOOLEAN:
            return {"": read_booleans(cells, expected=bool(self.expected))}
        readings = NOTATIONS[kind].read(cells)
        if kind == Kind.DATE and ((n_dates := count(_any(readings).is_valid())) or self.expected):
            serials = read_serials(cells).cast(_any(readings).type)  # where a format was lost
            # A date among postcodes or prices is a slip, and makes no dates of them.
            if self.expected or names_a_date(self._name) or n_dates >= count(serials.is_valid()):
                return {order: pc.coalesce(each, serials) for order, each in readings.items()}
        return readings

    def _read_distinct(self, kinds: list[Kind]) -> pa.ChunkedArray | None:
        """None if the column is text."""
        self._distinct = pc.unique(self._cells)
        cells = normalised(self._distinct)
        n_filled = count(cells.is_valid())
        if not n_filled and not self.expected:
            nulls = pa.chunked_array([pa.nulls(len(self._cells), pa.float64())])
            return None if count(trimmed(self._distinct).is_valid()) else nulls
        has_digits = holds_byte(cells, "0", "9")
        for kind in kinds if has_digits or self.expected else [Kind.BOOLEAN]:
            readings = self._readings(kind, cells)
            unread = pc.and_(cells.is_valid(), _any(readings).is_null())
            n_unread = count(unread)
            n_read = n_filled - n_unread
            if self.expected and n_unread:
                raise InputError(
                    f"{self._file.name}, column {self._name!r}: {self._example(unread)} is not a "
                    f"{kind}.\nCorrect or empty the cell, or pass its text to --missing."
                )
            if n_read < _VALUES_PER_SLIP * n_unread:
                if n_read > n_unread and kind != Kind.BOOLEAN:
                    self._stays_text(f"{self._example(unread)} is not a {kind}")
                continue
            if (values := self._settled(kind, cells, readings)) is None:
                return None
            if n_unread:
                self.blanks += self._distinct.filter(unread).to_pylist()
                self._remarks.append(
                    f"has {count(self._rows(unread))} cell(s) with no {kind}, read as missing; "
                    f"the first is {self._example(unread)}"
                )
            return values.take(pc.index_in(self._cells, self._distinct))
        return None

    def _settled(self, kind: Kind, cells: pa.Array, readings: Readings) -> pa.Array | None:
        """One value for each cell, out of its readings."""
        values = _any(readings)
        if kind == Kind.BOOLEAN:
            return values
        if kind == Kind.NUMBER and not self.expected and count(codes := matches(cells, _CODE)):
            self._stays_text(f"{self._example(codes)} has a leading zero")
            return None
        if kind == Kind.DATE and count(serials := read_serials(cells).is_valid()):
            row = first(self._rows(serials))
            place = pc.index_in(self._cells[row], self._distinct).as_py()
            self._note_serial(self._cell(row), values[place])
        doubt = None
        if count(in_doubt := pc.not_equal(*readings.values())):
            is_dotted = pc.all(matches(cells.filter(in_doubt), r"^\D*\d+\.")).as_py()
            doubt = Doubt(self._example(in_doubt), is_dotted)
        if convention := self._conventions.choose(self._name, kind, shown_by(readings), doubt):
            values = pc.coalesce(readings[convention], values)
        return self._numbers(cells, values) if kind == Kind.NUMBER else values

    def _numbers(self, cells: pa.Array, respelled: pa.Array) -> pa.Array | None:
        if respelled.null_count < len(respelled):
            self._units |= dict.fromkeys(units(only_where(respelled.is_valid(), cells)))
        if (numbers := to_numbers(respelled)) is not None:
            return numbers
        if self.expected:
            return respelled.cast(pa.float64())
        self._stays_text("its integers are too long to keep exactly")
        return None

    def _rows(self, among_distinct: pa.Array) -> pa.ChunkedArray:
        return pc.is_in(self._cells, self._distinct.filter(among_distinct))

    def _example(self, among_distinct: pa.Array) -> str:
        return self._cell(first(self._rows(among_distinct)))

    def _cell(self, row: int) -> str:
        return f"{self._cells[row].as_py().strip()[:60]!r} on {self._file.place(row)}"

    def _stays_text(self, reason: str) -> None:
        self._remarks.append(f"is read as text, since {reason}")


def _any(readings: Readings) -> pa.Array:
    return pc.coalesce(*readings.values())
