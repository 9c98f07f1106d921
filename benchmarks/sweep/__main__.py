"""Time every family on every shape: python -m benchmarks.sweep"""

import argparse
import sys
from math import inf, isfinite, nan
from time import monotonic

from benchmarks.report import OURS, lead, markdown, number
from benchmarks.sweep.families import FAMILIES, SKIPPED, TITLES
from benchmarks.sweep.operations import OPERATIONS
from benchmarks.sweep.runner import STOPPED, Runner
from benchmarks.sweep.shapes import SHAPES

LEAST_PATIENCE, PATIENCE = 4.0, 3  # a peer is stopped after so many seconds, and times our fit


def _duration(seconds):
    unit, size = next(each for each in [("s", 1), ("ms", 1e-3), ("µs", 0)] if seconds >= each[1])
    return f"{number(seconds / (size or 1e-6))} {unit}"


def _cell(operation, ours, peers):
    if operation not in ours:
        return ""
    best = min(peers, key=lambda each: each.get(operation, inf))
    if operation not in best:
        return _duration(ours[operation])
    ratio = best[operation] / ours[operation]
    ratio = round(ratio, 1) if ratio >= 1 else ratio
    return f"{_duration(ours[operation])} {'>' * bool(best.get(STOPPED))}{lead(ratio)}"


def _row(shape, ours, peers):
    fastest = min(peers, key=lambda each: each.get("fit", inf))
    losses = [each.get("loss", nan) for each in (ours, fastest)]
    loss = "; ".join(f"{each:.3g}" for each in losses if isfinite(each))
    return [shape, loss, *(_cell(operation, ours, peers) for operation in OPERATIONS)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    for family in options.families:
        runners, rows = {name: Runner(family, name) for name in FAMILIES[family]}, []
        for name in (each for each in options.shapes if each not in SKIPPED.get(family, ())):
            start, ours = monotonic(), runners[OURS].measure(SHAPES[name], None)
            patience = max(LEAST_PATIENCE, PATIENCE * ours.get("fit", 0))
            others = (runner for each, runner in runners.items() if each != OURS)
            rows.append(_row(name, ours, [each.measure(SHAPES[name], patience) for each in others]))
            print(family, *rows[-1], f"({monotonic() - start:.0f} s)", sep=" | ", file=sys.stderr)
        for runner in runners.values():
            runner.close()
        header = ["Shape", "Loss", *(each.capitalize() for each in OPERATIONS)]
        peers = ", ".join(name for name in runners if name != OURS)
        print(markdown(TITLES[family], header, rows, f"Against {peers}."), flush=True)


if __name__ == "__main__":
    main()
