"""From a file to typed rows: all at once, or a block at a time."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from hornbeam.data.files.blocks import Block, Lookahead, joined, regrouped
from hornbeam.data.files.columns import ColumnReader
from hornbeam.data.files.conventions import Conventions
from hornbeam.data.files.early import typed_early
from hornbeam.data.files.opening import OpenTable, open_table
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.stored import column_or_nulls
from hornbeam.data.files.table_file import Format, TableFile
from hornbeam.data.kinds import Kind

Blanks = Mapping[str, Sequence[str]]
Columns = dict[str, pa.ChunkedArray]

_BLOCK_BYTES = 1 << 23
_BYTES_PER_COLUMN = 1 << 15  # in a block, at least: each column of each block costs 0.2 ms
_ROWS_FOR_THREADS = 10_000  # with fewer, they would only fight over Python


def read_file(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    *,
    kinds: Mapping[str, Kind] | None = None,
    only: Collection[str] | None = None,
    blanks: Blanks | None = None,
    needs: Collection[str] = (),
) -> TableFile:
    """All of a file; the path "-" is standard input.

    Columns named in `kinds` are read as that kind, and the rest are typed from their values.
    Given `only`, all other columns stay untyped, and nothing in them is an error.
    `blanks` are those of an earlier file, which are then missing in this one too.
    `needs` are names that the file should have, which help to find its sheet and its header.
    """
    with open_table(path, options, needs, is_streamed=False) as table:
        table.answer_to([*needs, *(kinds or ()), *(only or ())])
        return read_rows(table, kinds or {}, only, blanks or {}, needs)


def read_rows(
    table: OpenTable,
    kinds: Mapping[str, Kind],
    only: Collection[str] | None,
    blanks: Blanks,
    spelled: Collection[str],
    earlier: Mapping[str, str] | None = None,
) -> TableFile:
    """As `read_file`. `spelled` are columns whose text is likely to be asked for.

    `earlier` are the `conventions` of another file, for cells that this one leaves in doubt.
    """
    blocks = list(islice(table.blocks, 2))
    is_large = len(blocks) == 2 and table.is_quick_to_reread
    if not is_large:
        rows, typed = joined([*blocks, *table.blocks]), Columns()
        table.names = rows.cells.column_names  # in JSON, a key may first appear anywhere
    conventions = Conventions(table.origin, table.head, table.options, earlier or {})
    readers = _readers(
        table, set(table.names if only is None else only), kinds, blanks, conventions
    )
    if is_large:
        eager = {name: reader for name, reader in readers.items() if name not in spelled}
        rows, typed = typed_early(table, chain(blocks, table.blocks), eager)

    def cells(name: str) -> pa.ChunkedArray:
        return table.reread([name], len(rows))[name] if name in typed else rows.cells[name]

    file = TableFile(table.origin, rows.cells, cells, rows.lines)
    file = _typed(file, table.names, readers, typed)
    return replace(
        file,
        notes=_with_notes(table, readers),
        blanks={name: reader.blanks for name, reader in readers.items() if reader.blanks},
        conventions=conventions.by_column(file.kinds),
        options=conventions.settled(),
    )


def read_blocks(
    table: OpenTable,
    kinds: Mapping[str, Kind],
    blanks: Blanks,
    most_rows: int,
    earlier: Mapping[str, str] | None = None,
) -> Iterator[TableFile]:
    """The columns in `kinds` alone, a block of rows at a time, as `read_rows` would give them."""
    names = [name for name in table.names if name in kinds]
    n_bytes = max(_BLOCK_BYTES, _BYTES_PER_COLUMN * len(table.names))
    n_rows = 1 << (n_bytes * len(table.head) // max(1, table.head.nbytes)).bit_length()
    narrowed = (_narrowed(block, names) for block in table.blocks)
    blocks = Lookahead(regrouped(narrowed, min(n_rows, most_rows)), table.resources)
    conventions = Conventions(table.origin, table.head, table.options, earlier or {}, blocks)
    readers = _readers(table, kinds, kinds, blanks, conventions)
    for block in blocks:
        file = TableFile(table.origin, block.cells, block.cells.column, block.lines)
        yield _typed(file, names, readers, {})
    _with_notes(table, readers)


def _narrowed(block: Block, names: list[str]) -> Block:
    """In JSON, a key need not have appeared yet."""
    if block.cells.column_names == names:
        return block
    columns = [column_or_nulls(block.cells, name) for name in names]
    return replace(block, cells=pa.Table.from_arrays(columns, names))


def _readers(
    table: OpenTable,
    chosen: Collection[str],
    kinds: Mapping[str, Kind],
    blanks: Blanks,
    conventions: Conventions,
) -> dict[str, ColumnReader]:
    missing = table.options.missing
    return {
        name: ColumnReader(name, kinds.get(name), [*missing, *blanks.get(name, ())], conventions)
        for name in table.names
        if name in chosen
    }


def _typed(
    file: TableFile, names: list[str], readers: dict[str, ColumnReader], done: Columns
) -> TableFile:
    def column(name: str) -> pa.ChunkedArray:
        if name not in readers:
            return file.cells(name)
        values = done[name] if name in done else readers[name].read(file)
        is_exact = file.origin.format is Format.PARQUET
        return values if is_exact else readers[name].with_serials_as_dates(values, file)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list((pool.map if len(file.lines) >= _ROWS_FOR_THREADS else map)(column, names))
    return replace(file, table=pa.Table.from_arrays(columns, names))


def _with_notes(table: OpenTable, readers: dict[str, ColumnReader]) -> list[str]:
    table.notes += [note for reader in readers.values() for note in reader.notes]
    return table.notes
