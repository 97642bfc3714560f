"""Deciding the flagged cells, a page at a time or one by one."""

import streamlit as st

from malaria_core.films.thin.verdicts import VERDICT_NAMES
from malaria_core.laboratory.review import decisions, queue
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.views.gallery_review import show_gallery
from malaria_core.ui.views.single_review import show_single
from malaria_core.ui.widgets.cell_view import explainer
from malaria_core.ui.widgets.specimen_bar import specimen_banner
from malaria_core.ui.widgets.text import headline, notice

store = context.store()


@context.action
def undo(specimen_id: int) -> None:
    with store.read() as session:
        last = decisions.undoable(session, specimen_id, context.user())
    decisions.undo(store, context.user(), specimen_id, last[0].action if last else "")
    st.query_params.pop("cell", None)


def set_view(view: str) -> None:
    st.query_params["view"] = view
    st.query_params.pop("cell", None)


def show_finished(specimen_id: int, unsure: int) -> None:
    notice(
        f"{unsure} unsure cells wait for a supervisor."
        if unsure
        else "Every flagged cell is decided."
    )
    if st.button("Go to the result", type="primary"):
        context.go_to("result", specimen_id)
    with store.read() as session:
        names = {
            row.id: f"Cell {row.id}: {VERDICT_NAMES[str(row.verdict)]}"
            for row in queue.decided_cells(session, specimen_id)
        }
    if again := st.selectbox(
        "Look again at a decided cell", list(names), None, format_func=names.__getitem__, width=400
    ):
        context.go_to("review", specimen_id, cell=again)


@st.fragment
def show_review() -> None:
    """A fragment, so that a verdict redraws nothing else."""
    entry = specimen_banner()
    count, buttons = st.columns([7, 3], vertical_alignment="center")
    context.show_message()
    if entry is None or not entry.result.films:
        notice("Nothing to review. Add photographs on the Analyse page.")
        return
    specimen, tally = entry.specimen, entry.result.films["thin"].tally
    if specimen.locked or specimen.void:
        notice(
            "This specimen is void."
            if specimen.void
            else "The report is signed. Open an amendment on the Result page to change a verdict."
        )
        return
    with count:
        headline(
            entry.result.headline,
            f"{tally.undecided} to decide · {sum(tally.stages.values())} confirmed",
        )
    one_by_one = st.query_params.get("view") == "single"
    with buttons.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        st.button(
            "Gallery" if one_by_one else "One by one",
            shortcut="V",
            on_click=set_view,
            args=("gallery" if one_by_one else "single",),
        )
        st.button("Undo", shortcut="Z", on_click=undo, args=(specimen.id,))
    with store.read() as session, context.reported():
        waiting = queue.waiting_cells(session, specimen.id, context.user())
        first = queue.needing_single_view(session, specimen.id, waiting)
        asked = session.get(CellRow, context.number_in_address("cell") or 0)
        if single := (asked if asked and asked.specimen_id == specimen.id else first):
            show_single(single, first_parasite=single is first)
        elif not waiting:
            show_finished(specimen.id, tally.unsure)
        elif one_by_one or waiting[0].verdict:
            show_single(waiting[0], first_parasite=False)
        else:
            show_gallery(waiting)


show_review()
explainer()
