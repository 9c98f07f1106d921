"""From a path to typed rows: all at once, or a block at a time."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import to_numpy
from hornbeam.data.files.blocks import Block, Lookahead, first_rows, joined, regrouped
from hornbeam.data.files.columns import ColumnReader
from hornbeam.data.files.conventions import Conventions
from hornbeam.data.files.formats import open_contents
from hornbeam.data.files.limits import MAX_CELL_BYTES
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.stored import column_or_nulls
from hornbeam.data.files.table_file import WITNESS_ROWS, Contents, Format, TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.spelling import plain_text
from hornbeam.errors import InputError

Blanks = Mapping[str, Sequence[str]]

_BLOCK_BYTES = 1 << 24
_BYTES_PER_COLUMN = 1 << 15  # in a block, at least: each column of each block costs 0.2 ms


class OpenTable:
    """A file whose column names are known, and whose rows can be read once."""

    def __init__(
        self,
        contents: Contents,
        options: ReadOptions,
        needs: Collection[str],
        notes: list[str],
        resources: ExitStack,
    ) -> None:
        self.origin, self.name = contents.origin, contents.origin.name
        self.notes = notes  # complete once the rows are read
        self._options, self._resources = options, resources
        blocks = map(self._within_limits, filter(len, contents.blocks))
        if (start := first_rows(blocks, WITNESS_ROWS)) is None or not start.cells.num_columns:
            has_names = self.origin.format is not Format.JSON
            raise InputError(
                f"{self.name} has {'column names but no rows' if has_names else 'no keys'}."
            )
        self._head = start.cells[:WITNESS_ROWS]
        self.names: list[str] = start.cells.column_names
        rest = Lookahead(blocks, resources)
        if self.origin.format is Format.JSON and not self._has_keys(start, needs):
            rest.find(lambda block: self._has_keys(block, needs))
        self._blocks = chain([start], rest)

    def read(
        self, kinds: Mapping[str, Kind], only: Collection[str] | None, blanks: Blanks
    ) -> TableFile:
        """All of the rows. See `read_file`."""
        whole = joined(list(self._blocks))
        self.names = whole.cells.column_names
        conventions = Conventions(self.origin, self._head, self._options)
        readers = self._readers(self.names if only is None else only, kinds, blanks, conventions)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            file = self._typed(whole, self.names, readers, pool)
        self.notes += [note for reader in readers.values() for note in reader.notes]
        return replace(
            file,
            notes=self.notes,
            blanks={name: reader.blanks for name, reader in readers.items() if reader.blanks},
            options=conventions.settled(),
        )

    def blocks(
        self, kinds: Mapping[str, Kind], blanks: Blanks, most_rows: int
    ) -> Iterator[TableFile]:
        """The columns in `kinds` alone, a block of rows at a time. They are as `read` gives."""
        names = [name for name in self.names if name in kinds]
        narrowed = (replace(block, cells=_selected(block, names)) for block in self._blocks)
        blocks = Lookahead(regrouped(narrowed, min(most_rows, self._block_rows())), self._resources)
        conventions = Conventions(self.origin, self._head, self._options, blocks)
        readers = self._readers(names, kinds, blanks, conventions)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            for block in blocks:
                yield self._typed(block, names, readers, pool)
        self.notes += [note for reader in readers.values() for note in reader.notes]

    def _block_rows(self) -> int:
        n_bytes = max(_BLOCK_BYTES, _BYTES_PER_COLUMN * len(self.names))
        return 1 << (n_bytes * len(self._head) // max(1, self._head.nbytes)).bit_length()

    def _has_keys(self, block: Block, keys: Collection[str]) -> bool:
        """Whether they have all appeared, up to this block."""
        self.names = list(dict.fromkeys([*self.names, *block.cells.column_names]))
        return set(map(plain_text, keys)) <= set(map(plain_text, self.names))

    def _readers(
        self,
        names: Collection[str],
        kinds: Mapping[str, Kind],
        blanks: Blanks,
        conventions: Conventions,
    ) -> dict[str, ColumnReader]:
        chosen = set(names)
        return {
            name: ColumnReader(
                name, kinds.get(name), [*self._options.missing, *blanks.get(name, ())], conventions
            )
            for name in self.names
            if name in chosen
        }

    def _typed(
        self,
        block: Block,
        names: list[str],
        readers: dict[str, ColumnReader],
        pool: ThreadPoolExecutor,
    ) -> TableFile:
        file = TableFile(self.origin, block.cells, block.cells, block.lines)

        def column(name: str) -> pa.ChunkedArray:
            return readers[name].read(file) if name in readers else file.cells[name]

        return replace(file, table=pa.Table.from_arrays(list(pool.map(column, names)), names))

    def _within_limits(self, block: Block) -> Block:
        if (
            self.origin.format is Format.PARQUET
            or block.cells.get_total_buffer_size() < MAX_CELL_BYTES
        ):
            return block
        for name, cells in zip(block.cells.column_names, block.cells.columns, strict=True):
            sizes = to_numpy(pc.binary_length(cells)) if cells.type == pa.string() else None
            if sizes is not None and sizes.max() > MAX_CELL_BYTES:
                raise InputError(
                    f"{self.name}, {self.origin.unit} {block.lines[sizes.argmax()]}: the cell of "
                    f"{name!r} is longer than the limit of {MAX_CELL_BYTES:,} bytes."
                )
        return block


def _selected(block: Block, names: list[str]) -> pa.Table:
    """In JSON, a key need not have appeared yet."""
    return pa.Table.from_arrays([column_or_nulls(block.cells, name) for name in names], names)


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions,
    needs: Collection[str] = (),
    *,
    is_streamed: bool = True,
) -> Iterator[OpenTable]:
    """The path "-" is standard input. `needs` are names that help to find a sheet and a header."""
    notes: list[str] = []
    with ExitStack() as resources:
        contents = open_contents(path, options, needs, notes, resources, is_streamed)
        yield OpenTable(contents, options, needs, notes, resources)


def read_file(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    *,
    kinds: Mapping[str, Kind] | None = None,
    only: Collection[str] | None = None,
    blanks: Blanks | None = None,
    needs: Collection[str] = (),
) -> TableFile:
    """All of a file.

    Columns named in `kinds` are read as that kind, and the rest are typed from their values.
    Given `only`, all other columns stay untyped, and nothing in them is an error.
    `blanks` are those of an earlier file, which are then missing in this one too.
    """
    with open_table(path, options, needs, is_streamed=False) as table:
        return table.read(kinds or {}, only, blanks or {})
