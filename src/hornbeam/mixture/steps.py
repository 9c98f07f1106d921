"""Many steps of training in one kernel.

Threads share a batch by rows for the gate and the loss, and by experts for the rest. So each
weight is read and written by one thread, each sum has one order, and the model is the same on any
number of threads.
"""

import math
from typing import NamedTuple

from hornbeam.mixture.backward import MEMORY, MOMENTUM, Learner, backward, update
from hornbeam.mixture.objective import Goal, Scratch, derive_rows
from hornbeam.model.mixture.matmul import HEIGHT, LANES
from hornbeam.model.mixture.networks import Indices, Inputs
from hornbeam.model.mixture.routing import Batch, choose_experts, run_experts, sort_by_expert
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.jit import bound_at_first_call, inlined, kernel, routine
from hornbeam.runtime.memory import prefetch
from hornbeam.runtime.team import Board, in_parallel


class Job(NamedTuple):
    inputs: Inputs
    goal: Goal
    gate: Learner
    experts: Learner
    batch: Batch
    scratch: Scratch


class Pace(NamedTuple):
    batch_size: int
    rate: float
    gate_rate: float
    kept: float  # the share of each weight that a step's decay leaves


@inlined
def _span(seat: int, n_seats: int, n_rows: int) -> tuple[int, int]:
    size = padded((n_rows - 1) // n_seats + 1, HEIGHT)
    return min(seat * size, n_rows), min((seat + 1) * size, n_rows)


@inlined
def _fetch(job: Job, rows: Indices) -> None:
    """Shuffled rows lie all over memory. Asked for together, they arrive together."""
    inputs, n_dense = job.inputs, job.inputs.dense.shape[1]
    for row in rows:
        prefetch(inputs.starts, row)
        prefetch(job.goal.targets, row)
        prefetch(job.goal.weights, row)
        for column in range(0, n_dense + LANES - 1, LANES):
            prefetch(inputs.dense, row * n_dense + column)
    for row in rows:
        for entry in range(inputs.starts[row], inputs.starts[row + 1] + LANES - 1, LANES):
            prefetch(inputs.columns, entry)
            prefetch(inputs.values, entry)


@routine
def _choose(seat: int, n_seats: int, job: Job, rows: Indices) -> None:
    start, stop = _span(seat, n_seats, len(rows))
    _fetch(job, rows[start:stop])
    choose_experts(job.gate.networks, job.inputs, rows[start:stop], job.batch, start)


@routine
def _derive(seat: int, n_seats: int, job: Job, rows: Indices) -> None:
    span = _span(seat, n_seats, len(rows))
    derive_rows(seat, job.goal, rows, span, job.batch, job.gate, job.experts, job.scratch)


@routine
def _learn(seat: int, n_seats: int, job: Job, rows: Indices, pace: Pace, step: int) -> None:
    """A step for each of this thread's networks. The gate comes after the last expert."""
    batch, n_experts = job.batch, len(job.batch.counts)
    # This turns the ratio of Adam's fading sums into that of their means.
    unbiased = (1 - MOMENTUM) / (1 - MOMENTUM ** float(step))
    unbiased /= math.sqrt((1 - MEMORY) / (1 - MEMORY ** float(step)))
    for network in range(seat, n_experts + 1, n_seats):
        if network < n_experts:
            learner, which, units, rate = job.experts, network, batch.expert_units, pace.rate
            first = batch.firsts[network]
            own = batch.slot_rows[first : first + batch.counts[network]]
        else:
            learner, which, units, rate = job.gate, 0, batch.gate_units, pace.gate_rate
            first, own = 0, rows
        if len(own):
            backward(learner, seat, which, job.inputs, own, units, first)
            update(learner, seat, which, job.inputs, own, rate * unbiased, pace.kept)


@bound_at_first_call
@kernel
def take_steps(board: Board, job: Job, order: Indices, pace: Pace, n_steps_before: int) -> float:
    """Learn from the rows in `order`, a batch at a time. Return the weighted sum of their loss."""
    n_seats, step, total = len(board), n_steps_before, 0.0
    for start in range(0, len(order), pace.batch_size):
        rows, step = order[start : start + pace.batch_size], step + 1
        in_parallel(board, _choose, (n_seats, job, rows))
        sort_by_expert(rows, job.batch)
        in_parallel(board, run_experts, (n_seats, job.experts.networks, job.inputs, job.batch))
        in_parallel(board, _derive, (n_seats, job, rows))
        in_parallel(board, _learn, (n_seats, job, rows, pace, step))
        for row in range(len(rows)):
            total += job.scratch.losses[row]
    return total
