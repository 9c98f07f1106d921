"""The files that a verb is given, checked before the work, so that no slip destroys one."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hornbeam.errors import InputError

MODEL_SUFFIX = ".hornbeam"
_TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".xlsx"
_UNWRITTEN_SUFFIXES = ".gz", ".json", ".jsonl", ".tsv", ".xls", ".xlsx", ".zip"


def stem_of(table: str | Path) -> str:
    return Path(Path(table).name.removesuffix(".gz")).stem or "model"


def check_order(model_path: Path, table: str) -> None:
    if Path(table).suffix == MODEL_SUFFIX != model_path.suffix:
        raise InputError(f"The model comes first, and then the table: {table} {model_path}.")


def check_destination(output: Path, *inputs: str | Path, option: str = "-o") -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give {option} the name of a file.")
    if not output.parent.is_dir():
        raise InputError(f"{output} cannot be written: there is no folder {output.parent}.")
    if any(_is_read_from(output, source) for source in inputs):
        raise InputError(f"{output} is one of the inputs. Give {option} another name.")


def _is_read_from(output: Path, source: str | Path) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        return output.is_file() and os.path.samestat(output.stat(), status)
    return False


def check_model_path(output: Path, table: str, option: str, stem: str = "model") -> None:
    check_destination(output, table, option=option)
    if output.suffix.lower() in _TABLE_SUFFIXES or output == Path("-"):
        raise InputError(f"{option} names the model to save, not a table. Try {stem}.hornbeam.")


def checked_rows_path(output: Path | None, *inputs: str | Path, cure: str) -> Path | None:
    """None stands for standard output. `cure` is for a path that names a model."""
    if output is None or output == Path("-"):
        return None
    check_destination(output, *inputs)
    if output.suffix == MODEL_SUFFIX:
        raise InputError(f"-o names the table to write. {cure}")
    if output.suffix.lower() in _UNWRITTEN_SUFFIXES:
        raise InputError(f"{output} cannot be written: the output is .csv or .parquet.")
    return output


def check_report(
    report: Path | None, inputs: Sequence[str | Path], outputs: Sequence[Path | None] = ()
) -> None:
    if report is None:
        return
    check_destination(report, *inputs, option="--report")
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report names an HTML file, such as report.html; got {report}.")
    if any(output and output.resolve() == report.resolve() for output in outputs):
        raise InputError(f"{report} is named for two outputs. Give --report another name.")
