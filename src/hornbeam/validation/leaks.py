"""Columns that give the target away. An honest column can be strong, but is not this strong."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.validation.findings import Flag, Floats, Rows
from hornbeam.validation.ranked import Ranked, Target, correlation, middle_ranks, ranks_of

# The share of the target's variance that one column may leave unexplained, and be a leak.
NUMBERS_LEFT = 0.015
CLASSES_LEFT = 0.08
RECODING_LEFT = 0.6  # a little noise in every class is much of a rare class's variance,
RECODING_AGREES = 0.93  # so a recoding is known by how much of each class it gets right
MOSTLY = 0.9
_FEWEST_ROWS = 20
_FEWEST_IN_CLASS = 5
_FEW_LEVELS = 30
_COMMON = 0.05  # a number in this share of the rows, such as 0, is a level of its own
_MOST_ADDENDS = 200


def find_leaks(columns: list[Ranked], target: Target) -> list[Flag]:
    """The rows must come in random order, and without copies."""
    reasons = ((each.name, _why_a_leak(each, target)) for each in columns)
    leaks = [Flag(name, reason) for name, reason in reasons if reason]
    return leaks if leaks or target.is_class else _addends(columns, target.values)


def _why_a_leak(column: Ranked, target: Target) -> str | None:
    if len(target.values) < _FEWEST_ROWS or not np.ptp(target.values) or len(column.counts) < 2:
        return None
    reason = (_why_classes_leak if target.is_class else _why_numbers_leak)(column, target.values)
    filled = np.flatnonzero(np.isfinite(column.values))
    if not reason and len(target.values) / 10 <= len(filled) < len(target.values):
        reason = _why_a_leak(column.take(filled), target.take(filled))
        return reason and f"{reason}, wherever it has a value"
    return reason


def _neighbours(column: Ranked, n_levels: int) -> tuple[Rows, Rows]:
    """Pairs of rows that are alike in the column. If it sets the target, they agree in that too.

    Rows that share one of many numbers may be one customer's, so they pair with the next number.
    """
    order = np.argsort(column.ranks, kind="stable")
    ranks, places = column.ranks[order], np.arange(len(order))
    fewest = 2 if len(column.counts) <= n_levels else _COMMON * len(order)
    is_level = column.counts[ranks] >= (fewest if column.is_ordered else 0)
    partners = np.where(is_level, places + 1, column.counts.cumsum()[ranks])
    is_paired = np.append(ranks, -1)[partners] == np.where(is_level, ranks, ranks + 1)
    return order[is_paired], order[partners[is_paired]]


def _why_classes_leak(column: Ranked, targets: Floats) -> str | None:
    classes = ranks_of(targets)
    sizes = np.bincount(classes)
    is_judged = sizes >= _FEWEST_IN_CLASS
    first, second = _neighbours(column, max(_FEW_LEVELS, 2 * len(sizes)))
    if is_judged.sum() < 2 or len(first) < len(classes) / 2:
        return None
    is_wrong = classes[first] != classes[second]
    by_chance = 1 - sizes / len(classes)
    if len(column.counts) <= len(sizes) + 1:  # perhaps with a level for the gaps
        agreement = _agreement(column.ranks, classes)
        left = is_wrong.mean() / np.average(by_chance, weights=sizes)
        if agreement.min() == 1:
            return "it is the target under other names"
        if agreement[is_judged].mean() >= RECODING_AGREES and left <= RECODING_LEFT:
            return f"it matches the target in {np.average(agreement, weights=sizes):.0%} of rows"
    # Each class counts alike, or any column would do for a table that is nearly all one class.
    n_wrong = np.bincount(classes[first], is_wrong, len(sizes))
    n_wrong -= column.is_ordered & (n_wrong > 0)  # the step from one class's range to the next
    n_tried = np.bincount(classes[first], minlength=len(sizes))
    left_by_class = (n_wrong + 0.5) / (n_tried + 0.5) / by_chance
    if left_by_class[is_judged].mean() <= CLASSES_LEFT:
        return "it alone tells the class of nearly every row"
    return None


def _agreement(levels: Rows, classes: Rows) -> Floats:
    """The share of each class that is in its own level: its commonest, if no other claims it."""
    n_levels, sizes = levels.max() + 1, np.bincount(classes)
    pairs, counts = np.unique(classes * n_levels + levels, return_counts=True)
    shares, taken = np.zeros(len(sizes)), set()
    for index in np.argsort(-counts, kind="stable").tolist():
        place, level = divmod(int(pairs[index]), int(n_levels))
        if not shares[place] and level not in taken:
            shares[place] = counts[index] / sizes[place]
            taken.add(level)
    return shares


def _why_numbers_leak(column: Ranked, targets: Floats) -> str | None:
    is_complete = column.is_ordered and np.isfinite(column.values).all()
    if is_complete and (reason := _why_alike(column.values.astype(np.float64), targets)):
        return reason
    if column.is_ordered and len(column.counts) > _FEW_LEVELS:
        return None
    if _is_banded(column.ranks, targets):
        return "it is the target, cut into bands or under other names"
    first, second = _neighbours(column, _FEW_LEVELS)
    tamed = _without_tails(targets)
    if len(first) >= len(targets) / 2 and np.ptp(tamed):
        left = np.mean((tamed[first] - tamed[second]) ** 2) / (2 * tamed.var())
        return "it alone sets the target almost exactly" if left <= NUMBERS_LEFT else None
    return None


def _why_alike(values: Floats, targets: Floats) -> str | None:
    is_telling = targets != np.median(targets)  # two columns that are mostly 0 agree by nature
    if is_telling.sum() < _FEWEST_IN_CLASS:
        return None
    is_equal = np.isclose(values, targets, rtol=0, atol=1e-6 * np.ptp(_without_tails(targets)))
    if is_equal.all():
        return "it is a copy of the target"
    if min(is_equal.mean(), is_equal[is_telling].mean()) >= MOSTLY:
        return "it equals the target in most rows"
    strength = max(
        abs(correlation(view(values), view(targets))) for view in (_without_tails, middle_ranks)
    )
    if strength > 1 - 1e-9:
        return "it is the target on another scale"
    if strength**2 >= 1 - NUMBERS_LEFT:
        return f"it follows the target almost exactly (correlation {min(strength, 0.9999):.4f})"
    return None


def _without_tails(values: Floats) -> Floats:
    """A few huge rows can make any two columns look alike."""
    return np.clip(values, *np.quantile(values, [0.02, 0.98]))


def _is_banded(levels: Rows, targets: Floats) -> bool:
    """Whether each level holds one stretch of the target, and the stretches touch."""
    order = np.argsort(targets, kind="stable")
    steps, is_edge = np.diff(targets[order]), np.diff(levels[order]) != 0
    n_outside_largest = len(levels) - np.bincount(levels).max()
    if is_edge.sum() != levels.max() or n_outside_largest < max(_FEWEST_IN_CLASS, 2 * levels.max()):
        return False
    is_recoded = not steps[~is_edge].any()
    return bool(is_recoded or np.median(steps[is_edge]) <= steps[~is_edge].max())


def _addends(columns: list[Ranked], targets: Floats) -> list[Flag]:
    """Two columns whose sum or difference is the target."""
    usable = [each for each in columns if each.is_ordered and np.isfinite(each.values).all()]
    usable = sorted(usable, key=lambda each: -len(each.counts))[:_MOST_ADDENDS]
    if len(usable) < 2 or len(targets) < _FEWEST_ROWS or not np.ptp(_without_tails(targets)):
        return []
    parts: NDArray[np.float64] = np.array([each.values for each in usable], np.float64)
    tolerance = 1e-6 * np.ptp(_without_tails(targets))
    glance = np.argsort(targets)[np.linspace(0, len(targets) - 1, 8).astype(np.intp)]
    for sign, word in (1, "plus"), (-1, "less"):
        misses = abs(parts[:, None, glance] + sign * parts[None, :, glance] - targets[glance])
        for first, second in np.argwhere(misses.max(axis=2) <= tolerance):
            if (abs(parts[first] + sign * parts[second] - targets) <= tolerance).all():
                names = usable[first].name, usable[second].name
                reason = f"the target is {names[0]!r} {word} {names[1]!r}"
                return [Flag(name, reason) for name in names]
    return []
