"""Arguments and options that several verbs share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

TablePath = Annotated[
    str,
    Argument(metavar="TABLE", help="A CSV, xlsx, JSON Lines or Parquet file; - is standard input."),
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Weight = Annotated[str | None, Option(metavar="COL", help="A column of row weights.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS|local",
        help="Work on this Dask cluster, or start one here. TABLE may then be a folder or a glob.",
    ),
]

RowsPath = Annotated[
    Path | None,
    Option("-o", "--output", metavar="OUT", help="CSV, or .parquet. Default: standard output."),
]
SavePath = Annotated[Path | None, Option(metavar="MODEL", help="Keep the model, for predict.")]
ReportPath = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write the result as a page with plots.")
]
Keep = Annotated[
    list[str] | None, Option(metavar="COL", help="A column to copy to the output. Repeatable.")
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")
]
Use = Annotated[
    list[str] | None, Option(metavar="COL", help="A column that only looks like an id. Repeatable.")
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COL", help="A column of numbers that are codes. Repeatable.")
]
Standardize = Annotated[bool, Option(help="Divide each number by its standard deviation.")]

Encoding = Annotated[str | None, Option(metavar="NAME", help="Of the text, if it is not UTF-8.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="Between cells; rarely needed.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if it is ambiguous.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="Of dates such as 03/04/2026.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="Another word for a missing cell. Repeatable.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Of a workbook: a name or a number.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether a row names the columns; rarely needed."),
]

_READING = {
    "sheet": Sheet,
    "header": Header,
    "encoding": Encoding,
    "separator": Separator,
    "decimal": Decimal,
    "date_order": DateOrder,
    "missing": Missing,
}


def reads_table(verb: Callable[..., None]) -> Callable[..., None]:
    """Give a verb an option for each field of `ReadOptions`, in place of its `reading`."""

    @wraps(verb)
    def command(**arguments: Any) -> None:
        from hornbeam.data.files import ReadOptions

        given = {name: arguments.pop(name) for name in _READING}
        given["missing"] = tuple(given["missing"] or ())
        verb(**arguments, reading=ReadOptions(**given))

    own = [each for each in signature(verb).parameters.values() if each.name != "reading"]
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _READING.items()
    ]
    command.__annotations__ = {each.name: each.annotation for each in own + shared}
    vars(command)["__signature__"] = signature(verb).replace(parameters=own + shared)
    return command
