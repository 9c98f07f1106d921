"""`fit` on a cluster. The sample is posed and judged as a file would be; every fit takes all rows.

A trial holds out only rows of the sample, with any others of their groups or their times.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hornbeam.dask
from hornbeam.cli import fitting
from hornbeam.cli.asking import Request, Task
from hornbeam.cli.distributed.folder import Excerpt, Folder, Sampler
from hornbeam.cli.labels import require_times
from hornbeam.cli.output import note
from hornbeam.cli.reading import read_weights, refuse_rows
from hornbeam.cli.target import read_target
from hornbeam.dask.partitions import Part
from hornbeam.dask.slabs import number_groups
from hornbeam.dask.waiting import compute
from hornbeam.data.columns import read_column
from hornbeam.data.fields import spell
from hornbeam.data.files import ReadOptions, TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
from hornbeam.data.row_labels import read_labels
from hornbeam.errors import InputError
from hornbeam.estimator.examples import MAX_CLASSES
from hornbeam.estimator.judging import Progress, judge
from hornbeam.runtime.random import draw
from hornbeam.validation.findings import Finding, Floats, Rows

_FEW_NUMBERS = 100  # more distinct targets than this are a quantity, unless --task says otherwise


def _spellings(cells: Any) -> tuple[list[str], NDArray[np.integer]]:
    """The distinct cells of a column as text, and each row's place among them."""
    coded = read_column(cells, "The target").coded()
    return list(map(spell, coded.cells)), coded.codes


def _read_targets(file: TableFile, request: Request) -> tuple[Floats, Floats | None, Rows]:
    """The targets, the weights, and the rows that have both."""
    values, weights = read_target(file, request.target)[1], read_weights(file, request.weight)
    refuse_rows(file, request.target, np.isinf(values), "is infinite")
    return values, weights, np.flatnonzero(~np.isnan(values) & (weights is None or weights > 0))


class _Screened(NamedTuple):
    sample: Excerpt
    witnesses: Excerpt  # a row for each way that the file spells a class
    n_used: int
    n_unlabelled: int


def _screen(request: Request, sampler: Sampler, file: TableFile, first_row: int) -> _Screened:
    values, _, used = _read_targets(file, request)
    if request.time:
        require_times(file, request.time, used)
    witnesses = used[:0]
    if request.task is not Task.REGRESS:
        codes = read_column(file.spelled(request.target), request.target).coded().codes
        is_number = file.kinds.get(request.target) is Kind.NUMBER
        is_asked = request.task or request.target in request.categorical
        most = _FEW_NUMBERS if is_number and not is_asked else MAX_CLASSES + 1
        witnesses = used[np.unique(codes[used], return_index=True)[1][:most]]
    sampled = np.intersect1d(sampler.places(file, first_row), used, assume_unique=True)
    excerpts = (sampler.excerpt(file, first_row, each) for each in (sampled, witnesses))
    return _Screened(next(excerpts), next(excerpts), len(used), int(np.isnan(values).sum()))


def _with_every_class(screened: list[_Screened]) -> list[Excerpt]:
    """The sample, and one row of each class that it missed."""

    def classes(excerpt: Excerpt) -> list[str]:
        cells, codes = _spellings(excerpt.spelled[0])
        return [cells[each] for each in codes.tolist()]

    excerpts = [each.sample for each in screened]
    seen = {label for each in excerpts for label in classes(each)}
    for witnesses in (each.witnesses for each in screened if len(seen) <= MAX_CLASSES):
        new = {label: place for place, label in enumerate(classes(witnesses)) if label not in seen}
        seen |= new.keys()
        excerpts.append(witnesses.take(np.array(list(new.values()), np.intp)))
    return excerpts


