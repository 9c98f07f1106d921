"""Gathering trees into one `Trees`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.errors import InputError
from hornbeam.runtime.memory import require_memory
from hornbeam.tree.bin_sets import SET_WORDS
from hornbeam.tree.format import MAX_NODES, NODE, Trees, shift_nodes


class Pile:
    """An array that is added to. Room is set aside ahead, which costs nothing until it is used."""

    def __init__(self, empty: NDArray[Any]) -> None:
        self._room, self.size = empty, 0

    def extend(self, rows: NDArray[Any], share_done: float) -> NDArray[Any]:
        """Add a copy of `rows` and return it. `share_done` is a guess at how far that brings us."""
        start, self.size = self.size, self.size + len(rows)
        if self.size > len(self._room):
            before, row_bytes = self._room[:start], rows.nbytes // len(rows)
            require_memory(int(self.size / share_done) * row_bytes, "The model")
            length = self.size if share_done == 1 else int(1.25 * self.size / share_done)
            self._room = np.empty((length, *before.shape[1:]), before.dtype)
            self._room[:start].view(np.uint8)[:] = before.view(np.uint8)
        added = self._room[start : self.size]
        added.view(np.uint8)[:] = rows.view(np.uint8)  # NumPy would copy records field by field
        return added

    @property
    def rows(self) -> NDArray[Any]:
        return self._room[: self.size]


class Grove:
    """Takes trees as they come, so that a large forest is never in memory twice.

    A part's leaves count the `shared` rows of values first, and then its own.
    """

    def __init__(self, shared: NDArray[np.float64]) -> None:
        self._nodes, self._values = Pile(np.zeros(0, NODE)), Pile(shared)
        self._level_sets = Pile(np.zeros((0, SET_WORDS), np.int64))
        self._values.size = self._n_shared = len(shared)
        self._starts: list[int] = []
        self._outputs: list[int] = []

    def add(self, part: Trees, share_done: float = 1.0) -> None:
        shifts = self._nodes.size, self._values.size - self._n_shared, self._level_sets.size
        if shifts[0] + len(part.nodes) > MAX_NODES:
            raise InputError(
                f"The model would pass {MAX_NODES:,} nodes. Use fewer or smaller trees."
            )
        self._starts += [shifts[0] + start for start in part.starts[:-1].tolist()]
        self._outputs += part.outputs.tolist()
        shift_nodes(self._nodes.extend(part.nodes, share_done), shifts, self._n_shared)
        self._values.extend(part.values, share_done)
        self._level_sets.extend(part.level_sets, share_done)

    def trees(self) -> Trees:
        starts, outputs = (
            np.array([*self._starts, self._nodes.size]),
            np.array(self._outputs, np.int64),
        )
        return Trees(self._nodes.rows, starts, outputs, self._values.rows, self._level_sets.rows)
