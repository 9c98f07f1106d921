"""What stands below the heading of a file or a sheet, less the rows that are not data."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import count, first, from_numpy, text, to_numpy, trimmed
from hornbeam.data.files.blocks import Block, Lines, first_rows
from hornbeam.data.files.heading import Heading, numbered
from hornbeam.data.files.stored import as_text
from hornbeam.data.files.table_file import WITNESS_ROWS, distinct_names
from hornbeam.data.files.totals.ends import FOOT_ROWS, Ends
from hornbeam.data.files.totals.subtotals import without_subtotals
from hornbeam.data.files.totals.sums import Verdicts
from hornbeam.errors import InputError


@dataclass
class _Tally:
    n_rows: int = 0
    first_line: int = 0

    def add(self, lines: Lines, n_rows: int) -> None:
        if n_rows:
            self.n_rows, self.first_line = self.n_rows + n_rows, self.first_line or lines[0]

    def without(self, block: Block, rows: pa.ChunkedArray | None) -> Block:
        """The block less these rows, which are counted."""
        if rows is None:
            return block
        self.add(block.lines[first(rows) :], count(rows))
        return _without(block, rows)


@dataclass(frozen=True)
class Body:
    heading: Heading
    unit: str  # "line" or "row"
    needs: Collection[str]
    notes: list[str]  # added to as the rows are read
    # By line: the error for a row with the wrong number of cells, unless it is a footnote.
    misfits: dict[int, InputError] = field(default_factory=dict)

    def blocks(self, blocks: Iterator[Block]) -> Iterator[Block]:
        self.notes.extend(self.heading.notes)
        blocks = self._without_empty_rows(blocks)
        header = self.heading.header
        if header and header.extent > 1:
            blocks = self._without_strays(blocks)
        if header and header.extent > max(1, header.n_figures):  # 0,1 could well be a row
            blocks = self._without_repeated_headers(blocks)
        if (start := first_rows(blocks, WITNESS_ROWS + FOOT_ROWS)) is None:
            return
        verdicts = Verdicts()
        blocks = without_subtotals(start, blocks, verdicts)
        blocks = Ends(self.unit, self.notes, verdicts, self.misfits).trimmed(blocks)
        yield from self._named(map(self._checked, blocks), start.cells[:WITNESS_ROWS])
        self.notes.extend(verdicts.notes(self.unit))

    def _checked(self, block: Block) -> Block:
        for line in sorted(self.misfits.copy()):  # the parser's threads are adding to it
            if line in block.lines:
                raise self.misfits[line]
        return block

    def _without_empty_rows(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """But in a table of one column, an empty line among the others is a missing cell."""
        skipped, next_line = _Tally(), self.heading.first_line
        for block in blocks:
            is_lone = block.cells.num_columns == 1
            if (empty := _all_columns(block, _is_space if is_lone else _is_blank)) is not None:
                block = _without(block, empty)
            if not len(block):
                continue
            if block.lines[-1] - next_line >= len(block):
                follows = np.append(next_line, block.last_lines[:-1] + 1)
                gaps = block.lines - follows
                if is_lone:
                    block = _with_gaps_filled(block, gaps)
                else:
                    skipped.add(follows[gaps > 0], gaps.sum())
            next_line = block.last_lines[-1] + 1
            yield block
        self._note_skipped(skipped, "empty row(s)")

    def _without_strays(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Rows whose only cells lie to the right of the table, whose last names may be empty."""
        if (start := first_rows(blocks, WITNESS_ROWS)) is None:
            return
        skipped, width = _Tally(), len(self.heading.names)
        for cells in start.cells[:WITNESS_ROWS].columns[width:]:
            if 2 * count(_is_blank(width, cells)) >= len(cells):
                break
            width += 1
        for block in chain([start], blocks):
            if block.cells.num_columns > width:
                inside = replace(block, cells=block.cells.select(range(width)))
                block = skipped.without(block, _all_columns(inside, _is_blank))
            yield block
        self._note_skipped(skipped, "row(s) with nothing under the column names")

    def _without_repeated_headers(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Files that were joined end to end have them."""
        skipped, names = _Tally(), self.heading.names

        def is_name(place: int, cells: pa.ChunkedArray) -> pa.ChunkedArray:
            if place >= len(names) or not names[place]:
                return _is_blank(place, cells)
            return pc.and_kleene(cells.is_valid(), pc.equal(as_text(cells), text(names[place])))

        for block in blocks:
            yield skipped.without(block, _all_columns(block, is_name))
        self._note_skipped(skipped, "row(s) that repeat the column names")

    def _note_skipped(self, tally: _Tally, what: str) -> None:
        if tally.n_rows:
            place = f"{self.unit} {tally.first_line}"
            self.notes.append(f"Skipped {tally.n_rows:,} {what}, the first on {place}.")

    def _named(self, blocks: Iterator[Block], head: pa.Table) -> Iterator[Block]:
        """A column with no name is left out if it starts empty, as after a trailing separator."""
        given = self.heading.names + [""] * (head.num_columns - len(self.heading.names))
        unused = {
            place
            for place, name in enumerate(given)
            if not name
            and numbered(place) not in self.needs
            and count(_is_blank(place, head[place])) == len(head)
        }
        names = distinct_names(
            {place: name for place, name in enumerate(given) if place not in unused}, self.notes
        )
        used = [place for place in range(len(given)) if place not in unused]
        for block in blocks:
            for place in sorted(unused):
                if count(filled := pc.invert(_is_blank(place, block.cells[place]))):
                    unused.remove(place)
                    self.notes.append(
                        f"Left out column {place + 1}, which has no name, and nothing above "
                        f"{self.unit} {block.lines[first(filled)]}."
                    )
            yield replace(block, cells=block.cells.select(used).rename_columns(names))


def _is_space(place: int, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_(cells.is_valid(), _is_blank(place, cells))


def _is_blank(place: int, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return (trimmed(cells) if cells.type == pa.string() else cells).is_null()


def _all_columns(
    block: Block, test: Callable[[int, pa.ChunkedArray], pa.ChunkedArray]
) -> pa.ChunkedArray | None:
    """The rows in which every cell passes `test`, or None. The first column rules out most."""
    passing = None
    for place in range(block.cells.num_columns):
        own = test(place, block.cells[place])
        if not count(passing := own if passing is None else pc.and_(passing, own)):
            return None
    return passing


def _without(block: Block, rows: pa.ChunkedArray) -> Block:
    return block.where(to_numpy(rows) == 0)


def _with_gaps_filled(block: Block, gaps: Lines) -> Block:
    """With a row of nulls for each of the `gaps` lines above a row."""
    sources = np.repeat(np.arange(len(block)), gaps + 1)
    lead = np.cumsum(gaps + 1)[sources] - 1 - np.arange(len(sources))  # lines above its source
    lines = block.lines[sources] - lead
    last_lines = np.where(lead == 0, block.last_lines[sources], lines)
    return Block(block.cells.take(from_numpy(sources, lead == 0)), lines, last_lines)
