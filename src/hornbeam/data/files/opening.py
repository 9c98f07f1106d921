"""A file whose column names are known, and whose rows, still untyped, can be read once."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import to_numpy
from hornbeam.data.files.blocks import Block, Lookahead, first_rows
from hornbeam.data.files.formats import open_contents
from hornbeam.data.files.limits import MAX_CELL_BYTES
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.table_file import WITNESS_ROWS, Format
from hornbeam.data.spelling import matched, plain_name
from hornbeam.errors import InputError


class NoRows(InputError):
    """A file is whole, but holds no row. One among many may."""


class OpenTable:
    def __init__(
        self,
        path: str | os.PathLike[str],
        options: ReadOptions,
        needs: Collection[str],
        is_streamed: bool,
        resources: ExitStack,
    ) -> None:
        self.options, self.resources = options, resources
        self.notes: list[str] = []  # complete once the rows are read
        contents = open_contents(path, options, needs, self.notes, resources, is_streamed)
        self.origin, self.name = contents.origin, contents.origin.name
        self.is_quick_to_reread = contents.is_quick_to_reread
        self._reopen = partial(open_table, path, options, needs)

        blocks = map(self._within_limits, filter(len, contents.blocks))
        if (start := first_rows(blocks, WITNESS_ROWS)) is None or not start.cells.num_columns:
            lack = "no keys" if self.origin.format is Format.JSON else "column names but no rows"
            raise NoRows(f"{self.name} has {lack}.")
        self.head = start.cells[:WITNESS_ROWS]
        self.names: list[str] = start.cells.column_names  # in JSON, more may appear later
        rest = Lookahead(blocks, resources)
        if self.origin.format is Format.JSON and not self._has_keys(start, needs):
            rest.find(lambda block: self._has_keys(block, needs))
        self.blocks: Iterator[Block] = chain([start], rest)

    def answer_to(self, names: Iterable[str]) -> None:
        """Rename each column that differs from one of `names` only in case or spacing."""
        changes = {own: name for name, own in matched(names, self.names).items() if own != name}

        def renamed(block: Block) -> Block:
            names = [changes.get(name, name) for name in block.cells.column_names]
            return replace(block, cells=block.cells.rename_columns(names))

        if changes:
            self.names = [changes.get(name, name) for name in self.names]
            self.blocks = map(renamed, self.blocks)

    def reread(self, names: list[str], n_rows: int) -> dict[str, pa.ChunkedArray]:
        """The cells of some columns, from a second pass over the file."""
        places = list(map(self.names.index, names))
        with self._reopen() as again:
            is_same = len(again.names) == len(self.names)
            parts = [block.cells.select(places) for block in again.blocks if is_same]
        if sum(map(len, parts)) != n_rows:
            raise InputError(f"{self.name} changed while it was being read.")
        return dict(zip(names, pa.concat_tables(parts).columns, strict=True))

    def _has_keys(self, block: Block, keys: Collection[str]) -> bool:
        """Whether they have all appeared, up to this block."""
        self.names = list(dict.fromkeys([*self.names, *block.cells.column_names]))
        return set(map(plain_name, keys)) <= set(map(plain_name, self.names))

    def _within_limits(self, block: Block) -> Block:
        table, is_exact = block.cells, self.origin.format is Format.PARQUET
        if is_exact or table.get_total_buffer_size() < MAX_CELL_BYTES:
            return block
        for name, cells in zip(table.column_names, table.columns, strict=True):
            if cells.type == pa.string() and cells.get_total_buffer_size() > MAX_CELL_BYTES:
                sizes = to_numpy(pc.binary_length(cells))
                if sizes.max() > MAX_CELL_BYTES:
                    raise InputError(
                        f"{self.name}, {self.origin.unit} {block.lines[sizes.argmax()]}: the cell "
                        f"of {name!r} is longer than the limit of {MAX_CELL_BYTES:,} bytes."
                    )
        return block


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions,
    needs: Collection[str] = (),
    *,
    is_streamed: bool = True,
) -> Iterator[OpenTable]:
    """The path "-" is standard input. `needs` are names that help to find a sheet and a header."""
    with ExitStack() as resources:
        yield OpenTable(path, options, needs, is_streamed, resources)
