"""Phrases that several reports use."""

import math
from collections.abc import Sequence

from hornbeam.data.phrases import by_kind, counted, joined
from hornbeam.data.schema import Schema
from hornbeam.plot.dots import MOST_DOTS
from hornbeam.plot.text import shortened
from hornbeam.report.page import Caution
from hornbeam.validation.findings import Flag

_LONGEST_NAME = 100
_MOST_NAMED = 5


def named(name: object) -> str:
    """A column, level or class, as a title or a cell has it."""
    return shortened(name, _LONGEST_NAME)


def quoted(name: object) -> str:
    """The same, in a sentence."""
    return f"“{named(name)}”"


def some_of(phrases: Sequence[str]) -> str:
    n_more = len(phrases) - _MOST_NAMED
    return joined([*phrases[:_MOST_NAMED], *[f"{n_more:,} more"] * (n_more > 0)])


def percent(share: float) -> str:
    """With decimals where a whole number would read as nothing, or as everything.

    >>> [percent(each) for each in (0.256, 0.9962, 0.00004, 1.0, float("nan"))]
    ['26%', '99.6%', '0.004%', '100%', '-']
    """
    if share != share:
        return "-"
    gap = min(abs(share), abs(1 - share))
    decimals = 0 if gap >= 0.095 or gap < 1e-9 else max(-math.floor(math.log10(100 * gap)), 1)
    return f"{share:z.{decimals}%}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves RMSE alone."""
    return text[:1].upper() + text[1:]


def size_of_table(n_rows: int, schema: Schema) -> str:
    kinds = by_kind(field.kind for field in schema.fields)
    return f"{counted(n_rows, 'row')}, {counted(len(schema.fields), 'column')} ({kinds})"


def dots_are(n_rows: int) -> str:
    if n_rows > MOST_DOTS:
        return f"Each dot is one of {MOST_DOTS:,} rows drawn at random"
    return "Each dot is a row"


def with_reasons(flags: Sequence[Flag]) -> str:
    return some_of([f"{quoted(each.column)} ({each.reason})" for each in flags])


def left_out_cautions(flags: Sequence[Flag]) -> list[Caution]:
    text = f"{with_reasons(flags)}. If a column only looks like an id, --use takes it."
    return [Caution("Left out", text)] if flags else []
