"""A model to a header and arrays, and back. `docs/model-file.md` describes them."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.feature_map import FeatureMap, Statistic
from hornbeam.data.pairs import Operation, Pair
from hornbeam.data.schema import Schema
from hornbeam.losses.links import Link
from hornbeam.model.member import Member
from hornbeam.model.model import Model
from hornbeam.model.pooling import pooled, pooling_to_parts
from hornbeam.store.arrays import Arrays, pack_texts, require, take_array, take_texts, under, within
from hornbeam.store.file import Header
from hornbeam.store.schema import schema_from_parts, schema_to_parts
from hornbeam.tree.saving import trees_from_arrays, trees_to_arrays

_CLASS_COUNTS = {Link.LOGIT: (2, 2), Link.SOFTMAX: (3, np.inf), Link.SHARES: (2, np.inf)}


def model_to_parts(model: Model) -> tuple[Header, Arrays]:
    columns, arrays = schema_to_parts(model.schema)
    if model.classes is not None and model.classes.dtype == object:
        arrays["class_names"] = pack_texts(model.classes.tolist())
    elif model.classes is not None:
        arrays["classes"] = model.classes
    poolings = [pooling_to_parts(member) for member in model.members]
    for index, member in enumerate(model.members):
        arrays |= under(f"members.{index}", _member_to_arrays(member) | poolings[index][1])
    header = {
        "class": model.estimator,
        **columns,
        "target": model.target,
        "blanks": model.blanks,
        "choices": model.choices,
        "link": model.link,
        "pooling": poolings[0][0],
        "members": [
            {
                "pairs": [asdict(each) for each in member.feature_map.pairs],
                "statistics": [each.source for each in member.feature_map.statistics],
            }
            for member in model.members
        ],
    }
    return header, arrays


def _member_to_arrays(member: Member) -> Arrays:
    statistics = enumerate(member.feature_map.statistics)
    return {
        "baseline": member.baseline,
        **{f"statistics.{index}": each.table for index, each in statistics},
        **under("trees", trees_to_arrays(member.trees)),
    }


def model_from_parts(header: Header, arrays: Arrays) -> Model:
    schema = schema_from_parts(header, arrays)

    link, classes, n_outputs = Link(header["link"]), None, 1
    if link in _CLASS_COUNTS:
        classes = _take_classes(arrays)
        least, most = _CLASS_COUNTS[link]
        require(least <= len(classes) <= most, "classes")
        n_outputs = 1 if link is Link.LOGIT else len(classes)

    parts = [within(f"members.{index}", arrays) for index in range(len(header["members"]))]
    members = tuple(
        pooled(header["pooling"], own, _member_from_parts(member, own, schema, n_outputs))
        for member, own in zip(header["members"], parts, strict=True)
    )
    require(bool(members), "members")
    blanks = {name: list(map(str, words)) for name, words in header["blanks"].items()}
    choices = dict(header.get("choices", {}))
    return Model(header["class"], schema, members, link, classes, header["target"], blanks, choices)


def _take_classes(arrays: Arrays) -> NDArray[Any]:
    if "class_names" in arrays:
        return np.array(take_texts(arrays, "class_names"), dtype=object)
    return take_array(arrays, "classes", arrays["classes"].dtype, None)


def _read_pair(header: Header, schema: Schema) -> Pair:
    (first, second), centres, spreads = header["sources"], header["centres"], header["spreads"]
    numeric = set(range(len(schema.fields))) - set(schema.categories)
    require([type(each) is int and each in numeric for each in (first, second)], "pairs")
    (a, b), (c, d) = map(float, centres), map(float, spreads)
    return Pair(Operation(header["operation"]), (first, second), (a, b), (c, d))


def _member_from_parts(header: Header, arrays: Arrays, schema: Schema, n_outputs: int) -> Member:
    statistics = []
    for index, source in enumerate(header["statistics"]):
        require(type(source) is int and source in schema.categories, "statistics")
        n_slots = len(schema.fields[source].levels) + 2
        table = take_array(arrays, f"statistics.{index}", np.float64, n_slots)
        statistics.append(Statistic(source, table))
    pairs = tuple(_read_pair(each, schema) for each in header.get("pairs", ()))
    feature_map = FeatureMap(tuple(statistics), pairs)
    baseline = take_array(arrays, "baseline", np.float64, n_outputs)
    require(np.isfinite(baseline), "baseline")
    trees = trees_from_arrays(within("trees", arrays), feature_map.splittable(schema), n_outputs)
    return Member(schema, feature_map, baseline, trees)
