"""What a report says, apart from how it looks. No text here is HTML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    context: str  # what to judge it by
    margin: str = ""


@dataclass(frozen=True)
class Caution:
    title: str
    text: str
    is_grave: bool = False  # the finding should not be acted on as it stands


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str  # how to read it
    draw: Callable[[], Axes]
    draw_wide: Callable[[], Axes] | None = None  # in its place, where the window has room


@dataclass(frozen=True)
class Listing:
    title: str
    reading: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell names the row, and the rest are figures


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    parts: Sequence[Chart | Listing]


@dataclass(frozen=True)
class Page:
    verb: str
    source: str  # the table's path, of which only the last part is shown
    headline: str
    points: Sequence[str]  # sentences that back the headline
    stats: Sequence[Stat]
    cautions: Sequence[Caution]
    sections: Sequence[Section]
    method: Sequence[tuple[str, str]]  # how the result was reached, as terms and their values
