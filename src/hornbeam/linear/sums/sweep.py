"""The pass itself: each thread takes a stretch of the rows, a block at a time."""

from typing import NamedTuple

from hornbeam.data.design import Floats
from hornbeam.linear.sums import many_outputs, one_output, scatters
from hornbeam.linear.sums.cells import Cells, Span
from hornbeam.linear.sums.scatters import Scatters
from hornbeam.linear.sums.terms import Terms, logistic_terms, softmax_terms, squared_terms
from hornbeam.runtime.jit import bound_at_first_call, inlined, kernel, routine
from hornbeam.runtime.lanes import WORD_LANES, load, repeat, sum_lanes
from hornbeam.runtime.team import Board, in_parallel

# How much of the curvature a pass measures.
NOTHING, DIAGONAL, CLASSES, WHOLE = range(4)


class Task(NamedTuple):
    targets: Floats  # flat; class numbers, or a number for each output
    weights: Floats  # or empty
    first_row: int  # among the rows of all shards
    is_log_loss: bool
    n_outputs: int
    curvature: int
    start: int  # this call takes the rows from here
    stop: int


class Room(NamedTuple):
    """Scratch and sums. The first index of each array but `inputs` is the thread's seat."""

    inputs: Floats  # the coefs, and the keenness: a row's reach is its squared cells times that
    block: Floats
    by_row: Floats  # the first three of `Terms`
    by_output: Floats  # the other three, and the reaches
    loss: Floats
    gradient: Floats
    diagonal: Floats


@inlined
def _multiply(
    cells: Cells, rows: Span, block: Floats, by: Floats, n: int, squared: bool, out: Floats
) -> None:
    if n == 1:
        one_output.multiply(cells, rows, by, squared, out)
    else:
        if squared:
            many_outputs.square_block(cells, rows[1], block)
        many_outputs.multiply(cells, rows, block, by, n, squared, out)


@inlined
def _add_transposed(
    cells: Cells, rows: Span, block: Floats, by: Floats, n: int, squared: bool, out: Floats
) -> None:
    if n == 1:
        one_output.add_transposed(cells, rows, by, squared, out)
    else:
        if squared:
            many_outputs.square_block(cells, rows[1], block)
        many_outputs.add_transposed(cells, rows, block, by, n, squared, out)


@routine
def _weigh_rows(task: Task, start: int, count: int, terms: Terms) -> float:
    """Fill in the terms from the scores, and add up the loss."""
    weights, n = task.weights[start : start + count], task.n_outputs
    for i in range(count):
        terms.weights[i] = weights[i] if len(weights) else 1.0
    for i in range(count, len(terms.weights)):
        terms.weights[i] = terms.slopes[i, 0] = terms.bends[i, 0] = 0.0
    if not task.is_log_loss:
        squared_terms(task.targets[start * n : (start + count) * n], count, n, terms)
    elif n == 1:
        logistic_terms(task.targets[start : start + count], terms)
    else:
        softmax_terms(task.targets[start : start + count], n, terms)
    total = repeat(0.0, WORD_LANES)
    for i in range(0, count, WORD_LANES):
        total += load(terms.weights, i, WORD_LANES) * load(terms.losses, i, WORD_LANES)
    return sum_lanes(total)


@routine
def _sweep_share(seat: int, cells: Cells, task: Task, room: Room, of_all: Scatters) -> None:
    block, by_row, by_output = room.block[seat], room.by_row[seat], room.by_output[seat]
    terms = Terms(by_row[0], by_row[1], by_row[2], by_output[0], by_output[1], by_output[2])
    own = scatters.of_seat(of_all, seat)
    reach, n = by_output[3], task.n_outputs
    n_rows, n_seats = task.stop - task.start, len(room.block)
    stop = task.start + n_rows * (seat + 1) // n_seats

    for start in range(task.start + n_rows * seat // n_seats, stop, len(block)):
        count = min(len(block), stop - start)
        rows, numbered = (start, count), (start, count, task.first_row + start)
        if n > 1:
            many_outputs.fill_block(cells, rows, block)
        _multiply(cells, rows, block, room.inputs[0], n, False, terms.scores)
        room.loss[seat, 0] += _weigh_rows(task, start, count, terms)
        _add_transposed(cells, rows, block, terms.slopes, n, False, room.gradient[seat])

        if task.curvature == DIAGONAL:
            _add_transposed(cells, rows, block, terms.bends, n, True, room.diagonal[seat])
        elif task.curvature != NOTHING:
            _multiply(cells, rows, block, room.inputs[1], n, True, reach)
            if n == 1:
                scatters.pick_for_one(cells, numbered, terms, reach, own)
            elif task.curvature == CLASSES:
                scatters.pick_for_classes(cells, numbered, terms, reach, own)
            else:
                scatters.pick_for_pairs(cells, numbered, n, terms, reach, own)
    for index in range(len(own.sums)):
        scatters.add_waiting(cells, own, index)


@bound_at_first_call
@kernel
def sweep(board: Board, cells: Cells, task: Task, room: Room, of_all: Scatters) -> None:
    """Add the task's rows to each seat's sums. Each array of `of_all` is by seat too."""
    in_parallel(board, _sweep_share, (cells, task, room, of_all))