def _groups(file: TableFile, name: str, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """A row with no label is a group of one."""
    groups, is_gap = number_groups(file.table[name], len(rows))
    return np.where(is_gap, draw(0, rows), groups)


def _times(file: TableFile, name: str) -> Floats:
    kind, times = read_labels(file.table[name], file.table.num_rows, "time")
    if kind is Kind.CATEGORY:
        raise InputError(f"With --scheduler, --time needs dates or numbers; {name!r} holds text.")
    return times.astype(np.float64)


@dataclass(frozen=True)
class _Lesson:
    """Turns a file into a partition to learn from."""

    request: Request
    columns: list[str]
    classes: NDArray[Any] | None
    class_spelled: dict[str, int]
    held_out: NDArray[np.int64] | None = None  # numbers of rows, or of groups
    latest: float = np.inf

    def __call__(self, file: TableFile, first_row: int) -> Part:
        request, (y, weights, rows) = self.request, _read_targets(file, self.request)
        numbers = first_row + np.arange(len(y))
        groups = _groups(file, request.group, numbers) if request.group else None
        times = _times(file, request.time) if request.time else None
        if self.classes is not None:
            cells, codes = _spellings(file.spelled(request.target))
            places = np.array([*(self.class_spelled.get(each, -1) for each in cells), -1])[codes]
            is_new = (places < 0) & np.isin(np.arange(len(y)), rows)
            refuse_rows(file, request.target, is_new, "has a class that is one too many")
            y = self.classes[places]
        if times is not None:
            rows = rows[times[rows] <= self.latest]
        elif self.held_out is not None:
            rows = rows[~np.isin((numbers if groups is None else groups)[rows], self.held_out)]
        table = file.table.select(self.columns)
        rest = (None if each is None else each[rows] for each in (y, weights, None, groups, times))
        return Part(table if len(rows) == len(y) else table.take(rows), *rest)


class SpreadJob:
    def __init__(
        self, client: Any, name: str, paths: list[str], reading: ReadOptions, request: Request
    ) -> None:
        kinds, target = fitting.kinds_asked(request), request.target
        self._folder = folder = Folder(client, name, paths, reading, kinds, [target])
        fitting.require_named_columns(folder, request)
        screened = compute(client, folder.tasks(partial(_screen, request, folder.sampler)))
        self.n_rows = sum(each.n_used for each in screened)
        n_unlabelled = sum(each.n_unlabelled for each in screened)
        n_weightless = folder.n_rows - self.n_rows - n_unlabelled
        for count, fault in (n_unlabelled, f"with no {target!r}"), (n_weightless, "of weight 0"):
            if count:
                note(f"Left out {counted(count, 'row')} {fault}.")

        excerpts = _with_every_class(screened)
        self._rows, self._request = np.concatenate([each.rows for each in excerpts]), request
        if len(self._rows) < self.n_rows:
            note(
                f"Ids, leaks and duplicates are looked for in a sample of {len(self._rows):,} rows."
            )
        self.job = fitting.job_of(folder.joined(excerpts), request)

    def judge(self, estimator: Any, show: Progress) -> Finding:
        problem, file = self.job.problem, self.job.file
        subject, spelled = problem.subject, {}
        if subject.classes is not None:
            cells, codes = _spellings(file.spelled(subject.target))
            pairs = zip(codes.tolist(), problem.targets.tolist(), strict=True)
            spelled = {cells[code]: int(place) for code, place in pairs}
        lesson = _Lesson(
            self._request, list(getattr(subject.table, "names", ())), subject.classes, spelled
        )
        finding = judge(estimator, problem, show, partial(self._fit, estimator, lesson))
        if (n_sampled := len(self._rows)) == self.n_rows:
            return finding
        method = f"{subject.method}, in a sample of {n_sampled:,}"
        whole = replace(subject.table, n_rows=self.n_rows)  # only its size is told
        return replace(finding, subject=replace(subject, table=whole, method=method))

    def _fit(self, estimator: Any, lesson: _Lesson, train: Rows | None) -> Any:
        request, file = self._request, self.job.file
        if train is not None and request.time:
            lesson = replace(lesson, latest=_times(file, request.time)[train].max())
        elif train is not None:
            units = _groups(file, request.group, self._rows) if request.group else self._rows
            lesson = replace(lesson, held_out=np.delete(units, train))
        kind = getattr(hornbeam.dask, type(estimator).__name__)
        fitted = kind(**estimator.get_params()).fit(self._folder.partitions(lesson), None)
        return fitted.to_local()
