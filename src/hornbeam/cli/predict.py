"""`hornbeam predict`"""

from pathlib import Path
from typing import TYPE_CHECKING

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
    *,
    reading: "ReadOptions",
) -> None:
    """Write a prediction, a cluster or coordinates for each row of a table, in order."""
    from hornbeam.cli import results
    from hornbeam.cli.reading import blaming, read_for_model, require_columns
    from hornbeam.cli.saved import has_target, open_model
    from hornbeam.data.files import is_parquet

    output = None if output == Path("-") else output
    if output:
        check_destination(output, model_path, table)
    model = open_model(model_path)
    reader = model if has_target(model) else model.encoding
    file, matrix = read_for_model(table, reading, reader, dict.fromkeys(keep or [], Kind.CATEGORY))
    require_columns(file, keep or [], "--keep names")

    with blaming(file):
        if has_target(model):
            columns = results.prediction_columns(model, matrix, keeps_types=is_parquet(output))
        elif hasattr(model, "centres"):
            columns = results.cluster_column(model.labels(matrix, None))
        else:
            columns = results.component_columns(model.transform(matrix, None))
    results.write_results(file, keep or [], columns, output)
