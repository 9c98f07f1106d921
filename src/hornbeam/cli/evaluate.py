"""`hornbeam evaluate`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import asking, options, reporting
from hornbeam.cli.output import note, print_json, warn
from hornbeam.cli.paths import check_order, check_report
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import counted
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
    report: options.ReportPath = None,
    as_json: options.AsJson = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a saved model on a table that has the true values."""
    from hornbeam.cli import summary
    from hornbeam.cli.labels import read_groups
    from hornbeam.cli.matching import open_for_model
    from hornbeam.cli.reading import encode_column, read_weights, require_columns, rows_to_use
    from hornbeam.cli.saved import has_target, open_model
    from hornbeam.cli.target import known_classes
    from hornbeam.data.fields import Field
    from hornbeam.validation.evaluation import COVERAGE, coverage_of, evaluate_on
    from hornbeam.validation.findings import Subject

    check_order(model_path, table)
    check_report(report, [model_path, table])
    model = open_model(model_path)
    if not has_target(model):
        raise InputError(f"{model_path} has no target to be scored on. Apply it with predict.")
    if model.classes is None and model.n_outputs > 1:
        raise InputError(f"{model_path} predicts several numbers, and evaluate scores only one.")
    target = target or model.target
    if target is None:
        raise InputError(
            f"{model_path} was fitted on a target with no name. Give it with --target."
        )
    kinds = {group: Kind.CATEGORY} if group else {}
    kinds |= {target: Kind.NUMBER if model.classes is None else Kind.CATEGORY}
    kinds |= {weight: Kind.NUMBER} if weight else {}
    with open_for_model(table, reading, model, kinds, is_streamed=False) as source:
        file, matrix = source.read()
    require_columns(file, [target], "should hold the true values")
    require_columns(file, [weight], "--weight names")
    require_columns(file, [group], "--group names")

    if model.classes is None:
        targets = encode_column(file, Field(target, Kind.NUMBER))
    else:
        targets = known_classes(file, target, model.classes)
    weights = read_weights(file, weight)
    rows = rows_to_use(file, target, targets, weights)
    matrix = matrix.take(rows) if len(rows) < matrix.n_rows else matrix
    scores = model.scores(matrix)
    finding = evaluate_on(
        Subject(
            file.name, target, model.classes, matrix, "", n_unused_rows=len(targets) - len(rows)
        ),
        model.schema,
        model.profile,
        targets[rows],
        model.prediction(scores) if model.classes is None else model.probabilities(scores),
        None if weights is None else weights[rows],
        read_groups(file, group, rows),
    )
    audit, coverage = finding.subject.audit, None
    for text in audit.advice:
        warn(text)
    if duplicates := audit.duplicates:
        note(f"Found {counted(duplicates, 'duplicate row')}. They do not narrow the margins.")
    if model.intervals and finding.predictions:
        coverage = coverage_of(model.intervals.settled(), matrix, finding.predictions)
    if report:
        reporting.write_evaluation(finding, model_path, report)

    if as_json:
        facts = {"duplicates": duplicates, "advice": audit.advice, "interval_coverage": coverage}
        verdict = summary.verdict_on(finding)
        print_json({"target": target, **vars(finding.scores), **facts, "verdict": verdict})
        return
    print(f"Score for {target!r} on {counted(len(rows), 'row')} of {file.name}:")
    summary.print_finding(finding)
    if coverage:
        print(f"Its {COVERAGE:.0%} intervals hold {coverage.value:.1%} of these rows.")
    if report:
        print(f"Wrote {report}.")
