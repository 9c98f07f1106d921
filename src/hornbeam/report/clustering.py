"""The report of `hornbeam cluster`."""

import warnings
from functools import partial

import numpy as np
from sklearn.base import clone

from hornbeam.cluster.profile import Profile
from hornbeam.data.phrases import counted, joined
from hornbeam.plot.centres import draw_inertia, draw_profile
from hornbeam.plot.maps import draw_clusters
from hornbeam.plot.outcomes import Floats
from hornbeam.report.explored import Explored, cautions_of, in_brief, method_of
from hornbeam.report.page import Caution, Chart, Page, Section, Stat
from hornbeam.report.words import dots_are, percent, some_of

_MOST_PROFILES, _MOST_IN_LEAD = 12, 5
_MOST_TRIED = 30
_LOOSE = 0.5  # of the variation; more real clusters than are tried would leave less
_TINY = 0.03  # of an even share of the rows


def _sweep(explored: Explored) -> tuple[Floats, float, int]:
    """The share of the variation left at each k, that at the k in use, and the k of the elbow."""
    fitted = automatic = explored.estimator
    total = clone(fitted).set_params(n_clusters=1).fit(explored.table).inertia_
    if fitted.n_clusters != "auto":
        most = min(max(2 * fitted.n_clusters_, 10), _MOST_TRIED)
        automatic = clone(fitted).set_params(n_clusters="auto", max_clusters=most, max_iter=1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            automatic.fit(explored.table)
    curve = automatic.inertia_curve_
    return curve / (curve[0] or 1), fitted.inertia_ / (total or np.inf), automatic.n_clusters_


def cluster_page(explored: Explored, profiles: list[Profile]) -> Page:
    fitted, n_rows = explored.estimator, explored.table.n_rows
    k, is_chosen = fitted.n_clusters_, fitted.n_clusters == "auto"
    curve, left, elbow = _sweep(explored)
    by_size = sorted((each for each in profiles if each.rows), key=lambda each: -each.rows)
    largest, smallest = by_size[0], by_size[-1]

    headline, points = _lead(by_size, k, elbow == k, is_chosen)
    stats = [
        Stat("Clusters", f"{k:,}", "chosen from the data" if is_chosen else "as asked"),
        Stat("Variation explained", f"{1 - left:z.0%}", "by knowing a row's cluster"),
        Stat("Largest", percent(largest.rows / n_rows), counted(largest.rows, "row")),
        Stat("Smallest", percent(smallest.rows / n_rows), counted(smallest.rows, "row")),
    ]
    draw_map = partial(draw_clusters, fitted, explored.table, fitted.labels_)
    overview = [
        Chart(
            "Map of the rows",
            f"{dots_are(n_rows)}, on the plane in which the rows vary most. Clusters that overlap "
            "here may still be apart in directions that the plane leaves out.",
            draw_map,
        ),
        Chart(
            "Loss against k",
            "More clusters always leave less variation. A natural number of them shows as an "
            "elbow, after which the curve is much flatter.",
            partial(draw_inertia, curve, k, left),
        ),
    ]
    return Page(
        "cluster",
        explored.source,
        headline,
        points,
        stats if k > 1 else [],
        _doubts_of_k(k, elbow, left) + _doubts_of_sizes(k, by_size, n_rows) + cautions_of(explored),
        [
            Section("How clear the groups are", "Real groups have gaps between them.", overview),
            _profiles_section(by_size if k > 1 else [], n_rows),
        ],
        method_of(explored, f"k-means with k = {k:,}, which puts each row with the nearest mean."),
    )


def _lead(
    by_size: list[Profile], k: int, is_natural: bool, is_chosen: bool
) -> tuple[str, list[str]]:
    """The headline, and the sentences under it."""
    as_asked = f"The rows were divided into {counted(k, 'group')}, as asked"
    if k == 1 and is_chosen:
        return "The rows form no distinct groups", [
            "No number of clusters leaves clear gaps between them, so all rows are in one.",
            "If you need segments anyway, -k N makes that many of similar rows.",
        ]
    n_rows, points = sum(each.rows for each in by_size), []
    for each in by_size[:_MOST_IN_LEAD]:
        traits = joined(list(map(in_brief, each.traits[:3]))) or "near the average throughout"
        points.append(f"Cluster {each.cluster} ({percent(each.rows / n_rows)} of rows): {traits}.")
    if rest := by_size[_MOST_IN_LEAD:]:
        share = percent(sum(each.rows for each in rest) / n_rows)
        points.append(f"The remaining {share} of rows are in {counted(len(rest), 'more cluster')}.")
    return f"The rows fall into {k:,} groups" if is_natural and k > 1 else as_asked, points


def _doubts_of_k(k: int, elbow: int, left: float) -> list[Caution]:
    if elbow == 1 < k and (k <= _MOST_TRIED or left > _LOOSE):
        text = (
            "No number of clusters that was tried leaves clear gaps between them. These may be "
            "segments of one cloud, where a row near a border could as well be in the next."
        )
        return [Caution("The borders are not clear", text)]
    if elbow not in (1, k) and k <= _MOST_TRIED:
        text = f"The clearest grouping has {elbow:,} clusters, which -k {elbow} gives."
        return [Caution("Another number fits better", text)]
    return []


def _doubts_of_sizes(k: int, by_size: list[Profile], n_rows: int) -> list[Caution]:
    doubts = []
    if tiny := [each for each in by_size if each.rows < n_rows * _TINY / k]:
        rows = counted(sum(each.rows for each in tiny), "row")
        numbers = some_of([str(each.cluster) for each in tiny])
        which = f"Cluster {numbers} has" if len(tiny) == 1 else f"Clusters {numbers} have in all"
        text = f"{which} only {rows}. Check for outliers, typing errors or codes such as 99999."
        doubts.append(Caution("Tiny clusters", text))
    if n_empty := k - len(by_size):
        text = f"The table has too few distinct rows to fill {n_empty:,} of them."
        doubts.append(Caution("Empty clusters", text))
    return doubts


def _profiles_section(by_size: list[Profile], n_rows: int) -> Section:
    shown = by_size[:_MOST_PROFILES]
    # They share a scale, on which slight traits look slight, and which outliers cannot stretch.
    deviations = [abs(trait.deviation) for each in shown for trait in each.traits]
    reach = min(max([1, *deviations]), 3)
    charts = [
        Chart(
            f"Cluster {each.cluster}: {counted(each.rows, 'row')} ({percent(each.rows / n_rows)})",
            "Right is above the table's average and left below it, in standard deviations.",
            partial(draw_profile, each, None, reach),
        )
        for each in shown
    ]
    lead = "The columns in which each differs most from the whole table, largest cluster first."
    if len(shown) < len(by_size):
        lead += f" These are the {len(shown)} largest; --json describes them all."
    return Section("What sets each apart", lead, charts)
