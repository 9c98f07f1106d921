"""Split delimited text into columns of text, losing no row and keeping track of lines."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hornbeam.data.files.arrays import arrow_reader, to_numpy
from hornbeam.data.files.blocks import Block, Lines, in_parallel
from hornbeam.data.files.heading import Heading
from hornbeam.data.files.layout import BLANKS, Layout, records
from hornbeam.data.files.quotes import end_of_rows, has_padded_quote, quotes_are_paired
from hornbeam.data.files.records import Record, as_spelled
from hornbeam.data.files.text import Piece, pieces, unclosed_quote
from hornbeam.data.files.totals.ends import FOOT_ROWS, may_be_footnote
from hornbeam.errors import InputError

_MOST_UNNAMED = 100  # columns after the last that has a name


def delimited_blocks(
    name: str,
    text: Iterator[bytes],
    layout: Layout,
    heading: Heading,
    misfits: dict[int, InputError],
) -> Iterator[Block]:
    """The rows below the heading, but for empty lines.

    A line that may be a footnote with the wrong number of cells becomes a row of one cell, and
    `misfits` gets the error to raise if it turns out to be none.
    """
    n_names = len(heading.names)
    n_headed = len(heading.header.cells) if heading.header else layout.width
    n_columns = max(n_names, min(n_headed, layout.width, n_names + _MOST_UNNAMED))
    parser = _Parser(
        name, layout.separator, n_names, n_columns, max(layout.width, n_columns), misfits
    )
    cut = partial(end_of_rows, separator=layout.separator)
    if layout.separator == BLANKS:
        text = (chunk.replace(b"\t", b" ") for chunk in text)
    return in_parallel(parser.parse, pieces(name, text, cut, heading.first_line))


@dataclass(frozen=True)
class _Parser:
    name: str
    separator: str
    n_names: int  # a row has at least this many cells
    n_columns: int  # and any past this many are empty
    width: int  # cells in a usual row
    misfits: dict[int, InputError]  # by line

    def parse(self, piece: Piece) -> Block:
        if self.separator == BLANKS and b'"' not in piece.text:
            rows = (b" ".join(line.split()) for line in piece.text.split(b"\n"))
            piece = piece._replace(text=b"\n".join(rows))
        regular = self._regular(piece)
        return self._irregular(piece) if regular is None else regular

    def _regular(self, piece: Piece) -> Block | None:
        """None unless pyarrow can be trusted with the text."""
        text, is_quoted = piece.text, b'"' in piece.text
        if is_quoted and (self.separator == BLANKS or has_padded_quote(text, self.separator)):
            return None
        try:
            cells = self._arrow_parse(text, self.width)
        except pa.ArrowInvalid:
            return None
        if self.width > self.n_columns:
            if any(each.null_count < len(cells) for each in cells.columns[self.n_columns :]):
                return None
            cells = cells.select(range(self.n_columns))
        if len(cells) == piece.n_lines:
            return Block.of(cells, piece.line)

        lines = piece.line + _filled_lines(text)
        if len(cells) == len(lines):
            return Block(cells, lines, lines)
        if not quotes_are_paired(text, self.separator):
            return None
        spans = 1 + sum(to_numpy(pc.count_substring_regex(each, "\n+")) for each in cells.columns)
        ends = np.cumsum(spans)
        return Block(cells, lines[ends - spans], lines[ends - 1])

    def _irregular(self, piece: Piece) -> Block:
        """Go row by row: mend what is harmless, and name the line of what is not."""
        source, mended = piece.text.split(b"\n"), io.StringIO()
        writer = csv.writer(mended, delimiter=self.separator, lineterminator="\n")
        places, misfits = [], list[InputError]()
        for row in records(piece.text, self.separator, piece.line):
            spelled = source[row.line - piece.line : row.last_line - piece.line + 1]
            if len(spelled) > 1 and not quotes_are_paired(b"\n".join(spelled), self.separator):
                raise unclosed_quote(self.name, row.line)
            if len(row.cells) != self.n_columns:
                if not row.extent:
                    continue
                if row.extent > self.n_columns or len(row.cells) < self.n_names:
                    misfits.append(error := self._ragged(row))
                    is_words = may_be_footnote(as_spelled(row, spelled[0], self.separator))
                    if not is_words or len(misfits) > FOOT_ROWS or self.n_columns == 1:
                        raise misfits[0]
                    self.misfits[row.line] = error
                    row = replace(row, cells=[f"{self.separator} ".join(row.filled)])
            elif not spelled[0].strip():
                continue
            writer.writerow(row.cells[: self.n_columns] + [""] * (self.n_columns - len(row.cells)))
            places.append((row.line, row.last_line))
        lines, last_lines = np.array(places, np.int64).reshape(-1, 2).T
        cells = self._arrow_parse(mended.getvalue().encode(), self.n_columns)
        return Block(cells, lines, last_lines)

    def _ragged(self, row: Record) -> InputError:
        return InputError(
            f"{self.name}, line {row.line} has {len(row.cells)} cell(s), but the table has "
            f"{self.n_names} columns: {row}\nMend or delete the line, and quote any cell "
            f"that holds {self.separator!r}; or give the right --separator."
        )

    def _arrow_parse(self, text: bytes, width: int) -> pa.Table:
        names = list(map(str, range(width)))
        # The line break keeps pyarrow from refusing no text, and from taking a first cell's U+FEFF.
        return pyarrow.csv.read_csv(
            arrow_reader(b"\n", text),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=len(text) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )


def _filled_lines(text: bytes) -> Lines:
    """Which lines are not empty, counted from 0."""
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) > 1)
