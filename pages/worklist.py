"""The home page: every specimen's state, and the registration of a new one."""

import streamlit as st

from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.worklist import Entry, State, patients_spelt_several_ways, worklist
from malaria_core.ui import context
from malaria_core.ui.text import duration, local_time, notice
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.specimen_bar import description_boxes, typed_description

NEXT_PAGE = {
    State.NEEDS_FIELDS: "analyse",
    State.ANALYSING: "analyse",
    State.COUNTING: "counter",
    State.TO_REVIEW: "review",
    State.WITH_SUPERVISOR: "review",
}


def row_of(entry: Entry) -> dict[str, object]:
    """A specimen's line in the table."""
    result = "" if entry.specimen.void else entry.conclusion.headline
    if (
        entry.urgent
        and entry.changeable
        and entry.result.needs_fields
        and not entry.result.enough_cells
    ):
        result += "; add fields"
    priority = "▲ Alert" if entry.conclusion.alerts else "▲ Possible alert"
    return {
        "Priority": priority if entry.urgent else "",
        "Accession": entry.specimen.accession,
        "Patient": entry.specimen.patient,
        "State": str(entry.state),
        "Waiting": duration(entry.waiting) if entry.waiting else "",
        "Result": result,
        "To decide": entry.result.undecided if entry.changeable else 0,
        "Taken": local_time(entry.specimen.taken_at),
    }


store = context.store()
user = context.user()
with st.form("register"):
    description_boxes("new")
    buttons = st.container(horizontal=True)
    to_photograph = buttons.form_submit_button("Register specimen", type="primary")
    to_count = buttons.form_submit_button("Register, and count at the eyepiece")
    if to_photograph or to_count:
        with context.reported():
            specimen_id = register(store, user.name, **typed_description("new"))
            context.go_to("counter" if to_count else "analyse", specimen_id)

search = st.text_input(
    "Search", placeholder="Search by accession number or patient", label_visibility="collapsed"
)
with store.read() as session:
    entries = worklist(session, search)
    if user.supervisor and (doubtful := patients_spelt_several_ways(session)):
        notice(
            f"These patient identifiers are also spelt in another way: {', '.join(doubtful)}. "
            "The Patient page can join the spellings of one person.",
            "warning",
        )
if not entries:
    notice(
        "No specimen matches."
        if search
        else "No specimens yet. Register one above, or drop photographs on the Analyse page."
    )
    st.stop()

steps = [(NEXT_PAGE.get(entry.state, "result"), entry.specimen.id) for entry in entries]
if clicked := table("worklist", [row_of(entry) for entry in entries], steps):
    context.go_to(*clicked)
st.caption("Click a specimen to open its next step. Search finds older ones.")
