"""The decision log and the event log: filtered, and as CSV."""

import streamlit as st

from malaria_core.laboratory.admin import accounts, logbook
from malaria_core.language import phrase, tr, translated, trn
from malaria_core.store.tables import Decision, Event
from malaria_core.system.spreadsheet import csv_bytes
from malaria_core.ui import context
from malaria_core.ui.text import date_format, notice
from malaria_core.ui.views.log_lines import VERDICT_NAMES, decision_line, event_line
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.shell import folded_on_a_phone

SHOWN = 200
LOGS = [phrase("Decisions"), phrase("Other events")]
store = context.store()

with st.container(horizontal=True, vertical_alignment="center"):
    log = st.segmented_control(
        tr("Log"),
        LOGS,
        default=LOGS[0],
        required=True,
        format_func=translated,
        label_visibility="collapsed",
    )
    in_detail = st.toggle(tr("Show technical details"))
is_decisions = log == LOGS[0]
accession, user, verdict, first, last = folded_on_a_phone(tr("Filter the log")).columns(5)
chosen = logbook.LogFilter(
    accession.text_input(tr("Accession number"), placeholder=tr("Now or earlier")),
    user.selectbox(
        tr("User"),
        [*(found.name for found in accounts.users(store)), accounts.MACHINE.name],
        None,
        placeholder=tr("Anyone"),
    ),
    verdict.selectbox(
        tr("Verdict"),
        list(VERDICT_NAMES),
        None,
        format_func=lambda name: translated(VERDICT_NAMES[name]),
        placeholder=tr("Any"),
        disabled=not is_decisions,
    ),
    first.date_input(tr("From"), None, format=date_format()),
    last.date_input(tr("To"), None, format=date_format()),
)
read = logbook.decisions if is_decisions else logbook.events
columns = logbook.DECISION_COLUMNS if is_decisions else logbook.EVENT_COLUMNS
line_of = decision_line if is_decisions else event_line


def whole_log() -> bytes:
    """Every chosen entry, as CSV."""
    with store.read() as session:
        return csv_bytes(columns, read(session, chosen))


with store.read() as session:
    total = logbook.count_entries(session, chosen, Decision if is_decisions else Event)
    rows = [dict(zip(columns, row, strict=True)) for row in read(session, chosen, SHOWN)]
if not rows:
    notice(
        tr("Nothing is logged yet.") if chosen == logbook.LogFilter() else tr("No entry matches.")
    )
style = {tr("Time"): "short", tr("Accession"): "name", tr("User"): "short"}
table("log", [line_of(row, in_detail) for row in rows], styles=[style] * len(rows))
with st.container(horizontal=True, vertical_alignment="center"):
    st.download_button(
        tr("Download CSV"),
        whole_log,
        "decisions.csv" if is_decisions else "events.csv",
        "text/csv",
        on_click="ignore",
    )
    st.caption(
        tr("The latest {shown} of {total:,} entries. The CSV has all.", shown=SHOWN, total=total)
        if total > SHOWN
        else trn("{n:,} entry", "{n:,} entries", total)
    )
