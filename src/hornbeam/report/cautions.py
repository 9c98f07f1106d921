"""Reasons to doubt a score."""

import numpy as np

from hornbeam.data.phrases import counted
from hornbeam.plot.outcomes import Outcomes
from hornbeam.plot.ranking import reliability
from hornbeam.report.page import Caution
from hornbeam.report.words import left_out_cautions, percent, quoted, with_reasons
from hornbeam.validation.findings import Scorecard, Subject
from hornbeam.validation.verdict import verdict

_FEW_ROWS = 100
_FEW_OF_A_CLASS = 20
_FAR_OFF = 0.1  # a probability, from how often it comes true
_SURELY = 3.5  # standard errors; ten groups of rows are tried


def cautions_about(subject: Subject, scores: Scorecard | None) -> list[Caution]:
    audit, cautions = subject.audit, []
    if audit.leaks:
        text = (
            f"{with_reasons(audit.leaks)}. A column that is only known after the outcome makes a "
            "model look far better than it will be. If this is one, run again with --ignore COL."
        )
        cautions.append(Caution("Probable leak", text, is_grave=True))
    if scores and not scores.gain.is_positive:
        text = f"{verdict(scores)} More rows, or more telling columns, might change that."
        cautions.append(Caution("No clear gain over guessing", text, is_grave=True))
    cautions += [Caution("Perhaps too good", each) for each in audit.advice]
    if scores and scores.rows < _FEW_ROWS:
        text = f"The scores rest on {counted(scores.rows, 'row')}, so mind their margins."
        cautions.append(Caution("Few rows", text))
    if scores and scores.classes and (n_new := scores.rows - sum(e.rows for e in scores.classes)):
        text = (
            f"The model has never seen the class of {counted(n_new, 'row')}, which count as wrong."
        )
        cautions.append(Caution("New classes", text))
    if scores and scores.is_imbalanced:
        cautions.append(Caution("Imbalanced classes", _imbalance(scores)))
    if audit.duplicates:
        text = f"Found {counted(audit.duplicates, 'duplicate row')}."
        if subject.method:
            text += (
                " Copies were kept on one side of every split, so they do not inflate the score."
            )
        cautions.append(Caution("Duplicate rows", text))
    if subject.n_unused_rows:
        text = f"{counted(subject.n_unused_rows, 'row')} had no target, or a weight of 0."
        cautions.append(Caution("Rows left out", text))
    return cautions + left_out_cautions(audit.left_out)


def miscalibration(seen: Outcomes, place: int | None) -> list[Caution]:
    """Of the group of rows whose probability is furthest from the truth, beyond chance."""
    said, real, n_rows = reliability(seen, place)
    chance = np.sqrt(np.maximum(said * (1 - said), real * (1 - real)).clip(0) / n_rows)
    gaps = abs(said - real) * (abs(said - real) > _SURELY * chance) * (n_rows >= _FEW_OF_A_CLASS)
    if gaps.max() < _FAR_OFF:
        return []
    worst = gaps.argmax()
    which = "its answer" if place is None else quoted(seen.classes[place])
    text = (
        f"Where the model gives {which} about {percent(said[worst])}, that comes true "
        f"{percent(real[worst])} of the time. Use them to rank rows, not as odds."
    )
    return [Caution("The probabilities are off", text)]


def _imbalance(scores: Scorecard) -> str:
    rarest = min(scores.classes, key=lambda each: (not each.rows, each.rows))
    text = (
        f"{quoted(rarest.label)} has {rarest.rows:,} of the {scores.rows:,} rows scored, and "
        f"always naming the commonest class is right for {percent(scores.constant['accuracy'])}. "
        "So judge by precision and recall, not by accuracy."
    )
    return text + " So few rows leave even those uncertain." * (rarest.rows < _FEW_OF_A_CLASS)
