"""The home page: every specimen's state, and the registration of a new one."""

import streamlit as st

from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.worklist import State, worklist
from malaria_core.ui import context
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.specimen_bar import specimen_inputs
from malaria_core.ui.widgets.text import duration, local_time, notice

NEXT_PAGE = {
    State.NEEDS_FIELDS: "analyse",
    State.ANALYSING: "analyse",
    State.TO_REVIEW: "review",
    State.WITH_SUPERVISOR: "review",
}

with st.form("register"):
    description = specimen_inputs()
    if st.form_submit_button("Register specimen", type="primary"):
        with context.reported():
            context.go_to("analyse", register(context.store(), context.user().name, **description))

search = st.text_input(
    "Search", placeholder="Search by accession number or patient", label_visibility="collapsed"
)
with context.store().read() as session:
    entries = worklist(session, search)
if not entries:
    notice(
        "No specimen matches."
        if search
        else "No specimens yet. Register one above, or drop photographs on the Analyse page."
    )
    st.stop()

rows = [
    {
        "Priority": "▲ May be severe" if entry.urgent else "",
        "Accession": entry.specimen.accession,
        "Patient": entry.specimen.patient,
        "State": str(entry.state),
        "Waiting": duration(entry.waiting) if entry.waiting else "",
        "Result": ""
        if entry.specimen.void
        else entry.result.headline
        + ("; add fields" if entry.urgent and not entry.result.enough_cells else ""),
        "To decide": 0 if entry.specimen.void else entry.result.tally.undecided,
        "Taken": local_time(entry.specimen.taken_at),
    }
    for entry in entries
]
steps = [(NEXT_PAGE.get(entry.state, "result"), entry.specimen.id) for entry in entries]
if clicked := table("worklist", rows, steps):
    context.go_to(*clicked)
st.caption("Click a specimen to open its next step. Search finds older ones.")
