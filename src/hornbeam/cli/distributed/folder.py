"""Many files as one table: they agree on each column's kind, and give the driver a sample."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Any, NamedTuple

import dask
import numpy as np
import pyarrow as pa
from distributed import Client
from numpy.typing import NDArray

from hornbeam.cli.output import note, note_some
from hornbeam.dask.partitions import Part, Partitions, as_data
from hornbeam.dask.sample import sample_size
from hornbeam.dask.waiting import compute
from hornbeam.data.edges import sample_rows
from hornbeam.data.files import NoRows, ReadOptions, TableFile, read_file
from hornbeam.data.files.stored import unified
from hornbeam.data.files.table_file import Origin
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
from hornbeam.data.spelling import listed
from hornbeam.errors import InputError

_ROW_LABELS = "__index_level_", "__null_dask_index__"  # as pandas and Dask store them


def note_by_file(notes: Iterable[tuple[str, str]]) -> None:
    """Of (file, sentence) pairs, each sentence once."""
    files: dict[str, list[str]] = {}
    for path, text in notes:
        files.setdefault(text, []).append(path)
    note_some(
        f"{paths[0] if len(paths) == 1 else counted(len(paths), 'file')}: {text}"
        for text, paths in files.items()
    )


class _Look(NamedTuple):
    """A file without its rows."""

    origin: Origin
    n_rows: int
    names: list[str]
    kinds: dict[str, Kind]
    blanks: dict[str, list[str]]
    conventions: dict[str, str]
    options: ReadOptions
    notes: list[str]


@dataclass(frozen=True)
class _Reader:
    options: ReadOptions
    kinds: dict[str, Kind]
    blanks: dict[str, list[str]]
    spelled: Sequence[str]  # columns whose own spelling is wanted

    def read(self, path: str) -> TableFile:
        return read_file(
            path, self.options, kinds=self.kinds, blanks=self.blanks, needs=self.spelled
        )

    def look(self, path: str) -> _Look | None:
        try:
            file = self.read(path)
        except NoRows:
            return None
        names = [each for each in file.names if not each.startswith(_ROW_LABELS)]
        facts = file.kinds, file.blanks, file.conventions, file.options, file.notes
        return _Look(file.origin, file.table.num_rows, names, *facts)


class Excerpt(NamedTuple):
    """Some rows of a file."""

    table: pa.Table
    spelled: pa.Table
    rows: NDArray[np.int64]  # their numbers among the rows of all the files

    def take(self, places: NDArray[np.intp]) -> "Excerpt":
        return Excerpt(self.table.take(places), self.spelled.take(places), self.rows[places])


@dataclass(frozen=True)
class Sampler:
    """A worker's part in the driver's sample."""

    names: list[str]
    spelled: Sequence[str]
    rows: NDArray[np.int64]

    def places(self, file: TableFile, first_row: int) -> NDArray[np.intp]:
        start, stop = self.rows.searchsorted([first_row, first_row + file.table.num_rows])
        return self.rows[start:stop] - first_row

    def excerpt(self, file: TableFile, first_row: int, places: NDArray[np.intp]) -> Excerpt:
        spelled = pa.table({name: file.spelled(name).take(places) for name in self.spelled})
        return Excerpt(file.table.select(self.names).take(places), spelled, first_row + places)

    def __call__(self, file: TableFile, first_row: int) -> Excerpt:
        return self.excerpt(file, first_row, self.places(file, first_row))


def _stacked(tables: list[pa.Table]) -> pa.Table:
    """Numbers of several widths stay numbers. Types that no one type holds become text."""

    def column(name: str) -> pa.ChunkedArray:
        parts = [each.select([name]) for each in tables]
        try:
            return pa.concat_tables(parts, promote_options="permissive")[0]
        except pa.ArrowException:
            return unified(parts)[0]

    return pa.table({name: column(name) for name in tables[0].column_names})


def _on_file(reader: _Reader, work: Callable[[TableFile, int], Any], path: str, first: int) -> Any:
    return work(reader.read(path), first)


def _agreed_kinds(looks: list[_Look]) -> dict[str, Kind]:
    """A column that is of two kinds is text."""
    homes: dict[str, dict[Kind, str]] = {}
    for look in looks:
        for name, kind in look.kinds.items():
            homes.setdefault(name, {}).setdefault(kind, look.origin.name)
    for name, own in homes.items():
        if len(own) > 1:
            where = " and ".join(f"a {kind} in {path}" for kind, path in own.items())
            note(f"{name!r} is {where}, so it is read as text. --missing can mend a stray cell.")
    return {name: Kind.CATEGORY if len(own) > 1 else next(iter(own)) for name, own in homes.items()}


class Folder:
    """The first file settles what the others may leave in doubt, such as the order of dates."""

    def __init__(
        self,
        client: Client,
        name: str,
        paths: list[str],
        options: ReadOptions,
        kinds: dict[str, Kind],
        spelled: Sequence[str] = (),
    ) -> None:
        self.client, self.name = client, name
        first, rest = None, iter(paths)
        while first is None and (path := next(rest, None)):
            (first,) = self._look_at([path], _Reader(options, kinds, {}, spelled))
        if first is None:
            raise InputError(f"{name} has no rows.")
        others = self._look_at(list(rest), _Reader(first.options, kinds, {}, spelled))
        self._looks = looks = [first, *filter(None, others)]
        blanks: dict[str, list[str]] = {}
        for look in looks:
            if odd := sorted(set(look.names) ^ set(first.names)):
                raise InputError(
                    f"Only one of {first.origin.name} and {look.origin.name} has {listed(odd)}. "
                    "Every file needs the same columns."
                )
            for column, cells in look.blanks.items():
                blanks[column] = list(dict.fromkeys([*blanks.get(column, ()), *cells]))
        note_by_file((look.origin.name, text) for look in looks for text in look.notes)
        agreed = _agreed_kinds([each._replace(kinds=each.kinds | kinds) for each in looks])
        self._reader = _Reader(first.options, agreed, blanks, spelled)
        self.names, self.n_rows = first.names, sum(each.n_rows for each in looks)
        self.paths, self.options = [each.origin.name for each in looks], first.options

    def _look_at(self, paths: list[str], reader: _Reader) -> list[_Look | None]:
        return compute(self.client, [dask.delayed(reader.look)(each) for each in paths])

    @cached_property
    def sampler(self) -> Sampler:
        rows = np.unique(sample_rows(self.n_rows, sample_size(len(self.names))))
        return Sampler(self.names, self._reader.spelled, rows)

    def tasks(self, work: Callable[[TableFile, int], Any]) -> list[Any]:
        """A delayed `work(file, the number of its first row)` for each file that has rows."""
        job = as_data(partial(_on_file, self._reader, work))
        firsts = np.cumsum([0, *(each.n_rows for each in self._looks)]).tolist()
        return [dask.delayed(call)(job, *each) for each in zip(self.paths, firsts, strict=False)]

    def partitions(self, work: Callable[[TableFile, int], Part]) -> Partitions:
        return Partitions(self.client, self.tasks(work))

    def joined(self, excerpts: Sequence[Excerpt]) -> TableFile:
        """As if they were one file."""
        table = _stacked([each.table for each in excerpts])
        spelled = _stacked([each.spelled for each in excerpts])
        origin = self._looks[0].origin._replace(name=self.name, unit="sampled row")
        lines = np.arange(table.num_rows) + 1
        conventions = dict(ChainMap(*(each.conventions for each in self._looks)))
        return TableFile(
            origin,
            table,
            spelled.column,
            lines,
            blanks=self._reader.blanks,
            conventions=conventions,
        )
