"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from hornbeam.data.files.blocks import Block
from hornbeam.data.files.limits import require_few_columns
from hornbeam.data.files.source import Source
from hornbeam.data.files.table_file import Contents, Format, Origin, distinct_names
from hornbeam.errors import InputError

_FEWEST_ROWS = 1024


def parquet_contents(
    source: Source, block_bytes: int | None, notes: list[str], resources: ExitStack
) -> Contents:
    """In blocks of about `block_bytes`, or all at once."""
    name, path = source.name, source.as_file()
    with _refusing_damage(name):
        # By default, pyarrow would hold whole row groups, however large.
        stream = resources.enter_context(pa.OSFile(path))
        file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
        given, n_rows = file.schema_arrow.names, file.metadata.num_rows
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        n_bytes = max(8 * n_rows * len(given), sum(group.total_byte_size for group in groups), 1)
    require_few_columns(name, len(given))
    if not block_bytes and n_bytes > psutil.virtual_memory().total:
        raise InputError(f"{name} would take {n_bytes / 1e9:,.0f} GB, more than all the memory.")
    names = distinct_names(dict(enumerate(given)), notes)
    batch_rows = max(_FEWEST_ROWS, (block_bytes or 1 << 28) * n_rows // n_bytes)

    def blocks() -> Iterator[Block]:
        first_row = 1
        with _refusing_damage(name):
            for batch in file.iter_batches(batch_rows) if names else ():
                batch.validate(full=True)
                yield Block.of(pa.Table.from_arrays(batch.columns, names), first_row)
                first_row += len(batch)
            if names and first_row != n_rows + 1:
                raise OSError(f"It should have {n_rows:,} rows, and has {first_row - 1:,}.")

    return Contents(Origin(name, Format.PARQUET, "row"), blocks())


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged Parquet file; export it again.\n{reason}") from None
