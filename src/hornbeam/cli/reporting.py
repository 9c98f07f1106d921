"""`--report`. Its libraries take a second to import, so that waits until one is written."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hornbeam.validation.findings import Comparison, Finding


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
