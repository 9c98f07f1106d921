"""The driver's side of a long fit: which worker holds which partitions, and rounds of commands.

A task costs about ten times as much as a call to an actor, so the partitions stay in actors. Those
die with their worker. Each command that changed them is therefore kept in a journal, and a lost
share is made again from its partitions, on the other workers, and told all that it has missed.
"""

import asyncio
import logging
import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

from distributed import Client, wait
from distributed.actor import ProxyRPC
from distributed.comm import CommClosedError
from distributed.protocol import to_serialize

from hornbeam.dask.keeper import Command, Keeper, merge
from hornbeam.dask.placement import choose_workers
from hornbeam.dask.waiting import ClusterError, explained, started, watched

MAX_ATTEMPTS = 4  # at one command
_REACH_SECONDS = 2.0

_log = logging.getLogger("hornbeam.dask")


@dataclass(eq=False)
class _Holding:
    address: str
    numbers: list[int]  # of its pieces
    actor: Any  # a future
    line: Any = None  # to its worker, once the actor is there
    n_messages: int = 0


class Holders:
    """Keeps the results of the delayed `pieces` on the workers, until its `with` block ends."""

    def __init__(
        self,
        client: Client,
        pieces: Sequence[Any],
        n_bytes: Sequence[int],  # that each will need
        new_share: Callable[[list[Any]], Any],  # from some pieces, an object that takes commands
    ) -> None:
        self._client, self._pieces, self._n_bytes = client, pieces, n_bytes
        self._new_share = new_share
        self._holdings: list[_Holding] = []
        self._journal: list[Command] = []
        self._unsent: list[Command] = []
        self._n_settled = 0
        self._traffic = Counter(rounds=0, sent=0, received=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for holding in self._holdings:
            holding.actor.release()
        self._holdings = []
        _log.info("%(rounds)d round trips; %(sent)d bytes out, %(received)d in.", self._traffic)

    def ask(self, *command: Any) -> Any:
        """The merged answer of all the shares, to a command that no later one depends on."""
        answers: list[Any] = []
        waiting = dict.fromkeys(self._holdings, (*self._unsent, command))
        with explained():
            for _ in range(MAX_ATTEMPTS):
                if homeless := self._homeless():
                    waiting |= dict.fromkeys(self._place(homeless), (*self._journal, command))
                answers += self._client.sync(self._send, waiting)
                if not self._homeless():
                    self._unsent = []
                    return reduce(merge, map(pickle.loads, answers))
                waiting = {}
        raise ClusterError(
            f"Workers were lost {MAX_ATTEMPTS} times at one step of the fit, perhaps for want of "
            "memory. Their logs will say."
        )

    def change(self, *command: Any) -> Any:
        """As `ask`, for a command that a rebuilt share must be given too."""
        answer = self.ask(*command)
        self._journal.append(command)
        return answer

    def tell(self, *command: Any) -> None:
        """As `change`, for a command with no answer. It travels with the next that has one."""
        self._unsent.append(command)
        self._journal.append(command)

    def settle(self, *commands: Command) -> None:
        """These commands would do all that matters of those since the last call."""
        self._journal[self._n_settled :] = commands
        self._n_settled = len(self._journal)

    def _homeless(self) -> list[int]:
        if sum(len(each.numbers) for each in self._holdings) == len(self._pieces):
            return []
        held = {number for each in self._holdings for number in each.numbers}
        return [number for number in range(len(self._pieces)) if number not in held]

    def _place(self, numbers: list[int]) -> list[_Holding]:
        loads: Counter[str] = Counter()
        for each in self._holdings:
            loads[each.address] += sum(self._n_bytes[number] for number in each.numbers)
        sizes = {number: self._n_bytes[number] for number in numbers}
        homes, first = choose_workers(self._client, sizes, loads), len(self._holdings)
        with started(self._client, [self._pieces[number] for number in numbers]) as futures:
            future_of = dict(zip(numbers, futures, strict=True))
            for address, (n_threads, own) in homes.items():
                job = self._new_share, n_threads, *(future_of[number] for number in own)
                actor = self._client.submit(Keeper, *job, actor=True, workers=[address], pure=False)
                self._holdings.append(_Holding(address, own, actor))
        return self._holdings[first:]

    async def _send(self, waiting: dict[_Holding, tuple[Command, ...]]) -> list[bytes]:
        """The answers of the holdings that survive. The others are dropped."""
        lists = {id(each): each for each in waiting.values()}
        messages = {key: pickle.dumps(each, pickle.HIGHEST_PROTOCOL) for key, each in lists.items()}
        calls = [
            asyncio.ensure_future(self._try(holding, messages[id(commands)]))
            for holding, commands in waiting.items()
        ]
        try:
            answers = [each for each in await asyncio.gather(*calls) if each is not None]
        finally:
            for call in calls:
                call.cancel()
        self._traffic.update(rounds=1, received=sum(map(len, answers)))
        return answers

    async def _try(self, holding: _Holding, message: bytes) -> bytes | None:
        try:
            answer = await self._call(holding, message)
        except (ConnectionError, CommClosedError) as error:
            _log.warning(
                "The worker at %s is lost (%s). Its share is rebuilt.", holding.address, error
            )
            self._holdings.remove(holding)
            holding.actor.release()
            return None
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def _call(self, holding: _Holding, message: bytes) -> bytes | Exception:
        client, address = self._client, holding.address
        if holding.line is None:
            await watched(client, _arrival(holding.actor), address)
            holding.line = await _line_to(client, address)
        arguments = [to_serialize(message), holding.n_messages]
        holding.n_messages += 1
        self._traffic["sent"] += len(message)
        try:
            call = holding.line.actor_execute(
                actor=holding.actor.key, function="obey", args=arguments
            )
            reply = await watched(client, call, address, is_task=False)
        except Exception as error:  # no answer, or no such actor
            raise ConnectionError(repr(error)) from None
        if reply["status"] != "OK":  # as from a worker that is closing
            raise ConnectionError(repr(reply["exception"]))
        return reply["result"]


async def _arrival(actor: Any) -> None:
    await wait([actor])
    if actor.status != "finished":
        await actor  # which raises the reason


async def _line_to(client: Client, address: str) -> Any:
    """Straight to the worker if it can be reached from here, or else through the scheduler."""
    if client.direct_to_workers is not False:
        with suppress(OSError):
            await asyncio.wait_for(client.rpc(address).identity(), _REACH_SECONDS)
            return client.rpc(address)
    return ProxyRPC(client.scheduler, address)
