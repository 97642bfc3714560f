"""One patient's parasites over the days of treatment."""

import streamlit as st

from malaria_core.laboratory.specimens.registration import join_spellings, patient_spellings
from malaria_core.laboratory.worklist import Entry, patient_history, patients
from malaria_core.ui import context
from malaria_core.ui.text import local_time, notice
from malaria_core.ui.widgets import trends
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.specimen_bar import chosen_specimen

store = context.store()


def offer_joining(patient: str, others: list[str]) -> None:
    """An older store can hold several spellings of one identifier."""
    notice(
        f"Other specimens are filed under {' and '.join(others)}. They are kept apart until a "
        "supervisor says that this is one person.",
        "warning",
    )
    key = f"join_{hash((patient, *others))}"

    @context.action
    def join() -> str:
        join_spellings(store, context.user(), patient, st.session_state[f"{key}_reason"])
        return "The specimens are now filed under one patient."

    if context.user().supervisor:
        with st.form(key, width=500):
            st.text_input("Reason", key=f"{key}_reason")
            st.form_submit_button("This is one person: join the spellings", on_click=join)


def row_of(entry: Entry) -> dict[str, object]:
    """A specimen's line in the table."""
    films = entry.conclusion.films.values()
    densities = [
        f"{film.parasites_per_ul:,}" + (f" ({film.title.lower()})" if len(films) > 1 else "")
        for film in films
        if film.parasites_per_ul
    ]
    return {
        "Taken": local_time(entry.specimen.taken_at),
        "Accession": entry.specimen.accession,
        "State": str(entry.state),
        "Result": entry.conclusion.headline,
        "Parasites per µL": "; ".join(densities),
        "Gametocytes": max((film.gametocytes for film in films), default=""),
        "Species": entry.conclusion.species,
    }


current = chosen_specimen()
with store.read() as session:
    names = patients(session)
if not names:
    notice("No specimen has a patient's identifier yet.")
    st.stop()
own = current.specimen.patient if current else None
patient = st.selectbox(
    "Patient",
    names,
    names.index(own) if own in names else None,
    key=f"patient_{hash(own)}",
    placeholder="Choose a patient",
    width=400,
)
context.show_message()
if patient is None:
    st.stop()
with store.read() as session:
    history = patient_history(session, patient)
    if others := [name for name in patient_spellings(session, patient) if name != patient]:
        offer_joining(patient, others)
trends.show_trends(history, history[0].result.settings.severe_share)
rows = [row_of(entry) for entry in history]
if clicked := table("history", rows, [entry.specimen.id for entry in history]):
    context.go_to("result", clicked)
