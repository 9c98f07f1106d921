"""A schema, and the numeric encoding built on one, to a header and arrays and back."""

import numpy as np

from hornbeam.data.encoding import Encoding
from hornbeam.data.field_list import FieldList, default_name
from hornbeam.data.fields import Field
from hornbeam.data.kinds import Kind
from hornbeam.data.layout import Layout
from hornbeam.data.schema import Schema
from hornbeam.store.arrays import Arrays, pack_texts, require, take_array, take_finite, take_texts
from hornbeam.store.file import Header


def schema_to_parts(schema: Schema) -> tuple[Header, Arrays]:
    fields = schema.field_list
    arrays = {f"levels.{at}": pack_texts(fields[at].levels) for at in schema.categories}
    arrays["has_missing"] = np.frombuffer(fields.has_missing, np.uint8)
    if fields.given_names:
        arrays["column_names"] = pack_texts(fields.given_names)
    return {"kinds": {str(at): field.kind for at, field in fields.others.items()}}, arrays


def schema_from_parts(header: Header, arrays: Arrays) -> Schema:
    if "columns" in header:
        header, arrays = _from_format_1(header, arrays)
    gaps = (take_array(arrays, "has_missing", np.uint8, None) > 0).tobytes()
    names = tuple(take_texts(arrays, "column_names")) if "column_names" in arrays else None
    require(bool(gaps) and (names is None or len(names) == len(gaps)), "columns")
    others = {}
    for at, kind in sorted((int(at), Kind(kind)) for at, kind in header["kinds"].items()):
        require(0 <= at < len(gaps) and kind is not Kind.NUMBER, "kinds")
        levels = take_texts(arrays, f"levels.{at}") if kind is Kind.CATEGORY else []
        name = names[at] if names else default_name(at)
        others[at] = Field(name, kind, tuple(levels), bool(gaps[at]))
    return Schema(FieldList(gaps, names, others), has_names=names is not None)


def _from_format_1(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """It described every column in its header."""
    columns = header["columns"]
    kinds = {at: each["kind"] for at, each in enumerate(columns) if each["kind"] != Kind.NUMBER}
    more = {"has_missing": np.array([bool(each["has_missing"]) for each in columns], np.uint8)}
    if header["has_names"]:
        more["column_names"] = pack_texts([each["name"] for each in columns])
    return {"kinds": kinds}, arrays | more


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
    categories = [layout.schema.fields[at] for at in layout.schema.categories]
    require(all(each.levels or each.has_missing for each in categories), "levels")
    means = take_finite(arrays, "encoding.means", len(layout.sources))
    scales = take_finite(arrays, "encoding.scales", len(layout.sources))
    require(scales > 0, "encoding.scales")
    blanks = {name: list(map(str, words)) for name, words in header["blanks"].items()}
    return Encoding(layout, means, scales, blanks, take_conventions(header))
