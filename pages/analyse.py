"""Photographs in; each field with its outlines; the count so far."""

import streamlit as st

from malaria_core.films.thin.model import shipped_model
from malaria_core.films.thin.steps import step_pictures
from malaria_core.imaging.drawing import jpeg
from malaria_core.laboratory.review.picking import pick_out
from malaria_core.laboratory.specimens.fields import fields_of, specimen_warnings, warnings_of
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.worklist import Entry
from malaria_core.store.tables import FieldRow
from malaria_core.ui import context
from malaria_core.ui.views.intake import show_progress, show_rejections, take_pictures
from malaria_core.ui.views.single_cells import show_single_cells
from malaria_core.ui.widgets.components import data_url
from malaria_core.ui.widgets.field_view import outlined_field
from malaria_core.ui.widgets.specimen_bar import specimen_banner
from malaria_core.ui.widgets.text import headline, notice

store = context.store()


def show_count(entry: Entry) -> None:
    result, target = entry.result, entry.result.settings.target_red_cells
    examined = sum(film.tally.reference_cells for film in result.films.values())
    headline(
        "Void" if entry.specimen.void else result.headline,
        *([] if entry.specimen.void else result.details),
    )
    st.progress(
        min(examined / target, 1.0),
        f"{examined:,} of {target:,} red cells",
    )
    with store.read() as session:
        for warning in specimen_warnings(session, entry.specimen):
            notice(warning, "warning")
    if result.films:
        page, label = (
            ("review", f"Review {result.undecided} cells")
            if result.undecided
            else ("result", "Go to the result")
        )
        if st.button(label, type="primary"):
            context.go_to(page, entry.specimen.id)


def describe(field: FieldRow) -> str:
    remarks = {
        "excluded": field.excluded,
        f"{len(field.duplicates)} seen before": field.duplicates,
        "simulated": field.simulated,
    }
    return ", ".join(
        [
            f"{field.file}: {field.cells_found} cells",
            *(text for text, applies in remarks.items() if applies),
        ]
    )


def show_fields(entry: Entry) -> None:
    with store.read() as session:
        fields = {field.id: field for field in fields_of(session, entry.specimen.id)}
    if not fields:
        return
    names = {
        field.id: f"{number}. {describe(field)}" for number, field in enumerate(fields.values(), 1)
    }
    choice, exclusion = st.columns([4, 1])
    field = fields[
        choice.selectbox(
            "Field",
            list(fields),
            len(fields) - 1,
            format_func=names.__getitem__,
            label_visibility="collapsed",
        )
    ]
    verb = "Include" if field.excluded else "Exclude"
    with (
        exclusion.popover(verb, width="stretch"),
        st.form(f"exclude_{field.id}", border=False),
        context.reported(),
    ):
        reason = st.text_input("Reason")
        if st.form_submit_button(f"{verb} this field"):
            set_excluded(store, context.user(), field.id, reason, excluded=not field.excluded)
            context.done(f"The field is {verb.lower()}d.")
    with store.read() as session:
        for warning in warnings_of(session, entry.specimen, field):
            notice(warning, "warning")

    @context.action
    def pick(field_id: int, x: int, y: int) -> None:
        context.go_to("review", entry.specimen.id, cell=pick_out(store, field_id, x, y))

    outlined_field(field, pick)
    if st.toggle("Show each processing step"):
        steps = step_pictures(store.pictures.original(field.digest), shipped_model())
        with st.container(horizontal=True):
            for caption, picture in steps.items():
                st.image(data_url(jpeg(picture)), caption, width=260)


context.show_message()
fields_tab, cells_tab = st.tabs(["Fields", "Single cells"], on_change="rerun")
if cells_tab.open:
    with cells_tab:
        show_single_cells()
else:
    with fields_tab:
        chosen = specimen_banner(or_new=True)
    side, main = fields_tab.columns([2, 4], gap="medium")
    with side:
        if chosen is None or not (chosen.specimen.locked or chosen.specimen.void):
            with context.reported():
                take_pictures(chosen.specimen.id if chosen else None)
        if chosen:
            if waiting := chosen.result.waiting:
                show_progress(chosen.specimen.id, waiting)
            show_rejections(chosen.specimen.id)
            show_count(chosen)
    with main:
        if chosen:
            show_fields(chosen)
        else:
            notice(
                "Drop in photographs to start a new specimen, or choose one that is registered. "
                "Its identifiers can be given later, on the Result page."
            )
