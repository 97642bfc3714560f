"""One of a specimen's fields, with its outlines. It stays until the person chooses another."""

import streamlit as st

from malaria_core.films.registry import KINDS, film_kind
from malaria_core.laboratory.review.picking import pick_out
from malaria_core.laboratory.specimens.fields import fields_of, get_field, warnings_of
from malaria_core.laboratory.specimens.intake import correct_film
from malaria_core.laboratory.specimens.pictures import steps_of
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import tr, translated, trn
from malaria_core.store.tables import FieldRow
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.views.analyse.strip import choose_field
from malaria_core.ui.widgets.cell_view import simulated_note
from malaria_core.ui.widgets.components import data_url
from malaria_core.ui.widgets.field_view import outlined_field


def show_fields(entry: Entry) -> None:
    """The thumbnails, the chosen field, what can be done to it, and its warnings."""
    store = context.store()
    with store.read() as session:
        fields = fields_of(session, entry.specimen.id)
    if not fields:
        return
    field = choose_field(fields)
    number = fields.index(field) + 1
    with st.container(horizontal=True, vertical_alignment="center", key="field_bar"):
        headline(
            tr("Field {number:,} of {total:,}", number=number, total=len(fields)), _facts(field)
        )
        if entry.changeable:
            _other_film(field, number)
            _exclusion(field, number)
    with st.container(), store.read() as session:  # always there, so the field keeps its zoom
        if field.excluded:
            notice(tr("This field is excluded from the count."), "warning")
        for warning in warnings_of(session, entry.specimen, field):
            notice(translated(warning), "warning")
    with st.container(key="outlined_field"):
        outlined_field(field, _pick if entry.changeable else None)
    with st.expander(tr("Details of this field"), key="field_details"):
        _details(field)


def _facts(field: FieldRow) -> str:
    kind = film_kind(field.film)
    found = (
        trn("{n:,} spot", "{n:,} spots", field.cells_found)
        if kind.is_sparse
        else trn("{n:,} cell", "{n:,} cells", field.cells_found)
    )
    facts = [translated(kind.title), found]
    if field.duplicates:
        facts.append(tr("{n:,} counted in another picture", n=len(field.duplicates)))
    if field.dust:
        facts.append(tr("{n:,} taken for dust on the lens", n=len(field.dust)))
    return f"{', '.join(facts)}. {simulated_note([field])}"


def _details(field: FieldRow) -> None:
    headline(
        "",
        tr("File: {file}", file=field.file),
        tr("Size: {width:,} by {height:,} pixels", width=field.width, height=field.height),
        tr("Model: {model}", model=field.model),
    )
    if st.toggle(tr("Show each processing step")):
        with st.container(horizontal=True):
            for caption, picture in steps_of(context.store(), field).items():
                st.image(data_url(picture), translated(caption), width=260)


def _other_film(field: FieldRow, number: int) -> None:
    other = next(kind for kind in KINDS.values() if kind.name != field.film)

    @context.action
    def save() -> str:
        correct_film(context.store(), context.user().name, field.id, other.name)
        context.analyst().wanted.set()
        return tr(
            "Field {number:,} is excluded, and is added again as a {film}.",
            number=number,
            film=translated(other.title).lower(),
        )

    key = f"film_of_{field.id}_{field.excluded}"
    counted_as = translated(film_kind(field.film).title).lower()
    with st.popover(tr("Wrong film?"), key=f"{key}_open", disabled=field.excluded):
        st.text(tr("Field {number:,} is counted as a {film}.", number=number, film=counted_as))
        label = tr("Analyse it as a {film}", film=translated(other.title).lower())
        st.button(label, key=key, on_click=save)


def _exclusion(field: FieldRow, number: int) -> None:
    """Its key holds the field and its state, so it closes and empties after its action."""
    key = f"exclusion_{field.id}_{field.excluded}"
    if field.excluded:
        verb, button = tr("Include"), tr("Include this field")
        done = tr("Field {number:,} is included.", number=number)
    else:
        verb, button = tr("Exclude"), tr("Exclude this field")
        done = tr("Field {number:,} is excluded.", number=number)

    @context.action
    def save() -> str:
        reason = st.session_state[f"{key}_reason"]
        set_excluded(context.store(), context.user(), field.id, reason, excluded=not field.excluded)
        return done

    with st.popover(verb, key=f"{key}_open"), st.form(key, border=False):
        st.text(tr("Field {number:,}: {file}", number=number, file=field.file))
        st.text_input(tr("Reason"), key=f"{key}_reason")
        st.form_submit_button(button, on_click=save)


@context.action
def _pick(field_id: int, x: int, y: int) -> None:
    cell_id = pick_out(context.store(), field_id, x, y)
    with context.store().read() as session:
        specimen_id = get_field(session, field_id).specimen_id
    context.go_to("review", specimen_id, cell=cell_id, picked=1)
