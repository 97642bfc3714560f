"""Deciding the flagged cells, a page at a time or one by one."""

import streamlit as st
from sqlalchemy.orm import Session

from malaria_core.laboratory.worklist import Entry
from malaria_core.language import tr, translated
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.views.analyse.progress import follow_analysis
from malaria_core.ui.views.review.count import show_count
from malaria_core.ui.views.review.finished import show_finished
from malaria_core.ui.views.review.gallery import show_gallery
from malaria_core.ui.views.review.single import show_single
from malaria_core.ui.views.review.toolbar import show_toolbar
from malaria_core.ui.views.review.turns import Turn, View, current_turn
from malaria_core.ui.widgets.specimen_bar import specimen_banner


def show_opened_cell(session: Session, entry: Entry) -> None:
    """The cell in the address. No other stands in for it."""
    row = session.get(CellRow, context.number_in_address("cell") or 0)
    if row is None or row.specimen_id != entry.specimen.id:
        notice(tr("This specimen has no such cell."), "problem")
    elif row.field.excluded:
        notice(tr("This cell is in an excluded field."), "problem")
    else:
        show_single(row)


def show_turn(entry: Entry, turn: Turn | None) -> None:
    """Whatever waits first for this user."""
    if turn is None:
        show_finished(entry)
        follow_analysis(entry)
    elif turn.view is View.GALLERY:
        show_gallery(turn.cells, turn.more_alike)
    else:
        show_single(*turn.cells, first_parasite=turn.view is View.FIRST_PARASITE)


@st.fragment
@context.reported()
def show_review() -> None:
    """A fragment, so that a verdict redraws nothing else."""
    entry = specimen_banner()
    count, buttons = st.columns([6, 4], vertical_alignment="center")
    context.show_message()
    if entry is None:
        notice(tr("No specimen is open. Choose one above, or on the Worklist."))
    elif entry.specimen.void:
        notice(tr("This specimen is void."))
    elif entry.specimen.locked:
        with count:
            headline(translated(entry.conclusion.headline))
        notice(
            tr("The report is signed. Open an amendment on the Result page to change a verdict.")
        )
    elif not entry.result.photographed:
        notice(tr("Nothing to review. Add photographs on the Analyse page."))
        follow_analysis(entry)
    else:
        cell_is_open = "cell" in st.query_params
        with context.store().read() as session:
            turn = None if cell_is_open else current_turn(session, entry.specimen.id)
            with count:
                show_count(entry, running=turn is not None)
            with buttons:
                show_toolbar(entry.specimen.id, cell_is_open=cell_is_open)
            if cell_is_open:
                show_opened_cell(session, entry)
            else:
                show_turn(entry, turn)


show_review()
