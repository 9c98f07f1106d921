"""A mixture to a header and arrays, and back. Kernels trust every index, so each is checked."""

import numpy as np

from hornbeam.data.feature_map import FeatureMap, Statistic
from hornbeam.data.schema import Schema
from hornbeam.model.mixture.codebook import KNOT_LANES, NONE, Codebook
from hornbeam.model.mixture.encoder import Encoder
from hornbeam.model.mixture.networks import Indices, Networks, named_weights, new_networks
from hornbeam.model.mixture.readout import Readout
from hornbeam.store.arrays import Arrays, require, take_array, take_finite, under, within
from hornbeam.store.file import Header

Parts = tuple[Encoder, Networks, Networks, int, Readout]


def to_parts(
    encoder: Encoder, gate: Networks, experts: Networks, top_k: int, readout: Readout
) -> tuple[Header, Arrays]:
    book, statistics = encoder.book._asdict(), encoder.feature_map.statistics
    header = {
        "top_k": top_k,
        "layers": len(experts.widths) - 1,
        "bend": book.pop("bend"),
        "statistics": [each.source for each in statistics],
    }
    return header, {
        "sources": encoder.sources,
        "scattered": encoder.scattered,
        "scattered_scales": encoder.scattered_scales,
        **{f"statistics.{index}": each.table for index, each in enumerate(statistics)},
        **under("codebook", book),
        **under("gate", dict(named_weights(gate))),
        **under("experts", dict(named_weights(experts))),
        "readout.line": np.array([readout.centre, readout.spread]),
        "readout.thresholds": readout.thresholds,
        "readout.additions": readout.additions,
    }


def from_parts(header: Header, arrays: Arrays, schema: Schema, n_outputs: int) -> Parts:
    n_experts, n_sparse, _ = arrays["experts.sparse"].shape
    encoder = _take_encoder(header, arrays, schema, n_sparse)
    gate = _take_networks(within("gate", arrays), 1, 1, encoder, n_experts)
    n_layers = header["layers"]
    experts = _take_networks(within("experts", arrays), n_experts, n_layers, encoder, n_outputs)
    require(type(header["top_k"]) is int and 1 <= header["top_k"] <= n_experts, "top_k")
    thresholds = take_finite(arrays, "readout.thresholds", None)
    additions = take_finite(arrays, "readout.additions", len(thresholds) + 1)
    centre, spread = take_finite(arrays, "readout.line", 2).tolist()
    return encoder, gate, experts, header["top_k"], Readout(centre, spread, thresholds, additions)


def _take_networks(
    arrays: Arrays, count: int, n_layers: int, encoder: Encoder, n_outputs: int
) -> Networks:
    """Shapes are checked first, so that no more is allocated than the file holds, padded."""
    widths = [encoder.n_dense]
    for layer in range(n_layers):
        shape = arrays[f"weights.{layer}"].shape
        require(len(shape) == 3 and shape[:2] == (count, widths[-1]) and shape[2], "weights")
        require(arrays[f"biases.{layer}"].shape == (count, shape[2]), "biases")
        widths.append(shape[2])
    require(count and n_layers > 0 and widths[-1] == n_outputs, "layers")
    require(arrays["sparse"].shape == (count, encoder.n_sparse, widths[1]), "sparse weights")
    networks = new_networks(count, encoder.n_sparse, widths)
    for name, weights in named_weights(networks):
        weights[:] = take_array(arrays, name, np.float32, *weights.shape)
    require(np.isfinite(networks.weights), "weights")
    return networks


def _take_indices(arrays: Arrays, name: str, least: int, stop: int, *shape: int | None) -> Indices:
    indices = take_array(arrays, name, np.int64, *shape)
    require((least <= indices) & (indices < stop), name)
    return indices


def _take_encoder(header: Header, arrays: Arrays, schema: Schema, n_sparse: int) -> Encoder:
    statistics = []
    for index, source in enumerate(header["statistics"]):
        require(type(source) is int and source in schema.categories, "statistics")
        n_slots = len(schema.fields[source].levels) + 2
        statistics.append(Statistic(source, take_finite(arrays, f"statistics.{index}", n_slots)))
    n_columns = len(schema.fields) + len(statistics)
    sources = _take_indices(arrays, "sources", 0, n_columns, None)
    scattered = _take_indices(arrays, "scattered", 0, len(schema.fields), None)
    require(len(scattered) or np.array_equal(sources, np.arange(n_columns)), "sources")
    require(len(scattered) <= n_sparse, "scattered")
    n_booked, bend = n_sparse - len(scattered), float(header["bend"])
    book = _take_codebook(within("codebook", arrays), bend, len(sources), n_booked)
    scales = take_finite(arrays, "scattered_scales", len(scattered))
    return Encoder(FeatureMap(tuple(statistics)), sources, book, n_booked, scattered, scales)


def _take_codebook(arrays: Arrays, bend: float, n_cells: int, n_inputs: int) -> Codebook:
    numbers = _take_indices(arrays, "numbers", 0, n_cells, None)
    categories = _take_indices(arrays, "categories", 0, n_cells, None)
    levels, count = _take_indices(arrays, "level_inputs", NONE, n_inputs, None), len(numbers)
    knots = take_array(arrays, "knots", np.float64, count, None)
    book = Codebook(
        numbers=numbers,
        centres=take_finite(arrays, "centres", count),
        scales=take_finite(arrays, "scales", count),
        ranges=take_finite(arrays, "ranges", count, 2),
        bend=bend,
        knots=knots,
        n_knots=take_array(arrays, "n_knots", np.int64, count),
        knot_inputs=_take_indices(arrays, "knot_inputs", NONE, n_inputs, *knots.shape),
        gap_inputs=_take_indices(arrays, "gap_inputs", NONE, n_inputs, count),
        categories=categories,
        level_starts=_take_indices(arrays, "level_starts", 0, len(levels) + 1, len(categories) + 1),
        level_inputs=levels,
    )
    require(knots.shape[1] % KNOT_LANES == 0, "knots")
    require((book.n_knots == np.isfinite(knots).sum(axis=1)) & (book.n_knots != 1), "n_knots")
    require((knots[:, :-1] < knots[:, 1:]) | (knots[:, 1:] == np.inf), "knots")
    require(np.diff(book.level_starts) > 0, "level_starts")
    return book
