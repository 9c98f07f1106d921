"""`hornbeam cluster`"""

from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import distributed, options, startup
from hornbeam.data.phrases import counted
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions


@options.reads_table
def cluster(
    table: options.TablePath,
    k: Annotated[str, Option("-k", metavar="N|auto", help="The number of clusters.")] = "auto",
    output: options.RowsPath = None,
    save: options.SavePath = None,
    keep: options.Keep = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    categorical: options.Categorical = None,
    standardize: options.Standardize = True,
    as_json: options.AsJson = False,
    report: options.ReportPath = None,
    scheduler: options.Scheduler = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Group similar rows by k-means, and say what sets each group apart."""
    startup.import_sklearn()
    from hornbeam.cli.exploring import Exploration, Request
    from hornbeam.cluster.description import describe
    from hornbeam.cluster.estimator import KMeans
    from hornbeam.cluster.profile import profiles

    if k != "auto" and not (k.isdecimal() and int(k) > 0):
        raise InputError(f"-k takes a number of clusters, or auto; got {k!r}.")
    columns = keep or [], ignore or [], use or [], categorical or []
    request = Request(table, reading, output, save, report, *columns, standardize, as_json)
    with (
        nullcontext(Exploration(request))
        if scheduler is None
        else distributed.explore_on_cluster(scheduler, request)
    ) as job:
        if k != "auto" and int(k) > job.n_rows:
            raise InputError(
                f"-k {k} is more than the {counted(job.n_rows, 'row')} of {job.file.name}."
            )
        fitted = job.fit(KMeans(k if k == "auto" else int(k)))
        results, sizes = job.write_clusters(fitted)

    schema, n_clusters = fitted.model_.schema, fitted.n_clusters_
    found = profiles(schema, schema.encode(job.X), fitted.labels_, n_clusters)
    found = [replace(each, rows=sizes[each.cluster]) for each in found]  # `job.X` may be a sample
    summary = {"k": n_clusters, "inertia": fitted.inertia_, "clusters": list(map(asdict, found))}
    reason = "as asked"
    if k == "auto":
        summary["inertia_curve"] = fitted.inertia_curve_.tolist()
        reason = (
            "the sharpest elbow in the inertia"
            if n_clusters > 1
            else "the data shows no clusters; -k N divides it anyway"
        )
    lines = [f"{counted(n_clusters, 'cluster')} ({reason})."]
    for each in sorted(found, key=lambda profile: -profile.rows):
        share = each.rows / job.n_rows
        lines.append(f"Cluster {each.cluster}: {counted(each.rows, 'row')} ({share:.1%})")
        lines += [f"  {describe(trait)}" for trait in each.traits]
    if report:
        from hornbeam.report.clustering import cluster_page
        from hornbeam.report.html import write_page

        write_page(cluster_page(job.explored(fitted), found), report)
    job.tell(fitted, results, summary, lines)
