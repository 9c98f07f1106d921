"""The reports of `hornbeam fit` and `hornbeam evaluate`."""

import numpy as np

from hornbeam.plot.outcomes import Outcomes, place_of
from hornbeam.report.cautions import cautions_about, miscalibration
from hornbeam.report.drivers import drivers_section, reliance
from hornbeam.report.page import Page
from hornbeam.report.quality import focus_of, in_plain_words, quality_section, stats_of
from hornbeam.report.words import capitalised, quoted, size_of_table
from hornbeam.report.workings import workings_section
from hornbeam.validation.findings import Finding, Predictions, Scorecard, Subject
from hornbeam.validation.verdict import doubts, verdict

MARGINS = "Margins", "Each ± is half of a 95% interval, for the luck of which rows were scored."
# The least share of a constant guess's loss that a model must remove to be called so.
_GRADES = (0.75, "very well"), (0.4, "well"), (0.15, "in part"), (0.0, "only a little")


def headline_of(subject: Subject, scores: Scorecard | None) -> str:
    target = quoted(subject.target)
    if leaks := subject.audit.leaks:
        return f"Too good to trust: {quoted(leaks[0].column)} probably gives {target} away"
    if not scores or np.isnan(scores.gain.margin):
        return f"Too few rows to say how well {target} can be predicted"
    if not scores.gain.is_positive:
        return f"{target} is not predicted clearly better than by guessing"
    grade = next(words for least, words in _GRADES if scores.gain.value >= least)
    if subject.method:
        return f"{target} can be predicted {grade}"
    return f"The model predicts {target} {grade} in this table"


def _outcomes(subject: Subject, predictions: Predictions) -> Outcomes:
    classes = [] if subject.classes is None else subject.classes.tolist()
    targets = predictions.targets.astype(np.intp) if classes else predictions.targets
    return Outcomes(targets, predictions.predicted, predictions.weights, classes, subject.target)


def finding_page(finding: Finding) -> Page:
    subject, predictions, scores = finding.subject, finding.predictions, finding.scores
    points, stats, sections = ["No rows could be held out, so the model has no score."], [], []
    cautions, place = cautions_about(subject, scores), place_of(None, subject.classes)
    if predictions and scores:
        seen = _outcomes(subject, predictions)
        place = focus_of(seen)
        points = [*in_plain_words(seen, scores), *reliance(finding), verdict(scores)]
        points = [*doubts(subject.audit), *points]
        stats = stats_of(scores, subject.method)
        cautions += miscalibration(seen, place) if seen.classes else []
        drivers = drivers_section(finding, predictions, scores, place)
        sections = [quality_section(seen, scores, subject.method), drivers]
    scoring = "Every row of this table. It is a fair test only if the model was fitted on others."
    if subject.method:
        scoring = f"{capitalised(subject.method)}. The saved model then learned from every row."
    method = [
        ("Data", size_of_table(subject.table.n_rows, finding.model.model_.schema)),
        ("Model", " ".join(repr(finding.model).replace("(", " (", 1).split()).removesuffix(" ()")),
    ]
    return Page(
        "fit" if subject.method or not scores else "evaluate",
        subject.source,
        headline_of(subject, scores),
        points,
        stats,
        cautions,
        [*sections, workings_section(finding.model, place)],
        method + [("Scoring", scoring), MARGINS] * bool(scores),
    )
