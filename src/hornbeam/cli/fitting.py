"""What `fit` and `compare` share: from a file and the options to a problem, ready to judge."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hornbeam.cli.asking import Request, Task
from hornbeam.cli.output import note, warn
from hornbeam.cli.reading import (
    Named,
    blaming,
    read_and_note,
    read_weights,
    refuse_rows,
    require_columns,
    rows_to_use,
)
from hornbeam.cli.target import holds_classes, read_target, spelled_classes
from hornbeam.data.columns import read_column
from hornbeam.data.files import ReadOptions, TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
from hornbeam.data.schema import Schema
from hornbeam.data.table import as_table
from hornbeam.errors import InputError
from hornbeam.estimator.progress import progress_bar
from hornbeam.validation.findings import Audit
from hornbeam.validation.problem import Problem, Question, pose
from hornbeam.validation.ranked import Ranked

_MANY_LEVELS = 30
_QUANTITY = re.compile(r"\W*\d")
_PERIOD = re.compile(r"\d{4}\D{0,2}\d{1,2}")  # such as 2026-Q1: in the order of time, as text


@dataclass(frozen=True)
class Job:
    file: TableFile
    problem: Problem
    reason: str  # for the task
    categorical: list[str]  # of the columns in use, those that the user declared

    @property
    def is_classification(self) -> bool:
        return self.problem.subject.classes is not None


def read_job(table: str, reading: ReadOptions, request: Request) -> Job:
    file = read_and_note(table, reading, kinds_asked(request), needs=[request.target])
    require_named_columns(file, request)
    return job_of(file, request)


def job_of(file: TableFile, request: Request) -> Job:
    target = request.target
    field, values = read_target(file, target)
    weights = read_weights(file, request.weight)
    rows = rows_to_use(file, target, values, weights)
    is_classification, reason = request.task is not Task.REGRESS, "as asked"
    if request.task is None and target not in request.categorical:
        with blaming(file):
            is_classification, contents = holds_classes(field, values[rows])
        reason = f"it holds {contents}"
        if field.kind is Kind.NUMBER:
            reason += f"; --task {'regress' if is_classification else 'classify'} overrides"
    classes, targets = None, values[rows]
    if is_classification:
        classes, targets = spelled_classes(file, target, values, rows)

    set_aside = {target, request.weight, *request.ignore}
    X = as_table(file.table.select([e for e in file.table.column_names if e not in set_aside]))
    question = Question(
        file.name,
        X.take(rows) if len(rows) < len(values) else X,
        target,
        targets,
        classes,
        None if weights is None else weights[rows],
        read_groups(file, request.group, rows),
        _read_times(file, request.time, rows),
        trusted={*request.use, *request.categorical},
        n_unused_rows=len(values) - len(rows),
    )
    with blaming(file):
        problem = pose(question)
    _tell(problem.subject.audit)
    left_out = set_aside | {flag.column for flag in problem.subject.audit.left_out}
    return Job(file, problem, reason, [e for e in request.categorical if e not in left_out])


def kinds_asked(request: Request) -> dict[str, Kind]:
    as_text = {*request.categorical, *request.ignore, request.group} - {request.time}
    as_numbers = request.weight, request.task is Task.REGRESS and request.target
    kinds = {name: Kind.CATEGORY for name in as_text if name}  # text is never an error
    return kinds | {name: Kind.NUMBER for name in as_numbers if name}


def require_named_columns(file: Named, request: Request) -> None:
    for option, columns in request.columns_by_option().items():
        require_columns(file, columns, f"--{option} names")


def _read_labels(file: TableFile, name: str) -> Ranked:
    with blaming(file):
        return Ranked.of(name, read_column(file.table[name], f"Column {name!r}"))


def _require_several(file: TableFile, labels: Ranked, option: str) -> Ranked:
    if labels.n_distinct < 2:
        raise InputError(
            f"{file.name}: {labels.name!r} is the same in every row, so {option} cannot split them."
        )
    return labels


def read_groups(file: TableFile, name: str | None, rows: NDArray[np.intp]) -> Ranked | None:
    if name is None:
        return None
    groups = _require_several(file, _read_labels(file, name).take(rows), "--group")
    if n_without := (~groups.is_known).sum():
        note(f"Took {counted(n_without, 'row')} with no {name!r} for groups of one.")
    own_numbers = len(groups.counts) + np.arange(len(rows))
    return replace(groups, values=np.where(groups.is_known, groups.ranks, own_numbers))


def _read_times(file: TableFile, name: str | None, rows: NDArray[np.intp]) -> Ranked | None:
    if name is None:
        return None
    times = _read_labels(file, name)
    is_even = len(set(map(len, times.levels))) <= 1
    if odd := [level for level in times.levels if not (is_even and _PERIOD.fullmatch(level))]:
        raise InputError(
            f"{file.name}: --time needs dates or numbers, but {name!r} holds text, "
            f"such as {odd[0]!r:.40}."
        )
    is_undated = np.zeros(len(times.values), np.bool_)
    is_undated[rows] = ~times.is_known[rows]
    refuse_rows(file, name, is_undated, "is empty, and --time must place every row")
    return _require_several(file, times.take(rows), "--time")


def _tell(audit: Audit) -> None:
    """Before the fits, so that the user need not wait for a score that is of no use."""
    for flag in audit.left_out:
        note(f"Left out {flag.column!r}: {flag.reason}. --use takes it anyway.")
    if audit.duplicates:
        note(
            f"Found {counted(audit.duplicates, 'duplicate row')}. "
            "No row is scored by a model that saw its duplicate."
        )
    for text in audit.advice:
        note(text)
    for flag in audit.leaks:
        warn(
            f"{flag.column!r} is a probable leak: {flag.reason}. "
            "If it will not be known when you predict, leave it out with --ignore."
        )


@contextmanager
def working_on(job: Job, n_fits: int) -> Iterator[Callable[[str], None]]:
    """Show progress, name the file in any complaint, and give each warning once, as a note."""
    with (
        warnings.catch_warnings(record=True) as caught,
        blaming(job.file),
        progress_bar(sys.stderr.isatty(), "Fitting", n_fits) as show,
    ):
        warnings.simplefilter("always", UserWarning)
        yield show
    for text in dict.fromkeys(str(each.message) for each in caught):
        note(text)


def note_numbers_read_as_text(schema: Schema, declared: list[str]) -> None:
    for field in schema.fields:
        n_like_numbers = sum(bool(_QUANTITY.match(level)) for level in field.levels)
        is_most = n_like_numbers > max(_MANY_LEVELS, 0.9 * len(field.levels))
        if is_most and field.name not in declared:
            note(
                f"{field.name!r} is text, such as {field.levels[0]!r}, so its "
                f"{len(field.levels):,} values were used as levels, in no order."
            )
