"""Checking the parameters that a user set, and writing them to a file."""

import math
import numbers
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hornbeam.errors import InputError

AUTO = "auto"
FUNCTION = "custom"  # how a file spells a parameter that was a function


@dataclass(frozen=True)
class Rule:
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        description = f"{self.description}, or {other.description}"
        return Rule(description, lambda value: self.accepts(value) or other.accepts(value))


def _is_number(value: Any, kind: type = numbers.Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(least: int, most: float = np.inf) -> Rule:
    limits = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
    return Rule(
        f"a whole number {limits}",
        lambda value: _is_number(value, numbers.Integral) and least <= value <= most,
    )


def one_of(*choices: str | None) -> Rule:
    return Rule(
        " or ".join(map(repr, choices)),
        lambda value: isinstance(value, str | None) and value in choices,
    )


POSITIVE = Rule("a number above 0", lambda value: _is_number(value) and 0 < value < 1e100)
NOT_NEGATIVE = Rule("a number from 0 up", lambda value: _is_number(value) and 0 <= value < 1e100)
SHARE = Rule("a share above 0 and at most 1", lambda value: _is_number(value) and 0 < value <= 1)
INNER_SHARE = Rule("a share between 0 and 1", lambda value: _is_number(value) and 0 < value < 1)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
CALLABLE = Rule("a function", callable)
MAPPING = Rule("a dict", lambda value: isinstance(value, dict))
SEQUENCE = Rule("a list", lambda value: np.iterable(value) and not isinstance(value, str | dict))
JOBS = one_of(None) | Rule(
    "a whole number other than 0", lambda value: _is_number(value, numbers.Integral) and value != 0
)
SEED = (
    one_of(None)
    | whole(0)
    | Rule(
        "a NumPy generator",
        lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
    )
)


def check(parameters: dict[str, Any], rules: dict[str, Rule]) -> None:
    for name, value in parameters.items():
        if not rules[name].accepts(value):
            raise InputError(f"{name} must be {rules[name].description}; got {value!r}.")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


def seed_from(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(63)
    if isinstance(random_state, numbers.Integral):
        return int(random_state) % 2**63
    return int.from_bytes(random_state.bytes(7))


def as_python(value: Any) -> Any:
    """A NumPy number as Python's, which cannot overflow, and a labelled Series as a dict."""
    if hasattr(value, "to_dict") and hasattr(value, "index") and value.index.dtype.kind != "i":
        return value.to_dict()
    return value.item() if isinstance(value, np.generic) else value


# The names that `max_features` takes, and how many of d columns each stands for.
FEATURE_COUNTS: dict[str, Callable[[int], int]] = {
    "sqrt": math.isqrt,
    "log2": lambda d: max(d.bit_length() - 1, 1),
    "third": lambda d: max(d // 3, min(d, 2)),  # with one, a node has no choice of column
}


def to_json(value: Any) -> Any:
    """A parameter as JSON. A dict becomes pairs, so that its keys keep their types."""
    if type(value) in (str, int, bool, type(None)):
        return value
    value = as_python(value)
    if isinstance(value, dict):
        return {"pairs": [to_json(pair) for pair in value.items()]}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, float) and not np.isfinite(value):
        return {"number": repr(value)}
    if callable(value):
        return FUNCTION
    if SEQUENCE.accepts(value):
        return [to_json(item) for item in value]
    return value


def from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return float(value["number"]) if "number" in value else dict(map(tuple, value["pairs"]))
