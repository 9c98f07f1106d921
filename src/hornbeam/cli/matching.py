"""Find a model's columns in a file, and read the file as the model's schema says."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from hornbeam.cli.novelty import Novelty
from hornbeam.cli.output import note
from hornbeam.cli.reading import blaming
from hornbeam.data.files import (
    OpenTable,
    ReadOptions,
    TableFile,
    open_table,
    read_blocks,
    read_rows,
)
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import Matrix
from hornbeam.data.spelling import absent_columns, matched
from hornbeam.data.table import as_table
from hornbeam.errors import InputError

if TYPE_CHECKING:  # each imports kernels that the other has no use for
    from hornbeam.data.encoding import Encoding
    from hornbeam.model.model import Model

Fact = TypeVar("Fact")


class ModelInput:
    """`also` are other columns that the verb will use."""

    def __init__(self, table: OpenTable, model: "Model | Encoding", also: Mapping[str, Kind]):
        self.table, self._schema, self._also = table, model.schema, also
        table.answer_to(also)
        self._names = self._find_fields(also)
        fields = list(zip(self._names, self._schema.fields, strict=True))
        self._kinds = {**also, **{name: field.kind for name, field in fields}}
        self._blanks = self._by_own_names(model.blanks)
        self._conventions = self._by_own_names(model.conventions)
        self.novelty = Novelty(self._schema, getattr(model, "profile", None), self._names)

    def read(self) -> tuple[TableFile, Matrix]:
        return self._encoded(
            read_rows(
                self.table, self._kinds, self._kinds, self._blanks, self._also, self._conventions
            )
        )

    def blocks(self, most_rows: int) -> Iterator[tuple[TableFile, Matrix]]:
        blocks = read_blocks(self.table, self._kinds, self._blanks, most_rows, self._conventions)
        return map(self._encoded, blocks)

    def _by_own_names(self, facts: dict[str, Fact]) -> dict[str, Fact]:
        """What the model knows of each column, also under this file's name for it."""
        names = zip(self._names, self._schema.names, strict=True)
        return facts | {own: facts[name] for own, name in names if name in facts}

    def _encoded(self, file: TableFile) -> tuple[TableFile, Matrix]:
        columns = file.table.select(self._names).rename_columns(self._schema.names)
        with blaming(file):
            matrix = self._schema.encode(as_table(columns))
        self.novelty.add(file, matrix)
        return file, matrix

    def _find_fields(self, also: Mapping[str, Kind]) -> list[str]:
        """What the file calls each of the schema's columns."""
        table, wanted = self.table, self._schema.names
        present = [name for name in table.names if not name.startswith("__index_level_")]
        others = present if len(present) == len(wanted) else [n for n in present if n not in also]
        if not self._schema.has_names:
            if len(others) != len(wanted):
                raise InputError(
                    f"{table.name} has {len(others)} columns. The model was fitted on "
                    f"{len(wanted)} with no names, so it takes just as many, in order."
                )
            return others
        found = matched(map(_as_read_from_text, wanted), present) | matched(wanted, present)
        if absent := [n for n in wanted if n not in found and _as_read_from_text(n) not in found]:
            is_unnamed = table.origin.has_header is False
            if is_unnamed and len(others) == len(wanted) and all(map(_is_numbered, wanted)):
                return others  # the target, which this file lacks, was not the last column
            cure = "\nIt has no row of column names; add one." * is_unnamed
            raise InputError(absent_columns(table.name, present, absent, "the model needs") + cure)
        return [found.get(name) or found[_as_read_from_text(name)] for name in wanted]


def _is_numbered(name: str) -> bool:
    return bool(re.fullmatch(r"column_\d+", name))


def _as_read_from_text(name: str) -> str:
    """What the reader calls a column that pandas calls `name`."""
    if unnamed := re.fullmatch(r"Unnamed: (\d+)", name):
        return f"column_{int(unnamed[1]) + 1}"
    return name


@contextmanager
def open_quietly(
    path: str,
    options: ReadOptions,
    model: "Model | Encoding",
    also: Mapping[str, Kind],
    is_streamed: bool = True,
) -> Iterator[ModelInput]:
    needs = list(map(_as_read_from_text, model.schema.names)) if model.schema.has_names else []
    with open_table(path, options, needs, is_streamed=is_streamed) as table:
        yield ModelInput(table, model, also)


@contextmanager
def open_for_model(
    path: str,
    options: ReadOptions,
    model: "Model | Encoding",
    also: Mapping[str, Kind],
    is_streamed: bool = True,
) -> Iterator[ModelInput]:
    """The notes on the file are shown at the end, when their counts are complete."""
    with open_quietly(path, options, model, also, is_streamed) as source:
        yield source
    for text in source.table.notes:
        note(text)
    source.novelty.show()
