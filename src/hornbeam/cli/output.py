"""Results go to standard output, and notes to standard error."""

import json
import math
import os
import sys
from contextlib import suppress
from dataclasses import is_dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from hornbeam.errors import InputError

_TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".xlsx"


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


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


def _is_read_from(output: Path, source: str | Path) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        return output.is_file() and os.path.samestat(output.stat(), status)
    return False


def check_destination(output: Path, *inputs: str | Path, option: str = "-o") -> None:
    """Fail before the work, not after it."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give {option} the name of a file.")
    if not output.parent.is_dir():
        raise InputError(f"{output} cannot be written: there is no folder {output.parent}.")
    if any(_is_read_from(output, source) for source in inputs):
        raise InputError(f"{output} is one of the inputs. Give {option} another name.")


def check_model_name(output: Path, option: str, stem: str = "model") -> None:
    if output.suffix.lower() in _TABLE_SUFFIXES or output == Path("-"):
        raise InputError(f"{option} names the model to save, not a table. Try {stem}.hornbeam.")
