"""`hornbeam embed`"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hornbeam.cli import options, startup
from hornbeam.data.phrases import counted
from hornbeam.errors import InputError

if TYPE_CHECKING:
    from hornbeam.data.files import ReadOptions

_SHOWN_COMPONENTS, _SHOWN_WEIGHTS = 10, 4


class Method(StrEnum):
    PCA = "pca"
    EIGENMAP = "eigenmap"


@options.reads_table
def embed(
    table: options.TablePath,
    method: Annotated[
        Method, Option(help="Straight axes, or ones that follow curves.")
    ] = Method.PCA,
    dims: Annotated[int, Option(min=1, metavar="N", help="Coordinates for each row.")] = 2,
    neighbors: Annotated[int, Option(min=1, metavar="N", help="Of each row, in an eigenmap.")] = 15,
    output: options.RowsPath = None,
    save: options.SavePath = None,
    keep: options.Keep = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    categorical: options.Categorical = None,
    standardize: options.Standardize = True,
    as_json: options.AsJson = False,
    report: options.ReportPath = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Give each row a few coordinates, so that similar rows lie close together."""
    startup.import_sklearn()
    import hornbeam
    from hornbeam.cli.exploring import Exploration, Request
    from hornbeam.cli.results import component_columns

    columns = keep or [], ignore or [], use or [], categorical or []
    job = Exploration(Request(table, reading, output, save, report, *columns, standardize, as_json))
    try:
        fitted = job.fit(
            hornbeam.PCA(dims)
            if method is Method.PCA
            else hornbeam.SpectralEmbedding(dims, n_neighbors=neighbors)
        )
    except InputError as error:
        raise InputError(str(error).replace("n_components=", "--dims ")) from None
    points = fitted.transform(job.X) if method is Method.PCA else fitted.embedding_
    summary, lines = _about_pca(fitted) if method is Method.PCA else _about_eigenmap(fitted)
    results = component_columns(points)
    job.write(fitted, results)
    if report:
        from hornbeam.report.embedding import embedding_page
        from hornbeam.report.html import write_page

        write_page(embedding_page(job.explored(fitted), points), report)
    job.tell(fitted, results, {"method": method, **summary}, lines)


def _about_pca(fitted: Any) -> tuple[dict[str, Any], list[str]]:
    shares, names = fitted.explained_variance_ratio_.tolist(), fitted.encoded_names_
    lines = [f"PCA: {sum(shares):.1%} of the variance in {counted(len(shares), 'component')}."]
    shown = zip(shares[:_SHOWN_COMPONENTS], fitted.components_, strict=False)
    for number, (share, weights) in enumerate(shown, 1):
        largest = (-abs(weights)).argsort()[:_SHOWN_WEIGHTS]
        terms = ", ".join(f"{weights[place]:+.2f} {names[place]}" for place in largest)
        lines.append(f"  component_{number} ({share:.1%}): {terms}")
    loadings = {name: weights.tolist() for name, weights in fitted.loadings_.items()}
    return {"explained_variance_ratio": shares, "loadings": loadings}, lines


def _about_eigenmap(fitted: Any) -> tuple[dict[str, Any], list[str]]:
    n_pieces, count = int(fitted.pieces_.max()) + 1, fitted.n_neighbors_
    summary = {"neighbors": count, "sigma": fitted.sigma_, "pieces": n_pieces}
    summary["eigenvalues"] = fitted.eigenvalues_.tolist()
    graph = counted(count, "neighbour"), f"sigma {fitted.sigma_:.3g}", counted(n_pieces, "piece")
    return summary, [f"Eigenmap: {', '.join(graph)}."]
