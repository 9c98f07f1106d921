"""Results as Markdown tables."""

from collections.abc import Iterable

import numpy as np

from benchmarks.measure import Result, Suite

OURS = "hornbeam"
Results = dict[str, dict[str, Result]]  # by table, then by contender


def markdown(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return f"{title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def speed_table(
    results: Results, title: str, field: str, unit: float, with_loss: bool = False
) -> str:
    rows, ratios = [], []
    for table, by_name in results.items():
        times = {name: getattr(result, field) for name, result in by_name.items()}
        ours = times.get(OURS, np.nan)
        ratios.append(min((times[name] for name in times if name != OURS), default=np.nan) / ours)
        cells = [
            number(times[name] / unit) + f" ({result.loss:.5g})" * with_loss
            for name, result in by_name.items()
        ]
        rows.append([table, *cells, f"{ratios[-1]:.2f}×"])
    summary = f"geometric mean {np.exp(np.log(ratios).mean()):.2f}×, least {min(ratios):.2f}×"
    names = next(iter(results.values()))
    return markdown(f"{title}: {summary}", ["Table", *names, "Against the fastest"], rows)


def _loss_gaps(results: Results, reference: str) -> str:
    rows = []
    for table, by_name in results.items():
        ours, theirs = by_name[OURS], by_name[reference]
        gaps = ours.row_losses - theirs.row_losses
        errors = gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) or np.inf)
        rows.append([table, f"{ours.loss / theirs.loss:.3f}", f"{errors:+.1f}"])
    return markdown(
        f"Test loss against {reference}'s", ["Table", "Ratio", "Paired standard errors"], rows
    )


def report(results: Results, suite: Suite) -> str:
    names, reference = list(next(iter(results.values()))), suite.reference
    memory = (
        [
            table,
            *(f"{r.memory_growth / 1e6:,.0f} ({r.memory_peak / 1e6:,.0f})" for r in each.values()),
        ]
        for table, each in results.items()
    )
    sections = [
        speed_table(results, "Fit in ms (test loss)", "fit", 1e-3, with_loss=True),
        speed_table(results, f"Predict {suite.batch_rows:,} rows, in ms", "batch", 1e-3),
        speed_table(results, "Predict one row, in µs", "row", 1e-6),
        markdown("Memory in MB: added by the fit (the process's peak)", ["Table", *names], memory),
    ]
    if OURS in names and reference in names:
        sections.append(_loss_gaps(results, reference))
    return "\n".join(sections)
