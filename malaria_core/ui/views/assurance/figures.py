"""The figures of the Quality page, each for the time since a given moment."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import streamlit as st
from sqlalchemy.orm import Session

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.assurance import indicators
from malaria_core.laboratory.assurance.second_reads import count_in_words
from malaria_core.language import date_and_time, number, tr, translated, trn
from malaria_core.ui import context
from malaria_core.ui.text import duration, headline, percentage
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.components import table


def flow_of_work(session: Session, since: datetime) -> None:
    """The backlog and the turnaround."""
    waiting, turnaround = st.columns(2, border=True)
    with waiting:
        backlog = indicators.backlog(session)
        states = " · ".join(
            tr("{name}: {value}", name=translated(state), value=count)
            for state, count in backlog.items()
        )
        total = backlog.total()
        headline(trn("Backlog: {n:,} specimen", "Backlog: {n:,} specimens", total), states)
    with turnaround:
        if minutes := indicators.turnaround_minutes(session, since):
            median, slow = (timedelta(minutes=one) for one in np.percentile(minutes, [50, 90]))
            headline(
                tr("Turnaround: {time}", time=duration(median)),
                trn(
                    "From registration to signature, for {n:,} report.",
                    "From registration to signature: the median of {n:,} reports.",
                    len(minutes),
                ),
                tr("Nine in ten were signed within {time}.", time=duration(slow)),
            )
        else:
            headline(tr("Turnaround"), tr("No report was signed in this period."))


def misses(session: Session, since: datetime, film: str) -> None:
    """The model's, and apart from them the reviewers'."""
    rates = indicators.miss_rates(session, since, film)
    cleared, by_model, by_people = st.columns(3, border=True)
    with cleared:
        _rate(
            rates.cleared_cells,
            tr("Wrongly cleared"),
            tr("Cells that the model cleared, in which an auditor saw a parasite."),
        )
    with by_model:
        _rate(
            rates.by_model,
            tr("Missed by the model"),
            tr("Parasites in audited fields that the model did not send to review."),
        )
    with by_people:
        _rate(
            rates.by_people,
            tr("Dismissed in review"),
            tr("Parasites that an auditor saw, and a reviewer had called something else."),
        )


def _rate(rate: indicators.Rate, name: str, meaning: str) -> None:
    if not rate.total:
        headline(name, meaning, tr("No audit has measured this yet."))
        return
    low, high = map(percentage, rate.interval)
    headline(
        tr("{name}: {hits:,} of {total:,}", name=name, hits=rate.hits, total=rate.total),
        meaning,
        tr(
            "That is {share} (95% interval {low} to {high}).",
            share=percentage(rate.hits / rate.total),
            low=low,
            high=high,
        ),
    )


def overrides(session: Session, since: datetime, film: str) -> None:
    """By the model's label, and by reader."""
    st.subheader(tr("Verdicts that differ from the model"), anchor=False)
    counts = indicators.overrides(session, since, film)
    if counts.empty:
        st.caption(tr("No verdict was given in this period."))
        return
    names = film_kind(film).label_names
    counts["label"] = [
        translated(names[label]) if label in names else tr("Not found by the model")
        for label in counts["label"]
    ]
    by_label, by_reader = st.columns(2)
    with by_label:
        _overrides_by(counts, "label", tr("Model's label"))
    with by_reader:
        _overrides_by(counts, "reader", tr("Reader"))


def _overrides_by(counts: pd.DataFrame, column: str, title: str) -> None:
    sums = counts.groupby(column)[["verdicts", "overridden"]].sum()
    rows = [
        {
            title: name,
            tr("Verdicts"): number(total),
            tr("Different"): f"{number(changed)} ({number(changed / total, '.0%')})",
        }
        for name, total, changed in sums.itertuples()
    ]
    table(column, rows)


def drift(session: Session, since: datetime, film: str) -> None:
    """Stain, focus and flags, by day."""
    st.subheader(tr("Drift from day to day"), anchor=False)
    days = indicators.drift(session, since, film)
    if days.empty:
        st.caption(tr("No field was added in this period."))
        return
    lines = (
        ("stain", tr("Stain (higher is darker)"), ".2f"),
        ("sharpness", tr("Focus (higher is sharper)"), ".2f"),
        ("flagged", tr("Cells flagged"), ".1%"),
    )
    for place, (name, title, tick_format) in zip(st.columns(3), lines, strict=True):
        with place:
            values = dict(zip(days["day"], days[name], strict=True))
            plots.daily_line(values, name, title, tick_format)


def blind_reads(session: Session, since: datetime) -> None:
    """The agreement between readers, and each read."""
    st.subheader(tr("Blind reads"), anchor=False)
    reads = indicators.blind_reads(session, since, context.user())
    seconds = [read for read, _ in reads if not read.third]
    differing = sum(bool(read.disagreement) for read in seconds)
    kappa = indicators.presence_kappa(seconds)
    headline(
        "",
        tr("Second reads: {reads:,}. Disagreements: {n:,}.", reads=len(seconds), n=differing),
        tr("Agreement (κ) needs reads both with and without parasites.")
        if kappa is None
        else tr("Agreement on whether there are parasites (κ): {kappa:.2f}.", kappa=kappa),
    )
    st.caption(tr("A specimen that waits under Blind reads for you is left out until it is read."))
    rows = [
        {
            tr("Time"): date_and_time(read.at),
            tr("Accession"): accession,
            tr("Version"): read.version,
            tr("Reader"): read.user,
            tr("Read"): tr("third") if read.third else tr("second"),
            tr("Count"): translated(count_in_words(read)),
            tr("Species"): translated(read.species or ""),
            tr("Against the report"): tr("differs on {what}", what=translated(read.disagreement))
            if read.disagreement
            else tr("agrees"),
        }
        for read, accession in reads
    ]
    table("reads", rows)
