"""The parameters of a mixture: what each may be, and what "auto" comes to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hornbeam.errors import InputError
from hornbeam.estimator import parameters as rule
from hornbeam.estimator.parameters import AUTO, Rule, check, is_auto, one_of, seed_from, whole

_AUTO = one_of(AUTO)
_WIDTH = whole(1, 2**16)
_WIDTHS = Rule(
    "a list of them",
    lambda value: isinstance(value, list | tuple) and all(map(_WIDTH.accepts, value or [0])),
)
RULES = {
    "n_experts": whole(1, 2**12),
    "top_k": whole(1),
    "expert": one_of("mlp", "linear"),
    "hidden_units": _AUTO | _WIDTH | _WIDTHS,
    "load_balance": rule.NOT_NEGATIVE,
    "max_iter": whole(1),
    "learning_rate": _AUTO | Rule("a number above 0 and at most 1", rule.SHARE.accepts),
    "batch_size": _AUTO | whole(1),
    "early_stopping": rule.FLAG,
    "validation_fraction": rule.INNER_SHARE,
    "n_iter_no_change": _AUTO | whole(1),
    "categorical_features": one_of(None, "from_dtype") | rule.SEQUENCE,
    "class_weight": one_of(None, "balanced") | rule.MAPPING,
    "n_jobs": rule.JOBS,
    "random_state": rule.SEED,
    "verbose": rule.FLAG | whole(0),
}

FEWEST_TO_JUDGE = 10  # held-out rows
STEPS_IN_A_SMALL_EPOCH = 16


def check_parameters(given: dict[str, Any]) -> None:
    check(given, RULES)
    if given["top_k"] > given["n_experts"]:
        raise InputError(
            f"top_k must be at most n_experts, which is {given['n_experts']}; got {given['top_k']}."
        )


@dataclass(frozen=True)
class Settings:
    n_experts: int
    top_k: int
    hidden: list[int]  # the width of each hidden layer; none, for linear experts
    load_balance: float
    max_epochs: int
    learning_rate: float  # or 0, for the recipe's
    batch_size: int
    share_held_out: float  # or 0
    patience: int  # in epochs
    seed: int
    n_jobs: int | None
    verbose: bool


def _automatic(n_rows: int, is_linear: bool) -> dict[str, int]:
    largest_batch = max(64 if is_linear else 256, min(n_rows // 256, 1024))
    return {
        "hidden_units": 32 if n_rows < 10_000 else 64,
        "learning_rate": 0,
        "batch_size": min(max(n_rows // STEPS_IN_A_SMALL_EPOCH, 8), largest_batch),
        # A tiny table's epoch is only a step or two.
        "n_iter_no_change": max(8, 512 // n_rows) if n_rows < 1500 else 5 if n_rows < 20_000 else 3,
    }


def resolve(given: dict[str, Any], n_rows: int) -> Settings:
    is_linear, share = given["expert"] == "linear", given["validation_fraction"]
    automatic = _automatic(n_rows, is_linear)
    given = given | {name: each for name, each in automatic.items() if is_auto(given[name])}
    units = given["hidden_units"]
    hidden = list(map(int, units)) if np.iterable(units) else [units, units]
    holds_out = given["early_stopping"] and share * n_rows >= FEWEST_TO_JUDGE
    return Settings(
        n_experts=given["n_experts"],
        top_k=given["top_k"],
        hidden=[] if is_linear else hidden,
        load_balance=float(given["load_balance"]),
        max_epochs=given["max_iter"],
        learning_rate=float(given["learning_rate"]),
        batch_size=given["batch_size"],
        share_held_out=share if holds_out else 0,
        patience=given["n_iter_no_change"],
        seed=seed_from(given["random_state"]),
        n_jobs=given["n_jobs"],
        verbose=bool(given["verbose"]),
    )
