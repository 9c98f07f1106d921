"""Type the plain columns of a large file while it is parsed, and let go of their text.

That halves the memory, and with it much of the time. If a later cell is not plain after all, its
column's text is fetched again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from hornbeam.data.files.blocks import Block, in_parallel, joined, regrouped
from hornbeam.data.files.columns import ColumnReader
from hornbeam.data.files.opening import OpenTable
from hornbeam.data.files.plain import Cast, cast_plainly, read_plain, survey_marks
from hornbeam.data.files.table_file import WITNESS_ROWS

_FEWEST_ROWS = 8192  # in a block, or the Python around each cast would be most of its cost


def typed_early(
    table: OpenTable, blocks: Iterator[Block], readers: Mapping[str, ColumnReader]
) -> tuple[Block, dict[str, pa.ChunkedArray]]:
    """All rows, less the columns of `readers` that are plain throughout; and those columns."""
    start = next(blocks)
    casts = {
        name: cast
        for name, reader in readers.items()
        if (cast := _sure_cast(start.cells[name][:WITNESS_ROWS], reader))
    }
    others = [place for place, name in enumerate(table.names) if name not in casts]

    def split(block: Block) -> tuple[Block, dict[str, pa.ChunkedArray | None]]:
        plain = {name: cast_plainly(block.cells[name], cast) for name, cast in casts.items()}
        values = {name: each and each.values for name, each in plain.items()}
        return replace(block, cells=block.cells.select(others)), values

    blocks = chain([start], blocks)
    blocks = blocks if len(start) >= _FEWEST_ROWS else regrouped(blocks, _FEWEST_ROWS)
    rests, parts = zip(*in_parallel(split, blocks), strict=True)
    rows = joined(rests)
    columns = {
        name: pa.chunked_array([chunk for part in parts for chunk in part[name].chunks])
        for name in casts
        if all(part[name] is not None for part in parts)
    }
    if failed := [name for name in casts if name not in columns]:
        kept = dict(zip(rows.cells.column_names, rows.cells.columns, strict=True))
        rows = replace(rows, cells=pa.table(kept | table.reread(failed, len(rows))))
    return rows, columns


def _sure_cast(cells: pa.ChunkedArray, reader: ColumnReader) -> Cast | None:
    """The cast that reads a column's first cells, if they leave no doubt about its decimal mark."""
    if not reader.may_be_plain or (plain := read_plain(cells, reader.expected)) is None:
        return None
    mark = plain.cast.mark
    return (
        plain.cast if not mark or (survey_marks(plain, False)[0] and reader.accepts(mark)) else None
    )
