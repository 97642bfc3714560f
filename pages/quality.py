"""Backlog, turnaround, overrides, audits, second reads and drift."""

from datetime import timedelta

import numpy as np
import streamlit as st

from malaria_core.laboratory.assurance import indicators
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.wording import percent
from malaria_core.store.tables import now
from malaria_core.ui import context
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.text import duration, headline, local_time

require_supervisor(context.user())
days = st.segmented_control(
    "Period",
    [7, 30, 90, 365],
    default=30,
    required=True,
    format_func="{} days".format,
    label_visibility="collapsed",
)
since = now() - timedelta(days=days)
with context.store().read() as session:
    backlog, minutes = indicators.backlog(session), indicators.turnaround_minutes(session, since)
    overrides, drift = indicators.overrides(session, since), indicators.drift(session, since)
    (cell_misses, field_misses), reads = (
        indicators.miss_rates(session, since),
        indicators.blind_reads(session, since),
    )


def show_rate(rate: indicators.Rate, what: str) -> None:
    if rate.total:
        low, high = map(percent, rate.interval)
        headline(
            percent(rate.hits / rate.total),
            f"{what}: {rate.hits} of {rate.total}",
            f"95% interval {low} to {high}",
        )
    else:
        headline("Not yet known", what)


def show_overrides(column: str) -> None:
    sums = overrides.groupby(column)[["verdicts", "overridden"]].sum()
    rows = [
        {
            column.capitalize(): name,
            "Verdicts": total,
            "Overridden": f"{changed} ({changed / total:.0%})",
        }
        for name, total, changed in sums.itertuples()
    ]
    table(column, rows)


waiting, turnaround, cells, fields = st.columns(4, border=True)
with waiting:
    headline(
        f"Backlog: {backlog.total()}", *(f"{state}: {count}" for state, count in backlog.items())
    )
with turnaround:
    if minutes:
        median, slow = (
            duration(timedelta(minutes=value)) for value in np.percentile(minutes, [50, 90])
        )
        headline(
            f"Turnaround: {median}",
            f"Median of {len(minutes)}, from registration to signature",
            f"Nine in ten within {slow}",
        )
    else:
        headline("Turnaround", "No report was signed.")
with cells:
    show_rate(cell_misses, "Cleared cells that held a parasite, in blind audits")
with fields:
    show_rate(field_misses, "Parasites that the model missed, in audited fields")

for side, column, title in zip(
    st.columns(2), ("label", "reader"), ("the model's label", "reader"), strict=True
):
    with side:
        st.subheader(f"Overrides by {title}", anchor=False)
        show_overrides(column)

st.subheader("Drift", anchor=False)
for side, plot in zip(
    st.columns(3),
    (
        ("stain", "Stain: optical density in green", ".2f"),
        ("sharpness", "Focus: sharpness of cell edges", ".2f"),
        ("flagged", "Cells flagged", ".1%"),
    ),
    strict=True,
):
    with side:
        plots.daily_line(drift, *plot)

st.subheader("Blind reads", anchor=False)
agreement = indicators.presence_kappa([read for read, _ in reads])
seconds = [read for read, _ in reads if not read.third]
st.text(
    f"Second reads: {len(seconds)}. Disagreements: "
    f"{sum(bool(read.disagreement) for read in seconds)}. "
    + (
        "κ needs reads both with and without parasites."
        if agreement is None
        else f"κ on presence: {agreement:.2f}."
    )
)
rows = [
    {
        "Time": local_time(read.at),
        "Accession": accession,
        "Reader": read.user,
        "Read": "third" if read.third else "second",
        "Count": f"{read.parasitized} of {read.red_cells}",
        "Species": read.species,
        "Against the report": f"differs on {read.disagreement}" if read.disagreement else "agrees",
    }
    for read, accession in reads
]
table("reads", rows)
