"""What `fit` and `compare` share: from a file and the options to a problem, ready to judge."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hornbeam.cli.asking import Request, Task
from hornbeam.cli.labels import read_groups, read_times
from hornbeam.cli.output import note, note_left_out, warn, warnings_as_notes
from hornbeam.cli.reading import (
    Named,
    blaming,
    read_and_note,
    read_weights,
    require_columns,
    rows_to_use,
)
from hornbeam.cli.target import holds_classes, read_target, spelled_classes
from hornbeam.data.files import ReadOptions, TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
from hornbeam.data.schema import Schema
from hornbeam.data.table import as_table
from hornbeam.estimator.progress import progress_bar
from hornbeam.validation.findings import Audit
from hornbeam.validation.problem import Problem, Question, pose

_MANY_LEVELS = 30
_QUANTITY = re.compile(r"\W*\d")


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
        read_times(file, request.time, rows),
        trusted={*request.use, *request.categorical},
        n_unused_rows=len(values) - len(rows),
    )
    with blaming(file):
        problem = pose(question)
    _note_audit(problem.subject.audit)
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


def _note_audit(audit: Audit) -> None:
    """Before the fits, so that the user need not wait for a score that is of no use."""
    for flag in audit.left_out:
        note_left_out(flag.column, flag.reason)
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
        warnings_as_notes(),
        blaming(job.file),
        progress_bar(sys.stderr.isatty(), "Fitting", n_fits) as show,
    ):
        yield show


def note_numbers_read_as_text(schema: Schema, declared: list[str]) -> None:
    for field in schema.fields:
        n_like_numbers = sum(bool(_QUANTITY.match(level)) for level in field.levels)
        is_most = n_like_numbers > max(_MANY_LEVELS, 0.9 * len(field.levels))
        if is_most and field.name not in declared:
            note(
                f"{field.name!r} is text, such as {field.levels[0]!r}, so its "
                f"{len(field.levels):,} values were used as levels, in no order."
            )
