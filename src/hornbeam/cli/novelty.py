"""What new rows have that the training rows did not, counted over all the blocks of a file."""

from collections import Counter

import numpy as np

from hornbeam.cli.output import note, note_some
from hornbeam.data.drift import DriftWatch
from hornbeam.data.files import TableFile
from hornbeam.data.matrix import UNSEEN, Matrix
from hornbeam.data.phrases import counted
from hornbeam.data.profile import Profile
from hornbeam.data.schema import Schema


class Novelty:
    def __init__(self, schema: Schema, profile: Profile | None, names: list[str]) -> None:
        """`names` are what the file calls the schema's columns."""
        self._schema, self._names = schema, names
        self._watch = profile and DriftWatch(schema, profile)
        self._n_unseen, self._n_missing = Counter[int](), Counter[int]()
        self._examples: dict[int, str] = {}

    def add(self, file: TableFile, matrix: Matrix) -> None:
        for index, field in enumerate(self._schema.fields):
            values = matrix.column(index)
            if field.levels and len(unseen := np.flatnonzero(values == UNSEEN)):
                cell = file.table[self._names[index]][int(unseen[0])].as_py()
                self._examples.setdefault(index, f"{cell!r:.40} on {file.place(unseen[0])}")
                self._n_unseen[index] += len(unseen)
            if not field.has_missing and (n_missing := np.count_nonzero(np.isnan(values))):
                self._n_missing[index] += int(n_missing)
        if self._watch:
            self._watch.add(matrix)

    def name_file(self, name: str) -> None:
        """Where it is one of several."""
        self._examples = {index: f"{text} of {name}" for index, text in self._examples.items()}

    def absorb(self, later: "Novelty") -> "Novelty":
        """Count the rows of another file too."""
        self._n_unseen += later._n_unseen
        self._n_missing += later._n_missing
        self._examples = later._examples | self._examples
        if self._watch and later._watch:
            self._watch.absorb(later._watch)
        return self

    def show(self) -> None:
        note_some(
            f"{self._names[index]!r} has a level that training never saw in "
            f"{counted(n_rows, 'row')}, such as {self._examples[index]}."
            for index, n_rows in sorted(self._n_unseen.items())
        )
        note_some(
            f"{self._names[index]!r} is missing in {counted(n_rows, 'row')}, "
            "as it never was in training."
            for index, n_rows in sorted(self._n_missing.items())
        )
        if drifts := self._watch and self._watch.drifts():
            note(f"{counted(len(drifts), 'column')} drifted far from training:")
            note_some(
                f"{each.column!r} is {each.region} in {each.share:.0%} of the rows, "
                f"against {each.share_in_training:.0%} in training."
                for each in drifts
            )
