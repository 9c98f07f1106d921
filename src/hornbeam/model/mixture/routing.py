"""The mixture's forward pass: choose each row's experts, sort by expert, run them, and mix.

Each choice of an expert by a row gets a *slot*. An expert's slots are adjacent, so that it runs
once, on a matrix of its own rows and no others:

    chosen   row 0: experts 2, 0    row 1: experts 1, 2    row 2: experts 0, 2
    slots    | row 0, row 2 | row 1 | row 0, row 1, row 2 |
                 expert 0    expert 1       expert 2
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.mixture.matmul import HEIGHT, LANES, Singles, View, read
from hornbeam.model.mixture.networks import Indices, Inputs, Networks, forward, outputs_of
from hornbeam.runtime.elementary import exp
from hornbeam.runtime.float_lanes import lowest_bit, padded, true_bits
from hornbeam.runtime.jit import bound_at_first_call, inlined, kernel, routine
from hornbeam.runtime.lanes import lane_numbers, largest_lane, where
from hornbeam.runtime.memory import aligned_zeros, signed

Floats = NDArray[np.float64]


class Batch(NamedTuple):
    """Room to pass a batch of rows through a mixture."""

    gate_units: Singles  # by row
    chosen: Indices  # (n_rows, top_k): the experts, best first
    shares: Floats  # (n_rows, top_k): their weights, which sum to 1
    slots: Indices  # (n_rows, top_k)
    firsts: Indices  # (n_experts,): each one's first slot, which begins a tile
    counts: Indices  # (n_experts,)
    slot_rows: Indices  # by slot: the row among the inputs
    expert_units: Singles  # by slot


def rows_at_once(n_experts: int, top_k: int) -> int:
    """For prediction: enough that an expert's rows fill several tiles, but still fit the cache."""
    return max(256, 32 * n_experts // top_k)


def new_batch(gate: Networks, experts: Networks, top_k: int, n_rows: int) -> Batch:
    n_experts = len(experts.weights)
    n_slots = n_rows * top_k + HEIGHT * min(n_experts, n_rows * top_k)
    return Batch(
        gate_units=aligned_zeros((padded(n_rows, HEIGHT) * int(gate.places[-1]),), np.float32),
        chosen=np.zeros((n_rows, top_k), np.int64),
        shares=np.zeros((n_rows, top_k)),
        slots=np.zeros((n_rows, top_k), np.int64),
        firsts=np.zeros(n_experts, np.int64),
        counts=np.zeros(n_experts, np.int64),
        slot_rows=np.zeros(n_slots, np.int64),
        expert_units=aligned_zeros((n_slots * int(experts.places[-1]),), np.float32),
    )


@inlined
def _next_best(logits: View, row: int, n_experts: int, last: int, ceiling: Any) -> tuple[int, Any]:
    """The expert that ranks just after `last`, whose logit was `ceiling`, and its own logit."""
    best, highest = 0, np.float32(-np.inf)
    for j in range(0, n_experts, LANES):
        lanes = read(logits, row, j)
        experts = lane_numbers(lanes) + j
        is_after = (lanes < ceiling) | ((lanes == ceiling) & (experts > last))
        lanes = where(is_after & (experts < n_experts), lanes, -np.inf)
        top = largest_lane(lanes)
        best = j + lowest_bit(true_bits(lanes == top)) if top > highest else best
        highest = max(top, highest)
    return best, highest


@routine
def choose_experts(gate: Networks, inputs: Inputs, rows: Indices, batch: Batch, first: int) -> None:
    """Give each row its experts with the highest logits, and a softmax over those logits."""
    forward(gate, signed(0), inputs, rows, batch.gate_units, first)
    logits, shares = outputs_of(gate, batch.gate_units), batch.shares
    for row in range(first, first + len(rows)):
        expert, logit = -1, np.float32(np.inf)
        for choice in range(shares.shape[1]):
            expert, logit = _next_best(logits, row, gate.widths[1], expert, logit)
            batch.chosen[row, choice], shares[row, choice] = expert, logit
    for row in range(first, first + len(rows)):
        highest, shares[row, 0], total = shares[row, 0], 1.0, 1.0
        for choice in range(1, shares.shape[1]):
            shares[row, choice] = exp(shares[row, choice] - highest)
            total += shares[row, choice]
        for choice in range(shares.shape[1]):
            shares[row, choice] /= total


@routine
def sort_by_expert(rows: Indices, batch: Batch) -> None:
    """A counting sort."""
    chosen, counts = batch.chosen, batch.counts
    counts[:] = 0
    for row in range(len(rows)):
        for choice in range(chosen.shape[1]):
            batch.slots[row, choice] = counts[chosen[row, choice]]
            counts[chosen[row, choice]] += 1
    first = 0
    for expert in range(len(counts)):
        batch.firsts[expert] = first
        first += padded(counts[expert], HEIGHT)
    for row in range(len(rows)):
        for choice in range(chosen.shape[1]):
            batch.slots[row, choice] += batch.firsts[chosen[row, choice]]
            batch.slot_rows[batch.slots[row, choice]] = rows[row]


@routine
def run_experts(seat: int, n_seats: int, experts: Networks, inputs: Inputs, batch: Batch) -> None:
    for expert in range(seat, len(batch.counts), n_seats):
        first, count = batch.firsts[expert], batch.counts[expert]
        if count:
            rows = batch.slot_rows[first : first + count]
            forward(experts, expert, inputs, rows, batch.expert_units, first)


@inlined
def cell(view: View, row: int, column: int) -> float:
    return view.cells[np.uint64(view.first + row * view.down + column)]


@inlined
def mix(outputs: View, batch: Batch, row: int, scores: Floats) -> None:
    """y = Σ gₖ Eₖ over one row's experts."""
    for output in range(len(scores)):
        total = 0.0
        for choice in range(batch.slots.shape[1]):
            total += batch.shares[row, choice] * cell(outputs, batch.slots[row, choice], output)
        scores[output] = total


class Routed(NamedTuple):
    """What a mixture made of some rows."""

    scores: Floats  # (n_rows, n_outputs)
    chosen: Indices  # (n_rows, top_k)
    shares: Floats  # (n_rows, top_k)

    def part(self, start: int, stop: int) -> "Routed":
        return Routed(self.scores[start:stop], self.chosen[start:stop], self.shares[start:stop])


def new_routed(n_rows: int, n_outputs: int, top_k: int) -> Routed:
    scores = np.empty((n_rows, n_outputs))
    return Routed(scores, np.empty((n_rows, top_k), np.int64), np.empty((n_rows, top_k)))


@bound_at_first_call
@kernel
def score_rows(
    gate: Networks, experts: Networks, inputs: Inputs, rows: Indices, batch: Batch, out: Routed
) -> None:
    """Write a row of `out` for each of `rows`, a batch at a time."""
    zero, one = signed(0), signed(1)  # literals would each compile the routines again
    for start in range(0, len(rows), len(batch.chosen)):
        some = rows[start : start + len(batch.chosen)]
        choose_experts(gate, inputs, some, batch, zero)
        sort_by_expert(some, batch)
        run_experts(zero, one, experts, inputs, batch)
        for row in range(len(some)):
            mix(outputs_of(experts, batch.expert_units), batch, row, out.scores[start + row])
            for choice in range(batch.chosen.shape[1]):
                out.chosen[start + row, choice] = batch.chosen[row, choice]
                out.shares[start + row, choice] = batch.shares[row, choice]
