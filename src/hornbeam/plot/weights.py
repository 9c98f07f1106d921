"""A linear model's coefficients, on a scale that makes them comparable."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError
from hornbeam.estimator.parameters import check, whole
from hornbeam.model.model import Model
from hornbeam.plot.bars import MOST_BARS, Bar, draw_bars, spelling_for
from hornbeam.plot.outcomes import place_of, supervised_model
from hornbeam.plot.text import abridged


class Term(NamedTuple):
    name: str  # of a column or a level
    kind: Kind
    output: str  # the class or target that it counts toward, if there are several
    coefficient: float  # in the user's units
    effect: float  # of one standard deviation


def is_linear(model: Model[Any]) -> bool:
    return model.members[0].family == "linear"


def coefficients(
    estimator: Any, *, label: Any = None, top: int = MOST_BARS, ax: Axes | None = None
) -> Axes:
    """The largest coefficients, each times its column's standard deviation.

    `label` is the class: by default the second of two, or of more, whichever each favours most.
    """
    model = supervised_model(estimator, "coefficients")
    if not is_linear(model):
        raise InputError(f"coefficients needs a linear model; got a {type(estimator).__name__}.")
    check({"top": top}, {"top": whole(1)})
    place = place_of(label, model.classes)
    return draw_coefficients(largest_terms(model, place, top), model, place, ax)


def largest_terms(model: Model[Any], place: int | None, top: int) -> list[Term]:
    linear = model.members[0]
    layout, coefs = linear.layout, linear.coefs
    outputs = [f"output {at}" for at in range(model.n_outputs)] if model.n_outputs > 1 else [""]
    if place is not None:
        coefs = coefs[:, [place]] if model.n_outputs > 1 else coefs * (2 * place - 1)
        outputs = [""]
    elif model.classes is not None:
        outputs = list(map(str, model.classes))
    chosen = (abs(coefs) if model.classes is None else coefs).argmax(axis=1)
    own = coefs[np.arange(len(coefs)), chosen]
    effects, names, fields = own * linear.deviations, layout.names, model.schema.fields
    return [
        Term(names[at], fields[layout.sources[at]].kind, outputs[chosen[at]], own[at], effects[at])
        for at in np.argsort(-abs(effects), kind="stable")[:top]
    ]


def draw_coefficients(
    terms: list[Term], model: Model[Any], place: int | None, ax: Axes | None = None
) -> Axes:
    spell, bars = spelling_for([each.effect for each in terms]), []
    for name, _, output, _, effect in terms:
        name = f"{abridged(name, 15)} → {abridged(output, 7)}" if output else name
        bars.append(Bar(name, effect, spell(effect)))
    score = abridged(model.target or "y", 11) if model.classes is None else "Class score"
    if model.classes is not None and place is not None:
        measure = "Score" if model.n_outputs > 1 else "Log-odds"
        score = f"{measure} of {abridged(model.classes[place], 6)}"
    return draw_bars(bars, f"{score}, per standard deviation", ax)
