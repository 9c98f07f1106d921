"""`hornbeam predict`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import distributed, options
from hornbeam.cli.paths import check_order, checked_rows_path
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
    scheduler: options.Scheduler = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write a prediction, a cluster or coordinates for each row of a table, in order."""
    from hornbeam.cli.matching import open_for_model
    from hornbeam.cli.results import Applier, write_blocks
    from hornbeam.cli.saved import open_model
    from hornbeam.data.files import is_parquet

    check_order(model_path, table)
    output = checked_rows_path(output, model_path, table, cure="Try predictions.csv.")
    keep = keep or []
    applier = Applier(open_model(model_path), is_parquet(output), interval, explain)
    if scheduler is not None:
        distributed.predict_on_cluster(scheduler, table, reading, applier, keep, output)
        return
    also = dict.fromkeys(keep, Kind.CATEGORY)
    with open_for_model(table, reading, applier.reader, also) as source:
        write_blocks(applier.over(source, keep), output)
