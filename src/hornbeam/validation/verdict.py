"""A scorecard in one plain sentence."""

import math

from hornbeam.validation.findings import Scorecard
from hornbeam.validation.scores import TITLES


def verdict(scores: Scorecard) -> str:
    gain, loss = scores.gain, TITLES[scores.loss]
    if math.isnan(gain.margin):
        return "These rows are too few, or too alike, to say whether the model beats guessing."
    if gain.is_positive:
        size = f"{_percent(gain.value)} (± {_percent(gain.margin)})"
        return f"The model beats a constant guess: its {loss} is {size} lower."
    if scores.classes and scores.model["auc"] - scores.margins["auc"] > 0.5:
        return (
            "The model ranks rows better than chance, "
            "but its probabilities are not clearly better than a constant guess."
        )
    if gain.value < -gain.margin:
        return f"The model is worse than a constant guess: its {loss} is {-gain.value:.0%} higher."
    return "The model is not clearly better than a constant guess."


def _percent(share: float) -> str:
    """With a decimal where a whole number would read as nothing, or as everything."""
    return f"{share:.0%}" if 0.02 < share < 0.98 else f"{share:.1%}"
