"""Results as Markdown tables."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

import numpy as np

from benchmarks.measure import Result, Suite

OURS = "hornbeam"
NO_RESULT = "–"
Results = dict[str, dict[str, Result]]  # by table, then by contender


def markdown(title: str, header: list[str], rows: Iterable[Sequence[str]], note: str = "") -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return "\n\n".join(filter(None, [f"### {title}", note, table]))


def number(value: float) -> str:
    if not np.isfinite(value):
        return NO_RESULT
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def lead(ratio: float) -> str:
    """A peer's time over ours, in bold where the peer is the faster."""
    if not np.isfinite(ratio):
        return NO_RESULT
    return f"**{ratio:.2g}×**" if ratio < 0.995 else f"{number(round(ratio, 2))}×"


def summary(ratios: Iterable[float]) -> str:
    known = [each for each in ratios if np.isfinite(each)]
    if not known:
        return ""
    return f"Geometric mean {lead(geometric_mean(known))}; least {lead(min(known))}."


def speed_table(
    results: Results, title: str, field: str, unit: float, with_loss: bool = False
) -> str:
    def cell(result: Result | None) -> str:
        if result is None:
            return NO_RESULT
        return number(getattr(result, field) / unit) + f" ({result.loss:.5g})" * with_loss

    names, rows, ratios = _contenders(results), [], []
    for table, by_name in results.items():
        times = {name: getattr(result, field) for name, result in by_name.items()}
        ours = times.pop(OURS, np.nan)
        ratios.append(min(times.values(), default=np.nan) / ours)
        rows.append([table, *(cell(by_name.get(name)) for name in names), lead(ratios[-1])])
    return markdown(title, ["Table", *names, "Against the fastest"], rows, summary(ratios))


def _contenders(results: Results) -> list[str]:
    return list(dict.fromkeys(name for by_name in results.values() for name in by_name))


def clearly_more_accurate(results: Results) -> str:
    """Each peer whose loss on a table is below ours by over two paired standard errors."""
    rows = []
    for table, by_name in results.items():
        ours = by_name[OURS]
        for name, theirs in by_name.items():
            gaps = ours.row_losses - theirs.row_losses
            errors = gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) or np.inf)
            if errors > 2:
                rows.append([table, name, f"{ours.loss / theirs.loss - 1:+.1%}", f"{errors:.1f}"])
    title, header = "Where a peer is more accurate", ["Table", "Peer", "Our loss", "Errors"]
    if not rows:
        return f"### {title}\n\nNowhere, by two paired standard errors.\n"
    return markdown(title, header, rows, "By over two paired standard errors.")


def _memory(results: Results) -> str:
    def cell(result: Result | None) -> str:
        return number(round(result.memory_growth / 1e6)) if result else NO_RESULT

    names = _contenders(results)
    rows = ([table, *(cell(each.get(name)) for name in names)] for table, each in results.items())
    return markdown("Memory that the fit adds, in MB", ["Table", *names], rows)


def report(results: Results, suite: Suite) -> str:
    sections = [
        speed_table(results, "Fit, in ms (test loss)", "fit", 1e-3, with_loss=True),
        *([clearly_more_accurate(results)] if OURS in _contenders(results) else []),
        speed_table(results, f"Predict {suite.batch_rows:,} rows, in ms", "batch", 1e-3),
        speed_table(results, "Predict one row, in µs", "row", 1e-6),
        _memory(results),
    ]
    return "\n".join(sections)
