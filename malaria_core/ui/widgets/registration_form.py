"""Registering a specimen, by hand or with a barcode scanner."""

import streamlit as st

from malaria_core.errors import MalariaError
from malaria_core.laboratory.specimens.accessions import next_accession
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.language import tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.components import mount
from malaria_core.ui.widgets.specimen_bar import description_boxes, typed_description

_REGISTERED = "registered_here"
"""The accession numbers that this tab has registered. Each gives the form new, empty boxes."""


def show_registration() -> None:
    """The boxes keep what was typed until a specimen has been registered from them."""
    registered = st.session_state.setdefault(_REGISTERED, [])
    key = f"new{len(registered)}"
    with context.store().read() as session:
        next_number = next_accession(session)
    with st.container(key="registration"), st.form(key):
        description_boxes(key, next_number=next_number)
        buttons = st.container(horizontal=True, vertical_alignment="center")
        pressed = {
            "analyse": buttons.form_submit_button(tr("Register specimen"), type="primary"),
            "counter": buttons.form_submit_button(tr("Register, and count at the eyepiece")),
            None: buttons.form_submit_button(tr("Register, and enter the next")),
        }
        buttons.caption(tr("Only the number and the patient are needed."))
        with buttons.container(width=1):
            mount("scanner", "scanner", {"registered": len(registered)})
        if any(pressed.values()):
            _register(key, max(pressed, key=pressed.__getitem__))
        elif registered:
            notice(tr("Registered last: {accession}", accession=registered[-1]))


def _register(key: str, next_page: str | None) -> None:
    store = context.store()
    try:
        specimen_id = register(store, context.user().name, **typed_description(key))
    except MalariaError as error:
        notice(translated(str(error)), "problem")
        return
    with store.read() as session:
        st.session_state[_REGISTERED].append(get_specimen(session, specimen_id).accession)
    if next_page:
        context.go_to(next_page, specimen_id)
    st.rerun()
