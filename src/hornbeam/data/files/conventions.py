"""Choose between the two readings of a cell such as 1,234 or 03/04/2026."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import (
    count,
    is_text,
)
from hornbeam.data.files.blocks import Block, Lookahead
from hornbeam.data.files.cleaning import normalised
from hornbeam.data.files.dates import read_dates
from hornbeam.data.files.numbers import read_numbers
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.table_file import Origin
from hornbeam.data.kinds import Kind
from hornbeam.data.spelling import plain_name
from hornbeam.errors import InputError

Readings = dict[str, pa.Array]  # the same cells under each of two conventions


class Notation(NamedTuple):
    read: Callable[[pa.Array], Readings]
    option: str
    question: str
    meanings: dict[str, str]  # of each convention


NOTATIONS = {
    Kind.NUMBER: Notation(
        read_numbers,
        "decimal",
        "may have a decimal mark or a thousands separator.\n"
        "Name the file's decimal mark: --decimal . or --decimal ,",
        {".": "a decimal point", ",": "a decimal comma"},
    ),
    Kind.DATE: Notation(
        read_dates,
        "date_order",
        "may have the day or the month first.\nSay which: --date-order dmy or --date-order mdy",
        {"dmy": "the day first", "mdy": "the month first"},
    ),
}


def shown_by(readings: Readings) -> set[str]:
    """The conventions that some cell needs, because it fits no other."""
    n_readable = count(pc.coalesce(*readings.values()).is_valid())
    return {
        convention
        for convention, other in zip(readings, reversed(readings.values()), strict=True)
        if count(other.is_valid()) < n_readable
    }


class Doubt(NamedTuple):
    """Cells that fit both conventions, and mean something else in each."""

    example: str
    is_dotted: bool  # all are written with dots, as 1.234 or 03.04.2026


@dataclass
class _Evidence:
    shown: set[str] = field(default_factory=set)
    doubt: Doubt | None = None
    is_complete: bool = False  # nothing more will be shown
    assumed: str | None = None  # where nothing was shown


class Conventions:
    """What the user, a column's own cells, the rest of the file, an earlier file and custom say.

    They are asked in that order. `earlier` is what `by_column` gave for a model's training file.
    Where a file is read in blocks, `coming` has those that follow the present one.
    """

    def __init__(
        self,
        origin: Origin,
        head: pa.Table,
        options: ReadOptions,
        earlier: Mapping[str, str],
        coming: Lookahead | None = None,
    ) -> None:
        self._earlier = {plain_name(name): each for name, each in earlier.items()}
        self._origin, self._head, self._options, self._coming = origin, head, options, coming
        # Where cells are split by semicolons, 1.234 is as likely to be over a thousand.
        self._with_dots = {Kind.NUMBER: None if origin.separator == ";" else ".", Kind.DATE: "dmy"}
        self._evidence: dict[tuple[str, Kind], _Evidence] = defaultdict(_Evidence)
        self._shown_by_head: dict[Kind, dict[str, set[str]]] = {}
        self._lock = Lock()

    def stated(self, kind: Kind) -> str | None:
        return getattr(self._options, NOTATIONS[kind].option)

    def minds_doubt(self, column: str, mark: str) -> bool:
        """Whether a number such as 1.234 could matter, among cells that show the decimal `mark`."""
        evidence = self._evidence[column, Kind.NUMBER]
        if stated := self.stated(Kind.NUMBER):
            return stated != mark
        return self._coming is not None and evidence.doubt is None

    def choose(self, column: str, kind: Kind, shown: set[str], doubt: Doubt | None) -> str | None:
        """The convention for more cells of a column; None while no cell has been in doubt."""
        evidence = self._evidence[column, kind]
        evidence.shown |= shown
        if doubt and (not evidence.doubt or evidence.doubt.is_dotted > doubt.is_dotted):
            evidence.doubt = doubt
        if evidence.doubt is None or self.stated(kind):
            return evidence.doubt and self.stated(kind)
        if not evidence.shown and len(elsewhere := self._shown_elsewhere(column, kind)) == 1:
            evidence.shown |= elsewhere
        if not evidence.shown and self._coming is not None and not evidence.is_complete:
            self._coming.find(lambda block: self._look(block, column, kind))
            evidence.is_complete = True
        if len(evidence.shown) == 1:
            return next(iter(evidence.shown))
        assumed = self._earlier_for(column, kind) or self._customary(kind, evidence.doubt)
        if not evidence.shown and assumed:
            evidence.assumed = assumed
            return assumed
        raise InputError(
            f"{self._origin.name}, column {column!r}: {evidence.doubt.example} "
            + NOTATIONS[kind].question
        )

    def overruled(self, column: str, kind: Kind) -> Doubt | None:
        """Cells that were read as the user said, though all others in their column disagree."""
        evidence, stated = self._evidence[column, kind], self.stated(kind)
        return (
            evidence.doubt if stated and evidence.shown and stated not in evidence.shown else None
        )

    def recalled(self, column: str, kind: Kind) -> str | None:
        """What only the earlier file decided, in words."""
        evidence = self._evidence[column, kind]
        doubt, assumed = evidence.doubt, evidence.assumed
        if doubt and assumed and assumed != self._customary(kind, doubt):
            return f"{doubt.example} is read with {NOTATIONS[kind].meanings[assumed]}"
        return None

    def by_column(self, kinds: Mapping[str, Kind]) -> dict[str, str]:
        """The convention of each column of numbers or dates: its own, or else the file's."""
        found, options = {}, self.settled()
        for column, kind in kinds.items():
            if kind in NOTATIONS:
                evidence = self._evidence[column, kind]
                is_own = len(evidence.shown) == 1 and not (evidence.doubt and self.stated(kind))
                own = next(iter(evidence.shown)) if is_own else evidence.assumed
                if convention := own or getattr(options, NOTATIONS[kind].option):
                    found[column] = convention
        return found

    def settled(self) -> ReadOptions:
        """The options, with the header and each convention on which the columns agree."""
        found: dict[str, Any] = {"header": self._origin.has_header}
        for kind, notation in NOTATIONS.items():
            columns = [each for (_, own), each in self._evidence.items() if own == kind]
            if len(shown := set().union(*(each.shown for each in columns))) == 1:
                found[notation.option] = self.stated(kind) or shown.pop()
        return replace(self._options, **found)

    def _look(self, block: Block, column: str, kind: Kind) -> set[str]:
        evidence = self._evidence[column, kind]
        if is_text(block.cells[column].type):
            evidence.shown |= shown_by(NOTATIONS[kind].read(_distinct(block.cells[column])))
        return evidence.shown

    def _customary(self, kind: Kind, doubt: Doubt) -> str | None:
        return self._with_dots[kind] if doubt.is_dotted else None

    def _earlier_for(self, column: str, kind: Kind) -> str | None:
        convention = self._earlier.get(plain_name(column))
        return convention if convention in NOTATIONS[kind].meanings else None

    def _shown_elsewhere(self, column: str, kind: Kind) -> set[str]:
        """Columns that are all spelled as in the earlier file say nothing against it."""
        shown = self._shown_in_head(kind)
        is_as_before = all(own <= {self._earlier_for(name, kind)} for name, own in shown.items())
        everywhere = set[str]().union(*shown.values())
        earlier = self._earlier_for(column, kind)
        return everywhere & {earlier} if earlier and is_as_before else everywhere

    def _shown_in_head(self, kind: Kind) -> dict[str, set[str]]:
        with self._lock:
            if kind not in self._shown_by_head:
                shown = {}
                for name, column in zip(self._head.column_names, self._head.columns, strict=True):
                    if not is_text(column.type):
                        continue
                    readings = NOTATIONS[kind].read(cells := _distinct(column))
                    if pc.coalesce(*readings.values()).null_count == cells.null_count:
                        shown[name] = shown_by(readings)
                self._shown_by_head[kind] = shown
            return self._shown_by_head[kind]


def _distinct(cells: pa.ChunkedArray) -> pa.Array:
    return normalised(pc.unique(cells.cast(pa.string())))
