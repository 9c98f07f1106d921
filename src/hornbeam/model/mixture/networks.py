"""Small networks of one shape: the experts, or the gate, which is one network of one layer.

Every layer but the last is followed by max(0, ·). A network's weights are one flat vector:

    biases, weights | biases, weights | … | a row for each sparse input
        layer 0           layer 1                    layer 0

and a row's *units*, the values that pass through it, are another:

    dense inputs | outputs of layer 0 | outputs of layer 1 | …

Each width is padded with zeros to whole vectors.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.mixture.matmul import (
    HEIGHT,
    LANES,
    Singles,
    View,
    add_product,
    read,
    write,
)
from hornbeam.runtime.float_lanes import load_cells, load_like, padded
from hornbeam.runtime.float_lanes import width as width_of
from hornbeam.runtime.fused import multiply_add
from hornbeam.runtime.jit import inlined, routine
from hornbeam.runtime.lanes import Lanes, repeat, where
from hornbeam.runtime.memory import aligned_zeros, unsigned

Indices = NDArray[np.int64]


class Inputs(NamedTuple):
    """Encoded rows: dense inputs, then sparse ones in compressed rows."""

    dense: Singles  # (n_rows, n_dense)
    starts: Indices  # (n_rows + 1,): where each row's entries begin
    columns: NDArray[np.uint32]
    values: Singles


class Networks(NamedTuple):
    weights: Singles  # (n_networks, n_weights)
    widths: Indices  # the number of dense inputs, then of each layer's outputs, without padding
    places: Indices  # where each of those begins among the units, and where the last ends
    starts: Indices  # where each layer begins among the weights, and then the sparse rows


def new_networks(count: int, n_sparse: int, widths: list[int]) -> Networks:
    """With every weight 0."""
    rounded = np.array([padded(width, LANES) for width in widths])
    places = np.cumsum([0, *rounded])
    starts = np.cumsum([0, *(1 + rounded[:-1]) * rounded[1:]])
    weights = aligned_zeros((count, int(starts[-1] + n_sparse * rounded[1])), np.float32)
    return Networks(weights, np.array(widths), places, starts)


def copied(networks: Networks) -> Networks:
    """The copy starts on a cache line, which NumPy's own, or an unpickled one, might not."""
    weights = aligned_zeros(networks.weights.shape, np.float32)
    weights[:] = networks.weights
    return networks._replace(weights=weights)


def count_sparse(networks: Networks) -> int:
    return int((networks.weights.shape[1] - networks.starts[-1]) // padded_width(networks, 1))


def named_weights(networks: Networks) -> Iterator[tuple[str, Singles]]:
    """Views of all weights but the padding, each with a leading axis for the networks."""
    weights, widths, places, starts = networks
    rounded = np.diff(places)
    for layer, n_outputs in enumerate(widths[1:]):
        rows = weights[:, starts[layer] : starts[layer + 1]]
        rows = rows.reshape(len(weights), -1, rounded[layer + 1])[..., :n_outputs]
        yield f"biases.{layer}", rows[:, 0]
        yield f"weights.{layer}", rows[:, 1 : 1 + widths[layer]]
    yield "sparse", weights[:, starts[-1] :].reshape(len(weights), -1, rounded[1])[..., : widths[1]]


@inlined
def count_layers(networks: Networks) -> int:
    return len(networks.widths) - 1


@inlined
def padded_width(networks: Networks, level: int) -> int:
    """Level 0 is the dense inputs, and level i + 1 the outputs of layer i."""
    return networks.places[level + 1] - networks.places[level]


@inlined
def units_at(networks: Networks, units: Singles, first_row: int, level: int) -> View:
    n_units = networks.places[-1]
    return View(units, first_row * n_units + networks.places[level], n_units, 1)


@inlined
def outputs_of(networks: Networks, units: Singles) -> View:
    return units_at(networks, units, 0, count_layers(networks))


@inlined
def layer_of(networks: Networks, weights: Singles, layer: int) -> tuple[View, View]:
    """A layer's biases and its matrix, in one network's weights or anything laid out like them."""
    start, width = networks.starts[layer], padded_width(networks, layer + 1)
    return View(weights, start, 0, 1), View(weights, start + width, width, 1)


@inlined
def sparse_rows(networks: Networks, weights: Singles) -> View:
    return View(weights, networks.starts[-1], padded_width(networks, 1), 1)


@routine
def forward(
    networks: Networks, which: int, inputs: Inputs, rows: Indices, units: Singles, first: int
) -> None:
    """Pass `rows` through one network. Their units go in `units`, from its row `first` on."""
    weights, zeros = networks.weights[which], repeat(np.float32(0), LANES)
    below = units_at(networks, units, first, 0)
    for i in range(len(rows)):
        for j in range(0, networks.widths[0], LANES):
            write(below, i, j, load_cells(inputs.dense, rows[i], j, zeros))

    for layer in range(count_layers(networks)):
        above, width = units_at(networks, units, first, layer + 1), networks.widths[layer + 1]
        biases, matrix = layer_of(networks, weights, layer)
        for i in range(padded(len(rows), HEIGHT)):
            for j in range(0, width, LANES):
                write(above, i, j, read(biases, 0, j))
        if layer == 0:
            sparse = sparse_rows(networks, weights)
            in_widest_vectors(_add_sparse, sparse.down, (above, inputs, rows, sparse))
        add_product(above, below, matrix, len(rows), networks.widths[layer], width)
        if layer < count_layers(networks) - 1:
            for i in range(len(rows)):
                for j in range(0, width, LANES):
                    sums = read(above, i, j)
                    write(above, i, j, where(sums > 0, sums, zeros))
        below = above


@inlined
def entries_of(inputs: Inputs, row: int) -> tuple[int, int]:
    """Where a row's sparse inputs start and stop."""
    return unsigned(inputs.starts[unsigned(row)]), unsigned(inputs.starts[unsigned(row + 1)])


@inlined
def in_widest_vectors(
    function: Callable[..., None], width: int, arguments: tuple[Any, ...]
) -> None:
    """Call `function(like, *arguments)` with as long a vector as divides `width`.

    A sparse entry's index is then read once for a whole row of weights, not for each register.
    """
    if width % 64 == 0:
        function(repeat(np.float32(0), 64), *arguments)
    elif width % 32 == 0:
        function(repeat(np.float32(0), 32), *arguments)
    else:
        function(repeat(np.float32(0), LANES), *arguments)


@routine
def _add_sparse(like: Lanes, out: View, inputs: Inputs, rows: Indices, matrix: View) -> None:
    for j in range(0, matrix.down, width_of(like)):
        for i in range(len(rows)):
            sums = load_like(out.cells, out.first + i * out.down + j, like)
            start, stop = entries_of(inputs, rows[i])
            for entry in range(start, stop):
                at = matrix.first + inputs.columns[entry] * matrix.down + j
                sums = multiply_add(inputs.values[entry], load_like(matrix.cells, at, like), sums)
            write(out, i, j, sums)
