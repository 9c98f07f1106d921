"""The loss of a batch, and its slopes at the outputs of the experts and of the gate.

    loss = mean over rows of weight × L(target, Σ gₖ Eₖ)  +  load_balance × n_experts × Σ fₑ Pₑ

fₑ is the share of the batch's slots that expert e has, and Pₑ its mean probability under a softmax
of all the gate's logits. The sum is least when both are even (as in Switch Transformers).

Mixed like that, experts help each other. As *rivals* each tries to be right alone, and a row's loss
is −log Σ gₖ exp(−L(target, Eₖ) / noise), the mixture's likelihood. That is how a gate learns where
`top_k` is 1, and g would be constant: each row then tries two experts.
"""

from typing import NamedTuple

import numpy as np

from hornbeam.losses import formulas
from hornbeam.mixture.backward import Learner
from hornbeam.model.mixture.matmul import View
from hornbeam.model.mixture.networks import Indices, outputs_of
from hornbeam.model.mixture.routing import Batch, Floats, cell, mix
from hornbeam.runtime.elementary import exp, log
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.memory import aligned_zeros

_FLUSH = 1e4  # as in `backward`: slopes under about 1e-12 become 0


class Goal(NamedTuple):
    targets: Floats  # standardised, or the numbers of classes
    weights: Floats
    is_regression: bool
    load_balance: float
    noise: float = 0.0  # if above 0, the experts are rivals


@routine
def derive_loss(is_regression: bool, target: float, scores: Floats) -> float:
    """One row's loss. Its scores are replaced by the loss's derivatives."""
    if is_regression:
        loss, scores[0], _ = formulas.squared(target, scores[0], 0.0)
        return loss / 2
    if len(scores) == 1:
        loss, scores[0], _ = formulas.logistic(target, scores[0], 0.0)
        return loss
    own = scores[int(target)]
    loss = softmax(scores) - own
    scores[int(target)] -= 1
    return loss


@routine
def softmax(scores: Floats) -> float:
    """Turn scores into probabilities, in place, and return log Σ exp(score)."""
    highest, total = -np.inf, 0.0
    for i in range(len(scores)):
        highest = max(highest, scores[i])
    for i in range(len(scores)):
        scores[i] = exp(scores[i] - highest)
    for i in range(len(scores)):
        total += scores[i]
    for i in range(len(scores)):
        scores[i] *= 1 / total
    return highest + log(total)


@kernel
def total_loss(goal: Goal, rows: Indices, scores: Floats) -> float:
    """The weighted sum of the loss of `rows`, whose scores are overwritten."""
    total = 0.0
    for i in range(len(rows)):
        loss = derive_loss(goal.is_regression, goal.targets[rows[i]], scores[i])
        total += goal.weights[rows[i]] * loss
    return total


@inlined
def _put(view: View, row: int, column: int, slope: float) -> None:
    view.cells[np.uint64(view.first + row * view.down + column)] = slope + _FLUSH - _FLUSH


class Scratch(NamedTuple):
    """Each thread's room for one row, and the batch's losses."""

    scores: Floats  # (n_seats, at least n_outputs)
    of_all_logits: Floats  # (n_seats, at least n_experts)
    of_chosen_logits: Floats  # (n_seats, at least top_k)
    losses: Floats  # (n_rows in a batch,)


def new_scratch(n_seats: int, n_outputs: int, n_experts: int, n_rows: int) -> Scratch:
    def by_seat(width: int) -> Floats:
        return aligned_zeros((n_seats, padded(width, 16)), np.float64)  # no cache line is shared

    return Scratch(by_seat(n_outputs), by_seat(n_experts), by_seat(n_experts), np.zeros(n_rows))


