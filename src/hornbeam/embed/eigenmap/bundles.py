"""Arithmetic on a few long vectors, in one pass where NumPy would take several.

Vectors come in bundles of `ABREAST`, as arrays of shape (n_bundles, n_nodes padded, ABREAST).
Vector i is lane `i % ABREAST` of bundle `i // ABREAST`.
"""

import numpy as np

from hornbeam.data.design import Floats
from hornbeam.runtime.float_lanes import padded
from hornbeam.runtime.jit import kernel
from hornbeam.runtime.lanes import load, repeat, store
from hornbeam.runtime.memory import aligned_zeros
from hornbeam.runtime.tiles import add_products, new_tile

ABREAST = 4
_CHUNK_NODES = 128  # stay in cache while every pair of bundles is done
_TILE_NODES = 8


def new_bundles(n_bundles: int, n_nodes: int) -> Floats:
    return aligned_zeros((n_bundles, padded(n_nodes, _TILE_NODES), ABREAST), np.float64)


@kernel
def _add_inner_products(
    left: Floats, right: Floats, masses: Floats, scratch: Floats, out: Floats, is_symmetric: bool
) -> None:
    zero, n_nodes = repeat(0.0, ABREAST), len(masses)
    for start in range(0, n_nodes, _CHUNK_NODES):
        count = min(_CHUNK_NODES, n_nodes - start)
        for b in range(len(right)):
            for node in range(count):
                lanes = load(right, (b * right.shape[1] + start + node) * ABREAST, ABREAST)
                store(scratch, node * ABREAST, lanes * masses[start + node])
            for a in range(b if is_symmetric else 0, len(left)):
                numbers = left, (a * left.shape[1] + start) * ABREAST, ABREAST
                tile = add_products(
                    new_tile(zero, ABREAST), numbers, 1, (scratch, 0, ABREAST), count
                )
                for lane in range(ABREAST):
                    at = (a * ABREAST + lane) * out.shape[1] + b * ABREAST
                    store(out, at, load(out, at, ABREAST) + tile[lane])


def inner_products(
    left: Floats, right: Floats, masses: Floats, is_symmetric: bool = False
) -> Floats:
    """Σ mass × a × b over the nodes, with a row for each a of `left`, and a column for each b."""
    out = np.zeros((len(left) * ABREAST, len(right) * ABREAST))
    _add_inner_products(left, right, masses, np.empty(_CHUNK_NODES * ABREAST), out, is_symmetric)
    return np.where(np.tri(len(out), dtype=bool), out, out.T) if is_symmetric else out


@kernel
def _mix(source: Floats, mixtures: Floats, scratch: Floats, out: Floats) -> None:
    zero, n_nodes, gap = repeat(0.0, ABREAST), source.shape[1], mixtures.shape[1]
    for start in range(0, n_nodes, _TILE_NODES):
        for b in range(len(out)):
            tile = new_tile(zero, _TILE_NODES)
            for a in range(len(source)):
                numbers = source, (a * n_nodes + start) * ABREAST, 1
                tile = add_products(
                    tile, numbers, ABREAST, (mixtures, (a * gap + b) * ABREAST, gap), ABREAST
                )
            for node in range(_TILE_NODES):
                store(scratch, (b * _TILE_NODES + node) * ABREAST, tile[node])
        for b in range(len(out)):
            for node in range(_TILE_NODES):
                lanes = load(scratch, (b * _TILE_NODES + node) * ABREAST, ABREAST)
                store(out, (b * n_nodes + start + node) * ABREAST, lanes)


def mix(source: Floats, mixtures: Floats, out: Floats) -> None:
    """`out = source @ mixtures`, as if vectors were columns. `out` may be part of `source`."""
    _mix(source, np.ascontiguousarray(mixtures), np.empty(len(out) * _TILE_NODES * ABREAST), out)


@kernel
def find_residuals(
    images: Floats, vectors: Floats, masses: Floats, values: Floats, out: Floats
) -> None:
    """Ly − λMy for one bundle."""
    for node in range(len(masses)):
        scaled = load(vectors, node * ABREAST, ABREAST) * load(values, 0, ABREAST) * masses[node]
        store(out, node * ABREAST, load(images, node * ABREAST, ABREAST) - scaled)
