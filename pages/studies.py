"""Studies: a row for each slide, clearance by arm, and the import of a folder."""

import streamlit as st

from malaria_core.laboratory.studies.stored import slides_of, studies
from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.views.studies.by_arm import show_clearance
from malaria_core.ui.views.studies.importing import (
    follow_import,
    show_import_form,
    show_withdrawal,
    take_finished_import,
)
from malaria_core.ui.views.studies.slide_table import show_slides

with st.container():  # always there, so that what follows keeps its place
    imported = take_finished_import()
    follow_import()
context.show_message()
with context.store().read() as session:
    known = {study.name: study for study in studies(session)}
if not known:
    notice(
        tr(
            "There is no study yet. A study is a folder of slides, such as those of a trial or of "
            "cultures. Its slides are kept apart from the patients' specimens."
        )
    )
    show_import_form()
    st.stop()

titles = [tr("Slides"), tr("Clearance"), tr("Import")]
if imported:
    st.session_state["study"] = imported
    st.session_state["study_tab"] = titles[0]
# A box forgets its choice when another page is opened, as it is for each slide's review.
in_address = (
    study.name for study in known.values() if study.id == context.number_in_address("study")
)
last = st.session_state.get("study") or next(in_address, None)
if imported or st.session_state.get("study_box") not in known:
    st.session_state["study_box"] = last if last in known else next(iter(known))
with st.container(horizontal=True, vertical_alignment="center"):
    name = st.selectbox(
        tr("Study"), list(known), key="study_box", label_visibility="collapsed", width=340
    )
    st.session_state["study"] = name
    st.query_params["study"] = str(known[name].id)
    with context.store().read() as session:
        slides = slides_of(session, known[name])
    reviewed = sum(slide.reviewed is not None for slide in slides)
    st.caption(tr("Slides: {n:,}. Reviewed: {reviewed:,}.", n=len(slides), reviewed=reviewed))
slides_tab, clearance_tab, import_tab = st.tabs(titles, key="study_tab", on_change="rerun")
if clearance_tab.open:
    with clearance_tab:
        show_clearance(known[name], slides)
elif import_tab.open:
    with import_tab:
        show_import_form()
        show_withdrawal(known[name])
else:
    with slides_tab:
        show_slides(known[name], slides)
