"""A loss over all rows, block by block on every thread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.losses import formulas
from hornbeam.losses.formulas import GAMMA, HUBER, PINBALL, POISSON, SQUARED, Terms
from hornbeam.runtime.blocks import block_bounds, block_rows, count_blocks
from hornbeam.runtime.elementary import exp, log
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import load, repeat, sum_lanes
from hornbeam.runtime.team import Board, in_parallel

Floats = NDArray[np.float64]
_SUM_LANES = 8  # fixed, because the order of a float sum must not depend on the processor


class Rows(NamedTuple):
    """What a loss needs to know about the rows. An array that does not apply is empty."""

    targets: Floats  # for classes, their numbers
    weights: Floats
    held_out: NDArray[np.bool_]


class Totals(NamedTuple):
    """Room to add up a loss."""

    of_rows: Floats  # (n_seats, 2, rows in a block): one block's training and held-out losses
    of_blocks: Floats  # (n_blocks, 2)


def new_totals(n_rows: int, n_seats: int) -> Totals:
    return Totals(np.zeros((n_seats, 2, block_rows(n_rows))), np.zeros((count_blocks(n_rows), 2)))


@inlined
def _each_row(
    formula: Callable[[float, float, float], Terms],
    parameter: float,
    targets: Floats,
    scores: Floats,
    out: Floats,
    wants_loss: bool,
) -> None:
    if wants_loss:
        for i in range(len(targets)):
            out[i] = formula(targets[i], scores[i], parameter)[0]
    else:
        for i in range(len(targets)):
            _, out[2 * i], out[2 * i + 1] = formula(targets[i], scores[i], parameter)


@routine
def _apply(
    formula: int, parameter: float, targets: Floats, scores: Floats, out: Floats, wants_loss: bool
) -> None:
    """Write each row's loss, or else its pair of derivatives."""
    if formula == SQUARED:
        _each_row(formulas.squared, parameter, targets, scores, out, wants_loss)
    elif formula == PINBALL:
        _each_row(formulas.pinball, parameter, targets, scores, out, wants_loss)
    elif formula == HUBER:
        _each_row(formulas.huber, parameter, targets, scores, out, wants_loss)
    elif formula == POISSON:
        _each_row(formulas.poisson, parameter, targets, scores, out, wants_loss)
    elif formula == GAMMA:
        _each_row(formulas.gamma, parameter, targets, scores, out, wants_loss)
    else:
        _each_row(formulas.logistic, parameter, targets, scores, out, wants_loss)


@routine
def _total_block(seat: int, block: int, rows: Rows, totals: Totals) -> None:
    """Weigh and add up the losses that `totals.of_rows[seat, 0]` holds."""
    start, stop = block_bounds(block, len(rows.targets))
    training, held_out = totals.of_rows[seat, 0], totals.of_rows[seat, 1]
    weights, is_held_out = rows.weights[start:stop], rows.held_out[start:stop]
    for i in range(len(weights)):
        training[i] *= weights[i]
    for i in range(len(is_held_out)):
        loss = training[i]
        training[i], held_out[i] = (0.0, loss) if is_held_out[i] else (loss, 0.0)
    for part in range(1 + (len(is_held_out) > 0)):
        losses, total = totals.of_rows[seat, part], repeat(0.0, _SUM_LANES)
        losses[stop - start :] = 0.0
        for i in range(0, len(losses), _SUM_LANES):
            total += load(losses, i, _SUM_LANES)
        totals.of_blocks[block, part] = sum_lanes(total)


@inlined
def _add_blocks(totals: Totals) -> tuple[float, float]:
    training = held_out = 0.0
    for block in range(len(totals.of_blocks)):
        training += totals.of_blocks[block, 0]
        held_out += totals.of_blocks[block, 1]
    return training, held_out


