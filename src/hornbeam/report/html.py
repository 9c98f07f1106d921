"""A page as one HTML file, which has no script and asks for no other file."""

import itertools
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hornbeam import __version__
from hornbeam.plot.text import printable, shortened
from hornbeam.report.page import Chart, Page
from hornbeam.report.svg import as_svg
from hornbeam.runtime.atomic_file import replacing

_LONGEST_TEXT = 900  # a sentence may quote a name that nobody has shortened
_OPTION = re.compile(r"(?<!\S)(--[a-z-]{3,16}\b|-k\b)")


def _as_text(value: object) -> object:
    """Applied to all that the template prints, before it is escaped."""
    return value if isinstance(value, Markup) else printable(shortened(value, _LONGEST_TEXT))


def _prose(text: str) -> Markup:
    """With each option of the command line kept from breaking at its dashes."""
    pieces = enumerate(_OPTION.split(str(_as_text(text))))
    return Markup().join(
        Markup("<span class=option>%s</span>") % each if at % 2 else each for at, each in pieces
    )


def render(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("hornbeam.report"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = itertools.count()
    environment.filters["prose"] = _prose
    environment.tests["chart"] = lambda part: isinstance(part, Chart)
    environment.globals["svg"] = lambda draw, title: as_svg(
        draw, f"plot {next(numbers)}", printable(title)
    )
    return environment.get_template("page.html").render(
        page=page, source=Path(page.source).name, version=__version__
    )


def write_page(page: Page, path: Path) -> None:
    content = render(page).encode()
    with replacing(path) as stream:
        stream.write(content)
