"""Rows as the solvers see them: only through sums, which add up from one shard to the next."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.design import Design, Floats
from hornbeam.data.moments import NO_WEIGHTS
from hornbeam.linear.sums.cells import TILE, Cells
from hornbeam.linear.sums.products import ADD_ALL_ROWS
from hornbeam.linear.sums.room import new_room, new_scatters, over_seats
from hornbeam.linear.sums.scatters import BATCH_ROWS, Scatters
from hornbeam.linear.sums.sweep import CLASSES, DIAGONAL, NOTHING, WHOLE, Room, Task, sweep
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.team import Team

Result = TypeVar("Result")

_SPAN_PRODUCTS = 1 << 33  # between two chances to hear Ctrl-C


class Rows(Protocol):
    """The rows of one fit, on threads or on the workers of a cluster."""

    def each(self, job: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`job(shard, *arguments)` for every shard, always in the same order."""


class Centre(NamedTuple):
    """The point that the columns are measured from."""

    origin: Floats  # of the dense columns; of all, if a sparse one lies far from 0
    has_intercept: bool


class Request(NamedTuple):
    centre: Centre
    coefs: Floats  # (dense columns + 1 + sparse columns, n_outputs); the 1 is the intercept
    is_log_loss: bool = False
    curvature: int = NOTHING
    keenness: Floats = NO_WEIGHTS
    uses_targets: bool = True


class Sums(NamedTuple):
    loss: float
    gradient: Floats
    curvature: Floats  # a diagonal shaped as the gradient, or the lower triangles of scatters


def total(rows: Rows, request: Request) -> Sums:
    parts: list[Any] = rows.each(Shard.sums, request)
    return parts[0] if len(parts) == 1 else Sums._make(map(sum, zip(*parts, strict=True)))


