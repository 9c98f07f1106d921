"""Reading a table for a verb, with errors that name the file, the column and the line."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hornbeam.cli.output import note
from hornbeam.data.columns import read_column
from hornbeam.data.fields import Field
from hornbeam.data.files import ReadOptions, TableFile, read_file
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
from hornbeam.data.spelling import absent_columns
from hornbeam.errors import InputError


class Named(Protocol):
    """A file, or a folder of them, and its columns."""

    @property
    def name(self) -> str: ...
    @property
    def names(self) -> list[str]: ...


def read_and_note(
    path: str, options: ReadOptions, kinds: dict[str, Kind], needs: Sequence[str] = ()
) -> TableFile:
    """A whole file, with its notes shown. `needs` helps to find the sheet and the header."""
    file = read_file(path, options, kinds=kinds, needs=needs)
    for text in file.notes:
        note(text)
    return file


def require_columns(file: Named, names: Iterable[str | None], reason: str) -> None:
    present = file.names
    if absent := [name for name in names if name is not None and name not in present]:
        is_list = all(each.strip() in present for each in absent[0].split(","))
        cure = "\nAn option takes one column. Repeat it for several." * is_list
        raise InputError(absent_columns(file.name, present, absent, reason) + cure)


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
