"""The target column of a file: whether it holds classes, and how they are spelled."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam.cli.output import counted, note
from hornbeam.cli.reading import encode_column
from hornbeam.data.columns import read_column
from hornbeam.data.fields import Field, infer_field, spell
from hornbeam.data.files import TableFile
from hornbeam.data.kinds import Kind
from hornbeam.data.matrix import UNSEEN
from hornbeam.data.words import FALSE, MISSING, TRUE
from hornbeam.errors import InputError

MAX_NUMBERED_CLASSES = 10
_MIN_ROWS_PER_CLASS = 3


def read_target(file: TableFile, name: str) -> tuple[Field, NDArray[np.float64]]:
    """The column's own kind, and its values as numbers or as codes."""
    field = infer_field(name, read_column(file.table[name], f"Column {name!r}"), is_category=False)
    if field.kind is Kind.DATE:
        raise InputError(f"{file.name}: the target {name!r} holds dates, not numbers or classes.")
    return field, encode_column(file, field)


def holds_classes(field: Field, values: NDArray[np.float64]) -> tuple[bool, str]:
    """Whether a target looks like classes, and what it holds that says so."""
    if field.kind is not Kind.NUMBER:
        return True, "text" if field.kind is Kind.CATEGORY else "booleans"
    distinct = np.unique(values)
    are_few = len(distinct) <= min(MAX_NUMBERED_CLASSES, len(values) / _MIN_ROWS_PER_CLASS)
    if len(distinct) == 2 or (are_few and (distinct == distinct.round()).all()):
        return True, f"only {counted(len(distinct), 'distinct number')}"
    return False, counted(len(distinct), "distinct number")


def class_labels(
    file: TableFile, name: str, values: NDArray[Any], rows: NDArray[np.intp]
) -> NDArray[Any]:
    """The class of each of `rows`. One that the file spells in several ways takes the commonest."""
    spelled = read_column(file.spelled(name), name).coded()
    cells = spelled.codes[rows]
    _, codes = np.unique(values[rows], return_inverse=True)
    pairs, counts = np.unique(codes * len(spelled.cells) + cells, return_counts=True)
    commonest: dict[int, Any] = {}
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        code, cell = divmod(pair, len(spelled.cells))
        commonest.setdefault(code, spelled.cells[cell])
    labels = [commonest[code] for code in range(len(commonest))]
    if pa.types.is_boolean(file.spelled(name).type):
        return np.array(labels)[codes]
    names = [spell(label) for label in labels]
    if all(each.removeprefix("-").isdecimal() and str(int(each)) == each for each in names):
        return np.array([int(each) for each in names])[codes]  # so that 2 sorts before 10
    return np.array(names, dtype=object)[codes]


def known_classes(file: TableFile, name: str, classes: NDArray[Any]) -> NDArray[np.float64]:
    """Each row's place among a model's classes: NaN if it has no class, and -1 for a new one."""
    field = Field(name, Kind.CATEGORY, tuple(map(spell, classes.tolist())))
    loosely: dict[str, float] = {}
    for code, level in enumerate(field.levels):
        for words in TRUE, FALSE:
            loosely |= dict.fromkeys(words, code) if level.lower() in words else {}
    loosely |= {level.lower(): code for code, level in enumerate(field.levels)}

    def place(cell: Any) -> float:
        code, word = field.encode_cell(cell), spell(cell).lower()
        return loosely.get(word, np.nan if word in MISSING else UNSEEN) if code == UNSEEN else code

    spelled = read_column(file.spelled(name), name).coded()
    places = np.array([*map(place, spelled.cells), np.nan])[spelled.codes]
    if n_new := (places == UNSEEN).sum():
        first = file.place(int((places == UNSEEN).argmax()))
        note(f"Counted as wrong {counted(n_new, 'row')} of an unknown class, first at {first}.")
    return places
