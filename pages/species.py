"""The board for naming the species: every decided cell, beside what was measured."""

import streamlit as st

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.review.queue import decided_cells
from malaria_core.laboratory.review.signs import species_signs
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.views.result import forms
from malaria_core.ui.views.review.board import show_board
from malaria_core.ui.widgets.film_switch import film_switch
from malaria_core.ui.widgets.specimen_bar import specimen_banner

entry = specimen_banner()
context.show_message()
if entry is None:
    notice("No specimen is open. Choose one above, or on the Worklist.")
    st.stop()
if entry.specimen.void:
    notice("This specimen is void.")
    st.stop()

with context.store().read() as session:
    decided = decided_cells(session, entry.specimen.id)
    signs = species_signs(session, [row for row in decided if row.field.film == THIN.name])
side, main = st.columns([2, 5], gap="large")
with side:
    headline(entry.conclusion.headline)
    for sign in signs:
        notice(f"{sign.name}: {sign.measured}. {sign.suggests}")
    st.caption(
        "These signs are hints. You name the species."
        if signs
        else "No parasite is confirmed on a thin film, where the signs of a species are measured."
    )
    if entry.changeable:
        forms.species(entry)
    if st.button("Go to the result", type="primary"):
        context.go_to("result", entry.specimen.id)
with main:
    kind = film_switch(f"board_film_{entry.specimen.id}", {row.field.film for row in decided})
    if any(row.field.simulated for row in decided):
        st.caption("Simulated pictures.")
    if decided:
        show_board(entry, kind, [row for row in decided if row.field.film == kind.name])
    else:
        notice("No cell is decided yet. The Review page shows those that wait.")
