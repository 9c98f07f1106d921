"""The command line. A verb imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from hornbeam import __version__
from hornbeam.cli.cluster import cluster
from hornbeam.cli.compare import compare
from hornbeam.cli.embed import embed
from hornbeam.cli.evaluate import evaluate
from hornbeam.cli.fit import fit
from hornbeam.cli.predict import predict
from hornbeam.cli.warmup import warmup
from hornbeam.errors import InputError

MISTAKE = 2  # the exit status for something that the user can cure
_OBJECTS_PER_COLLECTION = 200_000  # imports make many and free none; Python's 700 costs 0.2 s

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in fit, predict, evaluate, compare, cluster, embed, warmup:
    app.command()(verb)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hornbeam {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn from a table: predict a column, group similar rows, or map them."""


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # a last collection would take a tenth of a short command
    try:
        app(prog_name="hornbeam")
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{os.fspath(error.filename or 'output')}: {error.strerror or error}."
    except MemoryError:
        problem = "out of memory. Use fewer rows or columns."
    print(f"Error: {problem}", file=sys.stderr)
    sys.exit(MISTAKE)
