"""Turn columns of text into numbers, booleans or dates, judging by all of their cells."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, first, is_text, matches, only_where, texts, trimmed
from hornbeam.data.files.booleans import read_booleans
from hornbeam.data.files.conventions import NOTATIONS, Conventions, Readings, shown_by
from hornbeam.data.files.numbers import to_numbers, units
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.plain import read_plain
from hornbeam.data.files.table_file import TableFile
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

# With this many distinct values for each distinct cell that is none, the others are slips.
# With fewer, as in 1, 2, 3, "4+", the column loses nothing by staying a category.
_VALUES_PER_SLIP = 10


def with_typed_columns(
    file: TableFile,
    options: ReadOptions,
    kinds: Mapping[str, Kind],
    only: Collection[str] | None,
    blanks: Mapping[str, Sequence[str]],
) -> TableFile:
    names = file.cells.column_names
    chosen = [name for name in names if only is None or name in only]
    blanks = {name: [*options.missing, *blanks.get(name, ())] for name in chosen}
    columns = {name: _without(file.cells[name], blanks[name]) for name in chosen}

    conventions = Conventions(file, options)
    wanted = [name for name in file.text_columns() if name in columns]
    if file.separator is None:  # the format has types of its own, and text is meant as text
        wanted = [name for name in wanted if kinds.get(name, Kind.CATEGORY) != Kind.CATEGORY]
    readers = {
        name: _Column(file, name, columns[name], kinds.get(name), conventions) for name in wanted
    }
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns |= dict(zip(wanted, pool.map(_Column.read, readers.values()), strict=True))

    blanks |= {name: [*blanks[name], *reader.strays] for name, reader in readers.items()}
    return dataclasses.replace(
        file,
        table=pa.Table.from_arrays([columns.get(name, file.cells[name]) for name in names], names),
        notes=file.notes + [note for reader in readers.values() for note in reader.notes],
        blanks={name: list(words) for name, words in blanks.items() if words},
    )


def _without(cells: pa.ChunkedArray, words: Sequence[str]) -> pa.ChunkedArray:
    """Null where a cell, of text or a stored number, spells one of `words` in any letter case."""
    is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    if not words or not (is_number or is_text(cells.type)):
        return cells
    spellings = [word.strip().lower() for word in words]
    spellings += [f"{word}.0" for word in spellings] + [
        each.removesuffix(".0") for each in spellings
    ]
    as_text = cells.cast(pa.string())
    is_blank = pc.is_in(pc.utf8_lower(trimmed(as_text)), texts(*spellings))
    return only_where(pc.invert(is_blank), cells if is_number else as_text)


class _Column:
    """Reads one column: by a plain cast if it can, else by working on its distinct cells."""

    def __init__(
        self,
        file: TableFile,
        name: str,
        cells: pa.ChunkedArray,
        kind: Kind | None,
        conventions: Conventions,
    ) -> None:
        self.notes: list[str] = []
        self.strays: list[str] = []
        self._file, self._name, self._expected, self._conventions = file, name, kind, conventions
        self._cells = cells.cast(pa.string())

    def read(self) -> pa.ChunkedArray:
        if self._expected == Kind.CATEGORY:
            return trimmed(self._cells)
        if (values := read_plain(self._cells, self._expected, self._conventions)) is not None:
            return values
        self._distinct = pc.unique(self._cells)
        if (values := self._read_distinct()) is not None:
            return values.take(pc.index_in(self._cells, self._distinct))
        is_padded = not trimmed(self._distinct).equals(self._distinct)
        return trimmed(self._cells) if is_padded else self._cells

    def _read_distinct(self) -> pa.Array | None:
        """A value for each distinct cell, or None if the column is text."""
        cells = self._conventions.normalised(self._distinct)
        n_filled = count(cells.is_valid())
        if not n_filled and not self._expected:
            is_blank = not count(trimmed(self._distinct).is_valid())
            return pa.nulls(len(cells), pa.float64()) if is_blank else None
        for kind in [self._expected] if self._expected else [Kind.BOOLEAN, *NOTATIONS]:
            if kind == Kind.BOOLEAN:
                readings = {"": read_booleans(cells, expected=bool(self._expected))}
            else:
                readings = NOTATIONS[kind].read(cells)
            unread = pc.and_(cells.is_valid(), pc.coalesce(*readings.values()).is_null())
            n_unread = count(unread)
            n_read = n_filled - n_unread
            if self._expected and n_unread:
                raise InputError(
                    f"{self._file.name}, column {self._name!r}: {self._example(unread)} is not a "
                    f"{kind}.\nCorrect or empty the cell, or pass its text to --missing."
                )
            if n_read < _VALUES_PER_SLIP * n_unread:
                if n_read > n_unread and kind != Kind.BOOLEAN:
                    self._note(f"is read as text, since {self._example(unread)} is not a {kind}")
                continue
            values = self._settled(kind, cells, readings)
            if values is not None and n_unread:
                self.strays = self._distinct.filter(unread).to_pylist()
                self._note(
                    f"has {count(self._rows(unread))} cell(s) with no {kind}, read as missing; "
                    f"the first is {self._example(unread)}"
                )
            return values
        return None

    def _settled(self, kind: Kind, cells: pa.Array, readings: Readings) -> pa.Array | None:
        """One value for each cell, out of its readings."""
        if kind == Kind.BOOLEAN:
            return readings[""]
        if kind == Kind.NUMBER and not self._expected and count(codes := matches(cells, r"^0\d+$")):
            self._note(f"is read as text, since {self._example(codes)} has a leading zero")
            return None
        values = pc.coalesce(*readings.values())
        if count(in_doubt := pc.not_equal(*readings.values())):
            dotted = pc.all(matches(cells.filter(in_doubt), r"^\D*\d+\.")).as_py()
            convention = self._conventions.choose(kind, shown_by(readings), dotted)
            if convention is None:
                raise InputError(
                    f"{self._file.name}, column {self._name!r}: {self._example(in_doubt)} "
                    + NOTATIONS[kind].question
                )
            values = pc.coalesce(readings[convention], values)
        return self._numbers(cells, values) if kind == Kind.NUMBER else values

    def _numbers(self, cells: pa.Array, respelled: pa.Array) -> pa.Array | None:
        signs = units(only_where(respelled.is_valid(), cells))
        if len(signs) > 1 + ("" in signs and "%" not in signs):
            listed = ", ".join(sign or "none" for sign in signs)
            self._note(f"mixes units ({listed}): 5% is read as 0.05, and no currency is converted")
        if (numbers := to_numbers(respelled)) is not None:
            return numbers
        if self._expected:
            return respelled.cast(pa.float64())
        self._note("is read as text, since its integers are too long to keep exactly")
        return None

    def _rows(self, among_distinct: pa.Array) -> pa.ChunkedArray:
        return pc.is_in(self._cells, self._distinct.filter(among_distinct))

    def _example(self, among_distinct: pa.Array) -> str:
        row = first(self._rows(among_distinct))
        return f"{self._cells[row].as_py().strip()[:60]!r} on {self._file.place(row)}"

    def _note(self, predicate: str) -> None:
        self.notes.append(f"Column {self._name!r} {predicate}.")
