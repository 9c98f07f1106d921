"""`hornbeam cluster`"""

import datetime
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hornbeam.cli import options
from hornbeam.cli.output import counted, figure
from hornbeam.data.kinds import Kind
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.cluster.profile import Trait
    from hornbeam.data.files import ReadOptions

_EPOCH = datetime.datetime(1970, 1, 1)
_DAY = 24 * 60 * 60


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
    *,
    reading: "ReadOptions",
) -> None:
    """Group similar rows by k-means, and say what sets each group apart."""
    from hornbeam.cli.exploring import Exploration, Request
    from hornbeam.cli.results import cluster_column
    from hornbeam.cluster.estimator import KMeans
    from hornbeam.cluster.profile import profiles

    if k != "auto" and not (k.isdecimal() and int(k) > 0):
        raise InputError(f"-k takes a number of clusters, or auto; got {k!r}.")
    columns = keep or [], ignore or [], use or [], categorical or []
    job = Exploration(Request(table, reading, output, save, *columns, standardize, as_json))
    if k != "auto" and int(k) > job.X.n_rows:
        raise InputError(
            f"-k {k} is more than the {counted(job.X.n_rows, 'row')} of {job.file.name}."
        )
    fitted = job.fit(KMeans(k if k == "auto" else int(k)))

    schema, n_clusters = fitted.model_.schema, fitted.n_clusters_
    found = profiles(schema, schema.encode(job.X), fitted.labels_, n_clusters)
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
        share = each.rows / job.X.n_rows
        lines.append(f"Cluster {each.cluster}: {counted(each.rows, 'row')} ({share:.1%})")
        lines += [f"  {_describe(trait)}" for trait in each.traits]
    job.finish(fitted, cluster_column(fitted.labels_), summary, lines)


def _describe(trait: "Trait") -> str:
    if trait.kind in (Kind.CATEGORY, Kind.BOOLEAN):
        level = "true" if trait.level is None else repr(trait.level)
        return f"{trait.column} is {level} in {trait.mean:.0%}, against {trait.overall:.0%} overall"
    means, step = (trait.mean, trait.overall), abs(trait.mean - trait.overall)
    if trait.kind is Kind.DATE:
        moments = (_EPOCH + datetime.timedelta(seconds=round(each)) for each in means)
        own, overall = (str(each.date() if step > 2 * _DAY else each) for each in moments)
    else:
        own, overall = (
            map(figure, means)
            if step > 1e-3 * abs(trait.overall)
            else (f"{each:,.12g}" for each in means)
        )
    return f"{trait.column} averages {own}, against {overall} overall"
