"""What the Review page offers once no cell waits for this user."""

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.review import queue
from malaria_core.laboratory.worklist import Entry
from malaria_core.ui import context
from malaria_core.ui.views.review.gallery import open_cell
from malaria_core.ui.widgets.text import notice


def show_finished(entry: Entry) -> None:
    """The way to the result, and back to any decided cell."""
    specimen_id = entry.specimen.id
    if entry.result.unsure:
        notice(f"Unsure cells that wait for a supervisor: {entry.result.unsure}.")
    else:
        notice(f"Every flagged cell is decided{' so far' if entry.result.waiting else ''}.")
    if st.button("Go to the result", type="primary"):
        context.go_to("result", specimen_id)
    with context.store().read() as session:
        names = {
            row.id: f"Cell {row.id}: {film_kind(row.field.film).verdict_names[str(row.verdict)]}"
            for row in queue.decided_cells(session, specimen_id)
        }
    key = f"look_again_{specimen_id}"
    st.selectbox(
        "Look again at a decided cell",
        list(names),
        None,
        format_func=names.__getitem__,
        key=key,
        on_change=lambda: open_cell(st.session_state[key]),
        width=400,
    )
