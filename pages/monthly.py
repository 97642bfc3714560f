"""The figures of a month: tested and positive, by group, and the time to a result."""

from collections.abc import Iterable
from datetime import timedelta

import plotly.graph_objects as go
import streamlit as st

from malaria_core.laboratory.register.files import month_sheet, tables_pdf
from malaria_core.laboratory.register.monthly import (
    MonthlyFigures,
    Totals,
    monthly_figures,
    months_on_record,
)
from malaria_core.language import month, number, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import duration, notice
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.downloads import download, sheet_downloads
from malaria_core.ui.widgets.plots import BLUE, ORANGE, show

Rows = list[dict[str, str]]


def share(totals: Totals) -> str:
    """Empty where nothing was tested."""
    return "" if totals.positivity is None else number(totals.positivity, ".1%")


def main_figures(figures: MonthlyFigures) -> dict[str, str]:
    """By their titles."""

    def time(length: timedelta | None) -> str:
        return "–" if length is None else duration(length)

    return {
        tr("Tested"): number(figures.everyone.tested),
        tr("Positive"): number(figures.everyone.positive),
        tr("Share positive"): share(figures.everyone) or "–",
        tr("Median time to a result"): time(figures.median_time),
        tr("9 results in 10 within"): time(figures.slow_time),
    }


def remarks(figures: MonthlyFigures) -> list[str]:
    """What the figures count, and what they leave out."""
    lines = [
        tr(
            "Patients, each counted once: {tested:,} tested and {positive:,} positive.",
            tested=figures.patients_tested,
            positive=figures.patients_positive,
        ),
        tr("Only signed specimens count, in the month in which the blood was taken."),
    ]
    if figures.void:
        lines.append(tr("Void, and not counted: {n:,}.", n=figures.void))
    return lines


def warnings(figures: MonthlyFigures) -> list[str]:
    """Why the figures should not be sent yet."""
    lines = []
    if figures.unsigned:
        lines.append(tr("Not signed yet, and not counted: {n:,}.", n=figures.unsigned))
    if figures.simulated:
        lines.append(
            tr("Results from simulated pictures, which are counted: {n:,}.", n=figures.simulated)
        )
    return lines


def tables(figures: MonthlyFigures) -> dict[str, Rows]:
    """By their keys. Each has a column for every species that was seen in the month."""
    seen = [name for name, total in figures.everyone.species.items() if total]

    def rows(title: str, groups: Iterable[tuple[str, Totals]]) -> Rows:
        return [
            {
                title: name,
                tr("Tested"): number(totals.tested),
                tr("Positive"): number(totals.positive),
                tr("Share positive"): share(totals),
                **{translated(species): number(totals.species[species]) for species in seen},
            }
            for name, totals in groups
        ]

    def sex(name: str | None) -> str:
        return translated(name) if name else tr("sex not known")

    groups = [
        (tr("All specimens"), figures.everyone),
        *((translated(age), totals) for age, totals in figures.by_age.items()),
        *((sex(name).capitalize(), totals) for name, totals in figures.by_sex.items()),
        (tr("Pregnant"), figures.pregnant),
    ]
    crossed = (
        (f"{translated(age)}, {sex(name)}", totals)
        for (age, name), totals in figures.by_age_and_sex.items()
        if totals.tested
    )
    wards = (
        (ward or tr("Ward not known"), totals)
        for ward, totals in figures.by_ward.items()
        if totals.tested
    )
    return {
        "groups": rows(tr("Group"), groups),
        "crossed": rows(tr("Age and sex"), crossed),
        "wards": rows(tr("Ward"), wards),
    }


def printed() -> bytes:
    """The page's figures on paper."""
    return tables_pdf(
        tr("Malaria microscopy, {month}", month=month(figures.month)),
        [figures.laboratory, *warnings(figures), " ".join(remarks(figures))],
        [[main_figures(figures)], *tables(figures).values()],
    )


def show_days(figures: MonthlyFigures) -> None:
    """A bar for each day of the month."""
    days = figures.by_day
    positive = [totals.positive for totals in days.values()]
    clear = [totals.tested - totals.positive for totals in days.values()]
    bars = [
        go.Bar(x=list(days), y=positive, name=tr("Positive"), marker_color=ORANGE),
        go.Bar(x=list(days), y=clear, name=tr("No parasites seen"), marker_color=BLUE),
    ]
    busiest = max(totals.tested for totals in days.values())
    show(
        bars, "days", 330, barmode="stack", legend={"orientation": "h", "y": 1.12},
        xaxis={"title": tr("Day of the month"), "fixedrange": True},
        yaxis={"title": tr("Specimens"), "dtick": 1 if busiest < 8 else None, "fixedrange": True},
    )  # fmt: skip


top = st.container(horizontal=True, vertical_alignment="bottom")
with context.store().read() as session:
    chosen = top.selectbox(
        tr("Month"), months_on_record(session), format_func=month, key="month", width=220
    )
    figures = monthly_figures(session, chosen)
with top:
    download(tr("PDF, to print"), f"malaria-{chosen:%Y-%m}.pdf", printed)
    sheet_downloads(f"malaria-{chosen:%Y-%m}", lambda: month_sheet(figures))
for warning in warnings(figures):
    notice(warning, "warning")
if not figures.everyone.tested:
    notice(tr("No specimen that was taken in this month has a signed report."))
    st.stop()
with st.container(horizontal=True):
    for title, value in main_figures(figures).items():
        st.metric(title, value, border=True)
st.caption(" ".join(remarks(figures)))
left, right = st.columns([3, 2], gap="medium")
with left:
    for key, rows in tables(figures).items():
        table(key, rows, styles=[{next(iter(row)): "name"} for row in rows])
with right:
    show_days(figures)
