"""`hornbeam predict`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hornbeam.cli import options
from hornbeam.cli.output import check_destination, counted, note
from hornbeam.errors import InputError


def predict(
    model_path: options.ModelPath,
    table: options.TablePath,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="OUT", help="CSV, or .parquet. Default: standard output."),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to copy to the output. Repeatable.")
    ] = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    missing: options.Missing = None,
) -> None:
    """Write a prediction for each row of a table, in order."""
    import pyarrow as pa

    from hornbeam.cli.reading import read_for_model, require_columns
    from hornbeam.data.files import ReadOptions, write_table
    from hornbeam.data.files.arrays import from_numpy
    from hornbeam.losses.links import probabilities
    from hornbeam.model.saving import load_model

    if output:
        check_destination(output, model_path, table)
    model = load_model(model_path)
    reading = ReadOptions(encoding, separator, decimal, date_order, tuple(missing or ()))
    file, matrix = read_for_model(table, reading, model, {})
    require_columns(file, keep or [], "--keep names")

    scores = model.scores(matrix)
    if model.classes is None:
        results = {"prediction": from_numpy(model.prediction(scores))}
    else:
        likeliest = from_numpy(model.likeliest(scores).astype(int))
        results = {"prediction": from_numpy(model.classes).take(likeliest)}
        names = from_numpy(model.classes).cast(pa.string()).to_pylist()
        for name, column in zip(names, probabilities(scores).T, strict=True):
            results[f"probability_{name}"] = from_numpy(column)
    if clashing := [name for name in keep or [] if name in results]:
        raise InputError(f"--keep {clashing[0]} would clash with an output column. Rename it.")
    columns = {name: file.spelled(name) for name in keep or []} | results

    n_escaped = write_table(pa.Table.from_arrays(list(columns.values()), list(columns)), output)
    if n_escaped:
        note(f"Put an apostrophe before {counted(n_escaped, 'cell')} that could run as a formula.")
