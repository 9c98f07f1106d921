"""The columns that a model gives for each row of a table, and writing them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.cli.matching import ModelInput
from hornbeam.cli.output import note
from hornbeam.cli.reading import blaming, require_columns
from hornbeam.cli.saved import has_target
from hornbeam.data.files import TableFile, writing
from hornbeam.data.files.arrays import from_numpy
from hornbeam.data.matrix import Matrix
from hornbeam.data.phrases import counted
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.model.model import Model

Results = dict[str, pa.Array]

_BLOCK_CELLS = 1 << 22
_FEW_OUTPUTS = 64


@dataclass(frozen=True)
class Applier:
    """From a block of encoded rows to the output's columns, for a saved model of any family."""

    model: Any
    keeps_types: bool  # of the classes, as Parquet can
    coverage: float | None = None
    explains: bool = False

    def __post_init__(self) -> None:
        if self.explains and not has_target(self.model):
            raise InputError("--explain is for a model that predicts a target.")
        if self.coverage is None:
            return
        if not 0 < self.coverage < 1:
            raise InputError(f"--interval is a share of rows, such as 0.9; got {self.coverage:g}.")
        if not has_target(self.model) or self.model.classes is not None or self.model.n_outputs > 1:
            raise InputError("--interval is for a model that predicts one number.")
        if self.model.intervals is None:
            raise InputError(
                "This model has not been tried on unseen rows, so it has no intervals.\n"
                "Fit it with hornbeam fit, or call calibrate(X, y) before save."
            )

    @property
    def most_rows(self) -> int:
        """In a block, so that a model of many classes stays within memory."""
        return _BLOCK_CELLS // max(_FEW_OUTPUTS, getattr(self.model, "n_outputs", 1))

    @property
    def reader(self) -> Any:
        """The part of the model that knows how to read a file."""
        return self.model if has_target(self.model) else self.model.encoding

    def over(self, source: ModelInput, keep: list[str]) -> Iterator[pa.Table]:
        """The output for each block of a file."""

        def output(file: TableFile, matrix: Matrix) -> pa.Table:
            with blaming(file):
                results = self(matrix)
            return with_kept(file, keep, results)

        require_columns(source.table, keep, "--keep names")
        return starmap(output, source.blocks(self.most_rows))

    def __call__(self, matrix: Matrix) -> Results:
        model = self.model
        if hasattr(model, "centres"):
            return cluster_column(model.labels(matrix, None))
        if not has_target(model):
            return component_columns(model.transform(matrix, None))
        scores = model.scores(matrix)
        if model.classes is not None:
            results = _class_columns(model, scores, self.keeps_types)
        elif (predicted := model.prediction(scores)).ndim > 1:
            results = _numbered("prediction", predicted)
        else:
            results = {"prediction": from_numpy(predicted)}
            if self.coverage:
                lower, upper = model.intervals.settled().around(predicted, matrix, self.coverage).T
                results |= {"lower": from_numpy(lower), "upper": from_numpy(upper)}
        if self.explains:
            from hornbeam.explain.reasons import reason_columns

            reasons = reason_columns(model, matrix)
            results |= {name: from_numpy(texts) for name, texts in reasons.items()}
        return results


def _class_columns(model: "Model", scores: NDArray[np.float64], keeps_types: bool) -> Results:
    assert model.classes is not None
    # Text is the only way to tell CSV how to spell a class. Parquet keeps its type.
    names = np.array([str(label) for label in model.classes.tolist()], dtype=object)
    labels = from_numpy(
        model.classes if keeps_types and model.classes.dtype.kind in "biuf" else names
    )
    results = {"prediction": labels.take(from_numpy(model.likeliest(scores).astype(int)))}
    for name, column in zip(names, model.probabilities(scores).T, strict=True):
        results[f"probability_{name}"] = from_numpy(column)
    return results


def cluster_column(labels: NDArray[np.int32]) -> Results:
    return {"cluster": from_numpy(labels)}


def component_columns(points: NDArray[Any]) -> Results:
    return _numbered("component", points)


def _numbered(stem: str, values: NDArray[Any]) -> Results:
    return {f"{stem}_{number}": from_numpy(each) for number, each in enumerate(values.T, 1)}


def with_kept(file: TableFile, keep: list[str], results: Results) -> pa.Table:
    """The `keep` columns, as the file has them, and then the results."""
    if clashing := [name for name in keep if name in results]:
        raise InputError(f"--keep {clashing[0]} would clash with an output column. Rename it.")
    columns = {name: file.spelled(name) for name in keep} | results
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def write_blocks(blocks: Iterable[pa.Table], output: Path | None) -> None:
    with writing(output) as writer:
        for block in blocks:
            writer.write(block)
    if n_cells := writer.n_escaped:
        note(f"Put an apostrophe before {counted(n_cells, 'cell')} that could run as a formula.")
