"""What `fit`, `evaluate` and `compare` print."""

import math
from dataclasses import asdict
from typing import Any

from hornbeam.cli.asking import Task
from hornbeam.cli.output import note, print_table
from hornbeam.data.phrases import counted, decimals_for, rounded, with_margin
from hornbeam.validation.findings import Comparison, Estimate, Finding, Scorecard, Subject
from hornbeam.validation.scores import TITLES, share_between
from hornbeam.validation.verdict import (
    doubts,
    has_skill,
    lesser_scores,
    standings,
    verdict,
    verdict_among,
)

_MOST_CLASSES = 10
_MOST_COLUMNS = 5


def _share(share: Estimate) -> str:
    return rounded(share.value, 3) + f" ± {share.margin:.3f}" * (share.margin == share.margin)


def facts_of(subject: Subject) -> dict[str, Any]:
    return {
        "task": Task.REGRESS if subject.classes is None else Task.CLASSIFY,
        "target": subject.target,
        "classes": None if subject.classes is None else subject.classes.tolist(),
        "rows": subject.table.n_rows,
        "method": subject.method,
        **asdict(subject.audit),
    }


def print_task(subject: Subject, reason: str, kinds: str = "") -> None:
    task = f"regress {subject.target!r}"
    if subject.classes is not None:
        task = f"classify {subject.target!r} into {len(subject.classes):,} classes"
    print(f"Task: {task} ({reason}).")
    rows, columns = counted(subject.table.n_rows, "row"), counted(subject.table.n_columns, "column")
    print(f"Data: {rows}, {columns}{f' ({kinds})' if kinds else ''}.")


def verdict_on(finding: Finding) -> str:
    if not finding.scores:
        return "There are too few rows to hold any out, so the model has no score."
    return " ".join([verdict(finding.scores), *doubts(finding.subject.audit)])


def note_quantile(finding: Finding) -> None:
    if finding.predictions and getattr(finding.model, "loss", None) == "quantile":
        share = share_between(finding.predictions, -math.inf, finding.predictions.predicted)
        note(
            "The scores judge a prediction of the mean, and so are hard on a quantile. "
            f"{share.value:.1%} of the held-out targets are at or below the prediction."
        )


def print_finding(finding: Finding) -> None:
    if scores := finding.scores:
        rows = [["", "model", "constant guess"]]
        for name, value in scores.model.items():
            decimals = decimals_for(value, scores.margins[name])
            own = with_margin(value, scores.margins[name])
            rows.append([TITLES[name], own, rounded(scores.constant[name], decimals)])
        print_table(rows)
        if scores.is_imbalanced:
            _print_classes(scores)
    print(f"\n{verdict_on(finding)}")
    leading = [each for each in finding.importances if each.rise.is_positive][:_MOST_COLUMNS]
    if scores and has_skill(scores) and leading and len(finding.importances) > 1:
        print(f"\nWhat matters most (the rise in {TITLES[scores.loss]} if it is shuffled):")
        print_table([[e.column, with_margin(e.rise.value, e.rise.margin)] for e in leading])


def _print_classes(scores: Scorecard) -> None:
    rarest = sorted((each for each in scores.classes if each.rows), key=lambda each: each.rows)
    which = "each" if len(rarest) <= _MOST_CLASSES else f"the {_MOST_CLASSES} rarest"
    print(f"\nThe classes are imbalanced, so accuracy says little. For {which}:")
    rows = [
        [str(each.label), f"{each.rows:,}", *map(_share, (each.precision, each.recall, each.auc))]
        for each in rarest[:_MOST_CLASSES]
    ]
    print_table([["", "rows", "precision", "recall", "AUC"], *rows])


def print_comparison(comparison: Comparison) -> None:
    subject, best = comparison.subject, comparison.entries[0].scores
    print(f"\nScores on {counted(best.rows, 'held-out row')} ({subject.method}):")
    decimals = decimals_for(best.model[best.loss], best.margins[best.loss])
    guesses = (rounded(best.constant[name], 3) for name in lesser_scores(best))
    constant = ["constant guess", rounded(best.constant[best.loss], decimals), "", *guesses]
    print_table([*standings(comparison), constant])
    for family, reason in comparison.refusals.items():
        print(f"  {family} has no score. {reason}")
    print(f"\n{verdict_among(comparison)}")
