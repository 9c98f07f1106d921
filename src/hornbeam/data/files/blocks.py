"""Runs of rows as a format's reader gives them, and ways to group, fetch and hold them."""

import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Lock
from typing import IO, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.data.files.arrays import from_numpy
from hornbeam.data.files.stored import unified

Lines = NDArray[np.int64]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Block:
    cells: pa.Table
    lines: Lines  # on which each row starts, counted from 1
    last_lines: Lines  # on which it ends

    @classmethod
    def of(cls, cells: pa.Table, first_line: int) -> "Block":
        lines = first_line + np.arange(len(cells))
        return cls(cells, lines, lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Block":
        start, stop, _ = rows.indices(len(self))
        lines = self.lines[rows]
        last_lines = lines if self.last_lines is self.lines else self.last_lines[rows]
        return Block(self.cells.slice(start, max(0, stop - start)), lines, last_lines)

    def where(self, is_kept: NDArray[np.bool_]) -> "Block":
        if is_kept.all():
            return self
        cells = self.cells.filter(from_numpy(is_kept))
        return Block(cells, self.lines[is_kept], self.last_lines[is_kept])


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    lines = last_lines = np.concatenate([block.lines for block in blocks])
    if any(block.last_lines is not block.lines for block in blocks):
        last_lines = np.concatenate([block.last_lines for block in blocks])
    return Block(unified([block.cells for block in blocks]), lines, last_lines)


def first_rows(blocks: Iterator[Block], n_rows: int) -> Block | None:
    """As many blocks as it takes to have `n_rows`, as one; None if there is no row."""
    taken, n_taken = [], 0
    for block in filter(len, blocks):
        taken.append(block)
        if (n_taken := n_taken + len(block)) >= n_rows:
            break
    return joined(taken) if taken else None


def regrouped(blocks: Iterable[Block], n_rows: int) -> Iterator[Block]:
    """The same rows, in blocks of `n_rows` and then one with the rest."""
    held: list[Block] = []
    n_held = 0
    for block in blocks:
        while n_held + len(block) >= n_rows:
            yield joined([*held, block[: n_rows - n_held]])
            block, held, n_held = block[n_rows - n_held :], [], 0
        if len(block):
            held.append(block)
            n_held += len(block)
    if held:
        yield joined(held)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, with a thread for each core working a few items ahead."""
    n_threads = min(pa.cpu_count(), 16)
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class Lookahead:
    """Blocks in order. Those that are looked at before their turn wait on disk."""

    def __init__(self, blocks: Iterator[Block], resources: ExitStack) -> None:
        self._blocks, self._resources = blocks, resources
        self._waiting: deque[int] = deque()  # where each starts in `_store`
        self._store: IO[bytes] | None = None
        self._lock = Lock()

    def __iter__(self) -> Iterator[Block]:
        while self._waiting or (block := next(self._blocks, None)) is not None:
            yield self._load(self._waiting.popleft()) if self._waiting else block  # type: ignore[misc]

    def find(self, is_wanted: Callable[[Block], object]) -> None:
        """Show the coming blocks to `is_wanted`, until it returns something true."""
        with self._lock:
            if not any(is_wanted(self._load(place)) for place in self._waiting):
                any(is_wanted(self._saved(block)) for block in self._blocks)

    def _saved(self, block: Block) -> Block:
        self._store = self._store or self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._waiting.append(self._store.seek(0, 2))
        pickle.dump(block, self._store)
        return block

    def _load(self, place: int) -> Block:
        assert self._store is not None
        self._store.seek(place)
        return pickle.load(self._store)
