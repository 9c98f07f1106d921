"""The benchmarks are too slow to run here. These check that they start, and report truly."""

import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import everything, report

MODULES = {
    next(word for word in command.split() if word.startswith("benchmarks"))
    for _, commands in everything.PAGES.values()
    for command in commands.values()
}


@pytest.mark.parametrize("module", sorted(MODULES))
def test_each_benchmark_starts(module, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [module, "--help"])
    with pytest.raises(SystemExit):
        runpy.run_module(module, run_name="__main__")
    assert capsys.readouterr().out.startswith("usage:")


def _result(seconds, row_losses):
    return SimpleNamespace(fit=seconds, row_losses=row_losses, loss=row_losses.mean())


def test_a_peer_that_is_faster_or_more_accurate_is_named():
    ours, noise = np.random.default_rng(0).random((2, 400))
    results = {
        "lost": {"hornbeam": _result(2, ours), "peer": _result(1, 0.9 * ours)},
        "won": {"hornbeam": _result(1, ours), "peer": _result(8, ours + noise - noise.mean())},
    }
    speeds = report.speed_table(results, "Fit", "fit", 1)
    assert "| lost | 2 | 1 | **0.5×** |\n| won | 1 | 8 | 8× |" in speeds
    assert "Geometric mean 2×; least **0.5×**." in speeds
    losses = report.clearly_more_accurate(results)
    assert "| lost | peer | +11.1% |" in losses
    assert "won" not in losses
