"""The columns that a model gives for each row of a table, and writing them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.cli.output import counted, note
from hornbeam.data.files import TableFile, write_table
from hornbeam.data.files.arrays import from_numpy
from hornbeam.data.matrix import Matrix
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.model.model import Model

Results = dict[str, pa.Array]


def prediction_columns(model: "Model", matrix: Matrix, keeps_types: bool) -> Results:
    scores = model.scores(matrix)
    if model.classes is None:
        return {"prediction": from_numpy(model.prediction(scores))}
    # Text is the only way to tell CSV how to spell a class. Parquet keeps its type.
    names = np.array([str(label) for label in model.classes.tolist()], dtype=object)
    labels = from_numpy(model.classes if keeps_types else names)
    results = {"prediction": labels.take(from_numpy(model.likeliest(scores).astype(int)))}
    for name, column in zip(names, model.probabilities(scores).T, strict=True):
        results[f"probability_{name}"] = from_numpy(column)
    return results


def cluster_column(labels: NDArray[np.int32]) -> Results:
    return {"cluster": from_numpy(labels)}


def component_columns(points: NDArray[Any]) -> Results:
    return {f"component_{number}": from_numpy(each) for number, each in enumerate(points.T, 1)}


def write_results(file: TableFile, keep: list[str], results: Results, output: Path | None) -> None:
    if clashing := [name for name in keep if name in results]:
        raise InputError(f"--keep {clashing[0]} would clash with an output column. Rename it.")
    columns = {name: file.spelled(name) for name in keep} | results
    n_escaped = write_table(pa.Table.from_arrays(list(columns.values()), list(columns)), output)
    if n_escaped:
        note(f"Put an apostrophe before {counted(n_escaped, 'cell')} that could run as a formula.")
