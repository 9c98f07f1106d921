"""`hornbeam fit`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import asking, distributed, families, options, reporting, startup
from hornbeam.cli.families import Family
from hornbeam.cli.output import print_json
from hornbeam.cli.paths import MODEL_SUFFIX, check_model_path, check_report, stem_of
from hornbeam.data.phrases import by_kind, counted

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions


@options.reads_table
def fit(
    table: options.TablePath,
    target: asking.Target,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="MODEL", help="Default: TABLE's name, as .hornbeam."),
    ] = None,
    model: Annotated[Family, Option(help="The kind of model.")] = Family.BOOSTING,
    task: asking.GivenTask = None,
    weight: options.Weight = None,
    categorical: options.Categorical = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    group: asking.Group = None,
    time: asking.Time = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A parameter of the model. Repeatable."),
    ] = None,
    report: options.ReportPath = None,
    as_json: options.AsJson = False,
    scheduler: options.Scheduler = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model on held-out rows, then fit it on all rows and save it."""
    source = table if scheduler is None else distributed.home_of(table)
    name = "model" if table == "-" else stem_of(source)
    output = output or Path(name + MODEL_SUFFIX)
    check_model_path(output, table, "-o", name)
    check_report(report, [table], [output])
    parameters = families.parse_settings(settings or [])
    is_implied = task is None and bool(parameters) and families.is_only_for_numbers(parameters)
    task = asking.Task.REGRESS if is_implied else task
    lists = categorical or [], ignore or [], use or []
    request = asking.Request(target, task, weight, group, time, *lists)

    startup.import_sklearn()
    from hornbeam.cli import fitting, summary
    from hornbeam.estimator.judging import judge

    if scheduler is None:
        job = fitting.read_job(table, reading, request)
        estimator = families.new_estimator(model, job, parameters)
        with fitting.working_on(job, len(job.problem.plan.splits) + 1) as show:
            finding = judge(estimator, job.problem, show)
    else:
        distributed.check_request(report, model)
        job, finding = distributed.fit_on_cluster(
            scheduler, table, reading, request, model, parameters, output
        )
    families.note_strays_for([model], job)
    fitted, subject = finding.model, finding.subject
    fields = fitted.model_.schema.fields
    fitting.note_numbers_read_as_text(fitted.model_.schema, fitted.categorical_features or [])
    summary.note_quantile(finding)
    fitted.model_ = replace(fitted.model_, blanks=job.file.blanks, conventions=job.file.conventions)
    fitted.save(output)
    if report:
        reporting.write_finding(finding, report)

    parts, count = families.size_of(model, fitted)
    if as_json:
        print_json(
            summary.facts_of(subject)
            | {"columns": {field.name: field.kind for field in fields}, "family": model}
            | {parts: count, "held_out": finding.scores, "importances": finding.importances}
            | {"verdict": summary.verdict_on(finding), "model": str(output)}
        )
        return
    reason = "--set implies it" if is_implied else job.reason
    summary.print_task(subject, reason, by_kind(field.kind for field in fields))
    if finding.scores:
        print(f"\nScore on {counted(finding.scores.rows, 'held-out row')} ({subject.method}):")
    summary.print_finding(finding)
    size = counted(count, parts.removesuffix("s"))
    print(f"\nSaved {output}: {model}, {size}, fitted on every row.")
    if report:
        print(f"Wrote {report}.")
