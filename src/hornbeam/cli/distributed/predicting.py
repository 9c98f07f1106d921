"""`predict` on a cluster. Each worker reads a file, and the driver writes the results in order."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from distributed import Client

from hornbeam.cli.distributed.folder import note_by_file
from hornbeam.cli.matching import open_quietly
from hornbeam.cli.novelty import Novelty
from hornbeam.cli.results import Applier
from hornbeam.dask.streaming import in_turn
from hornbeam.data.files import NoRows, ReadOptions
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError


class _Answer(NamedTuple):
    blocks: list[pa.Table]
    notes: list[str]
    novelty: Novelty


def _apply(applier: Applier, keep: list[str], reading: ReadOptions, path: str) -> _Answer | None:
    try:
        with open_quietly(
            path, reading, applier.reader, dict.fromkeys(keep, Kind.CATEGORY)
        ) as source:
            blocks = list(applier.over(source, keep))
    except NoRows:
        return None
    return _Answer(blocks, source.table.notes, source.novelty)


def _like(block: pa.Table, first: pa.Schema, path: str) -> pa.Table:
    """A Parquet file has one type for each column, whatever its sources had."""
    try:
        return block.cast(first)
    except pa.ArrowException as error:
        raise InputError(
            f"{path}: a --keep column is not of the first file's type. {error}"
        ) from None


def output_blocks(
    client: Client, paths: list[str], reading: ReadOptions, applier: Applier, keep: list[str]
) -> Iterator[pa.Table]:
    """The output's rows. Only a few files' results are on their way at once."""
    notes: list[tuple[str, str]] = []
    novelty, schema = None, None
    answers = in_turn(client, partial(_apply, applier, keep, reading), paths)
    for path, answer in zip(paths, answers, strict=True):
        if answer is None:
            continue
        for block in answer.blocks:
            schema = schema or block.schema
            yield _like(block, schema, path) if applier.keeps_types else block
        notes += [(path, text) for text in answer.notes]
        answer.novelty.name_file(path)
        novelty = novelty.absorb(answer.novelty) if novelty else answer.novelty
    if novelty is None:
        raise InputError("The files have column names but no rows.")
    note_by_file(notes)
    novelty.show()
