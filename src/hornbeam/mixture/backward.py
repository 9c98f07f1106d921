"""One network's step: backpropagation, then Adam.

*Slopes* are the loss's derivatives with respect to units, and are laid out as the units are.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.mixture.matmul import (
    HEIGHT,
    LANES,
    Singles,
    View,
    add_product,
    read,
    read_below,
    transposed,
    write,
)
from hornbeam.model.mixture.networks import (
    Indices,
    Inputs,
    Networks,
    count_layers,
    count_sparse,
    entries_of,
    in_widest_vectors,
    layer_of,
    padded_width,
    sparse_rows,
    units_at,
)
from hornbeam.runtime.float_lanes import load_like, padded, square_root, width
from hornbeam.runtime.fused import multiply_add
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import Lanes, load, repeat, store, where
from hornbeam.runtime.memory import aligned_zeros, signed, unsigned
from hornbeam.runtime.tiles import store_transposed, tile_of

MOMENTUM, MEMORY = 0.9, 0.99  # Adam's β₁ and β₂
_EPSILON = 1e-7
# Added and taken away again, it rounds to 0 what would decay into slow, subnormal numbers.
FLUSH = 1e-12


class Learner(NamedTuple):
    """Networks in training."""

    networks: Networks
    means: Singles  # Adam's fading sum of each weight's gradient
    squares: Singles  # and of its square
    slopes: Singles
    # Each thread's scratch. The first two are all zeros between steps.
    gradients: Singles  # (n_seats, n_weights)
    is_listed: NDArray[np.bool_]  # (n_seats, over n_sparse)
    listed: NDArray[np.uint32]  # the same shape: the sparse inputs of a step, once each
    turned: Singles  # (n_seats, cells in the largest matrix but the first)


def new_learner(networks: Networks, units: Singles, n_seats: int) -> Learner:
    by_input = n_seats, padded(count_sparse(networks) + 1, 128)  # no cache line is shared
    shape, largest = networks.weights.shape, int(np.diff(networks.starts)[1:].max(initial=0))
    return Learner(
        networks,
        means=aligned_zeros(shape, np.float32),
        squares=aligned_zeros(shape, np.float32),
        slopes=aligned_zeros(units.shape, np.float32),
        gradients=aligned_zeros((n_seats, shape[1]), np.float32),
        is_listed=aligned_zeros(by_input, np.bool_),
        listed=aligned_zeros(by_input, np.uint32),
        turned=aligned_zeros((n_seats, largest), np.float32),
    )


@inlined
def _transpose(matrix: View, n_rows: int, out: Singles) -> View:
    for row in range(0, n_rows, LANES):
        for column in range(0, matrix.down, LANES):
            square = tile_of(read_below, LANES, (matrix, row, column))
            store_transposed(out, column * n_rows + row, n_rows, square)
    return View(out, 0, n_rows, 1)


@routine
def backward(
    learner: Learner,
    seat: int,
    which: int,
    inputs: Inputs,
    rows: Indices,
    units: Singles,
    first: int,
) -> None:
    """From the slopes of a network's outputs to the gradient of its weights. Compare `forward`."""
    networks, gradient = learner.networks, learner.gradients[seat]
    widths, zeros = networks.widths, repeat(np.float32(0), LANES)
    for layer in range(count_layers(networks) - 1, -1, -1):
        below = units_at(networks, units, first, layer)
        slopes = units_at(networks, learner.slopes, first, layer + 1)
        of_biases, of_matrix = layer_of(networks, gradient, layer)
        for j in range(0, widths[layer + 1], LANES):
            total = zeros
            for i in range(len(rows)):
                total += read(slopes, i, j)
            write(of_biases, 0, j, total)
        add_product(
            of_matrix, transposed(below), slopes, widths[layer], len(rows), widths[layer + 1]
        )
        if layer == 0:
            sparse = sparse_rows(networks, gradient)
            in_widest_vectors(_scatter, sparse.down, (sparse, inputs, rows, slopes))
            return

        matrix = layer_of(networks, networks.weights[which], layer)[1]
        turned = _transpose(matrix, padded_width(networks, layer), learner.turned[seat])
        earlier = units_at(networks, learner.slopes, first, layer)
        for i in range(padded(len(rows), HEIGHT)):
            for j in range(0, widths[layer], LANES):
                write(earlier, i, j, zeros)
        add_product(earlier, slopes, turned, len(rows), widths[layer + 1], widths[layer])
        for i in range(len(rows)):
            for j in range(0, widths[layer], LANES):
                write(earlier, i, j, where(read(below, i, j) > 0, read(earlier, i, j), zeros))


@routine
def _scatter(like: Lanes, gradient: View, inputs: Inputs, rows: Indices, slopes: View) -> None:
    for j in range(0, gradient.down, width(like)):
        for i in range(len(rows)):
            lanes = load_like(slopes.cells, slopes.first + i * slopes.down + j, like)
            start, stop = entries_of(inputs, rows[i])
            for entry in range(start, stop):
                at = gradient.first + inputs.columns[entry] * gradient.down + j
                before = load_like(gradient.cells, at, like)
                store(gradient.cells, at, multiply_add(inputs.values[entry], lanes, before))


@inlined
def _adam(
    learner: Learner, seat: int, which: int, start: int, stop: int, rate: float, kept: float
) -> None:
    weights, gradients = learner.networks.weights[which], learner.gradients[seat]
    means, squares = learner.means[which], learner.squares[which]
    for at in range(start, stop, LANES):
        gradient = load(gradients, at, LANES)
        mean = multiply_add(MOMENTUM, load(means, at, LANES), gradient) + FLUSH - FLUSH
        square = multiply_add(gradient, gradient, _EPSILON**2)
        square = multiply_add(MEMORY, load(squares, at, LANES), square)
        weight = multiply_add(kept, load(weights, at, LANES), -rate * mean / square_root(square))
        store(weights, at, weight)
        store(means, at, mean)
        store(squares, at, square)
        store(gradients, at, repeat(np.float32(0), LANES))


@routine
def update(
    learner: Learner, seat: int, which: int, inputs: Inputs, rows: Indices, rate: float, kept: float
) -> None:
    """Step against the gradient, and keep a share `kept` of each weight (AdamW).

    A sparse input that none of the rows has is left alone, so a step's cost follows their entries.
    """
    sparse = sparse_rows(learner.networks, learner.means[which])
    _adam(learner, seat, which, signed(0), sparse.first, rate, kept)
    is_listed, listed, n_listed = learner.is_listed[seat], learner.listed[seat], unsigned(0)
    for row in rows:
        start, stop = entries_of(inputs, row)
        for entry in range(start, stop):  # with no branch, which would be a poor guess
            column = listed[n_listed] = inputs.columns[entry]
            n_listed += unsigned(not is_listed[column])
            is_listed[column] = True
    for i in range(n_listed):
        is_listed[listed[i]], first = False, sparse.first + listed[i] * sparse.down
        _adam(learner, seat, which, first, first + sparse.down, rate, kept)
