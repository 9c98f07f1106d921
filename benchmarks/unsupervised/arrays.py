"""The arrays to time on. A generated one is named kind_ROWSxCOLUMNS, such as blobs_1000000x16."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import tables


def _noise(rng, n_rows, n_columns):
    """No structure at all: the worst case for bounds, Krylov methods and spatial trees."""
    return rng.standard_normal((n_rows, n_columns), np.float32)


def _blobs(rng, n_rows, n_columns):
    """30 round clusters whose centres are spread three times as widely as their rows."""
    return (
        _noise(rng, n_rows, n_columns)
        + 3 * _noise(rng, 30, n_columns)[rng.integers(30, size=n_rows)]
    )


def _images(rng, n_rows, n_columns):
    """Like pixels: a curved function of 12 hidden numbers in 10 overlapping classes, and noise."""
    hidden = _noise(rng, n_rows, 12) + _noise(rng, 10, 12)[rng.integers(10, size=n_rows)]
    features = np.maximum(hidden @ _noise(rng, 12, 128), 0) / 40
    return features @ _noise(rng, 128, n_columns) + _noise(rng, n_rows, n_columns) / 5


def _roll(rng, n_rows, n_columns):
    """A Swiss roll, turned at random into so many columns."""
    angle, height = 1.5 * np.pi * (1 + 2 * rng.random(n_rows)), 21 * rng.random(n_rows)
    sheet = np.column_stack([angle * np.cos(angle), height, angle * np.sin(angle)])
    turn = np.linalg.qr(rng.standard_normal((n_columns, 3)))[0]
    return sheet @ turn.T + _noise(rng, n_rows, n_columns) / 100


GENERATORS = {"noise": _noise, "blobs": _blobs, "images": _images, "roll": _roll}


def is_generated(name: str) -> bool:
    return name.partition("_")[0] in GENERATORS


def load(name: str, folder: Path | None) -> np.ndarray:
    """float32. A real table is its columns but the target, as codes, filled and standardised."""
    if is_generated(name):
        kind, shape = name.split("_")
        X = GENERATORS[kind](np.random.default_rng(0), *map(int, shape.split("x")))
    else:
        entry = tables.real_tables(folder)[name]
        frame = pd.read_parquet(folder / entry["file"]).drop(columns=entry["target"])
        frame = tables.with_codes(frame.astype(dict.fromkeys(entry["categorical"], "category")))
        X = ((frame - frame.mean()) / frame.std()).fillna(0)
    return np.ascontiguousarray(X, np.float32)
