"""Damage a model file in ways that keep its checksum right, then open and use it.

The tests run a few hundred cases. For a longer run, with every index checked:

    NUMBA_BOUNDSCHECK=1 python tests/damage.py FIRST_SEED N_CASES
"""

import contextlib
import copy
import faulthandler
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import hornbeam
from hornbeam import InputError
from hornbeam.cli.saved import open_model
from hornbeam.store.file import reading_file, write_file

MODELS = Path(__file__).parent / "models"
WILD_VALUES = [0, 1, -1, 2, 255, 256, 2**31 - 1, -(2**31), 2**62, 1e300, -1e300, 1e-320, 0.5]
WILD_JSON = [*WILD_VALUES, 10**30, None, True, "", "x", "auto", "linear", "mean", [], [0], {}]
TYPES = "bool", "uint8", "int8", "int32", "int64", "uint64", "float16", "float32", "float64"
METHODS = "predict", "predict_proba", "transform", "predict_interval", "shap_values", "route"


def pick(rng, options):
    return options[rng.integers(len(options))]


def damage_array(rng, arrays):
    name = pick(rng, sorted(arrays))
    array = arrays[name] = arrays[name].copy()
    cells = array.reshape(-1)
    match rng.integers(12) if array.size else rng.integers(5):
        case 0:
            del arrays[name]
        case 1:
            arrays[name] = array.astype(pick(rng, TYPES))
        case 2:
            arrays[name] = pick(rng, [array[:0], array[1:], array[..., :-1], array[None], array.T])
        case 3:
            arrays[name] = np.concatenate([array, array])
        case 4:
            arrays[name] = arrays[pick(rng, sorted(arrays))]
        case 5:
            rng.shuffle(cells)
        case 6:
            cells[:] = np.array(pick(rng, WILD_VALUES)).astype(array.dtype)
        case 7:
            cells[rng.integers(len(cells))] = pick(rng, cells)
        case _:
            value = pick(rng, [*WILD_VALUES, np.nan, np.inf, -np.inf, cells.max() + 1.0])
            cells[rng.integers(len(cells))] = np.array(value).astype(array.dtype)


def places_in(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if key != "choices":
                yield from places_in(node[key])


def damage_header(rng, header):
    places = list(places_in(header))
    node, key = pick(rng, places if rng.random() < 0.7 else [(header, key) for key in header])
    match rng.integers(5):
        case 0:
            del node[key]
        case 1:
            other, its_key = pick(rng, places)
            node[key] = copy.deepcopy(other[its_key])
        case _ if key == "class":
            node[key] = pick(rng, hornbeam.__all__)
        case _ if key == "kind" or node is header.get("kinds"):
            node[key] = pick(rng, ["number", "category", "date", "boolean"])
        case _ if key == "link":
            node[key] = pick(rng, ["identity", "log", "logit", "softmax", "shares"])
        case _:
            node[key] = copy.deepcopy(pick(rng, WILD_JSON))


def rows_for(schema, rng):
    """Rows that suit a schema, with gaps and an unseen level."""
    columns = {}
    for field in schema.fields:
        cells = {
            "category": [*field.levels[:300], "never seen"],
            "date": ["2020-03-01", "2026-01-31"],
        }.get(field.kind, rng.normal(size=30).tolist())
        columns[field.name] = [pick(rng, [*cells, None]) for _ in range(150)]
    frame = pd.DataFrame(columns)
    return frame if schema.has_names else frame.to_numpy(object)


def try_case(seed, folder):
    """Whether the damaged file opened. Any error but one of ours is a fault, and is raised."""
    rng, path = np.random.default_rng(seed), folder / "damaged"
    with reading_file(pick(rng, sorted(MODELS.glob("*.hornbeam")))) as (header, arrays):
        pass
    with warnings.catch_warnings(action="ignore"):  # wild values overflow
        for _ in range(rng.integers(1, 3)):
            damage_array(rng, arrays) if rng.random() < 0.65 else damage_header(rng, header)
        write_file(path, header, arrays)
        with contextlib.suppress(InputError):
            open_model(path)
        try:
            model = hornbeam.load(path)
        except InputError:
            return False
        rows = rows_for(model.model_.schema, rng)
        for method in filter(lambda name: hasattr(model, name), METHODS):
            for some in rows[:1], rows[:3] if method == "shap_values" else rows:
                with contextlib.suppress(InputError):
                    getattr(model, method)(some)
    return True


def main(first, count):
    import resource  # not on Windows

    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))
    faulthandler.enable()
    n_opened = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            faulthandler.dump_traceback_later(300, exit=True)  # long enough to compile
            try:
                n_opened += try_case(seed, Path(folder))
            except Exception as error:
                print(f"Case {seed}: {error!r}", flush=True)
    print(f"{n_opened} of {count} damaged files opened.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
