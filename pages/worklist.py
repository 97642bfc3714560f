"""The home page: every specimen's state, and the registration of a new one."""

from contextlib import suppress

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.specimens.registration import by_accession
from malaria_core.laboratory.worklist import entry_of, patients_spelt_several_ways, worklist
from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.views.demo.filling import follow_filling
from malaria_core.ui.views.worklist import next_step, show_worklist
from malaria_core.ui.widgets.registration_form import show_registration
from malaria_core.ui.widgets.shell import folded_on_a_phone

store = context.store()
user = context.user()
with folded_on_a_phone(tr("Register a new specimen")):
    show_registration()

search = st.text_input(
    tr("Search"),
    placeholder=tr("Search by accession number or patient"),
    label_visibility="collapsed",
)
with store.read() as session:
    with suppress(RuleError):  # what names no single specimen is only searched for
        if scanned := search and by_accession(session, search):
            context.go_to(*next_step(entry_of(session, scanned.id)))
    entries = worklist(session, search)
    if user.supervisor and (doubtful := patients_spelt_several_ways(session)):
        notice(
            tr(
                "These patient identifiers are also spelt in another way: {patients}. "
                "The Patient page can join the spellings of one person.",
                patients=", ".join(doubtful),
            ),
            "warning",
        )
follow_filling()
if entries:
    show_worklist(entries)
elif search:
    notice(tr("No specimen matches."))
else:
    notice(tr("No specimens yet. Register one above, or drop photographs on the Analyse page."))
