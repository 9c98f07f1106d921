"""A mixture's scores along a walk, in a time for each step that does not grow with the columns.

A network's first layer adds up a term for each column, and a step changes only one of them. So the
sums are kept running. A *tail* then finishes the work: it is the same network with no dense
inputs, whose weights for sparse input i are the sums after step i.
"""

import numpy as np

from hornbeam.data.matrix import Matrix
from hornbeam.explain.steps import Steps
from hornbeam.model.mixture import Mixture
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.matmul import View, write
from hornbeam.model.mixture.networks import (
    Inputs,
    Networks,
    entries_of,
    in_widest_vectors,
    layer_of,
    named_weights,
    new_networks,
    sparse_rows,
)
from hornbeam.model.mixture.routing import new_batch, new_routed, score_rows
from hornbeam.model.scorer import Floats
from hornbeam.runtime.blocks import spans
from hornbeam.runtime.float_lanes import load_like, width
from hornbeam.runtime.fused import multiply_add
from hornbeam.runtime.jit import inlined, kernel, routine
from hornbeam.runtime.lanes import Lanes

_STEPS_AT_ONCE = 512


def _inputs_by_cell(encoder: Encoder, table: Matrix) -> Inputs:
    """A compressed row for each cell of the table. Dense inputs are listed too, and come first."""
    from scipy import sparse  # slow to import, and most models have no use for it

    extended = encoder.feature_map.apply(table)
    dense, starts, columns, values = encoder.inputs(extended, 0, table.n_rows)
    listed = sparse.csr_array((values, columns, starts), (table.n_rows, encoder.n_sparse))
    by_row = sparse.hstack([sparse.coo_array(dense), listed], format="coo")
    cells = by_row.row * np.int64(table.n_columns) + encoder.owners(table.n_columns)[by_row.col]
    shape = table.n_rows * table.n_columns, by_row.shape[1]
    by_cell = sparse.csr_array((by_row.data, (cells, by_row.col)), shape)
    starts, columns = by_cell.indptr.astype(np.int64), by_cell.indices.astype(np.uint32)
    return Inputs(dense, starts, columns, by_cell.data)


@inlined
def _add_terms(
    sums: Lanes, sign: float, cells: Inputs, cell: int, layer: tuple[View, View], unit: int
) -> Lanes:
    """`layer` has the weights for dense inputs, and those for sparse ones."""
    (dense, sparse), n_dense = layer, cells.dense.shape[1]
    start, stop = entries_of(cells, cell)
    for entry in range(start, stop):
        index = np.int64(cells.columns[entry])
        first = dense.first if index < n_dense else sparse.first - n_dense * dense.down
        weights = load_like(dense.cells, first + index * dense.down + unit, sums)
        sums = multiply_add(sign * cells.values[entry], weights, sums)
    return sums


@routine
def _run_network(
    zeros: Lanes, cells: Inputs, steps: Steps, layer: tuple[View, View], out: View, n_out: int
) -> None:
    n_columns = (len(cells.starts) - 1) // len(cells.dense)
    for unit in range(0, out.down, width(zeros)):
        sums = load_like(out.cells, out.first + (n_out - 1) * out.down + unit, zeros)
        for i in range(len(steps)):
            old, new = steps[i]["reference"] * n_columns, steps[i]["row"] * n_columns
            if steps[i]["is_first"]:
                sums = zeros
                for cell in range(old, old + n_columns):
                    sums = _add_terms(sums, 1.0, cells, cell, layer, unit)
            sums = _add_terms(sums, -1.0, cells, old + steps[i]["column"], layer, unit)
            sums = _add_terms(sums, 1.0, cells, new + steps[i]["column"], layer, unit)
            write(out, i, unit, sums)


@kernel
def _run(networks: Networks, cells: Inputs, steps: Steps, tails: Networks, n_out: int) -> None:
    """Write the sums after each step. A walk that has begun goes on from the last of `n_out`."""
    for which in range(len(networks.weights)):
        weights = networks.weights[which]
        layer = layer_of(networks, weights, 0)[1], sparse_rows(networks, weights)
        out = sparse_rows(tails, tails.weights[which])
        in_widest_vectors(_run_network, out.down, (cells, steps, layer, out, n_out))


def _tails_of(networks: Networks) -> Networks:
    widths = [0, *networks.widths[1:].tolist()]
    tails = new_networks(len(networks.weights), _STEPS_AT_ONCE, widths)
    for (name, own), (_, given) in zip(named_weights(tails), named_weights(networks), strict=True):
        if name not in ("weights.0", "sparse"):
            own[:] = given
    return tails


class RunningSums:
    def __init__(self, mixture: Mixture, table: Matrix) -> None:
        self._mixture, self._cells = mixture, _inputs_by_cell(mixture.encoder, table)
        self._tails = _tails_of(mixture.gate), _tails_of(mixture.experts)
        self._batch = new_batch(*self._tails, mixture.top_k, _STEPS_AT_ONCE)

    def scores(self, steps: Steps) -> Floats:
        mixture, size = self._mixture, _STEPS_AT_ONCE
        places, no_dense = np.arange(size + 1), np.empty((size, 0), np.float32)
        identity = Inputs(no_dense, places, places.astype(np.uint32), np.ones(size, np.float32))
        out = new_routed(len(steps), mixture.n_outputs, mixture.top_k)
        for start, stop in spans(len(steps), size):
            for networks, tails in zip((mixture.gate, mixture.experts), self._tails, strict=True):
                _run(networks, self._cells, steps[start:stop], tails, size)
            rows = places[: stop - start]
            score_rows(*self._tails, identity, rows, self._batch, out.part(start, stop))
        return mixture.readout.of(out.scores)
