"""The report of `hornbeam compare`."""

from functools import partial

from hornbeam.data.phrases import counted, joined, with_margin
from hornbeam.plot.comparisons import draw_losses, draw_times
from hornbeam.report.cautions import cautions_about
from hornbeam.report.finding import MARGINS, headline_of
from hornbeam.report.page import Caution, Chart, Listing, Page, Section
from hornbeam.report.quality import stats_of
from hornbeam.report.words import capitalised, quoted
from hornbeam.validation.findings import Comparison, Entry
from hornbeam.validation.scores import TITLES
from hornbeam.validation.verdict import doubts, standings, verdict


def comparison_page(comparison: Comparison) -> Page:
    subject, (best, *others) = comparison.subject, comparison.entries
    tied = [each for each in others if not each.behind.is_positive]
    cautions = cautions_about(subject, best.scores)
    target, leaders = quoted(subject.target), joined([each.family for each in (best, *tied)])
    headline = capitalised(f"{leaders} {'predict' if tied else 'predicts'} {target} best")
    points = [*doubts(subject.audit), *_findings(best, tied, others)]
    is_sound = not any(each.is_grave for each in cautions)
    if is_sound:
        points.append(f"To keep it, run hornbeam fit with --model {best.family}.")
    if not (is_sound and others):
        headline = headline_of(subject, best.scores)
    cautions += [Caution(f"No score for {name}", why) for name, why in comparison.refusals.items()]
    charts = [
        Chart(
            "Loss",
            "Green is the best, and any that it does not clearly beat. Whiskers can overlap where "
            "the gap is real, because all are judged on the same rows.",
            partial(draw_losses, comparison.entries),
        ),
        Chart(
            "Time",
            "Among models that predict about as well, the quicker is the better buy.",
            partial(draw_times, comparison.entries),
        ),
    ]
    rows, columns = counted(subject.table.n_rows, "row"), counted(subject.table.n_columns, "column")
    return Page(
        "compare",
        subject.source,
        headline,
        points,
        stats_of(best.scores, subject.method),
        cautions,
        [Section("The models", "Each has its default settings.", charts + _listings(comparison))],
        [
            ("Data", f"{rows}, {columns}"),
            ("Scoring", f"{capitalised(subject.method)}, the same for every model."),
            MARGINS,
        ],
    )


def _findings(best: Entry, tied: list[Entry], others: list[Entry]) -> list[str]:
    loss, points = TITLES[best.scores.loss], []
    winner = f"{capitalised(best.family)} has the lowest {loss}"
    if tied:
        quickest = min(best, *tied, key=lambda each: each.seconds)
        points.append(
            f"{winner}, but its lead over {joined([each.family for each in tied])} could be "
            f"chance. The quickest of these is {quickest.family}."
        )
    elif others:
        gap = with_margin(others[0].behind.value, others[0].behind.margin)
        points.append(f"{winner}. Next is {others[0].family}, which is behind by {gap}.")
    return [*points, f"The figures below are for {best.family}. {verdict(best.scores)}"]


def _listings(comparison: Comparison) -> list[Listing]:
    """Two tables, because one would be wider than a phone."""
    (_, *titles), *rows = standings(comparison)
    titles = list(map(capitalised, titles))
    return [
        Listing(
            "Is the gap real?",
            "A model is really behind if its gap, taken row by row, is larger than its margin.",
            ["Model", *titles[:2]],
            [row[:3] for row in rows],
        ),
        Listing(
            "Other measures",
            "Higher scores are better. The size is that of a saved model.",
            ["Model", *titles[2:]],
            [[row[0], *row[3:]] for row in rows],
        ),
    ]
