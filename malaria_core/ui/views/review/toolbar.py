"""The buttons above a review: the other view and Undo, or the way back from one cell."""

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.review import decisions
from malaria_core.language import tr, translated
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.views.review.single import close_cell
from malaria_core.ui.views.review.turns import is_one_by_one, release_turn


def show_toolbar(specimen_id: int, *, cell_is_open: bool) -> None:
    """An opened cell has no Undo, which would take back a verdict on something else."""
    with st.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        if cell_is_open:
            st.button(tr("Cancel"), shortcut="Esc", on_click=close_cell)
            return
        st.button(
            tr("Gallery") if is_one_by_one() else tr("One by one"),
            key="view",
            shortcut="V",
            on_click=st.query_params.update,
            kwargs={"view": "gallery" if is_one_by_one() else "single"},
        )
        _undo_button(specimen_id)


def _undo_button(specimen_id: int) -> None:
    with context.store().read() as session:
        entries = decisions.undoable(session, specimen_id, context.user())
        if not entries:
            st.button(tr("Undo"), key="undo_nothing", shortcut="Z", disabled=True)
            return
        last = entries[0]
        kind = film_kind(session.get_one(CellRow, last.cell_id).field.film)
    verdict = translated(kind.verdict_names[str(last.verdict)])
    label = (
        tr("Undo the page of {n}", n=len(entries))
        if len(entries) > 1
        else tr("Undo {verdict} on cell {id}", verdict=verdict, id=last.cell_id)
    )

    @context.action
    def undo() -> None:
        decisions.undo(context.store(), context.user(), specimen_id, last.action)
        release_turn()

    st.button(label, key=f"undo_{last.action}", shortcut="Z", on_click=undo)
