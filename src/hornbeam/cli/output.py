"""Results go to standard output, and notes to standard error."""

import sys
from pathlib import Path

from hornbeam.errors import InputError

_SCORE_NAMES = {"rmse": "RMSE", "mae": "MAE", "log_loss": "log loss", "accuracy": "accuracy"}


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_scores(model: dict[str, float], constant: dict[str, float]) -> None:
    print(f"  {'':10}{'model':>12}{'constant guess':>17}")
    for name in model:
        print(f"  {_SCORE_NAMES[name]:10}{model[name]:12.5g}{constant[name]:17.5g}")


def check_destination(output: Path, *inputs: str | Path) -> None:
    """Fail before the work, not after it."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give -o the name of a file.")
    if not output.parent.is_dir():
        raise InputError(f"{output} cannot be written: there is no folder {output.parent}.")
    if output.is_file() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is one of the inputs. Give -o another name.")
