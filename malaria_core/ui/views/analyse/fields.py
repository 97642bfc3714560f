"""One of a specimen's fields, with its outlines. It stays until the person chooses another."""

import streamlit as st

from malaria_core.films.registry import KINDS, film_kind
from malaria_core.laboratory.review.picking import pick_out
from malaria_core.laboratory.specimens.fields import fields_of, get_field, warnings_of
from malaria_core.laboratory.specimens.intake import correct_film
from malaria_core.laboratory.specimens.pictures import steps_of
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.wording import counted
from malaria_core.laboratory.worklist import Entry
from malaria_core.store.tables import FieldRow
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.components import data_url
from malaria_core.ui.widgets.field_view import outlined_field


def show_fields(entry: Entry) -> None:
    """The chosen field, what can be done to it, and its warnings."""
    store = context.store()
    with store.read() as session:
        fields = fields_of(session, entry.specimen.id)
    if not fields:
        return
    names = {field.id: f"{number}. {field.file}" for number, field in enumerate(fields, 1)}
    choice, facts, film, exclusion = st.columns([7, 6, 4, 4], vertical_alignment="center")
    with choice:
        chosen = _choose(entry.specimen.id, names)
    field = next(field for field in fields if field.id == chosen)
    excluded = [str(number) for number, other in enumerate(fields, 1) if other.excluded]
    facts.caption(_facts(field) + (f" Excluded fields: {', '.join(excluded)}." if excluded else ""))
    if entry.changeable:
        with film:
            _other_film(field, names[field.id])
        with exclusion:
            _exclusion(field, names[field.id])
    with st.container(), store.read() as session:  # always there, so the field keeps its zoom
        if field.excluded:
            notice("This field is excluded from the count.", "warning")
        for warning in warnings_of(session, entry.specimen, field):
            notice(warning, "warning")
    outlined_field(field, _pick if entry.changeable else None)
    if st.toggle("Show each processing step"):
        with st.container(horizontal=True):
            for caption, picture in steps_of(store, field).items():
                st.image(data_url(picture), caption, width=260)


def _choose(specimen_id: int, names: dict[int, str]) -> int:
    """A box knows its choice by the name, so a name holds nothing that can change."""
    key = f"field_of_{specimen_id}"
    # The box forgets its choice on another page, so that is kept apart.
    shown = st.session_state.setdefault("shown_fields", {})
    field_ids = list(names)
    shown[specimen_id] = st.selectbox(
        "Field",
        field_ids,
        field_ids.index(shown.get(specimen_id, field_ids[-1])),
        format_func=names.__getitem__,
        key=key,
        label_visibility="collapsed",
    )
    return shown[specimen_id]


def _facts(field: FieldRow) -> str:
    kind = film_kind(field.film)
    facts = f"{kind.title}, {counted(field.cells_found, 'spot' if kind.is_sparse else 'cell')}"
    if field.duplicates:
        facts += f", {len(field.duplicates)} of them counted in another picture"
    if field.dust:
        facts += f", {len(field.dust)} of them dust on the lens"
    return f"{facts}. Simulated." if field.simulated else f"{facts}."


def _other_film(field: FieldRow, name: str) -> None:
    other = next(kind for kind in KINDS.values() if kind.name != field.film)

    @context.action
    def save() -> str:
        correct_film(context.store(), context.user().name, field.id, other.name)
        context.analyst().wanted.set()
        return f"Field {name} is excluded, and is added again as a {other.name} film."

    key = f"film_of_{field.id}_{field.excluded}"
    with st.popover("Wrong film?", width="stretch", key=f"{key}_open", disabled=field.excluded):
        st.text(f"Field {name} is counted as a {field.film} film.")
        st.button(f"Analyse it as a {other.name} film", key=key, on_click=save)


def _exclusion(field: FieldRow, name: str) -> None:
    """Its key holds the field and its state, so it closes and empties after its action."""
    verb = "Include" if field.excluded else "Exclude"
    key = f"{verb}_{field.id}"

    @context.action
    def save() -> str:
        reason = st.session_state[f"{key}_reason"]
        set_excluded(context.store(), context.user(), field.id, reason, excluded=not field.excluded)
        return f"Field {name} is {verb.lower()}d."

    with st.popover(verb, width="stretch", key=f"{key}_open"), st.form(key, border=False):
        st.text(f"Field {name}")
        st.text_input("Reason", key=f"{key}_reason")
        st.form_submit_button(f"{verb} this field", on_click=save)


@context.action
def _pick(field_id: int, x: int, y: int) -> None:
    cell_id = pick_out(context.store(), field_id, x, y)
    with context.store().read() as session:
        specimen_id = get_field(session, field_id).specimen_id
    context.go_to("review", specimen_id, cell=cell_id, picked=1)
