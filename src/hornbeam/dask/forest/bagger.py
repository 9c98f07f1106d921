"""Handing out a forest's trees as Dask tasks, which Dask repeats if their worker is lost."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from distributed import Client

from hornbeam.dask.forest.pools import Codebook, Codes, Piece, pool_all
from hornbeam.dask.forest.trees import Order, draw_rows, grow_on_all, grow_on_drawn
from hornbeam.dask.partitions import as_data
from hornbeam.dask.placement import some_workers
from hornbeam.dask.slabs import Floats
from hornbeam.dask.waiting import results
from hornbeam.forest.bagging import Bagger, ForestSettings, Keep
from hornbeam.forest.problem import Problem


def _total_weight(piece: Piece) -> float:
    return float(piece.weights_or_ones().sum())


class ClusterBagger(Bagger):
    """`problem` has only the driver's sample, on which the trees are judged."""

    def __init__(
        self,
        problem: Problem,
        settings: ForestSettings,
        client: Client,
        pieces: Sequence[Any],  # futures
        codebook: Codebook,
        sample: Codes,
        share: float,  # of the table's rows that a tree can take
    ) -> None:
        super().__init__(problem, settings)
        self._client, self._pieces, self._share = client, pieces, share
        self._shared = client.compute([as_data(codebook), as_data(sample)])

    @cached_property
    def _pool(self) -> Any:
        return self._client.submit(pool_all, self._shared[0], *self._pieces, pure=False)

    @cached_property
    def _chances(self) -> Floats:
        totals = np.array(results(self._client, self._client.map(_total_weight, self._pieces)))
        return totals / totals.sum()

    def _start(self, order: Order, address: str) -> Any:
        client, where = self._client, {"workers": [address], "allow_other_workers": True}
        if self._share >= 1:
            return client.submit(grow_on_all, order, self._pool, pure=False, **where)
        random = np.random.default_rng(order.bag_seed)
        counts = random.multinomial(self.settings.n_draws, self._chances).tolist()
        drawn = client.map(
            draw_rows, self._pieces, counts, order=order, share=self._share, pure=False
        )
        return client.submit(grow_on_drawn, order, *self._shared, *drawn, pure=False, **where)

    def _supply(self, most: int, is_pilot: bool, is_judged: bool, keep: Keep) -> None:
        growing: deque[Any] = deque()
        try:
            for n_kept in range(most):
                workers = sorted(some_workers(self._client).items())
                seats = [address for address, each in workers for _ in range(each["nthreads"])]
                # Left to itself, Dask would queue every tree on the worker that has the rows.
                for index in range(n_kept + len(growing), min(n_kept + 2 * len(seats), most)):
                    order = Order(self.settings, self.problem.n_classes, index, is_pilot, is_judged)
                    growing.append(self._start(order, seats[index % len(seats)]))
                if not keep(*results(self._client, [growing.popleft()])[0]):
                    break
        finally:
            for future in growing:
                future.release()
