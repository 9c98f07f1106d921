"""`hornbeam evaluate`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import asking, options
from hornbeam.cli.output import counted, print_json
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
    group: asking.Group = None,
    as_json: options.AsJson = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a saved model on a table that has the true values."""
    from hornbeam.cli import summary
    from hornbeam.cli.fitting import read_groups, tell
    from hornbeam.cli.reading import (
        encode_column,
        read_for_model,
        read_weights,
        require_columns,
        rows_to_use,
    )
    from hornbeam.cli.target import known_classes
    from hornbeam.data.fields import Field
    from hornbeam.estimator import judging
    from hornbeam.loading import load

    fitted = load(model_path)
    model = fitted.model_
    if not hasattr(model, "target"):
        raise InputError(f"{model_path} has no target to be scored on. Apply it with predict.")
    target = target or model.target
    if target is None:
        raise InputError(
            f"{model_path} was fitted on a target with no name. Give it with --target."
        )
    kinds = {group: Kind.CATEGORY} if group else {}
    kinds |= {target: Kind.NUMBER if model.classes is None else Kind.CATEGORY}
    kinds |= {weight: Kind.NUMBER} if weight else {}
    file, matrix = read_for_model(table, reading, model, kinds)
    require_columns(file, [target], "should hold the true values")
    require_columns(file, [weight], "--weight names")
    require_columns(file, [group], "--group names")

    if model.classes is None:
        targets = encode_column(file, Field(target, Kind.NUMBER))
    else:
        targets = known_classes(file, target, model.classes)
    weights = read_weights(file, weight)
    rows = rows_to_use(file, target, targets, weights)
    subject = Subject(file.name, target, model.classes, matrix.take(rows), method="")
    weights, groups = None if weights is None else weights[rows], read_groups(file, group, rows)
    finding = judging.evaluate(fitted, subject, targets[rows], weights, groups)
    tell(finding.subject.audit)

    assert finding.scores
    if as_json:
        verdict = summary.verdict_on(finding)
        print_json({"target": target, **asdict(finding.scores), "verdict": verdict})
    else:
        print(f"Score for {target!r} on {counted(len(rows), 'row')} of {file.name}:")
        summary.print_finding(finding)
