"""One patient's parasitaemia over the days of treatment."""

import streamlit as st

from malaria_core.laboratory.worklist import patient_history, patients
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.specimen_bar import chosen_id
from malaria_core.ui.widgets.text import local_time, notice

with context.store().read() as session:
    names, current = patients(session), session.get(Specimen, chosen_id() or 0)
    if not names:
        notice("No specimen has a patient's identifier yet.")
        st.stop()
    start = names.index(current.patient) if current and current.patient in names else 0
    history = patient_history(session, st.selectbox("Patient", names, start, width=400))

plots.parasitaemia_trend(history, history[0].result.settings.severe_share)
rows = [
    {
        "Taken": local_time(entry.specimen.taken_at),
        "Accession": entry.specimen.accession,
        "State": str(entry.state),
        "Result": entry.result.headline,
        "Parasites per µL": f"{entry.result.parasites_per_ul:,}"
        if entry.result.parasites_per_ul
        else "",
        "Gametocytes": entry.result.tally.gametocytes,
        "Species": entry.specimen.species or "",
    }
    for entry in history
]
if clicked := table("history", rows, [entry.specimen.id for entry in history]):
    context.go_to("result", clicked)