@routine
def _weigh_pairs(pairs: Floats, weights: Floats, is_newton: bool) -> None:
    if not is_newton:
        for i in range(len(pairs) // 2):
            pairs[2 * i + 1] = 1.0
    for i in range(len(weights)):
        pairs[2 * i] *= weights[i]
        pairs[2 * i + 1] *= weights[i]


@routine
def _sum_share(
    seat: int,
    n_seats: int,
    formula: int,
    parameter: float,
    rows: Rows,
    scores: Floats,
    totals: Totals,
) -> None:
    for block in range(seat, count_blocks(len(scores)), n_seats):
        span = slice(*block_bounds(block, len(scores)))
        _apply(formula, parameter, rows.targets[span], scores[span], totals.of_rows[seat, 0], True)
        _total_block(seat, block, rows, totals)


@kernel
def sum_loss(
    board: Board, formula: int, parameter: float, rows: Rows, scores: Floats, totals: Totals
) -> tuple[float, float]:
    """The weighted sums of the loss over the training rows and over the held-out rows."""
    in_parallel(board, _sum_share, (len(board), formula, parameter, rows, scores, totals))
    return _add_blocks(totals)


@routine
def _derive_share(
    seat: int,
    n_seats: int,
    formula: int,
    parameter: float,
    rows: Rows,
    scores: Floats,
    is_newton: bool,
    out: Floats,
) -> None:
    for block in range(seat, count_blocks(len(scores)), n_seats):
        start, stop = block_bounds(block, len(scores))
        pairs = out[2 * start : 2 * stop]
        _apply(formula, parameter, rows.targets[start:stop], scores[start:stop], pairs, False)
        _weigh_pairs(pairs, rows.weights[start:stop], is_newton)


@kernel
def derive(
    board: Board,
    formula: int,
    parameter: float,
    rows: Rows,
    scores: Floats,  # (n_outputs, n_rows)
    is_newton: bool,
    output: int,
    out: Floats,
) -> None:
    """Write each row's weighted gradient and hessian. Without Newton's method the hessian is 1."""
    job = len(board), formula, parameter, rows, scores[output], is_newton, out
    in_parallel(board, _derive_share, job)


@routine
def _softmax_sum_share(
    seat: int, n_seats: int, rows: Rows, scores: Floats, log_totals: Floats, totals: Totals
) -> None:
    for block in range(seat, count_blocks(len(log_totals)), n_seats):
        start, stop = block_bounds(block, len(log_totals))
        largest, sums = log_totals[start:stop], totals.of_rows[seat, 0]
        largest[:], sums[:] = -np.inf, 0.0
        for output in range(len(scores)):
            of_class = scores[output, start:stop]
            for i in range(len(largest)):
                largest[i] = of_class[i] if of_class[i] > largest[i] else largest[i]
        for output in range(len(scores)):
            of_class = scores[output, start:stop]
            for i in range(len(largest)):
                sums[i] += exp(of_class[i] - largest[i])
        for i in range(len(largest)):
            largest[i] += log(sums[i])
        for i in range(len(largest)):
            sums[i] = largest[i] - scores[int(rows.targets[start + i]), start + i]
        _total_block(seat, block, rows, totals)


@kernel
def sum_softmax_loss(
    board: Board, rows: Rows, scores: Floats, log_totals: Floats, totals: Totals
) -> tuple[float, float]:
    """As `sum_loss`. It also fills `log_totals` with log Σ exp(score) over each row's classes."""
    in_parallel(board, _softmax_sum_share, (len(board), rows, scores, log_totals, totals))
    return _add_blocks(totals)


@routine
def _softmax_derive_share(
    seat: int,
    n_seats: int,
    rows: Rows,
    scores: Floats,
    log_totals: Floats,
    output: int,
    is_newton: bool,
    out: Floats,
) -> None:
    # The classes step at once, and their scores have one degree of freedom too many.
    damping = len(scores) / (len(scores) - 1)
    for block in range(seat, count_blocks(len(log_totals)), n_seats):
        start, stop = block_bounds(block, len(log_totals))
        pairs, of_class = out[2 * start : 2 * stop], scores[output, start:stop]
        targets, shifts = rows.targets[start:stop], log_totals[start:stop]
        for i in range(len(targets)):
            p = exp(of_class[i] - shifts[i])
            pairs[2 * i], pairs[2 * i + 1] = p - (targets[i] == output), damping * p * (1 - p)
        _weigh_pairs(pairs, rows.weights[start:stop], is_newton)


@kernel
def derive_softmax(
    board: Board,
    rows: Rows,
    scores: Floats,
    log_totals: Floats,
    is_newton: bool,
    output: int,
    out: Floats,
) -> None:
    """As `derive`, for one class. It reads no other class's score, so those may be changing."""
    job = len(board), rows, scores, log_totals, output, is_newton, out
    in_parallel(board, _softmax_derive_share, job)
