"""The loss of a batch, and its slopes at the outputs of the experts and of the gate.

    loss = mean over rows of weight × L(target, Σ gₖ Eₖ)  +  load_balance × n_experts × Σ fₑ Pₑ

fₑ is the share of the batch's slots that expert e has, and Pₑ its mean probability under a softmax
of all the gate's logits. The sum is least when both are even (Fedus, Zoph and Shazeer, 2022).

With one expert to a row, g is always 1, and the gate would learn nothing. So there each row tries
two, as rivals: its loss is Σ gₖ L(target, Eₖ), which moves the gate toward the better one.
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
    has_rivals: bool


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
    probabilities: Floats  # (n_seats, at least n_experts)
    costs: Floats  # (n_seats, at least top_k)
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
    of_outputs = outputs_of(experts.networks, experts.slopes)
    of_logits = outputs_of(gate.networks, gate.slopes)
    scores = scratch.scores[seat][: experts.networks.widths[-1]]
    pulls = scratch.probabilities[seat][: len(batch.counts)]
    costs, shares = scratch.costs[seat], batch.shares
    n_choices, n_rows = shares.shape[1], len(rows)
    balance = goal.load_balance * len(pulls) / (n_rows * n_rows * n_choices)

    for row in range(*span):
        target, weight = goal.targets[rows[row]], goal.weights[rows[row]]
        loss = mean_cost = 0.0
        if not goal.has_rivals:
            mix(outputs, batch, row, scores)
            loss = derive_loss(goal.is_regression, target, scores)
        # A choice's cost is the derivative of the row's loss with respect to its share.
        for choice in range(n_choices):
            slot, share, cost = batch.slots[row, choice], shares[row, choice], 0.0
            if goal.has_rivals:
                for output in range(len(scores)):
                    scores[output] = cell(outputs, slot, output)
                cost = derive_loss(goal.is_regression, target, scores)
                loss += share * cost
            else:
                for output in range(len(scores)):
                    cost += scores[output] * cell(outputs, slot, output)
            for output in range(len(scores)):
                _put(of_outputs, slot, output, weight / n_rows * share * scores[output])
            costs[choice], mean_cost = cost, mean_cost + share * cost
        scratch.losses[row] = weight * loss

        _derive_balance(logits, row, batch.counts, balance, pulls)
        for choice in range(n_choices):
            regret = shares[row, choice] * (costs[choice] - mean_cost)
            pulls[batch.chosen[row, choice]] += weight / n_rows * regret
        for expert in range(len(pulls)):
            _put(of_logits, row, expert, pulls[expert])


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
