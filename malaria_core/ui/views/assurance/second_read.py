"""A blind read: bare fields to mark. It shows no identifier, and no count but the reader's own."""

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.assurance import second_reads
from malaria_core.laboratory.assurance.second_reads import Mark, OpenRead
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.language import phrase, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets.cell_view import simulated_note, thumbnails
from malaria_core.ui.widgets.field_view import Place, marked_field

_ASEXUAL = phrase("Asexual")
_GAMETOCYTE = phrase("Gametocyte")


def second_read() -> None:
    """The user's read in progress, or the next one."""
    read = second_reads.next_read(context.store(), context.user())
    if read is None:
        notice(tr("No specimen waits for your read. You are never given one that you worked on."))
        return
    main, side = st.columns([5, 2], gap="medium")
    with main:
        _controls(read)
        _field(read)
    with side:
        _progress(read)
        _submission(read)
        _refusal(read)


def _controls(read: OpenRead) -> None:
    @context.action
    def go_to(index: int) -> None:
        field_id = read.fields[index].id
        second_reads.open_field(context.store(), context.user(), read.draft_id, field_id)

    shown = read.fields.index(read.shown)
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, index in ((tr("Previous"), shown - 1), (tr("Next field"), shown + 1)):
            st.button(
                label,
                key=f"move_{read.draft_id}_{shown}_{index}",
                disabled=index not in range(len(read.fields)),
                on_click=go_to,
                args=(index,),
            )
        st.text(
            tr("Field {number:,} of {total:,}", number=shown + 1, total=len(read.fields)),
            width="stretch",
        )
        st.segmented_control(
            tr("A click marks"),
            [_ASEXUAL, _GAMETOCYTE],
            default=_ASEXUAL,
            format_func=translated,
            required=True,
            # Each field starts with asexual forms, so that a forgotten switch cannot empty a count.
            key=_kind_key(read.shown.id),
            label_visibility="collapsed",
        )


def _kind_key(field_id: int) -> str:
    return f"mark_kind_{field_id}"


def _field(read: OpenRead) -> None:
    # Clicks can come faster than the page is drawn, so this tab's marks are noted as they go.
    on_screen = dict(read.marks)

    @context.action
    def save(field_id: int, places: list[Place]) -> None:
        before = on_screen.get(field_id, [])
        kept = {mark.place: mark for mark in before}
        is_gametocyte = st.session_state.get(_kind_key(field_id)) == _GAMETOCYTE
        marks = [kept.get(place) or Mark(*place, is_gametocyte) for place in places]
        second_reads.mark_field(
            context.store(), context.user(), read.draft_id, field_id, marks, replacing=before
        )
        on_screen[field_id] = marks

    places = [mark.place for mark in read.marks[read.shown.id]]
    marked_field(read.shown, context.fresh_after_refusal("read"), places, save)
    task = (
        tr("Mark each parasitized cell once. Press a mark again to remove it.")
        if film_kind(read.shown.film).rule.parasites_inside
        else tr("Mark each parasite once. Press a mark again to remove it.")
    )
    st.caption(f"{task} {simulated_note([read.shown])}")


def _progress(read: OpenRead) -> None:
    marks = [mark for own in read.marks.values() for mark in own]
    gametocytes = sum(mark.gametocyte for mark in marks)
    headline(
        tr(
            "Fields opened: {opened:,} of {total:,}", opened=len(read.marks), total=len(read.fields)
        ),
        tr(
            "Asexual forms: {asexual:,}. Gametocytes: {gametocytes:,}.",
            asexual=len(marks) - gametocytes,
            gametocytes=gametocytes,
        ),
    )
    rule = read_settings(context.store()).rule_of(film_kind(read.shown.film))
    st.caption(
        tr(
            "Read the whole of each field that you open, because all its cells are counted. If "
            "you find no parasite, open every field. If you do, you may stop at {fewest:,} "
            "{cells}. Your marks are saved as you go.",
            fewest=second_reads.fewest_cells(rule),
            cells=translated(rule.reference_name),
        )
    )
    thumbnails(
        [
            (tr("Gametocyte"), cell_picture(context.store(), read.shown, *mark.place))
            for mark in read.marks[read.shown.id]
            if mark.gametocyte
        ],
        [read.shown],
    )


def _submission(read: OpenRead) -> None:
    key = f"read_{read.draft_id}"

    @context.action
    def submit() -> str:
        species = st.session_state[f"{key}_species"]
        second_reads.submit_read(
            context.store(), context.user(), read.draft_id, read.version, species
        )
        return tr("Your read is recorded.")

    with st.form(key, border=False, enter_to_submit=False):
        st.selectbox(
            tr("Species"),
            SPECIES,
            None,
            translated,
            key=f"{key}_species",
            placeholder=tr("If you saw any"),
        )
        st.form_submit_button(
            tr("Submit the read"), key=f"{key}_{read.version}", type="primary", on_click=submit
        )


def _refusal(read: OpenRead) -> None:
    @context.action
    def decline() -> str:
        second_reads.decline_read(context.store(), context.user(), read.draft_id)
        return tr("That specimen is left to another reader.")

    with st.expander(tr("I know this specimen's result"), key=f"known_{read.draft_id}"):
        st.caption(tr("Then your read would not be blind. Your marks on it will be dropped."))
        st.button(
            tr("Leave it to another reader"), key=f"decline_{read.draft_id}", on_click=decline
        )
