"""A plot as an element of a page. Its text stays text, so the reader's fonts show any script."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes

_DOTS_PER_INCH = 160  # of a cloud of dots, which alone is not drawn as vectors
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


@contextmanager
def _ignoring_fonts() -> Iterator[None]:
    """The fonts here only measure the text, so one that lacks a glyph or a weight is no matter."""
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            yield
    finally:
        log.setLevel(level)


def as_svg(draw: Callable[[], Axes], name: str, description: str) -> Markup:
    """`name` is unique in the page, and keeps this plot's ids apart from the others'."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": name, "font.family": "DejaVu Sans"}
    stream = io.BytesIO()
    with matplotlib.style.context(["default", settings]), _ignoring_fonts():
        figure: Any = draw().figure
        options = {"dpi": _DOTS_PER_INCH, "metadata": _NO_METADATA, "transparent": True}
        figure.savefig(stream, format="svg", **options)
    root = ElementTree.fromstring(stream.getvalue())
    for element in root.iter():
        # HTML knows SVG's names without their namespaces.
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: each for key, each in element.attrib.items()}
        if element.tag in ("g", "image"):  # nothing refers to these, and each plot repeats them
            element.attrib.pop("id", None)
    for definitions in root.findall("defs[style]"):  # it would apply to the whole page
        root.remove(definitions)
    size = {key: root.attrib[key] for key in ("viewBox", "width")}
    root.attrib = size | {"role": "img", "aria-label": description}
    return Markup(ElementTree.tostring(root, "unicode"))
