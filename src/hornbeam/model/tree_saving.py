"""Members made of trees to a header and arrays, and back."""

from dataclasses import asdict

import numpy as np

from hornbeam.data.feature_map import FeatureMap, Statistic
from hornbeam.data.pairs import Operation, Pair
from hornbeam.data.schema import Schema
from hornbeam.model.member import Member
from hornbeam.model.pooling import pooled, pooling_to_parts
from hornbeam.store.arrays import Arrays, require, take_array, take_finite, under, within
from hornbeam.store.file import Header
from hornbeam.tree.saving import trees_from_arrays, trees_to_arrays


def members_to_parts(members: tuple[Member, ...]) -> tuple[Header, Arrays]:
    poolings = [pooling_to_parts(member) for member in members]
    arrays: Arrays = {}
    for index, member in enumerate(members):
        arrays |= under(f"members.{index}", _member_to_arrays(member) | poolings[index][1])
    described = [
        {
            "pairs": [asdict(each) for each in member.feature_map.pairs],
            "statistics": [each.source for each in member.feature_map.statistics],
        }
        for member in members
    ]
    return {"pooling": poolings[0][0], "members": described}, arrays


def _member_to_arrays(member: Member) -> Arrays:
    statistics = enumerate(member.feature_map.statistics)
    return {
        "baseline": member.baseline,
        **{f"statistics.{index}": each.table for index, each in statistics},
        **under("trees", trees_to_arrays(member.trees)),
    }


def members_from_parts(
    header: Header, arrays: Arrays, schema: Schema, n_outputs: int
) -> tuple[Member, ...]:
    parts = [within(f"members.{index}", arrays) for index in range(len(header["members"]))]
    members = tuple(
        pooled(header["pooling"], own, _member_from_parts(member, own, schema, n_outputs))
        for member, own in zip(header["members"], parts, strict=True)
    )
    require(bool(members), "members")
    return members


def _read_pair(header: Header, schema: Schema) -> Pair:
    (first, second), centres, spreads = header["sources"], header["centres"], header["spreads"]
    for source in first, second:
        is_column = type(source) is int and 0 <= source < len(schema.fields)
        require(is_column and source not in schema.categories, "pairs")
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
    baseline = take_finite(arrays, "baseline", n_outputs)
    trees = trees_from_arrays(within("trees", arrays), feature_map.splittable(schema), n_outputs)
    return Member(schema, feature_map, baseline, trees)
