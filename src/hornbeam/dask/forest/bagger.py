"""Handing out a forest's trees as Dask tasks, which Dask repeats if their worker is lost."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np
from distributed import Client

from hornbeam.dask.forest.pools import Codebook, Codes, Piece, pool_all
from hornbeam.dask.forest.trees import Order, draw_rows, grow_on_all, grow_on_drawn
from hornbeam.dask.partitions import as_data
from hornbeam.dask.slabs import Floats
from hornbeam.dask.streaming import streamed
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

    def _start(self, order: Order, how: dict[str, Any]) -> Any:
        client = self._client
        if self._share >= 1:
            return client.submit(grow_on_all, order, self._pool, **how)
        random = np.random.default_rng(order.bag_seed)
        counts = random.multinomial(self.settings.n_draws, self._chances).tolist()
        drawn = client.map(
            draw_rows, self._pieces, counts, order=order, share=self._share, pure=False
        )
        return client.submit(grow_on_drawn, order, *self._shared, *drawn, **how)

    def _supply(self, numbers: range, is_pilot: bool, is_judged: bool, keep: Keep) -> None:
        def start(index: int, how: dict[str, Any]) -> Any:
            order = Order(
                self.settings, self.problem.n_classes, numbers[index], is_pilot, is_judged
            )
            return self._start(order, how)

        with closing(streamed(self._client, len(numbers), start)) as trees:
            for tree, in_bag in trees:
                if not keep(tree, in_bag):
                    break
