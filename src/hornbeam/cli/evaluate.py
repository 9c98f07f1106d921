"""`hornbeam evaluate`"""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import options
from hornbeam.cli.output import counted, print_scores
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions


@options.reads_table
def evaluate(
    model_path: options.ModelPath,
    table: options.TablePath,
    target: Annotated[
        str | None, Option(metavar="COL", help="The true values. Default: as in training.")
    ] = None,
    weight: options.Weight = None,
    as_json: options.AsJson = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a saved model on a table that has the true values."""
    from hornbeam.cli.reading import (
        encode_column,
        read_for_model,
        read_weights,
        require_columns,
        rows_to_use,
    )
    from hornbeam.cli.saved import has_target, open_model
    from hornbeam.cli.target import known_classes
    from hornbeam.data.fields import Field
    from hornbeam.validation.scores import constant_guess, score

    model = open_model(model_path)
    if not has_target(model):
        raise InputError(f"{model_path} has no target to be scored on. Apply it with predict.")
    target = target or model.target
    if target is None:
        raise InputError(
            f"{model_path} was fitted on a target with no name. Give it with --target."
        )
    kinds = {target: Kind.NUMBER if model.classes is None else Kind.CATEGORY}
    kinds |= {weight: Kind.NUMBER} if weight else {}
    file, matrix = read_for_model(table, reading, model, kinds)
    require_columns(file, [target], "should hold the true values")
    require_columns(file, [weight], "--weight names")

    raw = model.scores(matrix)
    if model.classes is None:
        targets = encode_column(file, Field(target, Kind.NUMBER))
        predicted, n_classes = model.prediction(raw), 0
    else:
        targets = known_classes(file, target, model.classes)
        predicted, n_classes = model.probabilities(raw), len(model.classes)
    weights = read_weights(file, weight)
    rows = rows_to_use(file, target, targets, weights)
    targets, weights = targets[rows], None if weights is None else weights[rows]
    scores = score(targets, predicted[rows], constant_guess(targets, weights, n_classes), weights)

    if as_json:
        print(json.dumps({"target": target, **asdict(scores)}, indent=2))
    else:
        print(f"Score for {target!r} on {counted(scores.rows, 'row')} of {file.name}:")
        print_scores(scores.model, scores.constant)
