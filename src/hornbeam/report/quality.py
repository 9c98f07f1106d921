"""How good a model's held-out predictions are: in sentences, in figures and in plots."""

from functools import partial

import numpy as np

from hornbeam.data.phrases import decimals_for, figure, rounded
from hornbeam.plot import confusions, errors, ranking
from hornbeam.plot.outcomes import Outcomes
from hornbeam.report.page import Chart, Listing, Section, Stat
from hornbeam.report.words import capitalised, dots_are, named, percent, quoted
from hornbeam.validation.findings import Estimate, Scorecard
from hornbeam.validation.scores import TITLES

_MOST_CLASSES = 12
_SHORTLISTS = 0.01, 0.05, 0.1, 0.2, 0.5  # shares of the rows
_ROWS_TO_SHORTLIST = 10


def focus_of(seen: Outcomes) -> int | None:
    """Of two classes, the one that people look for: the rarer, unless they are about even."""
    if len(seen.classes) != 2:
        return None
    first, second = seen.class_totals()
    return 0 if 0 < first < 0.8 * second or not second else 1


def stats_of(scores: Scorecard, method: str) -> list[Stat]:
    stats = []
    for name, value in scores.model.items():
        margin, guess = scores.margins[name], scores.constant[name]
        decimals = decimals_for(value, margin)
        own, error = rounded(value, decimals), rounded(margin, decimals)
        enough = 2 if name in ("r2", "auc") else decimals_for(guess, np.nan)
        usual = rounded(guess, min(decimals, enough))
        if name == "accuracy":
            places = min(max(decimals - 3, 1), 4)
            own, error, usual = (f"{each:.{places}%}" for each in (value, margin, guess))
        if not np.isnan(value):
            error = "" if np.isnan(margin) else f"± {error}"
            stats.append(Stat(capitalised(TITLES[name]), own, f"guessing: {usual}", error))
    which = "held out from training" if method else "all in this table"
    return [*stats, Stat("Rows scored", f"{scores.rows:,}", which)]


def in_plain_words(seen: Outcomes, scores: Scorecard) -> list[str]:
    if not seen.classes:
        misses = abs(seen.targets - seen.predicted)
        most = np.quantile(misses, 0.9, weights=seen.weights, method="inverted_cdf")
        own, guess = (figure(each["mae"], 3) for each in (scores.model, scores.constant))
        return [
            f"Predictions are off by {own} on average, against {guess} for always guessing the "
            f"mean. Nine in ten are within {figure(float(most), 3)} of the truth."
        ]
    own, guess = (percent(each["accuracy"]) for each in (scores.model, scores.constant))
    points = [
        f"The model is right for {own} of rows; always naming the commonest class gets {guess}."
    ]
    known = [each for each in scores.classes if each.rows]
    if (place := focus_of(seen)) is not None and scores.classes[place].rows:
        found = scores.classes[place]
        label, recall, precision = quoted(found.label), found.recall.value, found.precision.value
        points.append(
            f"It finds {percent(recall)} of the rows that are {label}, and when it says {label} "
            f"it is right {percent(precision)} of the time."
            if precision == precision
            else f"It never rates {label} the likelier class, so go by its probabilities."
        )
    elif len(known) > 2:
        hardest = min(known, key=lambda each: each.recall.value)
        share = percent(hardest.recall.value)
        points.append(f"The hardest class is {quoted(hardest.label)}: it finds {share} of those.")
    return points


def quality_section(seen: Outcomes, scores: Scorecard, method: str) -> Section:
    lead = "Measured on the rows of this table."
    if method:
        lead = "Measured on held-out rows, each predicted by a model that had not seen it."
    parts = _of_classes(seen, scores) if seen.classes else _of_numbers(seen)
    return Section("How well it predicts", lead, parts)


