"""A schema, and the numeric encoding built on one, to a header and arrays and back."""

import numpy as np

from hornbeam.data.encoding import Encoding
from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import Layout
from hornbeam.data.schema import Schema
from hornbeam.store.arrays import Arrays, pack_texts, require, take_finite, take_texts
from hornbeam.store.file import Header


def schema_to_parts(schema: Schema) -> tuple[Header, Arrays]:
    columns = [
        {"name": field.name, "kind": field.kind, "has_missing": field.has_missing}
        for field in schema.fields
    ]
    levels = {f"levels.{at}": pack_texts(schema.fields[at].levels) for at in schema.categories}
    return {"columns": columns, "has_names": schema.has_names}, levels


def schema_from_parts(header: Header, arrays: Arrays) -> Schema:
    fields = []
    for index, column in enumerate(header["columns"]):
        kind = Kind(column["kind"])
        levels = take_texts(arrays, f"levels.{index}") if kind is Kind.CATEGORY else []
        fields.append(Field(str(column["name"]), kind, tuple(levels), bool(column["has_missing"])))
    require(bool(fields), "columns")
    return Schema(tuple(fields), bool(header["has_names"]))


def take_conventions(header: Header) -> dict[str, str]:
    conventions = dict(header.get("conventions", {}).items())
    require(set(conventions.values()) <= {".", ",", "dmy", "mdy"}, "conventions")
    return conventions


def encoding_to_parts(encoding: Encoding) -> tuple[Header, Arrays]:
    header, arrays = schema_to_parts(encoding.schema)
    arrays |= {"encoding.means": encoding.means, "encoding.scales": encoding.scales}
    return header | {"blanks": encoding.blanks, "conventions": encoding.conventions}, arrays


def encoding_from_parts(header: Header, arrays: Arrays) -> Encoding:
    layout = Layout(schema_from_parts(header, arrays))
    require(np.bincount(layout.sources, minlength=len(layout.schema.fields)) > 0, "levels")
    means = take_finite(arrays, "encoding.means", len(layout.sources))
    scales = take_finite(arrays, "encoding.scales", len(layout.sources))
    require(scales > 0, "encoding.scales")
    blanks = {name: list(map(str, words)) for name, words in header["blanks"].items()}
    return Encoding(layout, means, scales, blanks, take_conventions(header))
