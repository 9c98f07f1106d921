"""A worker's side of a long fit: an actor that keeps some partitions, and does as it is told."""

import pickle
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any

Command = tuple[Any, ...]  # the name of a share's method, then its arguments


def merge(first: Any, second: Any) -> Any:
    """Of two answers: arrays and numbers add up, and a dict gathers what is kept by partition."""
    if isinstance(first, dict):
        both = {key: merge(first[key], second[key]) for key in first.keys() & second.keys()}
        return first | second | both
    return None if first is None else first + second


def in_order(by_partition: dict[int, Any]) -> list[Any]:
    """Floats are added in this order, so that no sum depends on which worker holds what."""
    return [by_partition[first_row] for first_row in sorted(by_partition)]


class Keeper:
    """Deals its pieces into a share for each thread."""

    def __init__(self, new_share: Callable[[list[Any]], Any], n_threads: int, *pieces: Any) -> None:
        count = min(n_threads, len(pieces))
        self._shares = [new_share(list(pieces[first::count])) for first in range(count)]
        self._map = ThreadPoolExecutor(count).map if count > 1 else map
        self._n_messages = 0

    def obey(self, message: bytes, n_earlier: int) -> bytes | Exception:
        """Carry out some commands, and answer the last. Dask is slow to pack anything but bytes.

        A command's own error is returned, so that any that is raised means a lost actor.
        """
        if n_earlier != self._n_messages:  # Dask has made it anew, on a worker of the same address
            raise RuntimeError("it has been restarted")
        self._n_messages += 1
        commands: Sequence[Command] = pickle.loads(message)

        def carry_out(share: Any) -> Any:
            for name, *arguments in commands:
                answer = getattr(share, name)(*arguments)
            return answer

        try:
            answer = reduce(merge, self._map(carry_out, self._shares))
        except Exception as error:
            error.add_note(f"On a worker:\n{traceback.format_exc()}")
            return error
        return pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
