"""The board for naming the species: every decided cell, beside what was measured."""

import streamlit as st

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.review.queue import decided_cells
from malaria_core.laboratory.review.signs import species_signs
from malaria_core.language import tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.views.result import forms
from malaria_core.ui.views.review.board import show_board
from malaria_core.ui.widgets.cell_view import simulated_note
from malaria_core.ui.widgets.film_switch import film_switch
from malaria_core.ui.widgets.shell import folded_on_a_phone
from malaria_core.ui.widgets.specimen_bar import specimen_banner

entry = specimen_banner()
context.show_message()
if entry is None:
    notice(tr("No specimen is open. Choose one above, or on the Worklist."))
    st.stop()
if entry.specimen.void:
    notice(tr("This specimen is void."))
    st.stop()

with context.store().read() as session:
    decided = decided_cells(session, entry.specimen.id)
    signs = species_signs(session, [row for row in decided if row.field.film == THIN.name])
side, main = st.columns([2, 5], gap="medium")
with side:
    headline(translated(entry.conclusion.headline))
    with folded_on_a_phone(tr("Signs of the species")):
        for sign in signs:
            name, measured, suggests = map(translated, (sign.name, sign.measured, sign.suggests))
            notice(f"{tr('{name}: {value}', name=name, value=measured)}. {suggests}")
        st.caption(
            tr("These signs are hints. You name the species.")
            if signs
            else tr("The signs of a species are measured on a thin film's confirmed parasites.")
        )
    if entry.changeable:
        forms.species(entry)
    if st.button(tr("Go to the result"), type="primary"):
        context.go_to("result", entry.specimen.id)
with main:
    kind = film_switch(f"board_film_{entry.specimen.id}", {row.field.film for row in decided})
    if note := simulated_note(row.field for row in decided):
        st.caption(note)
    if decided:
        show_board(entry, kind, [row for row in decided if row.field.film == kind.name])
    else:
        notice(tr("No cell is decided yet. The Review page shows those that wait."))
