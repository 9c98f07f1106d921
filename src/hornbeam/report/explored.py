"""What the reports of `cluster` and `embed` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hornbeam.cluster.profile import Trait
from hornbeam.data.columns import Column
from hornbeam.data.kinds import Kind
from hornbeam.data.table import Table
from hornbeam.report.page import Caution
from hornbeam.report.words import left_out_cautions, named, quoted, size_of_table, some_of
from hornbeam.validation.findings import Flag

_MARKED = 1.5  # standard deviations


@dataclass(frozen=True)
class Explored:
    """A table, and an estimator that was fitted on it with no target."""

    source: str  # the file's name
    table: Table
    estimator: Any
    left_out: Sequence[Flag]
    kept: dict[str, Column]  # the columns that the user had copied to the output


def in_brief(trait: Trait) -> str:
    """Such as "high income", or "region “EU”"."""
    name = quoted(trait.column) if " " in trait.column else named(trait.column)
    is_above = trait.deviation > 0
    if trait.kind is Kind.CATEGORY:
        return f"{name} {quoted(trait.level)}"
    if trait.kind is Kind.BOOLEAN:
        return f"{name} {str(is_above).lower()}"
    low, high = ("early", "late") if trait.kind is Kind.DATE else ("low", "high")
    degree = "very " * int(abs(trait.deviation) >= _MARKED)
    return f"{degree}{high if is_above else low} {name}"


def cautions_of(explored: Explored) -> list[Caution]:
    estimator = explored.estimator
    cautions = left_out_cautions(explored.left_out)
    fields = estimator.model_.schema.fields
    if gaps := [each for each in fields if each.has_missing and each.kind is not Kind.CATEGORY]:
        names = some_of([quoted(each.name) for each in gaps])
        text = f"Those in {names} took the column's mean, which draws their rows to the middle."
        cautions.append(Caution("Gaps were filled", text))
    if not estimator.standardize:
        text = "Numbers are in their own units, so the columns with the largest count most."
        cautions.append(Caution("Not standardised", text))
    return cautions


def method_of(explored: Explored, algorithm: str) -> list[tuple[str, str]]:
    estimator, n_rows = explored.estimator, explored.table.n_rows
    scaling = "standardised, so all count alike" if estimator.standardize else "in their own units"
    return [
        ("Data", size_of_table(n_rows, estimator.model_.schema)),
        ("Distances", f"Numbers are {scaling}. Each level of a category is a column of 0 or 1."),
        ("Method", algorithm),
    ]