@routine
def derive_rows(
    seat: int,
    goal: Goal,
    rows: Indices,
    span: tuple[int, int],
    batch: Batch,
    gate: Learner,
    experts: Learner,
    scratch: Scratch,
) -> None:
    """Write the losses and the slopes of `rows[span]`, once their experts have run."""
    outputs = outputs_of(experts.networks, batch.expert_units)
    logits = outputs_of(gate.networks, batch.gate_units)
    slopes = outputs_of(experts.networks, experts.slopes)
    of_logits = outputs_of(gate.networks, gate.slopes)
    scores = scratch.scores[seat][: experts.networks.widths[-1]]
    of_all = scratch.of_all_logits[seat][: len(batch.counts)]
    of_chosen = scratch.of_chosen_logits[seat][: batch.chosen.shape[1]]
    balance = goal.load_balance * len(of_all) / (len(rows) ** 2 * len(of_chosen))

    for row in range(*span):
        weight = goal.weights[rows[row]]
        own = _Row(row, goal.targets[rows[row]], weight / len(rows), scores, of_chosen)
        if goal.noise:
            scratch.losses[row] = weight * _derive_rivals(goal, own, batch, outputs, slopes)
        else:
            scratch.losses[row] = weight * _derive_mixed(goal, own, batch, outputs, slopes)
        _derive_balance(logits, row, batch.counts, balance, of_all)
        for choice in range(len(of_chosen)):
            of_all[batch.chosen[row, choice]] += own.weight * of_chosen[choice]
        for expert in range(len(of_all)):
            _put(of_logits, row, expert, of_all[expert])


class _Row(NamedTuple):
    place: int  # in the batch
    target: float
    weight: float  # in the batch's mean
    scores: Floats  # scratch
    of_chosen: Floats  # for the slopes of its experts' logits, before weighting


@inlined
def _derive_mixed(goal: Goal, row: _Row, batch: Batch, outputs: View, slopes: View) -> float:
    slots, shares = batch.slots[row.place], batch.shares[row.place]
    mix(outputs, batch, row.place, row.scores)
    loss, mean_cost = derive_loss(goal.is_regression, row.target, row.scores), 0.0
    for choice in range(len(slots)):
        cost = 0.0  # the loss's derivative with respect to this choice's share
        for output in range(len(row.scores)):
            cost += row.scores[output] * cell(outputs, slots[choice], output)
            _put(slopes, slots[choice], output, row.weight * shares[choice] * row.scores[output])
        row.of_chosen[choice], mean_cost = cost, mean_cost + shares[choice] * cost
    for choice in range(len(slots)):
        row.of_chosen[choice] = shares[choice] * (row.of_chosen[choice] - mean_cost)
    return loss


@inlined
def _derive_rivals(goal: Goal, row: _Row, batch: Batch, outputs: View, slopes: View) -> float:
    """Each expert learns by its credit, which is the chance that the target is its own.

    The loss returned is that of the first choice, as in prediction.
    """
    slots, shares, credits = batch.slots[row.place], batch.shares[row.place], row.of_chosen
    for choice in range(len(slots)):
        loss = _derive_alone(goal, row, outputs, slots[choice])
        credits[choice] = log(shares[choice]) - loss / goal.noise
    softmax(credits)
    for choice in range(len(slots) - 1, -1, -1):
        loss = _derive_alone(goal, row, outputs, slots[choice])
        factor = row.weight * credits[choice] / goal.noise
        for output in range(len(row.scores)):
            _put(slopes, slots[choice], output, factor * row.scores[output])
        row.of_chosen[choice] = shares[choice] - credits[choice]
    return loss


@inlined
def _derive_alone(goal: Goal, row: _Row, outputs: View, slot: int) -> float:
    for output in range(len(row.scores)):
        row.scores[output] = cell(outputs, slot, output)
    return derive_loss(goal.is_regression, row.target, row.scores)


@inlined
def _derive_balance(logits: View, row: int, counts: Indices, factor: float, out: Floats) -> None:
    """The derivatives of `factor × Σ countₑ pₑ`, where p is the softmax of a row's logits."""
    for expert in range(len(out)):
        out[expert] = cell(logits, row, expert)
    softmax(out)
    mean_count = 0.0
    for expert in range(len(out)):
        mean_count += out[expert] * counts[expert]
    for expert in range(len(out)):
        out[expert] *= factor * (counts[expert] - mean_count)
