"""Photographs in; each field with its outlines; the count so far."""

import streamlit as st

from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.views.analyse import progress
from malaria_core.ui.views.analyse.fields import show_fields
from malaria_core.ui.views.analyse.overview import show_overview
from malaria_core.ui.views.analyse.refusals import show_refusals
from malaria_core.ui.views.analyse.sources import take_pictures
from malaria_core.ui.views.single_cells import show_single_cells
from malaria_core.ui.widgets.specimen_bar import specimen_banner

fields_tab, cells_tab = st.tabs([tr("Fields"), tr("Single cells")], on_change="rerun")
if cells_tab.open:
    with cells_tab:
        show_single_cells()
else:
    with fields_tab:
        entry = specimen_banner(or_new=True)
        context.show_message()
    side, main = fields_tab.columns([2, 4], gap="medium")
    with side, st.container():
        if entry is None or entry.changeable:
            take_pictures(entry)
    if entry:
        with side:
            progress.follow_analysis(entry, progress.show_count)
            show_refusals(entry)
            progress.show_warnings(entry)
        with main:
            show_fields(entry)
        with side:
            show_overview(entry.specimen.id)
    else:
        with main:
            notice(
                tr(
                    "Drop in photographs, a video or a scan to start a new specimen, or choose one "
                    "that is registered. Its identifiers can be given later, on the Result page. "
                    "Thin and thick films may come in any order. To read a thick film at the "
                    "eyepiece, use the Counter page."
                )
            )