def _of_numbers(seen: Outcomes) -> list[Chart | Listing]:
    misses = abs(seen.targets - seen.predicted)
    shares = [0.5, 0.8, 0.9, 0.95, 0.99, 1.0]
    sizes = np.quantile(misses, shares, weights=seen.weights, method="inverted_cdf")
    return [
        Chart(
            "True against predicted",
            f"{dots_are(len(misses))}. A perfect model would put them all on the dashed line.",
            partial(errors.draw_predicted, seen),
        ),
        Chart(
            "Residuals",
            "The mean error should keep to the dashed line. A cloud that widens means that some "
            "predictions are less sure than others.",
            partial(errors.draw_residuals, seen),
        ),
        Chart(
            "Spread of the errors",
            "Right of the dashed line the prediction was too low. A long tail is a few big misses.",
            partial(errors.draw_error_sizes, seen),
        ),
        Listing(
            "How far off",
            "These are over all rows. predict --interval 0.9 gives each new row its own range.",
            ["Share of rows", "are within"],
            [[f"{share:.0%}", figure(size, 3)] for share, size in zip(shares, sizes, strict=True)],
        ),
    ]


def _of_classes(seen: Outcomes, scores: Scorecard) -> list[Chart | Listing]:
    place, parts = focus_of(seen), list[Chart | Listing]()
    if ranking.rankable(seen, place):
        which = "Each curve is one of the commonest classes, with its AUC. " * (place is None)
        reading = (
            f"{which}Each point is a threshold on the probability. The nearer the top left corner, "
            "the better; the dashed line is guessing."
        )
        parts.append(Chart("ROC curve", reading, partial(ranking.draw_roc, seen, place)))
    reading = (
        "Dots on the dashed line mean that the probabilities can be taken at face value: 70% comes "
        "true seven times in ten. Whiskers are 95% intervals."
    )
    parts.append(Chart("Calibration", reading, partial(ranking.draw_calibration, seen, place)))
    if place is not None and ranking.rankable(seen, place):
        reading = (
            "A lower threshold finds more of the class, but more of its alarms are false. The "
            "dashed line is guessing."
        )
        draw = partial(ranking.draw_precision_recall, seen, place)
        parts += [Chart("Precision and recall", reading, draw), *_shortlists(seen, place)]
    reading = "Each row is a true class, shared out by what was predicted. The diagonal is right."
    if len(seen.classes) > confusions.MOST_CLASSES:
        reading += " The rarer classes are shown as one."
    parts.append(Chart("Confusions", reading, partial(confusions.draw_confusion, seen)))
    if place is None and scores.model["accuracy"] < 1:
        reading = (
            "Classes that are often taken for each other may lack a column to tell them apart."
        )
        parts.append(Chart("Commonest mistakes", reading, partial(confusions.draw_mistakes, seen)))
    return [*parts, _by_class(scores)]


def _shortlists(seen: Outcomes, place: int) -> list[Listing]:
    """What acting on only the likeliest rows would catch. Rows that tie go in together."""
    chances, weights, rows = seen.predicted[:, place], seen.weights, {}
    hits = weights * (seen.targets == place)
    wanted = [share for share in _SHORTLISTS if share * len(chances) >= _ROWS_TO_SHORTLIST]
    for least in -np.quantile(-chances, wanted, weights=weights, method="inverted_cdf"):
        is_in = chances >= least
        taken, found = weights[is_in].sum(), hits[is_in].sum()
        shares = taken / weights.sum(), least, found / taken, found / hits.sum()
        rows[least] = [f"{each:.1%}" for each in shares]
    reading = (
        "If you can act on only some rows, take those with the highest probability. Precision is "
        "how many of them are in the class, and recall how much of the class they hold."
    )
    header = ["Top rows", "Threshold", "Precision", "Recall"]
    title = f"Choosing a threshold for {quoted(seen.classes[place])}"
    return [Listing(title, reading, header, list(rows.values()))] if rows else []


def _share(estimate: Estimate) -> str:
    if estimate.value != estimate.value:
        return "-"
    return f"{estimate.value:.0%}" + f" ±{100 * estimate.margin:.0f}" * (estimate.margin >= 0.005)


def _by_class(scores: Scorecard) -> Listing:
    shown = [each for each in scores.classes if each.rows]
    reading = (
        "Precision is how often the model is right when it names the class, and recall how much "
        "of the class it finds."
    )
    if len(shown) > _MOST_CLASSES:
        reading += f" These are the {_MOST_CLASSES} of {len(shown):,} that it finds least."
        shown = sorted(shown, key=lambda each: each.recall.value)[:_MOST_CLASSES]
    rows = [
        [named(each.label), f"{each.rows:,}", _share(each.precision), _share(each.recall)]
        for each in shown
    ]
    return Listing("Each class", reading, ["Class", "Rows", "Precision", "Recall"], rows)