def count_scatters(curvature: int, n_outputs: int) -> int:
    n_pairs = max(n_outputs * (n_outputs - 1) // 2, 1)
    return {CLASSES: n_outputs, WHOLE: n_pairs}.get(curvature, 0)


def _frozen(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Read-only whether or not the user's array is, so that the kernel is compiled once."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


_NO_TABLE = np.empty((0, 0))
_NO_SINGLE, _NO_DOUBLE = _frozen(_NO_TABLE, np.float32), _frozen(_NO_TABLE, np.float64)
_EMPTY = _frozen(NO_WEIGHTS, np.float64)
_NO_STARTS, _NO_COLUMNS = _frozen(_EMPTY, np.int64), _frozen(_EMPTY, np.uint32)


class Shard:
    """Some rows, with no gaps. It is also `Rows`, of which it is the only shard."""

    def __init__(
        self,
        design: Design,
        targets: Floats,
        weights: Floats | None,
        team: Team,
        first_row: int = 0,
    ) -> None:
        """`targets` are class numbers, or a number for each row, or a column for each output."""
        self.design, self.targets, self.weights = design, targets, weights
        self.team, self.first_row = team, first_row
        self._targets = _frozen(targets.ravel(), np.float64)
        self._weights = _EMPTY if weights is None else _frozen(weights, np.float64)
        self._key: tuple[bool, bytes] | None = None  # of the centre that `_cells` has
        self._rooms: dict[tuple[int, ...], Room] = {}
        self._scatters: dict[int, Scatters] = {}
        self._thinned: dict[int, Shard] = {}

    def each(self, job: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [job(self, *arguments)]

    def take(self, rows: Any) -> "Shard":
        weights = None if self.weights is None else self.weights[rows]
        return Shard(self.design.take(rows), self.targets[rows], weights, self.team)

    def thinned(self, every: int) -> "Shard":
        if every not in self._thinned:
            self._thinned[every] = self.take(slice(None, None, every))
        return self._thinned[every]

    def sums(self, request: Request) -> Sums:
        """One pass over the rows."""
        shape, size = request.coefs.shape, request.coefs.size
        cells = self._cells_about(request.centre)
        if shape not in self._rooms:
            self._rooms[shape] = new_room(self.team.size, cells, *shape)
        if (count := count_scatters(request.curvature, shape[1])) not in self._scatters:
            self._scatters[count] = new_scatters(self.team.size, cells, shape[0], count)
        room, scatters = self._rooms[shape], self._scatters[count]
        room.loss.fill(0)
        room.gradient.fill(0)
        room.inputs[0, :size] = request.coefs.ravel()
        if request.curvature == DIAGONAL:
            room.diagonal.fill(0)
        elif request.curvature != NOTHING:
            scatters.sums.fill(0)
            room.inputs[1, : request.keenness.size] = request.keenness.ravel()

        targets = self._targets if request.uses_targets else _EMPTY
        fixed = targets, self._weights, self.first_row, request.is_log_loss, shape[1]
        width = len(cells.origin)
        per_row = width * (8 * shape[1] + width * (request.curvature > DIAGONAL))
        for span in spans(self.design.n_rows, max(_SPAN_PRODUCTS // per_row, BATCH_ROWS)):
            task = Task(*fixed, request.curvature, *span)
            sweep(self.team.board, cells, task, room, scatters)

        curvature = _EMPTY
        if request.curvature == DIAGONAL:
            curvature = over_seats(room.diagonal[:, :size]).reshape(shape)
        elif request.curvature != NOTHING:
            curvature = over_seats(scatters.sums[:, :, : shape[0], : shape[0]])
        gradient = over_seats(room.gradient[:, :size]).reshape(shape)
        return Sums(sum(room.loss[:, 0].tolist()), gradient, curvature)

    def products(self, origin: Floats, shifts: Floats, dtype: Any) -> Floats:
        """The lower triangle of AᵀWA, for A = [dense − origin, 1, targets − shifts, sparse]."""
        cells = self._new_cells(Centre(origin, True), len(shifts))
        side = self.design.n_columns + 1 + len(shifts)
        scatters = new_scatters(self.team.size, cells, side, 1, dtype)
        size = max(_SPAN_PRODUCTS // len(cells.origin) ** 2, BATCH_ROWS)
        for start, stop in spans(self.design.n_rows, size):
            rows = (start, stop - start), self._targets, shifts, self._weights
            ADD_ALL_ROWS[dtype](self.team.board, cells, *rows, scatters)
        return reduce(iadd, scatters.sums[:, 0])  # in place, as they can be large

    def _cells_about(self, centre: Centre) -> Cells:
        key = centre.has_intercept, centre.origin.tobytes()
        if key != self._key:
            self._key, self._cells = key, self._new_cells(centre)
        return self._cells

    def _new_cells(self, centre: Centre, n_targets: int = 0) -> Cells:
        dense, sparse, n_dense = self.design.dense, self.design.sparse, self.design.n_dense
        first_sparse = n_dense + 1 + n_targets
        origin = np.zeros(padded(first_sparse, TILE))
        origin[:n_dense], origin[n_dense] = centre.origin[:n_dense], -1.0 * centre.has_intercept
        tables: tuple[Any, Any] = (
            (dense, _NO_DOUBLE) if dense.itemsize == 4 else (_NO_SINGLE, dense)
        )
        if sparse is None:
            return Cells(*tables, origin, _NO_STARTS, _NO_COLUMNS, _EMPTY, first_sparse)
        if len(centre.origin) > n_dense:
            shifts = type(sparse)(centre.origin[None, n_dense:])
            sparse = sparse - shifts[np.zeros(self.design.n_rows, np.intp)]
        columns = _frozen(sparse.indices, np.int32).view(np.uint32)
        starts, entries = _frozen(sparse.indptr, np.int64), _frozen(sparse.data, np.float64)
        return Cells(*tables, origin, starts, columns, entries, first_sparse)


class Thinned:
    """One row in `every`."""

    def __init__(self, rows: Rows, every: int) -> None:
        self.rows, self.every = rows, every

    def each(self, job: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self.rows.each(_on_thinned, self.every, job, *arguments)


def _on_thinned(shard: Shard, every: int, job: Callable[..., Result], *arguments: Any) -> Result:
    return job(shard.thinned(every), *arguments)
