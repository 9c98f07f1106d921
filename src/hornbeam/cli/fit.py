"""`hornbeam fit`"""

import json
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import options
from hornbeam.cli.output import check_destination, check_model_name, counted, note, print_scores
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions


class Task(StrEnum):
    CLASSIFY = "classify"
    REGRESS = "regress"


class Family(StrEnum):
    BOOSTING = "boosting"
    FOREST = "forest"
    TREE = "tree"
    ADABOOST = "adaboost"


@options.reads_table
def fit(
    table: options.TablePath,
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="MODEL", help="Default: TABLE's name, as .hornbeam."),
    ] = None,
    model: Annotated[Family, Option(help="The kind of model.")] = Family.BOOSTING,
    task: Annotated[Task | None, Option(help="Default: inferred from the target.")] = None,
    weight: options.Weight = None,
    categorical: options.Categorical = None,
    ignore: options.Ignore = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A parameter of the model. Repeatable."),
    ] = None,
    as_json: options.AsJson = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model on held-out rows, then fit it on all rows and save it."""
    from hornbeam.cli import fitting
    from hornbeam.cli.reading import require_columns
    from hornbeam.data.files import read_table

    name = "model" if table == "-" else Path(Path(table).name.removesuffix(".gz")).stem
    output = output or Path(f"{name}.hornbeam")
    check_destination(output, table)
    check_model_name(output, "-o", name)
    parameters = fitting.parse_settings(settings or [])
    is_implied = task is None and fitting.is_only_for_numbers(parameters)
    task = Task.REGRESS if is_implied else task
    categorical, ignore = categorical or [], ignore or []
    if task is None and target in categorical:
        task = Task.CLASSIFY
    if weight == target:
        raise InputError(f"--weight and --target both name {target!r}.")

    kinds = dict.fromkeys([*categorical, *ignore], Kind.CATEGORY)  # text is never an error
    kinds |= {each: Kind.NUMBER for each in (weight, task is Task.REGRESS and target) if each}
    file = read_table(table, reading, kinds=kinds)
    for text in file.notes:
        note(text)
    given = {"target": [target], "categorical": categorical, "ignore": ignore}
    given["weight"] = [weight] if weight else []
    for option, columns in given.items():
        require_columns(file, columns, f"--{option} names")

    problem = fitting.pose_problem(file, target, weight, ignore, task)
    estimator = fitting.new_estimator(model, problem, parameters)
    if declared := [each for each in categorical if each in (problem.X.names or ())]:
        estimator.categorical_features = [*(estimator.categorical_features or ()), *declared]
    fitted = fitting.fit_rows(estimator, problem)
    fitting.note_numbers_read_as_text(fitted)
    scores = fitting.score_held_out(estimator, problem)
    fitted.model_ = replace(fitted.model_, target=target, blanks=file.blanks)
    fitted.save(output)

    classes = fitted.classes_.tolist() if problem.is_classification else None
    if as_json:
        summary = {
            "task": Task.CLASSIFY if classes else Task.REGRESS,
            "target": target,
            "classes": classes,
            "rows": problem.X.n_rows,
            "columns": {field.name: field.kind for field in fitted.model_.schema.fields},
            "family": model,
            **fitting.size_of(fitted),
            "held_out": scores and asdict(scores),
            "model": str(output),
        }
        print(json.dumps(summary, indent=2))
        return
    verb = (
        f"classify {target!r} into {len(classes):,} classes" if classes else f"regress {target!r}"
    )
    print(f"Task: {verb} ({'--set implies it' if is_implied else problem.reason}).")
    print(f"Data: {counted(problem.X.n_rows, 'row')}, {fitting.describe_columns(fitted)}.")
    if scores:
        print(f"Score on {counted(scores.rows, 'held-out row')}:")
        print_scores(scores.model, scores.constant)
    ((units, count),) = fitting.size_of(fitted).items()
    size = counted(count, units.removesuffix("s"))
    size = f"{size} of {model}" if units == "rounds" else f"a {model} of {size}"
    print(f"Saved {output}: {size}, fitted on every row.")
