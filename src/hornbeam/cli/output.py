"""Results go to standard output, and notes to standard error."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from hornbeam.errors import InputError

_SCORE_NAMES = {"rmse": "RMSE", "mae": "MAE", "log_loss": "log loss", "accuracy": "accuracy"}
_TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".xlsx"


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if 10**4 <= abs(value) < 10**12 else f"{value:.5g}"


def print_scores(model: dict[str, float], constant: dict[str, float]) -> None:
    print(f"  {'':10}{'model':>12}{'constant guess':>17}")
    for name in model:
        print(f"  {_SCORE_NAMES[name]:10}{figure(model[name]):>12}{figure(constant[name]):>17}")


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
