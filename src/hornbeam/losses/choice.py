"""From the name of a loss to its objective."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import NDArray

from hornbeam.errors import InputError
from hornbeam.losses import objectives
from hornbeam.losses.custom import Custom
from hornbeam.losses.evaluation import Floats, Rows
from hornbeam.losses.links import Link
from hornbeam.losses.objectives import Objective
from hornbeam.runtime.team import Board

NewObjective = Callable[[Rows, Board, bool], Objective]

_REGRESSION: dict[str, type[Objective]] = {
    "squared_error": objectives.SquaredError,
    "absolute_error": objectives.AbsoluteError,
    "huber": objectives.Huber,
    "quantile": objectives.Quantile,
    "poisson": objectives.Poisson,
    "gamma": objectives.Gamma,
}
REGRESSION_LOSSES = tuple(_REGRESSION)
CLASS_LOSSES = ("log_loss",)
HUBER_SHARE = 0.9


def choose_loss(
    loss: Any, quantile: float | None, classes: NDArray[Any] | None, targets: list[Floats]
) -> tuple[Link, NewObjective]:
    """The loss's link, and how to bind it to rows. Refuses `targets` outside its range."""
    built_in: Any
    if classes is not None:
        built_in = objectives.Logistic if len(classes) == 2 else objectives.Softmax
    else:
        built_in = objectives.SquaredError if callable(loss) else _REGRESSION[loss]
    if callable(loss):
        return built_in.link, partial(Custom, function=loss, link=built_in.link)

    if loss in ("poisson", "gamma"):
        least = min(each.min() for each in targets)
        if least < 0 or (least == 0 and loss == "gamma") or not targets[0].any():
            wanted = "above 0" if loss == "gamma" else "of 0 or more, and not all 0"
            raise InputError(f"loss={loss!r} needs targets {wanted}; the least is {least:g}.")
    if loss == "huber":
        return built_in.link, partial(built_in, share_squared=float(quantile or HUBER_SHARE))
    if loss == "quantile":
        if quantile is None:
            raise InputError("loss='quantile' needs the quantile to predict, such as quantile=0.9.")
        return built_in.link, partial(built_in, quantile=float(quantile))
    return built_in.link, built_in
