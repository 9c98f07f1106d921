"""The ends of a table: totals in its first or last rows, and footnotes below it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from hornbeam.data.files.blocks import Block, joined
from hornbeam.data.files.records import Record, Shape, record_at
from hornbeam.data.files.table_file import WITNESS_ROWS
from hornbeam.data.files.totals.summary import Others, Verdict, says_total, statistic_of
from hornbeam.data.files.totals.sums import Verdicts

FOOT_ROWS = 20
_SUMMED_ROWS = 5000  # at most, for a row that shows no sign of being a summary
_BARE_ROWS = 3  # of sums, means and the like with no label
_FOOTNOTE = re.compile(
    r"(?i)(sources?|notes?|quelle|fuente|completion time) ?:|©|```|\(?\d[\d,.]* (rows?|records?)\b"
    r"|(exported|generated|printed|downloaded)( on| at| by| from|:)"
)


def may_be_footnote(row: Record) -> bool:
    is_sentence = row.extent == 1 or row.is_prose
    return row.shapes[0] == Shape.WORD and (is_sentence or bool(_FOOTNOTE.match(row.filled[0])))


@dataclass(frozen=True)
class Ends:
    unit: str  # "line" or "row"
    notes: list[str]
    verdicts: Verdicts
    misfits: Collection[int]  # lines with the wrong number of cells, whose text is in the first

    def trimmed(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """The first of `blocks` has all rows, or over `WITNESS_ROWS`."""
        held, head = next(blocks), None
        for block in filter(len, blocks):
            if head is None:
                held = self._without_top(held, is_whole=False)
                head = held[:WITNESS_ROWS]
            if len(block) >= 2 * FOOT_ROWS:
                yield held
                held = block
            else:
                yield held[: -2 * FOOT_ROWS]
                held = joined([held[-2 * FOOT_ROWS :], block])
        if head is None:
            yield self._without_top(self._without_foot(held, None), is_whole=True)
        else:
            yield held[:-WITNESS_ROWS]
            yield self._without_foot(held[-WITNESS_ROWS:], head)

    def _without_top(self, rows: Block, is_whole: bool) -> Block:
        return rows[1:] if self._skips(rows.lines[0], _judge_top(rows, is_whole)) else rows

    def _without_foot(self, rows: Block, head: Block | None) -> Block:
        """`head` is the first rows of a file of which `rows` are only the last."""
        if not (foot := self._foot(rows)):
            return rows
        is_kept = np.ones(len(rows), bool)
        is_summed = np.arange(len(rows)) < len(rows) - len(foot)
        if head is None:  # the totals may be at both ends
            data = rows[: len(rows) - len(foot) + 1]
            is_summed[0] = len(foot) == 1 or _judge_top(data, True) is not Verdict.SUMMARY
        is_set_off = follows_summary = False
        last_total = max(self.verdicts.skipped, default=0)
        for at, row in enumerate(foot, len(rows) - len(foot)):
            is_set_off |= row.line > rows.last_lines[at - 1] + 1
            follows_summary |= rows.lines[at - 1] < last_total < row.line
            if self._is_footnote(row, is_set_off or follows_summary):
                self.notes.append(f"Skipped {self.unit} {row.line}, below the table: {row}")
                is_kept[at], is_set_off = False, True
                continue
            others = _others(row, rows[:at].where(is_summed[:at]), head)
            is_set_off = follows_summary = self._skips(row.line, others.judge(row, follows_summary))
            is_kept[at], is_summed[at] = not follows_summary, not follows_summary
        return rows.where(is_kept)

    def _foot(self, rows: Block) -> list[Record]:
        """The last rows that may not be data, and the one above them, which may still add up."""
        foot: list[Record] = []
        data = Others(rows.cells[: max(1, len(rows) - _BARE_ROWS)], is_whole=False)
        for at in range(len(rows) - 1, max(0, len(rows) - 1 - FOOT_ROWS), -1):
            foot.insert(0, row := record_at(rows, at))
            is_bare = len(foot) <= _BARE_ROWS and data.is_bare(row)
            if not (is_bare or self._is_footnote(row, True) or _is_labelled(row)):
                break
        return foot

    def _is_footnote(self, row: Record, is_set_off: bool) -> bool:
        if len(row.cells) < 2 or row.shapes[:1] != [Shape.WORD]:
            return False
        is_alone, is_marked = len(row.shapes) == 1, bool(_FOOTNOTE.match(row.filled[0]))
        if not is_set_off:
            return is_alone and is_marked
        return is_marked or (is_alone and (len(row.cells) > 2 or row.line in self.misfits))

    def _skips(self, line: int, verdict: Verdict) -> bool:
        if verdict is Verdict.SUMMARY:
            self.verdicts.skipped.append(line)
        elif verdict is Verdict.DOUBTFUL:
            self.verdicts.doubted.append(line)
        return verdict is Verdict.SUMMARY


def _is_labelled(row: Record) -> bool:
    return says_total(row) or statistic_of(row) is not None


def _judge_top(rows: Block, is_whole: bool) -> Verdict:
    top, below = (
        record_at(rows, 0),
        Others(rows.cells[1 : None if is_whole else WITNESS_ROWS], is_whole),
    )
    is_marked = says_total(top) or statistic_of(top) is np.nansum or below.is_bare(top)
    return below.judge(top) if is_marked else Verdict.DATA


def _others(row: Record, above: Block, head: Block | None) -> Others:
    if head is None:
        is_marked = _is_labelled(row) or Others(above.cells, True).is_bare(row)
        if is_marked or len(above) <= _SUMMED_ROWS:
            return Others(above.cells, is_whole=True)
        head, above = above[:WITNESS_ROWS], above[-WITNESS_ROWS:]
    above = above.where(above.lines > head.lines[-1])
    head = head.where(head.lines < row.line)
    return Others(joined([head, above]).cells, is_whole=False)
