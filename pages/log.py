"""The decision log and the event log: filtered, and as CSV."""

import streamlit as st

from malaria_core.films.registry import KINDS
from malaria_core.laboratory.admin import accounts, logbook
from malaria_core.store.tables import Decision, Event
from malaria_core.system.spreadsheet import csv_bytes
from malaria_core.ui import context
from malaria_core.ui.widgets.components import table

SHOWN = 200
VERDICT_NAMES = {
    verdict: name for kind in KINDS.values() for verdict, name in kind.verdict_names.items()
}
store = context.store()

is_decisions = (
    st.segmented_control(
        "Log",
        ["Decisions", "Other events"],
        default="Decisions",
        required=True,
        label_visibility="collapsed",
    )
    == "Decisions"
)
accession, user, verdict, first, last = st.columns(5)
chosen = logbook.LogFilter(
    accession.text_input("Accession number", placeholder="Now or earlier"),
    user.selectbox(
        "User",
        [*(found.name for found in accounts.users(store)), accounts.MACHINE.name],
        None,
        placeholder="Anyone",
    ),
    verdict.selectbox(
        "Verdict",
        list(VERDICT_NAMES),
        None,
        format_func=VERDICT_NAMES.__getitem__,
        placeholder="Any",
        disabled=not is_decisions,
    ),
    first.date_input("From", None),
    last.date_input("To", None),
)
read = logbook.decisions if is_decisions else logbook.events
columns = logbook.DECISION_COLUMNS if is_decisions else logbook.EVENT_COLUMNS


def whole_log() -> bytes:
    """Every chosen entry, as CSV."""
    with store.read() as session:
        return csv_bytes(columns, read(session, chosen))


with store.read() as session:
    total = logbook.count_entries(session, chosen, Decision if is_decisions else Event)
    rows = [dict(zip(columns, row, strict=True)) for row in read(session, chosen, SHOWN)]
table(
    "log",
    [
        {
            name.replace("_", " ").capitalize(): row[name]
            for name in columns
            if name not in ("x", "y")
        }
        for row in rows
    ],
)
with st.container(horizontal=True, vertical_alignment="center"):
    st.download_button(
        "Download CSV",
        whole_log,
        "decisions.csv" if is_decisions else "events.csv",
        "text/csv",
        on_click="ignore",
    )
    st.caption(
        f"Entries: {total:,}."
        + (f" The latest {SHOWN} are shown; the CSV has all." if total > SHOWN else "")
    )
