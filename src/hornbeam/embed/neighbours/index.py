"""Finding neighbours: exactly, or in a large table of many columns, all but a few in a thousand."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hornbeam.cluster.distances import Ruler
from hornbeam.data.design import Design
from hornbeam.embed.neighbours.boxes import LEAF_ROWS, Boxes, sort_into_boxes
from hornbeam.embed.neighbours.search import Found, Rows, keep_nearest, new_panel, search
from hornbeam.embed.neighbours.sketch import Sketcher
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.memory import require_memory
from hornbeam.runtime.team import Team

EXACT_ROWS = 4000  # up to so many, no neighbour is ever missed
_TRIAL_QUERIES = 256
_MISSED_PER_STAGE = 0.001
_SPAN_STEPS = 1 << 33  # between two chances to hear Ctrl-C
_BLOCK_CELLS = 1 << 22


def _sorted_rows(design: Design, sketcher: Sketcher) -> tuple[Design, Boxes, Rows]:
    sketch = sketcher.sketch(design.dense)
    order, boxes = sort_into_boxes(sketch, sketcher.stages[0].stop)
    whole_leaves = np.zeros((padded(design.n_rows, LEAF_ROWS), sketch.shape[1]), np.float32)
    np.take(sketch, order, axis=0, out=whole_leaves[: design.n_rows], mode="clip")
    whole_leaves[design.n_rows :, sketcher.ends[0] - 1] = np.inf
    design = design.take(order)
    return design, boxes, Rows(design.dense, whole_leaves, design.entries, order)


def _nothing_found(n_queries: int, count: int) -> Found:
    require_memory(100 * n_queries * count, f"{count:,} neighbours of each row")
    shape = n_queries, count
    return Found(np.full(shape, np.iinfo(np.int32).max, np.int32), np.full(shape, np.inf))


@dataclass(frozen=True)
class Index:
    """Of a table with some dense columns."""

    sketcher: Sketcher
    design: Design  # in the order of `rows`
    boxes: Boxes
    rows: Rows

    @classmethod
    def of(cls, design: Design) -> Self:
        sketcher = Sketcher.of(design.dense)
        return cls(sketcher, *_sorted_rows(design, sketcher))

    def _search(self, rows: Rows, queries: Rows, count: int, team: Team) -> Found:
        n_queries, ends = len(queries.table), self.sketcher.ends
        found = _nothing_found(n_queries, count)
        panels = [new_panel(self.boxes, ends) for _ in range(team.size)]
        size = min(_SPAN_STEPS // rows.sketch.size, n_queries // (16 * team.size))
        team.map(
            lambda span, seat: search(
                rows, self.boxes, ends, self.sketcher.unit, queries, span, panels[seat], found
            ),
            spans(n_queries, padded(size + 1, LEAF_ROWS)),
        )
        return found

    def nearest(self, design: Design, count: int, team: Team) -> Found:
        """For each row of another table, exactly; by the rows' own numbers."""
        _, _, queries = _sorted_rows(design, self.sketcher)
        found, back = self._search(self.rows, queries, count, team), np.argsort(queries.numbers)
        return Found(found.rows[back], found.squares[back])

    def among_themselves(self, count: int, team: Team) -> Found:
        """For each of `rows`, itself included; by their places in `rows`."""
        rows = self.rows._replace(numbers=np.arange(self.design.n_rows))
        if len(rows.table) > EXACT_ROWS and len(self.sketcher.ends) > 1:
            rows = self._with_forecasts(rows, count, team)
        return self._search(rows, rows, count, team)

    def _with_forecasts(self, rows: Rows, count: int, team: Team) -> Rows:
        """Sketches whose bounds count a share of the later stages in advance.

        Where the later columns are mostly noise, they add nearly ‖x‖² + ‖y‖² to every distance, and
        a true bound would dismiss nothing. Each stage takes the largest share of that sum with
        which a trial's true neighbours, but for one in a thousand, are not dismissed.
        """
        sketch, ends = rows.sketch, self.sketcher.ends
        tried = np.arange(_TRIAL_QUERIES) * self.design.n_rows // _TRIAL_QUERIES
        trial = self.design.take(tried)
        queries = Rows(trial.dense, sketch[tried], trial.entries, tried)
        found = self._search(rows, queries, count, team)
        others, room = found.rows[:, 1:], found.squares[:, -1:] / self.sketcher.unit**2
        sketch, later = sketch.copy(), sketch[:, ends[1:] - 1].sum(axis=1)
        for start, end, next_end in zip([0, *ends], ends, ends[1:], strict=False):
            steps = sketch[others, start : end - 1] - sketch[tried, None, start : end - 1]
            room = room - np.einsum("ijk,ijk->ij", steps, steps)
            shares = room / (later[others] + later[tried, None] + 1e-30)
            forecast = np.quantile(shares, _MISSED_PER_STAGE, method="lower").clip(0, 1) * later
            later = np.maximum(later - rows.sketch[:, next_end - 1], 0)
            sketch[:, end - 1] += forecast
            sketch[:, next_end - 1] -= forecast
        return rows._replace(sketch=sketch)


def nearest_by_every_distance(design: Design, queries: Design, count: int, team: Team) -> Found:
    """The plain way, for a few queries, or rows with no dense columns to go by."""
    found = _nothing_found(queries.n_rows, count)

    def measure(span: tuple[int, int], _: int) -> None:
        ruler = Ruler(queries.take(slice(*span)).to_array(), design.n_dense)
        squares = ruler.to_each(design, Team(1))
        keep_nearest(squares, span[0], np.full(squares.shape[1], np.inf), found)

    size = _BLOCK_CELLS // max(design.n_rows, design.n_columns) + 1
    team.map(measure, spans(queries.n_rows, size))
    return found


def neighbours_within(
    design: Design, count: int, team: Team
) -> tuple[NDArray[np.intp], Design, Found]:
    """An order for the rows, a copy of them in that order, and their neighbours by it.

    In the index's order near rows are near in memory, which speeds up all that follows.
    """
    if not design.n_dense:
        order = np.arange(design.n_rows)
        return order, design.take(order), nearest_by_every_distance(design, design, count, team)
    index = Index.of(design)
    return index.rows.numbers, index.design, index.among_themselves(count, team)
