"""`hornbeam predict`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hornbeam.cli import options
from hornbeam.cli.output import check_destination, counted, note
from hornbeam.data.kinds import Kind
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
    import numpy as np
    import pyarrow as pa

    from hornbeam.cli.reading import read_for_model, require_columns
    from hornbeam.data.files import ReadOptions, is_parquet, write_table
    from hornbeam.data.files.arrays import from_numpy
    from hornbeam.model.saving import load_model

    output = None if output == Path("-") else output
    if output:
        check_destination(output, model_path, table)
    model = load_model(model_path)
    reading = ReadOptions(encoding, separator, decimal, date_order, tuple(missing or ()))
    file, matrix = read_for_model(table, reading, model, dict.fromkeys(keep or [], Kind.CATEGORY))
    require_columns(file, keep or [], "--keep names")

    scores = model.scores(matrix)
    if model.classes is None:
        results = {"prediction": from_numpy(model.prediction(scores))}
    else:
        # Text is the only way to tell CSV how to spell a class. Parquet keeps its type.
        names = np.array([str(label) for label in model.classes.tolist()], dtype=object)
        labels = from_numpy(model.classes if is_parquet(output) else names)
        results = {"prediction": labels.take(from_numpy(model.likeliest(scores).astype(int)))}
        for name, column in zip(names, model.probabilities(scores).T, strict=True):
            results[f"probability_{name}"] = from_numpy(column)
    if clashing := [name for name in keep or [] if name in results]:
        raise InputError(f"--keep {clashing[0]} would clash with an output column. Rename it.")
    columns = {name: file.spelled(name) for name in keep or []} | results

    n_escaped = write_table(pa.Table.from_arrays(list(columns.values()), list(columns)), output)
    if n_escaped:
        note(f"Put an apostrophe before {counted(n_escaped, 'cell')} that could run as a formula.")
