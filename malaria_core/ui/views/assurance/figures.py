"""The figures of the Quality page, each for the time since a given moment."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import streamlit as st
from sqlalchemy.orm import Session

from malaria_core.laboratory.assurance import indicators
from malaria_core.laboratory.assurance.second_reads import count_in_words
from malaria_core.laboratory.wording import percent
from malaria_core.ui import context
from malaria_core.ui.text import duration, headline, local_time
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.components import table


def flow_of_work(session: Session, since: datetime) -> None:
    """The backlog and the turnaround."""
    waiting, turnaround = st.columns(2, border=True)
    with waiting:
        backlog = indicators.backlog(session)
        states = ". ".join(f"{state}: {count}" for state, count in backlog.items())
        headline(f"Backlog: {backlog.total()}", states)
    with turnaround:
        if minutes := indicators.turnaround_minutes(session, since):
            median, slow = (timedelta(minutes=one) for one in np.percentile(minutes, [50, 90]))
            headline(
                f"Turnaround: {duration(median)}",
                f"Median of {len(minutes)}, from registration to signature",
                f"Nine in ten within {duration(slow)}",
            )
        else:
            headline("Turnaround", "No report was signed.")


def misses(session: Session, since: datetime, film: str) -> None:
    """The model's, and apart from them the reviewers'."""
    rates = indicators.miss_rates(session, since, film)
    cleared, by_model, by_people = st.columns(3, border=True)
    with cleared:
        _rate(rates.cleared_cells, "Cleared cells that held a parasite, in blind audits")
    with by_model:
        _rate(rates.by_model, "Parasites that the model missed, in audited fields")
    with by_people:
        _rate(rates.by_people, "Parasites that a reviewer dismissed, in blind audits")


def _rate(rate: indicators.Rate, what: str) -> None:
    if not rate.total:
        headline("Not yet known", what)
        return
    low, high = map(percent, rate.interval)
    headline(
        percent(rate.hits / rate.total),
        f"{what}: {rate.hits} of {rate.total}",
        f"95% interval {low} to {high}",
    )


def overrides(session: Session, since: datetime, film: str) -> None:
    """By the model's label, and by reader."""
    counts = indicators.overrides(session, since, film)
    by_label, by_reader = st.columns(2)
    with by_label:
        _overrides_by(counts, "label", "the model's label")
    with by_reader:
        _overrides_by(counts, "reader", "reader")


def _overrides_by(counts: pd.DataFrame, column: str, title: str) -> None:
    st.subheader(f"Overrides by {title}", anchor=False)
    sums = counts.groupby(column)[["verdicts", "overridden"]].sum()
    rows = [
        {
            column.capitalize(): name,
            "Verdicts": total,
            "Overridden": f"{changed} ({changed / total:.0%})",
        }
        for name, total, changed in sums.itertuples()
    ]
    table(column, rows)


def drift(session: Session, since: datetime, film: str) -> None:
    """Stain, focus and flags, by day."""
    st.subheader("Drift", anchor=False)
    days = indicators.drift(session, since, film)
    stain, focus, flags = st.columns(3)
    with stain:
        plots.daily_line(days, "stain", "Stain: optical density in green", ".2f")
    with focus:
        plots.daily_line(days, "sharpness", "Focus: sharpness of cell edges", ".2f")
    with flags:
        plots.daily_line(days, "flagged", "Cells flagged", ".1%")


def blind_reads(session: Session, since: datetime) -> None:
    """The agreement between readers, and each read."""
    st.subheader("Blind reads", anchor=False)
    reads = indicators.blind_reads(session, since, context.user())
    seconds = [read for read, _ in reads if not read.third]
    kappa = indicators.presence_kappa(seconds)
    agreement = (
        "κ needs reads both with and without parasites."
        if kappa is None
        else f"κ on presence: {kappa:.2f}."
    )
    differing = sum(bool(read.disagreement) for read in seconds)
    st.text(f"Second reads: {len(seconds)}. Disagreements: {differing}. {agreement}")
    st.caption("A specimen that waits under Blind reads for you is left out until it is read.")
    rows = [
        {
            "Time": local_time(read.at),
            "Accession": accession,
            "Version": read.version,
            "Reader": read.user,
            "Read": "third" if read.third else "second",
            "Count": count_in_words(read),
            "Species": read.species,
            "Against the report": f"differs on {read.disagreement}"
            if read.disagreement
            else "agrees",
        }
        for read, accession in reads
    ]
    table("reads", rows)
