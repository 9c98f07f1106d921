"""Rows to learn from or to score on, with every check of them made once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.fields import spell
from hornbeam.data.row_labels import read_groups, read_times
from hornbeam.data.spelling import listed
from hornbeam.data.table import Table, as_table
from hornbeam.data.targets import (
    read_classes,
    read_numbers,
    read_offsets,
    read_targets,
    read_weights,
)
from hornbeam.errors import InputError
from hornbeam.validation.splits import Splitter

MAX_CLASSES = 10_000


@dataclass(frozen=True)
class Examples:
    table: Table
    targets: NDArray[np.float64]  # for a classifier, places in `classes`
    classes: NDArray[Any] | None
    weights: NDArray[np.float64] | None  # positive, with mean 1; None if all are equal
    offsets: NDArray[np.float64] | None  # (n_outputs, n_rows)
    is_kept: NDArray[np.bool_] | None = None  # of each row given, if any had weight 0
    weight_unit: float = 1.0  # the mean of the weights as they were given

    @property
    def n_outputs(self) -> int:
        return 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)

    def weights_or_ones(self) -> NDArray[np.float64]:
        return np.ones(len(self.targets)) if self.weights is None else self.weights

    def class_counts(self) -> NDArray[np.intp] | None:
        if self.classes is None:
            return None
        return np.bincount(self.targets.astype(np.intp), minlength=len(self.classes))

    def kept_flags(self) -> NDArray[np.bool_]:
        return np.ones(len(self.targets), np.bool_) if self.is_kept is None else self.is_kept

    def splitter(self, groups: Any, time: Any, seed: int) -> Splitter:
        classes = None if self.classes is None else self.targets.astype(np.intp)
        labels = read_groups(groups, self.kept_flags()), read_times(time, self.kept_flags())
        return Splitter(self.table.n_rows, seed, classes, *labels)

    def by_given_row(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Values of these rows, with NaN in the places of those that were dropped."""
        if self.is_kept is None:
            return values
        padded = np.full((len(self.is_kept), *values.shape[1:]), np.nan)
        padded[self.is_kept] = values
        return padded


def places_among(known: NDArray[Any], classes: NDArray[Any], what: str) -> NDArray[np.intp]:
    """Where each of `classes` is in `known`."""
    place_of = {label: place for place, label in enumerate(known.tolist())}
    if unknown := [label for label in classes.tolist() if label not in place_of]:
        raise InputError(f"{what} has classes that training did not: {listed(unknown)}.")
    return np.array([place_of[label] for label in classes.tolist()], np.intp)


def class_factors(
    class_weight: Any, classes: NDArray[Any], totals: NDArray[Any], known: NDArray[Any] | None
) -> NDArray[Any]:
    if not isinstance(class_weight, dict):  # "balanced"
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    labels = classes.tolist()
    label_spelled = {spell(label): label for label in labels}
    weight_of = {label_spelled.get(spell(key), key): each for key, each in class_weight.items()}
    unused = [key for key in weight_of if key not in labels]
    # A fold may lack a rare class, so a key is taken for a slip only if some class has none.
    if unused and known is None and not weight_of.keys() >= set(labels):
        raise InputError(f"class_weight names {listed(unused)}; the classes are {listed(labels)}.")
    factors = [weight_of.get(label, 1) for label in labels]
    return np.asarray(read_weights(factors, len(labels), "class_weight"))


def read_examples(
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    *,
    is_classifier: bool,
    class_weight: Any = None,
    known_classes: NDArray[Any] | None = None,
    suffix: str = "",  # of the arguments' names, for errors
    allows_many: bool = False,  # targets, as the columns of a 2-d y
) -> Examples:
    """Rows of weight 0 are dropped here, so that nothing after can depend on them."""
    if y is None:
        raise InputError(f"fit requires y{suffix} to be passed, but the target y is None.")
    table, classes, name = as_table(X), None, f"y{suffix}"
    if table.n_rows == 0:
        raise InputError(f"X{suffix} has 0 sample(s) while a minimum of 1 is required.")
    weights = read_weights(sample_weight, table.n_rows, f"sample_weight{suffix}")
    targets: NDArray[Any]
    if is_classifier:
        classes, targets = read_classes(y, table.n_rows, name)
        if class_weight is not None:
            totals = np.bincount(targets, weights)
            factors = class_factors(class_weight, classes, totals, known_classes)
            weights = factors[targets] * (1 if weights is None else weights)
    else:
        targets = (read_targets if allows_many else read_numbers)(y, table.n_rows, name)

    kept: Any = slice(None)
    n_given, is_kept, unit = table.n_rows, None, 1.0
    if weights is not None:
        if not weights.any():
            raise InputError("Sample weights must contain at least one non-zero number.")
        if not weights.all():
            kept, is_kept = np.flatnonzero(weights), weights > 0
            table, targets, weights = table.take(kept), targets[kept], weights[kept]
        unit = float(weights.mean())
        weights = None if weights.min() == weights.max() else weights / unit

    if classes is not None:
        classes, targets = settle_classes(classes, targets, known_classes, name, is_kept is None)
    examples = Examples(
        table, targets.astype(np.float64, copy=False), classes, weights, None, is_kept, unit
    )
    offsets = read_offsets(offset, n_given, examples.n_outputs)
    return examples if offsets is None else replace(examples, offsets=offsets[:, kept])


def settle_classes(
    classes: NDArray[Any],
    codes: NDArray[Any],
    known: NDArray[Any] | None,
    name: str,
    is_whole: bool = False,  # every class is known to have rows
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Keep the classes that have rows, or else count in the `known` ones."""
    is_present = (
        np.full(len(classes), True) if is_whole else np.bincount(codes, minlength=len(classes)) > 0
    )
    classes, places = classes[is_present], np.zeros(len(classes))
    if known is not None:
        places[is_present] = places_among(known, classes, name)
        return known, places[codes]
    if len(classes) == 1:
        raise InputError(
            f"{name} has only one class, {listed(classes.tolist())}: nothing to learn."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{name} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, use a regressor."
        )
    places[is_present] = np.arange(len(classes))
    return classes, codes if is_whole else places[codes]
