"""A table and a target, made ready to be judged: ids left out, and the splits settled."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.spelling import listed
from hornbeam.data.table import Table
from hornbeam.errors import InputError
from hornbeam.validation.audit import audit_table
from hornbeam.validation.duplicates import kept_together
from hornbeam.validation.findings import Flag, Floats, Subject
from hornbeam.validation.ranked import Ranked, Target
from hornbeam.validation.splits import Splitter
from hornbeam.validation.trials import Plan, plan_trials


@dataclass(frozen=True)
class Question:
    source: str  # the file's name
    table: Table  # of named columns that might be used
    target: str
    values: Floats  # numbers, or places among the classes
    classes: NDArray[Any] | None  # sorted
    weights: Floats | None = None
    groups: Ranked | None = None  # neither has a gap, and at most one is given
    times: Ranked | None = None
    trusted: Collection[str] = ()  # columns to use, whatever they look like
    n_unused_rows: int = 0


@dataclass(frozen=True)
class Problem:
    subject: Subject
    targets: Floats
    weights: Floats | None
    splitter: Splitter  # its groups hold copies of a row together, as well as the user's
    plan: Plan


def pose(question: Question) -> Problem:
    if question.classes is not None and len(question.classes) == 1:
        only = listed(question.classes.tolist())
        raise InputError(f"{question.target!r} has only one class, {only}: nothing to learn.")
    table, groups, times = question.table, question.groups, question.times
    target = Target(question.values, question.classes is not None)
    columns = [Ranked.of(name, table.column(index)) for index, name in enumerate(table.names or ())]
    left_out = []
    if groups and groups.name in (table.names or ()) and groups.name not in question.trusted:
        left_out.append(Flag(groups.name, "it names the groups, and a new group has a new name"))
        columns = [each for each in columns if each.name != groups.name]

    audit, copies = audit_table(columns, target, question.trusted, groups, times)
    audit = replace(audit, left_out=(*left_out, *audit.left_out))
    used = _without(table, {flag.column for flag in audit.left_out})
    if not used.n_columns:
        reasons = "".join(f" Left out {each.column!r}: {each.reason}." for each in audit.left_out)
        raise InputError(f"No column is left to predict {question.target!r} from.{reasons}")

    splitter = Splitter(
        table.n_rows,
        seed=0,  # the same rows for every model and setting, so that their scores compare
        classes=question.values.astype(np.intp) if target.is_class else None,
        groups=None if times else kept_together(groups, copies),  # copies share their time
        times=times.ranks if times else None,
    )
    governor = groups or times
    plan = plan_trials(splitter, governor.name if governor else None)
    if groups and copies is not None:
        plan = plan.without_copies(copies)  # for groups that could not be joined
    asked = question.source, question.target, question.classes
    subject = Subject(*asked, used, plan.method, audit, question.n_unused_rows)
    return Problem(subject, question.values, question.weights, splitter, plan)


def _without(table: Table, unwanted: Collection[str]) -> Table:
    kept = {name: index for index, name in enumerate(table.names or ()) if name not in unwanted}
    places = list(kept.values())
    return Table(table.n_rows, len(kept), list(kept), None, lambda at: table.column(places[at]))
