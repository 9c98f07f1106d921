"""`hornbeam compare`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import asking, options, reporting, startup
from hornbeam.cli.families import Family, new_estimator, note_strays_for
from hornbeam.cli.output import print_json
from hornbeam.cli.paths import check_report

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions


@options.reads_table
def compare(
    table: options.TablePath,
    target: asking.Target,
    model: Annotated[
        list[Family] | None, Option(help="A kind of model to try. Repeatable. Default: all.")
    ] = None,
    task: asking.GivenTask = None,
    weight: options.Weight = None,
    categorical: options.Categorical = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    group: asking.Group = None,
    time: asking.Time = None,
    report: options.ReportPath = None,
    as_json: options.AsJson = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score every kind of model on the same held-out rows, and say which differences are real."""
    check_report(report, [table])
    lists = categorical or [], ignore or [], use or []
    request = asking.Request(target, task, weight, group, time, *lists)

    startup.import_sklearn()
    from hornbeam.cli import fitting, summary
    from hornbeam.estimator import judging
    from hornbeam.validation.verdict import verdict_among

    job = fitting.read_job(table, reading, request)
    estimators = {str(family): new_estimator(family, job, {}) for family in model or Family}
    note_strays_for(model or list(Family), job)
    with fitting.working_on(job, len(job.problem.plan.splits) * len(estimators)) as show:
        comparison = judging.compare(estimators, job.problem, show)
    if report:
        reporting.write_comparison(comparison, report)

    if as_json:
        print_json(
            summary.facts_of(comparison.subject)
            | {"models": comparison.entries, "refusals": comparison.refusals}
            | {"verdict": verdict_among(comparison)}
        )
        return
    summary.print_task(comparison.subject, job.reason)
    summary.print_comparison(comparison)
    if report:
        print(f"Wrote {report}.")
