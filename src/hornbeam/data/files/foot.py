"""The last rows of a table, which may be footnotes or totals."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam.data.files.arrays import texts, trimmed
from hornbeam.data.files.blocks import Block, joined
from hornbeam.data.files.numbers import read_numbers
from hornbeam.data.files.records import Record, Shape
from hornbeam.data.files.stored import as_text

FOOT_ROWS = 20
_TOTAL = re.compile(
    r"((grand )?(totals?|totale|sum|summe|gesamt)|合计|总计|合計|итого):?", re.IGNORECASE
)


def without_foot(
    held: Block, blocks: Iterator[Block], head: pa.Table, unit: str, notes: list[str]
) -> Iterator[Block]:
    """`held` and then `blocks`. `head` is the first rows, and `unit` is "line" or "row"."""
    for block in filter(len, blocks):
        if len(block) >= FOOT_ROWS:
            yield held
            held = block
        else:
            yield held[:-FOOT_ROWS]
            held = joined([held[-FOOT_ROWS:], block])

    n_footnotes = _n_footnotes(held[-FOOT_ROWS:])
    stop = len(held) - n_footnotes
    for footnote in (_record(held, row) for row in range(stop, len(held))):
        notes.append(f"Skipped {unit} {footnote.line}, below the table: {footnote}")
    last = _record(held, stop - 1)
    if any(map(_TOTAL.fullmatch, last.filled)):
        if _adds_up(last, head[: max(0, len(head) - n_footnotes - 1)]):
            notes.append(f"Skipped {unit} {last.line}, which is a row of totals.")
            stop -= 1
        else:
            notes.append(f"{unit.title()} {last.line} is read as data. If it is totals, delete it.")
    yield held[:stop]


def _record(block: Block, row: int) -> Record:
    cells = [as_text(column[row : row + 1])[0].as_py() or "" for column in block.cells.columns]
    return Record(block.lines[row], block.last_lines[row], cells)


def _n_footnotes(foot: Block) -> int:
    """Rows with words in their first cell alone, set off from the table by an empty row."""
    n_rows = 0
    if foot.cells.num_columns > 2 and (gaps := foot.lines[1:] > foot.last_lines[:-1] + 1).any():
        for row in range(len(foot) - 1, 0, -1):
            if _record(foot, row).shapes != [Shape.WORD]:
                break
            n_rows = len(foot) - row if gaps[row - 1] else n_rows
    return n_rows


def _adds_up(total: Record, above: pa.Table) -> bool:
    """Whether a row has only a label and figures, one as large as the sum of the cells above."""
    if total.shapes.count(Shape.WORD) > 1 or len(above) < 2:
        return False
    for place in (place for place, shape in enumerate(total.shapes) if shape == Shape.NUMBER):
        cells = pa.chunked_array([*as_text(above[place]).chunks, texts(total.filled[place])])
        for reading in read_numbers(pc.utf8_lower(trimmed(cells))).values():
            *parts, whole = reading.cast(pa.float64()).to_pylist()
            parts = [part for part in parts if part]
            if whole and len(parts) > 1 and whole >= max(0.99 * sum(map(abs, parts)), *parts):
                return True
    return False
