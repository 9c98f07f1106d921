"""A model to a header and arrays, and back. `docs/model-file.md` describes them."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.matrix import UNSEEN
from hornbeam.data.profile import Profile
from hornbeam.data.schema import Schema
from hornbeam.losses.links import Link
from hornbeam.model.interval_saving import intervals_from_arrays, intervals_to_arrays
from hornbeam.model.member import Member
from hornbeam.model.model import Model
from hornbeam.model.tree_saving import members_from_parts, members_to_parts
from hornbeam.store.arrays import Arrays, pack_texts, require, take_array, take_texts, under, within
from hornbeam.store.file import Header
from hornbeam.store.schema import schema_from_parts, schema_to_parts, take_conventions

_OTHER_FAMILIES = {"linear": "Linear", "mixture": "Mixture"}  # each is imported only if needed
_CLASS_COUNTS = {Link.LOGIT: (2, 2), Link.SOFTMAX: (3, np.inf), Link.SHARES: (2, np.inf)}


def model_to_parts(model: Model) -> tuple[Header, Arrays]:
    columns, arrays = schema_to_parts(model.schema)
    if model.classes is not None and model.classes.dtype == object:
        arrays["class_names"] = pack_texts(model.classes.tolist())
    elif model.classes is not None:
        arrays["classes"] = model.classes
    header = {
        "class": model.estimator,
        **columns,
        "target": model.target,
        "blanks": model.blanks,
        "conventions": model.conventions,
        "choices": model.choices,
        "link": model.link,
        "family": model.members[0].family,
    }
    if header["family"] == Member.family:
        own, members = members_to_parts(model.members)
    else:
        header["member"], members = model.members[0].to_parts()
        own, members = {}, under("member", members)
    if model.classes is None and model.n_outputs > 1:
        header["n_targets"] = model.n_outputs
    if model.profile:
        arrays["profile"] = model.profile.quantiles
    if model.intervals:
        arrays |= under("intervals", intervals_to_arrays(model.intervals.settled()))
    return header | own, arrays | members


def model_from_parts(header: Header, arrays: Arrays) -> Model:
    schema = schema_from_parts(header, arrays)

    link, classes, n_outputs = Link(header["link"]), None, header.get("n_targets", 1)
    require(type(n_outputs) is int and n_outputs > 0, "number of targets")
    if link in _CLASS_COUNTS:
        classes = _take_classes(arrays)
        least, most = _CLASS_COUNTS[link]
        require(least <= len(classes) <= most, "classes")
        n_outputs = 1 if link is Link.LOGIT else len(classes)

    widths = within("intervals", arrays)
    return Model(
        header["class"],
        schema,
        _take_members(header, arrays, schema, n_outputs),
        link,
        classes,
        header["target"],
        {name: list(map(str, words)) for name, words in header["blanks"].items()},
        dict(header.get("choices", {})),
        _take_profile(arrays, schema) if "profile" in arrays else None,
        intervals_from_arrays(widths, schema) if widths else None,
        take_conventions(header),
    )


def _take_members(header: Header, arrays: Arrays, schema: Schema, n_outputs: int) -> Any:
    family = header.get("family", Member.family)
    if family == Member.family:
        return members_from_parts(header, arrays, schema, n_outputs)
    require(family in _OTHER_FAMILIES, "family")
    kind = getattr(import_module(f"hornbeam.model.{family}"), _OTHER_FAMILIES[family])
    return (kind.from_parts(header["member"], within("member", arrays), schema, n_outputs),)


def _take_profile(arrays: Arrays, schema: Schema) -> Profile:
    quantiles = take_array(arrays, "profile", np.float64, None, len(schema.fields))
    require(len(quantiles), "profile")
    codes = quantiles[:, schema.categories]
    n_levels = [len(schema.fields[index].levels) for index in schema.categories]
    is_code = (codes >= UNSEEN) & (codes < n_levels) & (codes == np.floor(codes))
    require(is_code | np.isnan(codes), "profile")
    return Profile(quantiles)


def _take_classes(arrays: Arrays) -> NDArray[Any]:
    if "class_names" in arrays:
        return np.array(take_texts(arrays, "class_names"), dtype=object)
    return take_array(arrays, "classes", arrays["classes"].dtype, None)
