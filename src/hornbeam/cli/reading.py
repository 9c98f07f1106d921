"""Reading a table for a verb, with errors that name the file, the column and the line."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hornbeam.cli.output import counted, note
from hornbeam.data.columns import read_column
from hornbeam.data.fields import Field
from hornbeam.data.files import ReadOptions, TableFile, read_file
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.schema import listed
from hornbeam.data.table import as_table
from hornbeam.errors import InputError

if TYPE_CHECKING:  # each imports kernels that the other has no use for
    from hornbeam.data.encoding import Encoding
    from hornbeam.model.model import Model


def read_and_note(
    path: str, options: ReadOptions, kinds: dict[str, Kind], needs: Sequence[str] = ()
) -> TableFile:
    """A whole file, with its notes shown. `needs` helps to find the sheet and the header."""
    file = read_file(path, options, kinds=kinds)
    for text in file.notes:
        note(text)
    return file


def require_columns(file: TableFile, names: Iterable[str | None], reason: str) -> None:
    present = file.table.column_names
    if absent := [name for name in names if name is not None and name not in present]:
        by_case = {each.lower(): each for each in present}
        close = difflib.get_close_matches(absent[0].lower(), by_case, 1, cutoff=0.75)
        hint = f"Is it {by_case[close[0]]!r}?" if close else f"It has {listed(present)}."
        raise InputError(f"{file.name} has no column {listed(absent)}, which {reason}. {hint}")


@contextmanager
def blaming(file: TableFile) -> Iterator[None]:
    """Put the file's name before any complaint about its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def refuse_rows(file: TableFile, column: str, is_bad: NDArray[np.bool_], fault: str) -> None:
    if is_bad.any():
        others = f" (and in {counted(is_bad.sum() - 1, 'more row')})" * bool(is_bad.sum() > 1)
        place = file.place(int(is_bad.argmax()))
        raise InputError(f"{file.name}, {place}: column {column!r} {fault}{others}.")


def encode_column(file: TableFile, field: Field) -> NDArray[np.float64]:
    with blaming(file):
        column = read_column(file.table[field.name], f"Column {field.name!r}")
        return field.encode(column).astype(np.float64)


def read_weights(file: TableFile, column: str | None) -> NDArray[np.float64] | None:
    if column is None:
        return None
    weights = encode_column(file, Field(column, Kind.NUMBER))
    is_bad = ~((weights >= 0) & (weights < np.inf))
    refuse_rows(file, column, is_bad, "must be a weight of 0 or more")
    return weights


def rows_to_use(
    file: TableFile, target: str, values: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> NDArray[np.intp]:
    """The rows that have a target, and some weight."""
    refuse_rows(file, target, np.isinf(values), "is infinite")
    is_used = ~np.isnan(values)
    if n_without := (~is_used).sum():
        row = int(is_used.argmin())
        cell = file.spelled(target)[row].as_py()
        first = file.place(row) + (f" ({cell!r})" if isinstance(cell, str) else "")
        note(f"Left out {counted(n_without, 'row')} with no {target!r}, first at {first}.")
    if weights is not None and (n_weightless := (weights[is_used] == 0).sum()):
        note(f"Left out {counted(n_weightless, 'row')} of weight 0.")
        is_used &= weights > 0
    if not is_used.any():
        raise InputError(f"{file.name} has no row with a value of {target!r} to go by.")
    return np.flatnonzero(is_used)


def _name_in_text_file(name: str) -> str:
    """What the reader calls a column that pandas or Parquet calls `name`."""
    unnamed = re.fullmatch(r"Unnamed: (\d+)", name)
    return f"column_{int(unnamed[1]) + 1}" if unnamed else name.strip()


def read_for_model(
    path: str, options: ReadOptions, model: "Model | Encoding", also: dict[str, Kind]
) -> tuple[TableFile, Matrix]:
    """A file read through a model's schema. `also` are other columns that the verb will use."""
    schema = model.schema
    kinds = also.copy()
    for field in schema.fields if schema.has_names else ():
        kinds |= {_name_in_text_file(field.name): field.kind, field.name: field.kind}
    only = kinds if schema.has_names else None
    file = read_file(path, options, kinds=kinds, only=only, blanks=model.blanks)
    for text in file.notes:
        note(text)

    present = file.table.column_names
    if schema.has_names:
        names = [each if each in present else _name_in_text_file(each) for each in schema.names]
        require_columns(file, names, "the model needs")
    else:
        names = [name for name in present if name not in also or len(present) == len(schema.names)]
    table = file.table.select(names)
    with blaming(file):
        named = table.rename_columns(schema.names) if schema.has_names else table
        matrix = schema.encode(as_table(named))

    for index, (field, name) in enumerate(zip(schema.fields, names, strict=False)):
        values = matrix.loose[index]
        if field.levels and len(unseen := np.flatnonzero(values == UNSEEN)):
            example = f"{table[name][int(unseen[0])].as_py()!r:.40} on {file.place(unseen[0])}"
            rows = counted(len(unseen), "row")
            note(f"{name!r} has a level that training never saw in {rows}, such as {example}.")
        if not field.has_missing and (n_missing := np.isnan(values).sum()):
            note(
                f"{name!r} is missing in {counted(n_missing, 'row')}, as it never was in training."
            )
    return file, matrix
