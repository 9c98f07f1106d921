import subprocess
import sys
from os import environ

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hornbeam.runtime import elementary
from hornbeam.runtime import lanes as v


@numba.njit
def _integer_helpers(words, out):
    vector = v.load(words, 3, 8)
    even, odd = v.unzip(v.load(words, 0, 16))
    v.store(out, 0, v.running_sum(vector))
    v.store(out, 8, v.repeat_last(vector) + v.lane_numbers(vector))
    v.store(out, 16, even - odd)
    v.store(out, 24, v.where((vector > 0) & (vector <= 500), (vector << 2) | 1, -7))
    return v.largest_lane(vector), v.sum_lanes(vector), v.count_true(vector < 0)


def test_integer_helpers_match_numpy():
    words, out = np.random.default_rng(0).integers(-999, 999, 16), np.zeros((4, 8), np.int64)
    vector = words[3:11]
    assert _integer_helpers(words, out) == (vector.max(), vector.sum(), (vector < 0).sum())
    assert_array_equal(out[0], vector.cumsum())
    assert_array_equal(out[1], vector[-1] + np.arange(8))
    assert_array_equal(out[2], words[::2] - words[1::2])
    assert_array_equal(out[3], np.where((vector > 0) & (vector <= 500), vector << 2 | 1, -7))


def test_bytes_wrap_and_compare_without_sign():
    data = np.arange(0, 256, 4, dtype=np.uint8)
    count = numba.njit(lambda data: v.count_true(v.load(data, 0, 64) - 1 > 200))
    assert count(data) == (data - np.uint8(1) > 200).sum()


def test_compress_puts_the_chosen_lanes_first():
    @numba.njit
    def odd_first(data):
        lanes = v.load(data, 0, 16)
        v.store(data, 0, v.compress(lanes, lanes & 1 > 0))

    data = np.random.default_rng(0).integers(0, 2**32, 16, np.uint32)
    odd = data[data % 2 == 1]
    expected = np.append(odd, data[len(odd) :])
    odd_first(data)
    assert_array_equal(data, expected)


def test_a_vector_past_the_end_is_caught_when_bounds_are_checked():
    read = numba.njit(boundscheck=True)(lambda data, at: v.sum_lanes(v.load(data, at, 4)))
    assert read(np.ones(6), 2) == 4
    with pytest.raises(IndexError):
        read(np.ones(6), 3)


def test_exp_and_log_match_numpy():
    both = numba.njit(lambda x: (elementary.exp(x), elementary.log(np.exp(x))))
    points = np.append(np.linspace(-299, 299, 1001), np.linspace(-1, 1, 1001))
    exps, logs = np.array([both(x) for x in points]).T
    assert_allclose(exps, np.exp(points), rtol=2e-14)
    assert_allclose(logs, points, rtol=1e-13, atol=1e-15)
    assert 0 < both(-700.0)[0] < both(700.0)[0] < np.inf


@pytest.mark.skipif("NUMBA_CPU_NAME" in environ, reason="this is the run on another processor")
def test_the_helpers_and_the_engine_work_on_a_generic_processor(request):
    tests = request.config.rootpath / "tests"
    chosen = [__file__, tests / "tree", tests / "store" / "test_released_models.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen]
    environment = environ | {"NUMBA_CPU_NAME": "generic"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
