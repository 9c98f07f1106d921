"""Findings in plain words, which the terminal and the report both show."""

import math

from hornbeam.data.phrases import duration, file_size, joined, rounded, with_margin
from hornbeam.data.spelling import listed
from hornbeam.validation.findings import Audit, Comparison, Scorecard
from hornbeam.validation.scores import TITLES


def has_skill(scores: Scorecard) -> bool:
    """Whether the model clearly knows something, if only which rows are the likelier."""
    ranks_well = bool(scores.classes) and scores.model["auc"] - scores.margins["auc"] > 0.5
    return scores.gain.is_positive or ranks_well


def verdict(scores: Scorecard) -> str:
    gain, loss = scores.gain, TITLES[scores.loss]
    if math.isnan(gain.margin):
        return "These rows are too few, or too alike, to say whether the model beats guessing."
    if gain.is_positive:
        size = f"{_percent(gain.value)} (± {_percent(gain.margin)})"
        return f"The model beats a constant guess: its {loss} is {size} lower."
    if has_skill(scores):
        return (
            "The model ranks rows better than chance, "
            "but its probabilities are not clearly better than a constant guess."
        )
    if gain.value < -gain.margin:
        return f"The model is worse than a constant guess: its {loss} is {-gain.value:.0%} higher."
    return "The model is not clearly better than a constant guess."


def doubts(audit: Audit) -> list[str]:
    """What a reader must hear beside any score."""
    if not audit.leaks:
        return []
    names = listed(flag.column for flag in audit.leaks)
    return [f"Do not trust the score until you have ruled out a leak through {names}."]


def verdict_among(comparison: Comparison) -> str:
    best, *others = comparison.entries
    tied = [each.family for each in others if not each.behind.is_positive]
    if not any(each.scores.gain.is_positive for each in comparison.entries):
        sentence = "No model is clearly better than a constant guess."
    elif tied:
        sentence = f"The best is {best.family}, but it is not clearly ahead of {joined(tied)}."
    elif others:
        sentence = f"The best is {best.family}, by more than chance explains."
    else:
        sentence = verdict(best.scores)
    return " ".join([sentence, *doubts(comparison.subject.audit)])


def standings(comparison: Comparison) -> list[list[str]]:
    """A header and a row for each model: its name, loss and gap, other scores, time and size."""
    loss = comparison.entries[0].scores.loss
    others = lesser_scores(comparison.entries[0].scores)
    rows = [["", TITLES[loss], "behind the best", *map(TITLES.__getitem__, others), "fit", "size"]]
    for place, entry in enumerate(comparison.entries):
        scores, behind = entry.scores, entry.behind
        rows.append(
            [
                entry.family,
                with_margin(scores.model[loss], scores.margins[loss]),
                with_margin(behind.value, behind.margin) if place else "",
                *(rounded(scores.model[name], 3) for name in others),
                duration(entry.seconds),
                file_size(entry.n_bytes),
            ]
        )
    return rows


def lesser_scores(scores: Scorecard) -> list[str]:
    """Those that a comparison shows beside the loss. In each, higher is better."""
    return [name for name in scores.model if name not in (scores.loss, "mae")]


def _percent(share: float) -> str:
    """With a decimal where a whole number would read as nothing, or as everything."""
    return f"{share:.0%}" if 0.02 < share < 0.98 else f"{share:.1%}"
