"""The plots that belong to one family of models."""

from functools import partial
from typing import Any

from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted, figure
from hornbeam.errors import InputError
from hornbeam.model.model import Model
from hornbeam.plot import training
from hornbeam.plot.bars import MOST_BARS
from hornbeam.plot.trees import tree
from hornbeam.plot.weights import draw_coefficients, is_linear, largest_terms
from hornbeam.report.page import Chart, Listing, Section
from hornbeam.report.words import named, percent

_DEPTH = 3
_STEPS = {Kind.NUMBER: (1, "per unit"), Kind.DATE: (24 * 60 * 60, "per day")}


def workings_section(estimator: Any, place: int | None) -> Section:
    """`place` is the class that the rest of the report is about, if there is one."""
    makers = _tree, _learning_curve, _variance_floor, _expert_load
    charts = [chart for make in makers if (chart := make(estimator))]
    parts = [*_coefficients(estimator.model_, place), *charts]
    return Section("Inside the model", "This is the saved model, as it was trained.", parts)


def _tree(estimator: Any) -> Chart | None:
    if not hasattr(estimator, "get_n_leaves"):
        return None
    reading = (
        "Start at “All rows”, and follow the rule that a row meets. Each box has its prediction "
        "in bold, and its training rows."
    )
    if (depth := estimator.get_depth()) > _DEPTH:
        rules = counted(estimator.get_n_leaves(), "rule")
        reading += f" Those with “…” go on: the whole tree has {depth:,} levels and {rules}."
    draw = partial(tree, estimator, max_depth=_DEPTH)
    return Chart("The tree", reading, partial(draw, narrow=True), draw_wide=draw)


def _coefficients(model: Model[Any], place: int | None) -> list[Chart | Listing]:
    if not is_linear(model):
        return []
    terms, rows = largest_terms(model, place, MOST_BARS), []
    for term in terms:
        factor, step = _STEPS.get(term.kind, (1, "if so"))
        name = named(term.name) + f" → {named(term.output)}" * bool(term.output)
        rows.append([name, figure(term.coefficient * factor, 3), step])
    score = "prediction" if model.classes is None else "log-odds"
    score = "class's score" if model.classes is not None and model.n_outputs > 1 else score
    reading = (
        f"The change in the {score} when a column rises by its standard deviation and the others "
        "stay fixed. Columns that repeat each other can take large, opposite values."
    )
    return [
        Chart("Coefficients", reading, partial(draw_coefficients, terms, model, place)),
        Listing(
            "In the table's units",
            f"The same coefficients, as changes in the {score}. Compare a level with the others "
            "of its column.",
            ["Column", "Change", ""],
            rows,
        ),
    ]


def _learning_curve(estimator: Any) -> Chart | None:
    curves = training.curves_of(estimator)
    if max(map(len, curves.values()), default=0) < 2:
        return None
    reading = "The loss on the training rows. A curve that ends flat has little left to learn."
    if hasattr(estimator, "estimator_errors_"):
        reading = (
            "Each tree errs on some of the rows, as they are weighted for it. While the trees "
            "beat chance, the bound on their vote's training error keeps falling."
        )
    elif len(curves) > 1:
        reading = (
            "Training stops about where the held-out loss stops falling. The gap between the "
            "curves is what the model has memorised, and will not carry over to new rows."
        )
    return Chart("Learning curve", reading, partial(training.learning_curve, estimator))


def _variance_floor(estimator: Any) -> Chart | None:
    if not hasattr(estimator, "diagnostics"):
        return None
    try:
        found = estimator.diagnostics()
    except InputError:  # its trees left no rows out
        return None
    floor, removable = max(found.variance_floor, 0), found.removable_variance
    reading = (
        "Averaging removes only the error that trees do not share, and these trees' errors "
        f"correlate at {found.correlation:z.2f}. Endless trees would have a loss "
        f"{percent(removable / (floor + removable or 1))} below that of these {found.n_trees:,}."
    )
    reading += " The dotted part is by formula." * (len(found.loss_curve) < found.n_trees)
    return Chart("Variance floor", reading, partial(training.draw_variance_floor, found))


def _expert_load(estimator: Any) -> Chart | None:
    if not hasattr(estimator, "expert_load_"):
        return None
    reading = (
        "How the router shares the rows among the experts. One with almost none is wasted: fewer "
        "experts, or a larger load_balance, would do."
    )
    return Chart("Expert load", reading, partial(training.expert_load, estimator))
