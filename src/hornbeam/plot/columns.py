"""Which columns a model relies on, and what it does with them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from hornbeam.data.kinds import Kind
from hornbeam.data.layout import MISSING_LEVEL
from hornbeam.data.phrases import figure
from hornbeam.errors import InputError
from hornbeam.estimator.inspection import partial_dependence, permutation_importance
from hornbeam.estimator.parameters import check, whole
from hornbeam.explain.dependence import Dependence
from hornbeam.plot.bars import MOST_BARS, Bar, draw_bars, spelling_for
from hornbeam.plot.canvas import FAINT, MUTED, Z_95, class_colours, graph, in_percent, legend
from hornbeam.plot.outcomes import Floats, fitted_part, place_of, supervised_model
from hornbeam.plot.text import abridged
from hornbeam.validation.findings import Estimate, Importance

MOST_LEVELS = 8  # besides the empty cell
_MOST_LINES = 4


def importance(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    top: int = MOST_BARS,
    ax: Axes | None = None,
) -> Axes:
    """The rise in the loss when each column is shuffled, with its 95% interval.

    `X` and `y` should be rows that the model did not see. Without them, the plot is of a tree
    model's `feature_importances_`, which are from training and flatter columns with many values.
    """
    model = supervised_model(estimator, "importance")
    check({"top": top}, {"top": whole(1)})
    if X is None:
        wanted = "X and y, unless the model is made of trees"
        shares = fitted_part(estimator, "feature_importances_", "importance", wanted)
        largest = np.argsort(-shares, kind="stable")[:top]
        bars = [Bar(model.schema.names[at], shares[at], f"{shares[at]:.1%}") for at in largest]
        return draw_bars(bars, "Share of the gain in training", ax)
    found = permutation_importance(estimator, X, y, sample_weight=sample_weight)
    rises = [Importance(name, Estimate(mean, Z_95 * error)) for name, mean, error in found.ranked()]
    return draw_importance(rises[:top], "RMSE" if model.classes is None else "log loss", ax)


def draw_importance(found: Sequence[Importance], loss: str, ax: Axes | None = None) -> Axes:
    bars, spell = [], spelling_for([each.rise.value for each in found])
    for each in found:
        rise, hue = each.rise, None if each.rise.is_positive else FAINT
        bars.append(
            Bar(each.column, rise.value, spell(rise.value), np.nan_to_num(rise.margin), hue)
        )
    return draw_bars(bars, f"Rise in {loss} when shuffled", ax)


def effect(
    estimator: Any,
    X: Any,
    column: str | int,
    sample_weight: Any = None,
    *,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Partial dependence: the mean prediction for `X` when one column is set to each value.

    `label` is the class: by default the second of two, or of more, those that move most.
    """
    model = supervised_model(estimator, "effect")
    if model.classes is None and model.n_outputs > 1:
        raise InputError("effect needs a model of one target.")
    place = place_of(label, model.classes)
    found = partial_dependence(estimator, X, column, sample_weight=sample_weight)
    if not value_names(found):
        raise InputError(f"X has no value of {found.name!r} that the model knows.")
    return draw_effect(found, model.target or "y", place, ax)


def effect_lines(found: Dependence, place: int | None) -> dict[int, Floats]:
    """By class, or under 0 in regression: the means, and last any with the cell empty."""
    means = found.average
    if found.missing is not None:
        means = np.concatenate([means, [found.missing]])
    if found.classes is None:
        return {0: means}
    if place is not None:
        return {place: means[:, place]}
    most = _MOST_LINES if has_order(found) else 1
    return {at: means[:, at] for at in np.argsort(-np.ptp(means, axis=0), kind="stable")[:most]}


def has_order(found: Dependence) -> bool:
    return found.kind in (Kind.NUMBER, Kind.DATE) and len(found.values) > 2


def value_names(found: Dependence) -> list[str]:
    """One for each mean in `effect_lines`."""
    if found.kind is Kind.DATE:
        names = np.datetime_as_string(found.values, "auto").tolist()
    elif found.values.dtype.kind == "f":
        digits = next((n for n in range(5, 17) if _are_told_apart(found.values, n)), 17)
        names = [figure(each, digits) for each in found.values]
    else:
        names = list(map(str, found.values.tolist()))
    return names + [MISSING_LEVEL] * (found.missing is not None)


def _are_told_apart(values: Floats, digits: int) -> bool:
    return len({figure(each, digits) for each in values}) == len(values)


def draw_effect(
    found: Dependence,
    target: str,
    place: int | None,
    ax: Axes | None = None,
    limits: tuple[float, float] | None = None,  # of the prediction, for plots to share
) -> Axes:
    lines = effect_lines(found, place)
    measure = f"Predicted {abridged(target, 11)}"
    if found.classes is not None:
        name = found.classes[next(iter(lines))]
        measure = f"Probability of {abridged(name, 9)}" if len(lines) == 1 else "Probability"
    if not has_order(found):
        return _draw_levels(found, next(iter(lines.values())), measure, ax, limits)
    ax, n_values = graph(ax, found.name, measure), len(found.values)
    areas = 4 + 45 * found.shares / max(found.shares.max(), 0.15)
    marks, names = [], []
    hues = class_colours(list(lines), 0 if found.classes is None else len(found.classes))
    for (at, means), hue in zip(lines.items(), hues, strict=True):
        marks += ax.plot(found.values, means[:n_values], color=hue, linewidth=1.8)
        ax.scatter(found.values, means[:n_values], areas, hue, linewidths=0)
        names += [] if found.classes is None or len(lines) == 1 else [found.classes[at]]
    marks = marks[: len(names)]
    if found.missing is not None and len(lines) == 1:
        marks, names = [ax.axhline(means[-1], color=MUTED, linestyle=":")], ["where it is missing"]
    if marks:
        legend(ax, marks, names)
    if found.kind is Kind.DATE:
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    if limits:
        margin = 0.05 * (limits[1] - limits[0])
        ax.set_ylim(limits[0] - margin, limits[1] + margin)
    if found.classes is not None:
        in_percent(ax.yaxis)
    return ax


def _draw_levels(
    found: Dependence,
    means: Floats,
    measure: str,
    ax: Axes | None,
    limits: tuple[float, float] | None,
) -> Axes:
    """The commonest values, each as a bar from the mean over all of them."""
    names = value_names(found)
    shares = np.append(found.shares, found.missing_share)[: len(means)]
    usual = np.average(means, weights=shares)
    shown = sorted(
        np.argsort(-shares, kind="stable")[: MOST_LEVELS + (found.missing is not None)],
        key=lambda at: -means[at],
    )
    spell = (
        spelling_for(means[shown], np.ptp(means[shown]))
        if found.classes is None
        else "{:.1%}".format
    )
    bars = [Bar(names[at], means[at] - usual, spell(means[at])) for at in shown]
    reach = (limits[1] - limits[0]) / 2 if limits else 0.0
    return draw_bars(bars, f"{measure}, by {found.name}", ax, reach)
