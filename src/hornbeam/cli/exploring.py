"""What `hornbeam cluster` and `hornbeam embed` share: choosing columns, fitting and reporting."""

import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hornbeam.cli.output import note, note_left_out, print_json, warnings_as_notes
from hornbeam.cli.paths import check_model_path, check_report, checked_rows_path
from hornbeam.cli.reading import blaming, read_and_note, refuse_rows, require_columns
from hornbeam.cli.results import Results, cluster_column, with_kept, write_blocks
from hornbeam.cli.strays import note_strays
from hornbeam.data.columns import Column, Numbers, read_column
from hornbeam.data.files import ReadOptions, TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
from hornbeam.data.spelling import listed
from hornbeam.data.table import Table, as_table
from hornbeam.errors import InputError
from hornbeam.validation.findings import Flag
from hornbeam.validation.identifiers import why_an_id

if TYPE_CHECKING:
    from hornbeam.report.explored import Explored


@dataclass(frozen=True)
class Request:
    table: str
    reading: ReadOptions
    output: Path | None
    model_path: Path | None
    report: Path | None
    keep: list[str]
    ignore: list[str]
    use: list[str]
    categorical: list[str]
    standardize: bool
    as_json: bool

    def checked(self) -> "Request":
        cure = f"For the model, use --save {self.output}."
        output = checked_rows_path(self.output, self.table, cure=cure)
        if self.model_path:
            check_model_path(self.model_path, self.table, "--save")
            if output and output.resolve() == self.model_path.resolve():
                raise InputError(f"-o and --save both name {output}.")
        check_report(self.report, [self.table], [output, self.model_path])
        return replace(self, output=output)


class Exploration:
    def __init__(self, request: Request) -> None:
        self.request = request = request.checked()
        kinds = dict.fromkeys([*request.categorical, *request.ignore], Kind.CATEGORY)
        self.file: TableFile = self._read(kinds)
        for option in "keep", "ignore", "use", "categorical":
            require_columns(self.file, getattr(request, option), f"--{option} names")
        self.ids: list[Flag] = []
        self.X = self._chosen_columns()
        self.n_rows = self.X.n_rows

    def _read(self, kinds: dict[str, Kind]) -> TableFile:
        return read_and_note(self.request.table, self.request.reading, kinds)

    def _chosen_columns(self) -> Table:
        file, request = self.file, self.request
        offered = file.table.drop_columns(list(set(request.ignore)))
        table, chosen = as_table(offered), []
        for index, name in enumerate(table.names or ()):
            with blaming(file):
                column = table.column(index)
            if name not in request.use + request.categorical and (
                reason := why_an_id(name, column)
            ):
                note_left_out(name, reason)
                self.ids.append(Flag(name, reason))
                continue
            if isinstance(column, Numbers) and name not in request.categorical:
                refuse_rows(file, name, abs(column.values) == float("inf"), "is infinite")
            chosen.append(name)
        if not chosen:
            raise InputError(f"{file.name} has no column left to go by.")
        note_strays(file, chosen)
        return as_table(offered.select(chosen))

    def fit(self, estimator: Any) -> Any:
        declared = [name for name in self.request.categorical if name in (self.X.names or ())]
        estimator.set_params(
            standardize=self.request.standardize, categorical_features=declared or None
        )
        with warnings_as_notes(), blaming(self.file):
            self._learn(estimator)
        model = estimator.model_
        encoding = replace(
            model.encoding, blanks=self.file.blanks, conventions=self.file.conventions
        )
        estimator.model_ = replace(model, encoding=encoding)
        if gaps := [
            each.name
            for each in model.schema.fields
            if each.has_missing and each.kind is not Kind.CATEGORY
        ]:
            note(f"Filled the gaps in {listed(gaps)} with the column's mean.")
        return estimator

    def _learn(self, estimator: Any) -> None:
        estimator.fit(self.X)

    def write_clusters(self, estimator: Any) -> tuple[Results, list[int]]:
        """The results, and the size of each cluster."""
        self.write(estimator, results := cluster_column(estimator.labels_))
        return results, np.bincount(estimator.labels_, minlength=estimator.n_clusters_).tolist()

    def write(self, estimator: Any, results: Results) -> None:
        request = self.request
        if request.output or not request.as_json:
            write_blocks([with_kept(self.file, request.keep, results)], request.output)
        if request.model_path:
            estimator.save(request.model_path)

    def explored(self, estimator: Any) -> "Explored":
        """What a report draws on. A kept column can colour a map, unless it is an id."""
        from hornbeam.report.explored import Explored

        kept: dict[str, Column] = {}
        for name in self.request.keep:
            with suppress(InputError):  # a column that is only copied may hold lists
                column = read_column(self.file.table[name], name)
                kept |= {} if why_an_id(name, column) else {name: column}
        return Explored(self.file.name, self.X, estimator, self.ids, kept)

    def tell(
        self, estimator: Any, results: Results, summary: dict[str, Any], lines: list[str]
    ) -> None:
        """The rows have standard output if they have no file, and the summary then makes way."""
        request, fields = self.request, estimator.model_.schema.fields
        if request.as_json:
            facts = {"rows": self.n_rows, "columns": {field.name: field.kind for field in fields}}
            facts |= {"left_out": [each.column for each in self.ids]}
            facts |= {"standardized": request.standardize, **summary}
            if not request.output:
                facts["results"] = {name: each.to_pylist() for name, each in results.items()}
            print_json(facts)
            return
        scaling = (
            "Numbers are standardised, so all count alike (--no-standardize keeps their units)."
            if request.standardize
            else "Numbers are in their own units, so the largest count most."
        )
        lines = [
            f"Data: {counted(self.n_rows, 'row')}, {counted(len(fields), 'column')}.",
            scaling,
            *lines,
        ]
        written = request.output, request.model_path, request.report
        lines += [f"Wrote {path}." for path in written if path]
        print("\n".join(lines), file=sys.stdout if request.output else sys.stderr)
