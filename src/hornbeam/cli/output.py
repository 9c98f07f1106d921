"""Results go to standard output, and notes to standard error."""

import json
import math
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from itertools import zip_longest
from typing import Any

from hornbeam.data.phrases import counted

_MOST_NOTES = 10  # of one kind


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def note_some(sentences: Iterable[str]) -> None:
    """Notes of one kind, of which there may be hundreds."""
    texts = list(sentences)
    for text in texts[:_MOST_NOTES]:
        note(text)
    if len(texts) > _MOST_NOTES:
        note(f"Not shown: {counted(len(texts) - _MOST_NOTES, 'more note')} like these.")


def note_left_out(column: str, reason: str) -> None:
    note(f"Left out {column!r}: {reason}. --use takes it anyway.")


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Each once, however many fits gave it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    note_some(dict.fromkeys(str(each.message) for each in caught))


def warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)


def print_table(rows: list[list[str]]) -> None:
    """The first column to the left, and the others to the right."""
    from rich.cells import cell_len  # a Chinese character takes two places

    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False)]
        cells = row[0] + pads[0], *map(str.__add__, pads[1:], row[1:])
        print("  " + "   ".join(cells).rstrip())


def print_json(facts: dict[str, Any]) -> None:
    print(json.dumps(_plain(facts), indent=2))


def _plain(value: Any) -> Any:
    """As JSON can hold it: it has no dataclass, and no NaN."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
