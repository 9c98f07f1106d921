"""`--report`. Its libraries take a second to import, so that waits until one is written."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli.output import check_destination
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.validation.findings import Comparison, Finding

ReportPath = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write the result as a page with plots.")
]


def check_report(
    report: Path | None, inputs: Sequence[str | Path], outputs: Sequence[Path | None] = ()
) -> None:
    """Fail before the work, and let no slip of the hand put a page over a table or a model."""
    if report is None:
        return
    check_destination(report, *inputs, option="--report")
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report names an HTML file, such as report.html; got {report}.")
    if any(output and output.resolve() == report.resolve() for output in outputs):
        raise InputError(f"{report} is named for two outputs. Give --report another name.")


def write_finding(finding: "Finding", path: Path) -> None:
    from hornbeam.report.finding import finding_page
    from hornbeam.report.html import write_page

    write_page(finding_page(finding), path)


def write_evaluation(finding: "Finding", model_path: Path, path: Path) -> None:
    """`evaluate` needs neither the estimator nor importances, unless it writes a report."""
    from hornbeam.estimator.shuffling import importances_of
    from hornbeam.loading import load
    from hornbeam.validation.findings import Fold

    estimator, predictions = load(model_path), finding.predictions
    assert predictions
    as_one_fold = replace(predictions, folds=(Fold(predictions.rows, estimator),))
    importances = importances_of(finding.subject, as_one_fold)
    write_finding(replace(finding, model=estimator, importances=importances), path)


def write_comparison(comparison: "Comparison", path: Path) -> None:
    from hornbeam.report.comparison import comparison_page
    from hornbeam.report.html import write_page

    write_page(comparison_page(comparison), path)
