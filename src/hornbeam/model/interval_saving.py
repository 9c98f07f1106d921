"""Intervals to arrays, and back."""

import numpy as np

from hornbeam.data.schema import Schema
from hornbeam.store.arrays import Arrays, require, take_array, take_finite
from hornbeam.validation.intervals import Intervals
from hornbeam.validation.noise import N_EDGES, PREDICTION, Noise


def intervals_to_arrays(intervals: Intervals) -> Arrays:
    return {
        **vars(intervals.noise),
        "coverages": intervals.coverages,
        "reaches": intervals.reaches,
        "floor": np.array([intervals.floor]),
        "is_whole": np.array([intervals.is_whole]),
    }


def intervals_from_arrays(arrays: Arrays, schema: Schema) -> Intervals:
    columns = take_array(arrays, "columns", np.int64, None)
    require((columns >= PREDICTION) & (columns < len(schema.fields)), "interval columns")
    noise = Noise(
        columns,
        take_array(arrays, "edges", np.float64, len(columns), N_EDGES),
        take_finite(arrays, "effects", len(columns), N_EDGES + 1),
    )
    coverages = take_finite(arrays, "coverages", None)
    reaches = take_finite(arrays, "reaches", len(coverages))
    (floor,) = take_array(arrays, "floor", np.float64, 1)
    (is_whole,) = take_array(arrays, "is_whole", np.bool_, 1)
    require(len(reaches) and (reaches >= 0).all() and floor <= 0, "interval widths")
    return Intervals(noise, coverages, reaches, float(floor), bool(is_whole))
