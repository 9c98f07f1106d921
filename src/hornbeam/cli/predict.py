"""`hornbeam predict`"""

from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import options
from hornbeam.cli.output import check_destination
from hornbeam.data.kinds import Kind

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions


@options.reads_table
def predict(
    model_path: options.ModelPath,
    table: options.TablePath,
    output: options.RowsPath = None,
    keep: options.Keep = None,
    interval: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Add bounds that hold this share of true values, such as 0.9."
        ),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add each row's top reasons.")] = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Write a prediction, a cluster or coordinates for each row of a table, in order."""
    from hornbeam.cli.matching import open_for_model
    from hornbeam.cli.reading import blaming, require_columns
    from hornbeam.cli.results import Applier, Results, write_blocks
    from hornbeam.cli.saved import has_target, open_model
    from hornbeam.data.files import TableFile, is_parquet
    from hornbeam.data.matrix import Matrix

    output, keep = None if output == Path("-") else output, keep or []
    if output:
        check_destination(output, model_path, table)
    model = open_model(model_path)
    applier = Applier(model, is_parquet(output), interval, explain)

    def applied(file: TableFile, matrix: Matrix) -> tuple[TableFile, Results]:
        with blaming(file):
            return file, applier(matrix)

    reader = model if has_target(model) else model.encoding
    with open_for_model(table, reading, reader, dict.fromkeys(keep, Kind.CATEGORY)) as source:
        require_columns(source.table, keep, "--keep names")
        write_blocks(starmap(applied, source.blocks(applier.most_rows)), keep, output)
