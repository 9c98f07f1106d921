"""A fitted mixture, and how it scores a table or a single row."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.data.schema import Schema
from hornbeam.model.mixture import saving
from hornbeam.model.mixture.codebook import Floats
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.networks import Networks, copied, named_weights
from hornbeam.model.mixture.readout import Readout
from hornbeam.model.mixture.routing import Routed, new_batch, new_routed, rows_at_once, score_rows
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.staffing import team_for
from hornbeam.store.arrays import Arrays
from hornbeam.store.file import Header

_BLOCK_ROWS = 4096
_BLOCK_CELLS = 2**21
_NANOSECONDS_PER_WEIGHT = 0.03


@dataclass(frozen=True)
class Mixture:
    encoder: Encoder
    gate: Networks
    experts: Networks
    top_k: int
    readout: Readout

    family: ClassVar[str] = "mixture"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, tuple(getattr(self, each.name) for each in fields(self))

    @property
    def n_outputs(self) -> int:
        return int(self.experts.widths[-1])

    @property
    def n_experts(self) -> int:
        return len(self.experts.weights)

    def count_parameters(self, n_experts: int) -> int:
        """Of the gate and so many experts."""
        gate, expert = (
            sum(weights[0].size for _, weights in named_weights(each))
            for each in (self.gate, self.experts)
        )
        return gate + n_experts * expert

    def scores(self, matrix: Matrix, offsets: Floats | None, n_jobs: int | None) -> Floats:
        scores = self.readout.of(self.route(matrix, n_jobs).scores)
        return scores if offsets is None else scores + offsets.T

    def route(self, matrix: Matrix, n_jobs: int | None) -> Routed:
        """Each row's experts, their shares, and its scores before the readout."""
        encoder, n_rows = self.encoder, matrix.n_rows
        matrix = encoder.feature_map.apply(matrix)
        out = new_routed(n_rows, self.n_outputs, self.top_k)
        batch_rows = min(rows_at_once(self.n_experts, self.top_k), max(n_rows, 1))
        block_rows = min(_BLOCK_ROWS, _BLOCK_CELLS // (len(encoder.sources) + 1) + 1)
        n_weights = self.top_k * int(self.experts.starts[-1])

        def score_block(span: tuple[int, int], seat: int) -> None:
            inputs, rows = encoder.inputs(matrix, *span), np.arange(span[1] - span[0])
            score_rows(self.gate, self.experts, inputs, rows, batches[seat], out.part(*span))

        with team_for(n_jobs, n_rows * n_weights * _NANOSECONDS_PER_WEIGHT) as team:
            job = self.gate, self.experts, self.top_k, batch_rows
            batches = [new_batch(*job) for _ in range(team.size)]
            team.map(score_block, spans(n_rows, block_rows))
        return out

    @cached_property
    def score_row(self) -> Callable[[Floats], Floats]:
        first_row, mine = np.zeros(1, np.int64), threading.local()

        def score_row(row: Floats) -> Floats:
            if not hasattr(mine, "room"):  # to make it takes longer than to use it
                mine.room = (
                    self.encoder.new_inputs(1),
                    new_batch(self.gate, self.experts, self.top_k, 1),
                    new_routed(1, self.n_outputs, self.top_k),
                )
            booked, batch, out = mine.room
            inputs = self.encoder.inputs_of_row(row, booked)
            score_rows(self.gate, self.experts, inputs, first_row, batch, out)
            return self.readout.of(out.scores)

        return score_row

    def to_parts(self) -> tuple[Header, Arrays]:
        return saving.to_parts(self.encoder, self.gate, self.experts, self.top_k, self.readout)

    @classmethod
    def from_parts(
        cls, header: Header, arrays: Arrays, schema: Schema, n_outputs: int
    ) -> "Mixture":
        return cls(*saving.from_parts(header, arrays, schema, n_outputs))


def _unpickled(encoder: Encoder, gate: Networks, experts: Networks, *rest: Any) -> Mixture:
    return Mixture(encoder, copied(gate), copied(experts), *rest)
